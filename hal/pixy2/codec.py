"""The Pixy2's serial packets. Little-endian; the checksum covers only the payload."""

import struct
from itertools import pairwise
from typing import NamedTuple

BAUD = 19200
REQUEST_SYNC, CHECKED_SYNC = b"\xae\xc1", b"\xaf\xc1"
RESOLUTION, VERSION, BLOCKS = 0x0C, 0x0E, 0x20  # a reply's type is its request's plus one
ERROR = 0x03
BUSY = -2
COLOUR_CODES = 0x80
BLOCK = struct.Struct("<5HhBB")
_HEAD = struct.Struct("<2sBBH")
_LENGTHS = {RESOLUTION + 1: (4,), VERSION + 1: (16,), ERROR: (1,), BLOCKS + 1: range(0, 256, BLOCK.size)}


class Packet(NamedTuple):
    kind: int
    payload: bytes


class Block(NamedTuple):
    signature: int
    x_px: int
    y_px: int
    width_px: int
    height_px: int
    angle_deg: int  # anticlockwise on the screen, from the first swatch to the last
    track: int
    age: int


class Marker(NamedTuple):
    signature: int
    backwards: bool  # the camera reads a code in whichever direction gives the smaller number


def parse_marker(digits: str) -> Marker:
    """A colour code, written from the robot's rear to its front. Each swatch is one octal digit."""
    if not (2 <= len(digits) <= 5 and set(digits) <= set("1234567")):
        raise ValueError('a Pixy2 marker is 2 to 5 digits from 1 to 7, such as "12"')
    if any(one == other for one, other in pairwise(digits)):
        raise ValueError("a Pixy2 sees equal neighbours as one swatch. Give neighbours different colours")
    if digits == digits[::-1]:
        raise ValueError("this marker reads the same from both ends, so it shows no heading")
    return Marker(int(min(digits, digits[::-1]), 8), digits > digits[::-1])


def request(kind: int, payload: bytes = b"") -> bytes:
    return REQUEST_SYNC + bytes([kind, len(payload)]) + payload


def reply(kind: int, payload: bytes) -> bytes:
    return _HEAD.pack(CHECKED_SYNC, kind, len(payload), sum(payload)) + payload


def blocks(payload: bytes) -> list[Block]:
    return [Block(*fields) for fields in BLOCK.iter_unpack(payload)]


class ReplyDecoder:
    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, data: bytes) -> list[Packet]:
        """The good packets that `data` completes. Anything else is skipped."""
        packets: list[Packet] = []
        buffer = self._buffer
        buffer += data
        while (start := buffer.find(CHECKED_SYNC)) >= 0:
            del buffer[:start]
            if len(buffer) < _HEAD.size:
                return packets
            _, kind, size, checksum = _HEAD.unpack_from(buffer)
            if size in _LENGTHS.get(kind, ()):
                payload = bytes(buffer[_HEAD.size : _HEAD.size + size])
                if len(payload) < size:
                    return packets
                if sum(payload) == checksum:
                    packets.append(Packet(kind, payload))
                    del buffer[: _HEAD.size + size]
                    continue
            del buffer[:1]
        del buffer[:-1]  # which may be the first half of a sync
        return packets
