"""Speeds for a Roomba's wheels, and what its encoders say of them. Time is counted in the robot's frames."""

from collections import deque

from trundle.hal.interfaces import Drive
from trundle.hal.odometer import Odometer
from trundle.hal.roomba import codec
from trundle.hal.roomba.codec import Packet, Sensors
from trundle.hal.roomba.encoder import Encoder, true_step_m, without_reversal
from trundle.hal.wheels import wheel_speeds

STUCK_FRAMES = 32  # half a second; a real wheel gives its first count after four
SLIP_FRAMES = 96
SLIP_FROM_MM_S, STRAIGHT_MM_S = 80, 10  # the caster's sensor tells only of brisk, straight driving
ROLLING_COUNTS, ROLLING_FRAMES = 6, 8  # both wheels together; more than a nudge
# Twice the fastest that it is told, and the frames that may be lost or held back together.
TOP_M_S, SLACK_FRAMES = 1.0, 3
_COUNTS, _TOLD = (Packet.LEFT_COUNTS, Packet.RIGHT_COUNTS), (Packet.LEFT_TOLD_MM_S, Packet.RIGHT_TOLD_MM_S)


class Wheels:
    def __init__(self, wheel_base_m: float, counts_per_m: float) -> None:
        self._wheel_base_m, self._counts_per_m = wheel_base_m, counts_per_m
        self._totals_m = [0.0, 0.0]
        self.restart()

    def restart(self) -> None:
        """The robot's own totals may have begun again. Ours go on."""
        self.told_mm_s = (0.0, 0.0)
        self._encoders = Encoder(), Encoder()
        top_rate, slack_s = TOP_M_S * self._counts_per_m, SLACK_FRAMES * codec.FRAME_S
        self._odometers = [Odometer(top_rate, slack_s, codec.COUNTS_PERIOD) for _ in self._encoders]
        self._recent: deque[float] = deque(maxlen=ROLLING_FRAMES)
        self._stuck_frames = [0, 0]
        self._slip_frames = 0
        self.caster_works = False

    @property
    def travel_m(self) -> tuple[float, float]:
        return self._totals_m[0], self._totals_m[1]

    @property
    def rolling(self) -> bool:
        return sum(self._recent) >= ROLLING_COUNTS

    @property
    def stalled(self) -> bool:
        return max(self._stuck_frames) >= STUCK_FRAMES or self._slip_frames >= SLIP_FRAMES

    def tell(self, drive: Drive) -> None:
        left, right = map(without_reversal, self._encoders, self._speeds_mm_s(drive))
        self.told_mm_s = left, right

    def _speeds_mm_s(self, drive: Drive) -> tuple[float, float]:
        """Left and right, scaled together into what the robot can do, so that the curve stays the same."""
        speeds_m_s = wheel_speeds(drive.speed_m_s, drive.turn_rad_s, drive.trim, self._wheel_base_m)
        left, right = (1000 * speed_m_s for speed_m_s in speeds_m_s)
        fastest = max(abs(left), abs(right))
        if fastest < 1.0:
            return 0.0, 0.0
        scale = min(codec.TOP_SPEED_MM_S, max(codec.SPEED_STEP_MM_S, fastest)) / fastest
        return left * scale, right * scale

    def count(self, sensors: Sensors, now_s: float) -> None:
        """Packets 19 and 20 would be simpler, and are wrong on most firmware."""
        steps = [it.step(sensors[packet], now_s) for it, packet in zip(self._odometers, _COUNTS, strict=True)]
        self._recent.append(abs(steps[0]) + abs(steps[1]))
        for wheel, step in enumerate(steps):
            counted_m, told_m_s = step / self._counts_per_m, sensors[_TOLD[wheel]] / 1000
            self._totals_m[wheel] += true_step_m(self._encoders[wheel], counted_m, told_m_s, codec.FRAME_S)
            stuck = step == 0 and abs(self.told_mm_s[wheel]) >= codec.SPEED_STEP_MM_S
            self._stuck_frames[wheel] = self._stuck_frames[wheel] + 1 if stuck else 0
        self._watch_caster(sensors[Packet.STASIS])

    def _watch_caster(self, stasis: int) -> None:
        """Wheels that spin on the spot still count, but the caster stands still."""
        left, right = self.told_mm_s
        if stasis:  # its other bit says that the sensor is dirty
            self.caster_works = stasis == codec.CASTER_ROLLING
        if stasis or not self.caster_works or min(left, right) < SLIP_FROM_MM_S:
            self._slip_frames = 0
        elif abs(left - right) <= STRAIGHT_MM_S:
            self._slip_frames += 1
