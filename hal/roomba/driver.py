"""The driver of a Roomba.

The robot has no watchdog, and in Passive mode it obeys its own buttons and schedule. So it rests in Passive,
where it can charge, and is taken into Safe mode to be driven, or as soon as it moves without being told.
"""

import math
from collections import Counter, deque
from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from trundle.hal.errors import DeviceError
from trundle.hal.interfaces import STOP, Drive, RobotReading, Surroundings
from trundle.hal.port import Port
from trundle.hal.roomba import codec
from trundle.hal.roomba.codec import CLIFFS, LIGHTS, Packet, Sensors
from trundle.hal.roomba.modes import SETTLE_FRAMES, Modes, Want
from trundle.hal.roomba.wheels import Wheels
from trundle.hal.serial_device import SerialDevice

# The first packets go by their group, since 7 is also Reset.
STREAMED = sorted({codec.BUMPS_TO_DIRT, *Packet, *LIGHTS} - {*codec.MEMBERS[codec.BUMPS_TO_DIRT]})
# Zeros are no opcode, and as arguments they mean stop. There are enough to finish our longest command.
MEND = bytes(len(codec.stream(STREAMED)) - 1)
HALT = codec.brushes(False) + codec.wheels(0, 0)
LET_GO = codec.PAUSE_STREAM + codec.START
LAST_WORDS = MEND + HALT + codec.START + codec.SAFE + HALT + LET_GO

DRAIN_S = 0.1  # for the end of a stream that an earlier program left running
GREET_EVERY_S = 0.6
LINGER_S = 1.0  # in Safe mode after the last need of it
NUDGE_EVERY_S = 60.0  # it sleeps after five minutes in Passive mode
CHARGING_NUDGE_S, NEARLY_FULL = 200.0, 0.9
PULSE_S = 1.0  # three pulses shorter than half of this can change its baud
FLAT_BATTERY = 0.15  # below which a robot off its dock is left to sleep
IGNORED_REQUESTS = 3
SEATED_FRAMES = 32  # it may touch the dock, back off and try again
JAM_FRAMES = 128
CHARGE_FRAMES = 5
OVERFULL = 1.1  # a gauge may count a little past its capacity
MOST_CAPACITY_MAH = 20_000
PRESS_FRAMES = 2  # one damaged frame in 256 passes its checksum, and must not start the robot


@runtime_checkable
class ModemLines(Protocol):
    """A port whose RTS or DTR may be wired to the robot's BRC pin, which wakes it."""

    def set_modem_lines(self, asserted: bool) -> None: ...


