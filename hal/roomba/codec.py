"""The Open Interface's bytes. Commands have no framing and no reply; only the stream has a checksum."""

import struct
from collections.abc import Iterable, Sequence
from enum import IntEnum

BAUD = 115200
FRAME_S = 1 / 64  # as real robots stream; the specification says 15 ms
HEADER = 19
WHEEL_BASE_M = 0.235
COUNTS_PER_M = 2249.4  # 508.8 for a turn of a 72 mm wheel
COUNTS_PERIOD = 2**16  # the totals wrap both ways
TOP_SPEED_MM_S = 500
SPEED_STEP_MM_S = 28.5  # one count a frame, which is the finest that the robot can hold
MAX_SIGNAL = 4095


class Op(IntEnum):
    RESET = 7
    START = 128
    BAUD = 129
    CONTROL = 130
    SAFE = 131
    FULL = 132
    POWER_DOWN = 133
    SPOT = 134
    CLEAN = 135
    MAX = 136
    DRIVE = 137
    MOTORS = 138
    SONG = 140
    SENSORS = 142
    SEEK_DOCK = 143
    MOTORS_PWM = 144
    DRIVE_DIRECT = 145
    DRIVE_PWM = 146
    STREAM = 148
    QUERY = 149
    PAUSE_RESUME = 150
    BUTTONS = 165
    STOP = 173


class Mode(IntEnum):
    OFF = 0
    PASSIVE = 1  # ignores motor commands; the only one of these in which it charges or drives itself
    SAFE = 2
    FULL = 3


class Packet(IntEnum):
    BUMPS_AND_DROPS = 7
    VIRTUAL_WALL = 13
    OVERCURRENTS = 14
    INFRARED = 17
    BUTTONS = 18
    CHARGE_MAH = 25
    CAPACITY_MAH = 26
    POWER_SOURCE = 34
    MODE = 35
    RIGHT_TOLD_MM_S = 41
    LEFT_TOLD_MM_S = 42
    LEFT_COUNTS = 43
    RIGHT_COUNTS = 44
    STASIS = 58


CLIFFS, LIGHTS = range(9, 13), range(46, 52)  # packets, from left to right

# The bits of packets 7, 14, 18, 34 and 58.
BUMP_RIGHT, BUMP_LEFT, WHEEL_DROPS = 1, 2, 4 | 8
BRUSH_OVERCURRENTS, WHEEL_OVERCURRENTS = 1 | 4, 8 | 16
CLEAN_BUTTON, SPOT_BUTTON, DOCK_BUTTON = 1, 2, 4
CHARGER, HOME_BASE = 1, 2
CASTER_ROLLING = 1
DOCK_CODE, NEAR_FIELD, GREEN_BEAM, RED_BEAM = 160, 1, 4, 8  # of packets 17, 52 and 53; 162 is a virtual wall

Sensors = dict[int, int]  # by packet

# The struct format of each packet, from 7 to 58.
FORMATS = dict(enumerate("BBBBBBBBBBBB hhBHhbHH HHHHHBHB BBBBhhhh hhBHHHHHHBB hhhhB".replace(" ", ""), 7))
_GROUPS = {
    0: (7, 26), 1: (7, 16), 2: (17, 20), 3: (21, 26), 4: (27, 34), 5: (35, 42), 6: (7, 42),
    100: (7, 58), 101: (43, 58), 106: (46, 51), 107: (54, 58),
}  # fmt: skip
MEMBERS = {packet: range(packet, packet + 1) for packet in FORMATS} | {
    group: range(first, last + 1) for group, (first, last) in _GROUPS.items()
}
LAYOUTS = {it: struct.Struct(">" + "".join(FORMATS[one] for one in MEMBERS[it])) for it in MEMBERS}
_LIMITS = {Packet.MODE: Mode.FULL + 1} | dict.fromkeys(LIGHTS, MAX_SIGNAL)  # some add one to the mode

START, SAFE, SEEK_DOCK = bytes([Op.START]), bytes([Op.SAFE]), bytes([Op.SEEK_DOCK])
PAUSE_STREAM, RESUME_STREAM = bytes([Op.PAUSE_RESUME, 0]), bytes([Op.PAUSE_RESUME, 1])
_FULL_POWER = 127
BUMPS_TO_DIRT = 1  # the group of packets 7 to 16
# After a lost byte, arguments are read as opcodes. These do no lasting harm, and swallow at most one byte.
_HARMLESS = {Op.START, Op.CONTROL, Op.SAFE, Op.MOTORS, Op.SENSORS, Op.PAUSE_RESUME}
_HARMFUL = set(Op) - _HARMLESS


def wheels(left_mm_s: float, right_mm_s: float) -> bytes:
    return struct.pack(">Bhh", Op.DRIVE_DIRECT, _harmless(right_mm_s), _harmless(left_mm_s))


def _harmless(speed_mm_s: float) -> int:
    """The nearest speed that cannot be misread as Full, Clean or Reset. It is at most 3 mm/s away."""
    speed = max(-TOP_SPEED_MM_S, min(TOP_SPEED_MM_S, round(speed_mm_s)))
    return next(speed + by for by in (0, -1, 1, -2, 2, -3, 3) if (speed + by) % 256 not in _HARMFUL)


def brushes(on: bool) -> bytes:
    """Main brush, side brush and vacuum. By the shorter command, "all on" is 7, which is Reset."""
    return bytes([Op.MOTORS_PWM, *[_FULL_POWER if on else 0] * 3])


def stream(packets: Sequence[int]) -> bytes:
    return bytes([Op.STREAM, len(packets), *packets])


class StreamDecoder:
    """Finds the frames of one list of packets among stray text, damage and other lists' frames."""

    def __init__(self, packets: Sequence[int]) -> None:
        self._packets = packets
        length = sum(1 + LAYOUTS[packet].size for packet in packets)
        self._opening = bytes([HEADER, length])
        self.frame_bytes = length + 3
        self.pending = b""  # always shorter than a frame

    def feed(self, data: bytes) -> list[Sensors]:
        data, at, frames = self.pending + data, 0, []
        while 0 <= (start := data.find(self._opening, at)) <= len(data) - self.frame_bytes:
            if sensors := self._parse(data[start : start + self.frame_bytes]):
                frames.append(sensors)
                at = start + self.frame_bytes
            else:
                at = start + 1  # the header's value also occurs in data
        self.pending = data[max(at, len(data) - self.frame_bytes + 1) :]
        return frames

    def _parse(self, frame: bytes) -> Sensors | None:
        if sum(frame) % 256:  # the header is part of the sum
            return None
        sensors: Sensors = {}
        at = 2
        for packet in self._packets:
            if frame[at] != packet:
                return None
            sensors.update(zip(MEMBERS[packet], LAYOUTS[packet].unpack_from(frame, at + 1), strict=True))
            at += 1 + LAYOUTS[packet].size
        return sensors if all(sensors.get(it, 0) <= limit for it, limit in _LIMITS.items()) else None


def packet_data(packet: int, sensors: Sensors) -> bytes:
    """The robot's side: a packet or a group, with zero for what `sensors` lacks."""
    return LAYOUTS[packet].pack(*(sensors.get(member, 0) for member in MEMBERS[packet]))


def frame(packets: Iterable[int], sensors: Sensors) -> bytes:
    """The robot's side: one frame of a stream."""
    body = b"".join(bytes([packet]) + packet_data(packet, sensors) for packet in packets)
    summed = bytes([HEADER, len(body) % 256]) + body
    return summed + bytes([-sum(summed) % 256])
