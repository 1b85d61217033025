"""The driver of an LD06 or LD19 lidar. It only talks: 375 frames a second, of 12 points each."""

import functools
import math
import struct

import numpy as np

from trundle.hal.interfaces import Scan
from trundle.hal.serial_device import SerialDevice

BAUD = 230400
HEADER, FRAME_BYTES, POINTS, POINTS_PER_S = b"\x54\x2c", 47, 12, 4500
SLOWEST_DEG_S, FASTEST_DEG_S = 1000, 5500  # it is made for 5 to 13 turns a second
FAINTEST = 15  # of 255: a weaker return is stray light
FEWEST_FRAMES, MOST_FRAMES = 6, 150  # in a turn
LATE_S = 0.005

_FRAME = np.dtype(
    [
        ("head", "V4"),
        ("start", "<u2"),
        ("points", [("mm", "<u2"), ("strength", "u1")], POINTS),
        ("end", "<u2"),
        ("tail", "V3"),
    ]
)
_ANGLES = struct.Struct("<2xHH36xH")
_CRC = [
    functools.reduce(lambda it, _: (it << 1 ^ 0x4D * (it >> 7)) & 0xFF, range(8), byte) for byte in range(256)
]


class Ld06(SerialDevice[Scan]):
    def _restart(self) -> None:
        self._pending, self._turn, self._start = b"", bytearray(), 0
        self._heard = self._slow = False

    def _silence_message(self) -> str:
        if self._slow:
            return f"The lidar on {self.port.name} does not turn. Free it, and ground its PWM pin."
        if self._heard:
            return f"The lidar on {self.port.name} sends no LD06 frames at {BAUD} baud. Check the port."
        return f"The lidar on {self.port.name} is silent. Check its 5 V supply, and the wire from its TX pin."

    def _exchange(self, received: bytes, now_s: float) -> Scan | None:
        data, at, found = self._pending + received, 0, None
        self._heard |= bool(received)
        while 0 <= (first := data.find(HEADER, at)) <= len(data) - FRAME_BYTES:
            frame, at = data[first : first + FRAME_BYTES], first + 1
            if (start := self._start_of(frame)) is None:
                continue
            if start < self._start or len(self._turn) >= MOST_FRAMES * FRAME_BYTES:
                if len(self._turn) >= FEWEST_FRAMES * FRAME_BYTES:
                    since_s = (len(data) - first) / FRAME_BYTES * POINTS / POINTS_PER_S
                    found = _scan(bytes(self._turn), now_s - since_s - LATE_S)
                self._turn.clear()
            self._turn += frame
            self._start, at = start, first + FRAME_BYTES
        self._pending = data[max(at, len(data) - FRAME_BYTES + 1) :]
        return found

    def _start_of(self, frame: bytes) -> int | None:
        """None for a damaged frame. One torn frame in 256 has the right CRC, but its angles disagree."""
        crc = 0
        for byte in frame:
            crc = _CRC[crc ^ byte]
        if crc:
            return None
        speed_deg_s, start, end = _ANGLES.unpack_from(frame)
        self._slow = speed_deg_s < SLOWEST_DEG_S
        expected = 100 * speed_deg_s * (POINTS - 1) / POINTS_PER_S
        agrees = max(start, end) <= 36000 and 0.5 * expected < (end - start) % 36000 < 2.2 * expected
        return int(start) if agrees and SLOWEST_DEG_S <= speed_deg_s <= FASTEST_DEG_S else None


def _scan(turn: bytes, at_s: float) -> Scan:
    """The sensor's angles run clockwise."""
    frames = np.frombuffer(turn, _FRAME)
    start, points = frames["start"].astype(float)[:, None], frames["points"].ravel()
    angles = start + (frames["end"][:, None] - start) % 36000 * np.linspace(0.0, 1.0, POINTS)
    returned = (points["mm"] > 0) & (points["strength"] >= FAINTEST)
    return Scan(at_s, -np.radians(angles.ravel() / 100), np.where(returned, points["mm"] / 1000, math.inf))