class Roomba(SerialDevice[RobotReading]):
    def __init__(
        self, port: Port, wheel_base_m: float = codec.WHEEL_BASE_M, counts_per_m: float = codec.COUNTS_PER_M
    ) -> None:
        self._wheels = Wheels(wheel_base_m, counts_per_m)
        self._modes = Modes()
        self._in_motion = False  # as far as is known; this outlasts a silence
        self._flat = self._answered = False
        super().__init__(port)

    def _restart(self) -> None:
        self._wheels.restart()
        self._decoder: codec.StreamDecoder | None = None
        self._sensors: Sensors = {}  # the newest
        self._charges: deque[float | None] = deque(maxlen=CHARGE_FRAMES)
        self._heard = False
        self._pulsing = True  # opening the port asserts the lines
        self._began_s: float | None = None
        self._greeted_s = self._polled_s = self._at_s = self._hold_until_s = self._nudged_s = -math.inf
        self._frames_with: Counter[str] = Counter()  # for how long each condition has lasted
        self._frames_since = {"cliff": math.inf, "lifted": math.inf}

    def drive(self, drive: Drive, now_s: float) -> None:
        if not self._sensors:
            return
        problem = self._problem(drive)
        self._command(STOP if problem else drive, now_s)
        if problem:
            raise DeviceError(f"The Roomba {problem}.")

    def last_words(self) -> bytes:
        return LAST_WORDS

    def _farewell(self) -> bytes:
        """At a wrong baud any byte can become an opcode, and on the dock Safe mode would end the charge."""
        if self._in_motion:
            return LAST_WORDS
        return MEND + LET_GO if self._answered else b""

    def _silence_message(self) -> str:
        if self._heard:
            return (
                f"The Roomba on {self.port.name} sends no sensor frames. It must be a Create 2 or a 500 to "
                f"800, at the baud in the config ({codec.BAUD} once its battery has been out)."
            )
        if self._flat:
            return f"The Roomba on {self.port.name} is asleep with a low battery. Put it on its dock."
        return f"The Roomba on {self.port.name} does not answer. Press Clean to wake it, and check its cable."

    def _exchange(self, received: bytes, now_s: float) -> RobotReading | None:
        self._heard |= bool(received)
        polled_s, self._polled_s = self._polled_s, now_s
        frames = self._decoder.feed(received) if self._decoder else []
        if not frames:
            if not self._sensors:
                self._greet(now_s)
            return None
        # Frames come in bursts, so their number is a better clock than their arrival.
        counted_s = self._at_s + len(frames) * codec.FRAME_S
        self._at_s = min(now_s, max(counted_s, polled_s - codec.FRAME_S))
        pressed = [self._take(sensors, now_s) for sensors in frames]
        return self._reading(frames, any(pressed))

    def _greet(self, now_s: float) -> None:
        self._began_s = now_s if self._began_s is None else self._began_s
        self._pulse(not self._flat and (now_s - self._began_s) % (2 * PULSE_S) < PULSE_S)
        if now_s - self._greeted_s >= GREET_EVERY_S:
            self._greeted_s, self._decoder = now_s, None
            self._write(LAST_WORDS if self._in_motion else MEND + codec.START + codec.PAUSE_STREAM)
        elif self._decoder is None and now_s - self._greeted_s >= DRAIN_S:
            self._decoder, self._modes = codec.StreamDecoder(STREAMED), Modes()
            self._write(codec.START + codec.stream(STREAMED) + codec.RESUME_STREAM)

    def _take(self, sensors: Sensors, now_s: float) -> bool:
        """Returns whether Clean went down."""
        buttons, before = sensors[Packet.BUTTONS], self._sensors.get(Packet.BUTTONS, 0)
        if not self._sensors:
            self._frames_with["clean"] = PRESS_FRAMES  # a press that woke the robot does not count
        self._sensors, self._answered = sensors, True
        self._modes.observe(sensors[Packet.MODE])
        self._wheels.count(sensors, now_s)
        self._charges.append(_charge(sensors))
        for name, present in (
            ("cliff", any(sensors[it] for it in CLIFFS)),
            ("lifted", sensors[Packet.BUMPS_AND_DROPS] & codec.WHEEL_DROPS),
        ):
            self._frames_since[name] = 0 if present else self._frames_since[name] + 1
        for name, present in (
            ("clean", buttons & codec.CLEAN_BUTTON),
            ("contact", sensors[Packet.POWER_SOURCE] & codec.HOME_BASE),
            ("brush", sensors[Packet.OVERCURRENTS] & codec.BRUSH_OVERCURRENTS),
            ("wheel", sensors[Packet.OVERCURRENTS] & codec.WHEEL_OVERCURRENTS),
        ):
            self._frames_with[name] = self._frames_with[name] + 1 if present else 0
        if self._modes.asked is Want.DOCK:
            if self._frames_with["contact"] >= SEATED_FRAMES and not self._wheels.rolling:
                self._modes.arrived()
        elif buttons != before or (self._wheels.rolling and not self._modes.in_control):
            self._hold_until_s = now_s + LINGER_S  # or it would begin, or go on with, a cycle of its own
        return self._frames_with["clean"] == PRESS_FRAMES

    def _reading(self, frames: Sequence[Sensors], button: bool) -> RobotReading:
        def ever(packet: int, bits: int = 1) -> bool:
            return any(sensors[packet] & bits for sensors in frames)

        newest = frames[-1]
        around = Surroundings(
            (ever(Packet.BUMPS_AND_DROPS, codec.BUMP_LEFT), ever(Packet.BUMPS_AND_DROPS, codec.BUMP_RIGHT)),
            light=tuple(newest[it] for it in LIGHTS),
            cliffs=tuple(ever(it) for it in CLIFFS),
            virtual_wall=ever(Packet.VIRTUAL_WALL),
        )
        charges = [it for it in self._charges if it is not None]
        battery = sorted(charges)[(len(charges) - 1) // 2] if charges else None
        self._flat = battery is not None and battery < FLAT_BATTERY and not newest[Packet.POWER_SOURCE]
        return RobotReading(
            self._at_s,
            self._wheels.travel_m,
            around,
            battery=battery,
            docked=self._docked,
            stalled=self._wheels.stalled or ever(Packet.OVERCURRENTS, codec.WHEEL_OVERCURRENTS),
            button=button,
            lifted=ever(Packet.BUMPS_AND_DROPS, codec.WHEEL_DROPS),
            advancing=ever(Packet.STASIS, codec.CASTER_ROLLING) if self._wheels.caster_works else None,
            near_dock=any(_is_near_field(it[Packet.INFRARED]) for it in frames),
        )

    @property
    def _docked(self) -> bool:
        return self._frames_with["contact"] > 0 and self._modes.asked is not Want.DOCK

    def _lately(self, name: str) -> bool:
        return self._frames_since[name] <= SETTLE_FRAMES

    def _problem(self, drive: Drive) -> str | None:
        deaf = self._modes.asked is Want.CONTROL and self._modes.ignored >= IGNORED_REQUESTS
        if not (_runs_motors(drive) or drive.dock):
            if deaf and self._wheels.rolling and not self._lately("lifted"):
                return "is driving itself, and ignores the order to stop. Pick it up, and check its cable"
        elif self._lately("lifted"):
            return "was lifted, or a wheel has dropped. Put it on level floor"
        elif self._sensors[Packet.POWER_SOURCE] == codec.CHARGER:
            return "has its charger plugged in. Unplug it"
        elif self._frames_with["brush"] >= JAM_FRAMES:
            return "has a jammed brush. Clear it"
        elif self._frames_with["wheel"] >= JAM_FRAMES:
            return "has a jammed wheel. Free it"
        elif self._modes.dropped and not (self._lately("cliff") or self._docked):
            return "left Safe mode with no cliff in sight. Check its wheels, cliff sensors and cable"
        elif deaf:
            return "does not enter Safe mode. Check the wire to its RXD pin"
        return None

    def _command(self, drive: Drive, now_s: float) -> None:
        modes = self._modes
        if drive.dock and not self._docked:
            want = Want.DOCK
        else:
            if modes.asked is Want.DOCK or (_runs_motors(drive) and not drive.dock):
                self._hold_until_s = now_s + LINGER_S
            elif modes.asked is Want.REST:
                self._keep_awake(now_s)
            want = Want.CONTROL if now_s < self._hold_until_s else Want.REST
        if drive.dock or not modes.in_control:
            drive = STOP
        elif self._frames_since["cliff"] == 0 and drive.speed_m_s > 0:
            drive = Drive(brushes=drive.brushes)  # each new try would creep further over the edge
        self._wheels.tell(drive)
        # Motors are told on every tick, so a damaged command lasts for one.
        motors = codec.brushes(drive.brushes) + codec.wheels(*self._wheels.told_mm_s)
        had_control = modes.asked is Want.CONTROL
        request = modes.request(want)
        if request:
            request = MEND[:4] + request  # a motor command that lost a byte must not swallow it
        self._in_motion = modes.asked is not Want.REST or modes.mode is not codec.Mode.PASSIVE
        if modes.asked is Want.CONTROL:
            self._write(request + motors)
        elif request:
            self._write((HALT if had_control else b"") + request)

    def _keep_awake(self, now_s: float) -> None:
        """A moment in Safe mode restarts the sleep timer. On a charger it also restarts the charge.

        So there it is rare, and ends before the battery is full: enough for a clean to outlast its charge.
        """
        if now_s - self._nudged_s >= NUDGE_EVERY_S and not self._flat:
            self._nudged_s = now_s
            due = now_s - max(self._hold_until_s, self._began_s or 0.0) >= CHARGING_NUDGE_S
            if self._sensors[Packet.POWER_SOURCE] and not (
                due and (_charge(self._sensors) or 0.0) < NEARLY_FULL
            ):
                self._write(codec.START)
            else:
                self._hold_until_s = now_s + LINGER_S
        self._pulse(now_s - self._nudged_s < PULSE_S)

    def _pulse(self, low: bool) -> None:
        if low != self._pulsing and isinstance(self.port, ModemLines):
            self.port.set_modem_lines(low)
        self._pulsing = low


def _charge(sensors: Sensors) -> float | None:
    """A flat battery's count wraps below zero, to about 65,500 mAh. So what cannot be true is flat."""
    charge_mah, capacity_mah = sensors[Packet.CHARGE_MAH], sensors[Packet.CAPACITY_MAH]
    if charge_mah > min(OVERFULL * capacity_mah or math.inf, MOST_CAPACITY_MAH):
        return 0.0
    return min(1.0, charge_mah / capacity_mah) if capacity_mah else None


def _is_near_field(code: int) -> bool:
    return code & ~(codec.GREEN_BEAM | codec.RED_BEAM) == codec.DOCK_CODE | codec.NEAR_FIELD


def _runs_motors(drive: Drive) -> bool:
    return bool(drive.speed_m_s or drive.turn_rad_s or drive.brushes)
