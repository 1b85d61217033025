"""The driver of a ros_arduino_bridge motor board.

Replies carry no name, so requests go out in one batch, and the next batch waits for all its replies.
That also keeps the board's 64-byte buffer from overflowing, which would tear a command in two.
"""

import math
from collections import deque

from trundle.hal.arduino import codec
from trundle.hal.arduino.contact import Contact
from trundle.hal.arduino.motors import STOCK_COUNTS_PER_M, ClosedLoop, OpenLoop, WheelWatch
from trundle.hal.arduino.sensors import NO_SENSORS, Sensors, Wiring
from trundle.hal.errors import DeviceError
from trundle.hal.interfaces import Drive, RobotReading
from trundle.hal.port import Port
from trundle.hal.serial_device import SerialDevice
from trundle.hal.wheels import CROSSED, wheel_speeds

GREET_EVERY_S = 0.2
REPLY_LIMIT_S = 0.08  # a lost byte costs this much, well inside the age at which readings are stale
REFUSALS = 3  # in a row; one may be a byte damaged on the wire
MAX_WHEEL_M_S = 5.0  # counts that claim more were damaged on the wire
JOLT_M_S, JOLT_COUNTS = 0.5, 2  # a wheel's speed hardly changes by more between two replies


class ArduinoBridge(SerialDevice[RobotReading]):
    def __init__(
        self,
        port: Port,
        wheel_base_m: float,
        motors: ClosedLoop | OpenLoop,
        bypass: OpenLoop | None = None,
        wiring: Wiring = NO_SENSORS,
        baud: int = codec.BAUD,
    ) -> None:
        """`bypass` drives a board with encoders while a trim asks for open loop."""
        # The firmware greets with the baud that it was built for. A board with native USB works at any.
        self._greetings = {b"%d" % baud, b"%d" % codec.BAUD}
        self._bypass = bypass
        self._wiring, self._has_sensors = wiring, bool(wiring.bump_pins or wiring.range_pins)
        self._wheel_base_m = wheel_base_m
        self._motors = motors
        self._pid = motors if isinstance(motors, ClosedLoop) else ClosedLoop(STOCK_COUNTS_PER_M)
        self._counts_forwards = [False, False]  # each has, while both wheels were told the same way
        self._travel_m = [0.0, 0.0]
        super().__init__(port)

    def _restart(self) -> None:
        self._decoder = codec.LineDecoder()
        self._greeted = self._heard = self._doubted = False
        self._awaited: deque[bytes] = deque()
        self._asked_s = -math.inf
        self._refusals = 0
        self._levels = self._targets = (0, 0)  # as last sent, and as the board's PID was told
        self._counts: tuple[int, int] | None = None
        self._counted_s = 0.0
        self._rates = [0.0, 0.0]  # in counts a second
        self._watches = WheelWatch(self._pid), WheelWatch(self._pid)
        self._contact = Contact(self._pid)
        self._cut_power = False
        self._sensors = Sensors(self._wiring)
        self._newest: RobotReading | None = None  # of this batch

    def drive(self, drive: Drive, now_s: float) -> None:
        if not self._greeted:
            return
        motors = self._bypass if drive.trim.open_loop and self._bypass else self._motors
        left_m_s, right_m_s = wheel_speeds(drive.speed_m_s, drive.turn_rad_s, drive.trim, self._wheel_base_m)
        levels = motors.level(left_m_s), motors.level(right_m_s)
        if motors is self._motors:
            levels = self._watches[0].urged(levels[0]), self._watches[1].urged(levels[1])
        self._sensors.plan_look(levels == (0, 0), now_s)
        if self._sensors.pings or self._cut_power:
            levels, self._cut_power = (0, 0), False
        stopping = levels == (0, 0) != self._levels
        if stopping:
            self._ask(codec.STOP)  # waits for nothing
        elif (
            not self._awaited or now_s - self._asked_s > REPLY_LIMIT_S + self._pinging * codec.PING_TIMEOUT_S
        ):
            self._awaited.clear()
            self._asked_s, self._newest = now_s, None
            if self._levels == (0, 0) and isinstance(motors, ClosedLoop) and (gains := motors.setup()):
                self._ask(gains)  # before every start: a damaged copy is answered with OK too
            self._ask(motors.request(*levels))
            if isinstance(self._motors, ClosedLoop) or self._has_sensors:
                # Two numbers in the right place show that no answer before them went missing.
                self._ask(*self._sensors.requests(), codec.ASK_ENCODERS, *self._sensors.pings[:1])
        else:
            return
        self._levels = levels
        self._targets = levels if motors is self._motors else (0, 0)

    def last_words(self) -> bytes:
        return codec.END_TORN_REQUEST + codec.STOP

    def _silence_message(self) -> str:
        if self._heard:
            return (
                f"The motor board on {self.port.name} sends nonsense. "
                f"Check that it runs ros_arduino_bridge, at the baud in the config ({codec.BAUD} by default)."
            )
        return f"The motor board on {self.port.name} does not answer. Check its power, cable and firmware."

    @property
    def _pinging(self) -> bool:
        return bool(self._awaited) and self._awaited[-1] in self._sensors.pings

    def _ask(self, *requests: bytes) -> None:
        self._awaited.extend(requests)
        self._write(b"".join(requests))

    def _exchange(self, received: bytes, now_s: float) -> RobotReading | None:
        self._heard |= bool(received)
        lines = self._decoder.feed(received)
        if not self._greeted:
            self._greet(lines, now_s)
            return None
        reading = None
        for line in lines:
            if self._awaited:
                request = self._awaited.popleft()
                self._sensors.take(request, line, now_s)
                reading = self._take_reply(request, line) or reading
        self._newest = reading or self._newest
        if self._newest and self._pinging:
            return self._newest._replace(
                at_s=now_s
            )  # the board has cut its motors, and its silence is no fault
        return reading

    def _greet(self, lines: list[bytes], now_s: float) -> None:
        if self._greetings.intersection(lines):
            self._greeted = True
        elif codec.OK in lines or now_s - self._asked_s >= GREET_EVERY_S:
            # An OK means that our greeting completed someone's torn motor command.
            self._asked_s = now_s
            self._write(codec.STOP + codec.ASK_BAUD if codec.OK in lines else codec.ASK_BAUD)

    def _take_reply(self, request: bytes, line: bytes) -> RobotReading | None:
        if line == codec.INVALID:
            if request.startswith(b"o") and self._bypass:
                self._bypass = None  # only a fork of the firmware has `o`
                return None
            self._refusals += 1
            if self._refusals >= REFUSALS:
                raise DeviceError(self._refusal_message(request))
            return None
        counts = codec.parse_counts(line) if request == codec.ASK_ENCODERS else None
        if isinstance(self._motors, ClosedLoop):
            reading = self._count(counts, self._motors.counts_per_m) if counts else None
        elif not self._has_sensors:
            reading = RobotReading(self._asked_s) if line == codec.OK else None
        else:  # the counts mean nothing, but still vouch for the answers before them
            around = self._sensors.around() if counts else None
            reading = around and RobotReading(self._asked_s, around=around)
        if reading:
            self._refusals = 0
        return reading

    def _refusal_message(self, request: bytes) -> str:
        remedy = "Build its firmware with USE_BASE defined"
        if request.startswith(b"o"):
            remedy += ", from the fork that has the `o` command for boards without encoders"
        return f"The motor board on {self.port.name} refuses `{request[:1].decode()}`. {remedy}."

    def _count(self, counts: tuple[int, int], counts_per_m: float) -> RobotReading | None:
        if self._counts is not None:
            elapsed_s = self._asked_s - self._counted_s
            steps = [codec.counts_between(old, new) for old, new in zip(self._counts, counts, strict=True)]
            jolt = max(abs(step - rate * elapsed_s) for step, rate in zip(steps, self._rates, strict=True))
            if jolt > JOLT_M_S * elapsed_s * counts_per_m + JOLT_COUNTS and not self._doubted:
                self._doubted = True  # probably a damaged digit: the next totals will tell
                return None
            # Any further than this, twice running, and the board has restarted its totals.
            if max(map(abs, steps)) <= MAX_WHEEL_M_S * (elapsed_s + REPLY_LIMIT_S) * counts_per_m:
                self._rates = [step / max(elapsed_s, codec.PID_FRAME_S / 2) for step in steps]
                self._roll(steps, elapsed_s, counts_per_m)
        self._counts, self._counted_s, self._doubted = counts, self._asked_s, False
        around = self._sensors.around()
        travel_m = self._travel_m[0], self._travel_m[1]
        return around and RobotReading(self._asked_s, travel_m, around, stalled=self._contact.stalled)

    def _roll(self, steps: list[int], elapsed_s: float, counts_per_m: float) -> None:
        self._sensors.rolled(max(map(abs, steps)) / counts_per_m)
        around = self._sensors.around() if self._wiring.bump_pins else None
        if around and self._contact.began(any(around.bumps), self._targets, steps, elapsed_s):
            # The board's PID would push on for half a second while it unwinds. A stop clears it.
            self._cut_power, self._watches = True, (WheelWatch(self._pid), WheelWatch(self._pid))
        for wheel, side in enumerate(("left", "right")):
            self._travel_m[wheel] += steps[wheel] / counts_per_m
            if self._levels[0] * self._levels[1] > 0 and steps[0] * steps[1] > 0:
                self._counts_forwards[wheel] |= steps[wheel] * self._levels[wheel] > 0
            if self._sensors.pings:
                continue  # a look must not wipe the record of a wheel that runs away
            if self._watches[wheel].astray(self._targets[wheel], steps[wheel], elapsed_s):
                self._counts = None
                raise DeviceError(self._astray_message(wheel, side))

    def _astray_message(self, wheel: int, side: str) -> str:
        """Crossed motors also count backwards in a turn, and swapping encoder wires then makes them lunge."""
        other_opposed = self._watches[1 - wheel].opposed
        if all(self._counts_forwards) and (self._watches[wheel].opposed or other_opposed):
            return CROSSED
        if self._watches[wheel].opposed and other_opposed:
            return (
                "Both wheels count against their orders. If the robot turned the wrong way, the motors are "
                "crossed: swap their plugs. Only if not, swap each encoder's two signal wires."
            )
        return (
            f"The {side} wheel does not turn as told: it is stuck, or its encoder is missing or "
            "reversed. Check its wiring; for a board without encoders, leave out counts_per_m."
        )
