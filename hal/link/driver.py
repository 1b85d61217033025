"""The drivers of a motor board and a camera that speak the link protocol."""

import math

from trundle.hal.errors import DeviceError
from trundle.hal.interfaces import Drive, Frame, RobotReading, Sighting, Surroundings
from trundle.hal.link import codec
from trundle.hal.link.session import Session
from trundle.hal.port import Port
from trundle.hal.wheels import wheel_speeds

CLOCK_SLACK_S = 0.2  # a board that restarts loses more than this, if it had time to move at all
_SIDES = "left", "right"


class _Total:
    """Follows one of the board's wrapping totals, across the board's restarts."""

    def __init__(self) -> None:
        self.value = 0
        self.last: int | None = None

    def follow(self, reported: int) -> int:
        if self.last is not None:
            self.value += codec.between(self.last, reported, codec.TOTAL)
        self.last = reported
        return self.value


class LinkRobot(Session[RobotReading]):
    def __init__(
        self, port: Port, wheel_base_m: float, counts_per_m: float | None, life_s: float, stall_s: float = 0.0
    ) -> None:
        """The board stops by itself `life_s` after the last of its readings that reached us.

        It is not greeted again during a stall, which would hide a restart or a bump.
        """
        if stall_s:
            self.silence_limit_s += life_s + stall_s
            self.answer_limit_s = life_s  # one that was held up has an old date, and totals that seem to leap
        self._wheel_base_m, self._counts_per_m = wheel_base_m, counts_per_m
        self._life_ms = min(codec.MAX_LIFE_MS, round(life_s * 1000))
        self._counts, self._gyro_mrad = (_Total(), _Total()), _Total()
        self._has_turned = [False, False]
        self._dated = 0, -math.inf  # the last reading, by the board's clock and by ours
        super().__init__(port, codec.MOTOR_BOARD, round(counts_per_m or 0))

    def drive(self, drive: Drive, now_s: float) -> None:
        if self._board_ms is not None:
            speeds_m_s = wheel_speeds(drive.speed_m_s, drive.turn_rad_s, drive.trim, self._wheel_base_m)
            left, right = (round(1000 * speed_m_s) for speed_m_s in speeds_m_s)
            flags = codec.BRUSHES * drive.brushes | codec.OPEN_LOOP * drive.trim.open_loop
            self._ask(b"drive", now_s, self._board_ms, self._life_ms, left, right, flags)

    def last_words(self) -> bytes:
        return codec.encode(b"stop")  # its first byte discards a torn frame

    def _restart(self) -> None:
        super()._restart()
        self._bump_changes: list[int] | None = None

    def _check_clock(self, clock_ms: int, asked_s: float) -> None:
        """After a new greeting, the board's totals go on from the old ones only if its clock has."""
        then_ms, then_s = self._dated
        self._dated = clock_ms, asked_s
        board_s, host_s = ((clock_ms - then_ms) & codec.CLOCK) / 1000, asked_s - then_s
        if self._bump_changes is None and abs(board_s - host_s) > CLOCK_SLACK_S:
            for total in (*self._counts, self._gyro_mrad):
                total.last = None

    def _take(
        self, answer: codec.Message, asked_s: float, earlier: RobotReading | None
    ) -> RobotReading | None:
        if answer.kind != b"state":
            return None
        if codec.between(self._board_ms or 0, answer.numbers[1], codec.CLOCK) < -1000 * CLOCK_SLACK_S:
            self._fail_as_restarted()  # a board that wrongly boots greeted never says `reset`
        self._board_ms = answer.numbers[1]
        self._check_clock(self._board_ms, asked_s)
        counts, health, gyro_mrad = answer.optional[:2], answer.optional[2:4], answer.optional[7]
        ranges_m = [
            math.inf if mm >= codec.NOTHING_IN_RANGE_MM else max(0, mm) / 1000
            for mm in answer.optional[4:7]
            if mm is not None
        ]
        around = Surroundings(
            self._bumps(answer.numbers[2:], earlier),
            (ranges_m[0], ranges_m[1], ranges_m[2]) if len(ranges_m) == 3 else None,
        )
        return RobotReading(
            asked_s,
            self._wheels_m(counts, health, self._counts_per_m) if self._counts_per_m else None,
            around,
            gyro_rad=None if gyro_mrad is None else self._gyro_mrad.follow(gyro_mrad) / 1000,
            stalled=codec.WHEEL_STALLED in health,
        )

    def _bumps(self, changes: list[int], earlier: RobotReading | None) -> tuple[bool, bool]:
        before, self._bump_changes = self._bump_changes or changes, changes
        left, right = (
            # Pressed now, or pressed and released again between two readings, or in one that this replaces.
            bool(new & 1 or (new - old) & codec.CHANGES > 1 or (earlier and earlier.around.bumps[side]))
            for side, (old, new) in enumerate(zip(before, changes, strict=True))
        )
        return left, right

    def _wheels_m(
        self, counts: list[int | None], health: list[int | None], counts_per_m: float
    ) -> tuple[float, float]:
        for side, reported in enumerate(counts):
            if reported is None:
                raise DeviceError(f"{self._who} has no encoders. Leave counts_per_m out of the config.")
            self._has_turned[side] |= abs(self._counts[side].follow(reported)) > 1
            if health[side] == codec.WHEEL_BACKWARDS:
                raise DeviceError(
                    f"The {_SIDES[side]} wheel turns against its order: its motor or its encoder is "
                    "reversed, or the two motors are crossed. With the wheels off the floor, see which wheel "
                    "turns and which way, and mend those pins in the board's settings."
                )
            if health[side] == codec.WHEEL_STALLED and not self._has_turned[side]:
                raise DeviceError(
                    f"The {_SIDES[side]} wheel has never turned: it is stuck, or its motor or encoder is "
                    "not connected. Check its wiring; for a board without encoders, leave out counts_per_m."
                )
        return self._counts[0].value / counts_per_m, self._counts[1].value / counts_per_m


class LinkCamera(Session[Frame]):
    def __init__(self, port: Port, marker: int) -> None:
        super().__init__(port, codec.CAMERA, marker)

    def _exchange(self, received: bytes, now_s: float) -> Frame | None:
        frame = super()._exchange(received, now_s)
        if self._board_ms is not None:
            self._ask(b"look", now_s)
        return frame

    def _take(self, answer: codec.Message, asked_s: float, earlier: Frame | None) -> Frame | None:
        if answer.kind != b"sight" or min(answer.numbers[1:]) <= 0:
            return None
        _, width_px, height_px = answer.numbers
        x, y, heading_mrad = answer.optional
        if x is None or y is None or heading_mrad is None:
            return Frame(asked_s, width_px, height_px, None)
        return Frame(asked_s, width_px, height_px, Sighting(x / 10, y / 10, heading_mrad / 1000))
