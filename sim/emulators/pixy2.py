"""A Pixy2 on its UART, with its quirks: whole pixels and degrees, busy replies, and a slow start."""

import math
import struct
from collections import deque
from collections.abc import Callable

from trundle.hal.interfaces import Sighting
from trundle.hal.pixy2 import codec

WIDTH_PX, HEIGHT_PX = 316, 208
FRAME_S = 1 / 60
PIPELINE_FRAMES = 2  # exposure and processing
APPEAR_S, LINGER_S = 0.048, 0.024  # a new block shows late, and a lost one is repeated
MAX_REQUEST_BYTES = 64
GENERAL_ERROR, INVALID_REQUEST, PROGRAM_CHANGING = -1, -3, -6
LINE_TRACKING_PX = 79, 52
_SETTERS = {0x10: 1, 0x12: 4, 0x14: 3, 0x16: 2}  # brightness, servos, LED and lamp, with their lengths
_RESULT, _FRAME_RATE = 0x01, 0x18


class _Code:
    """One colour code in the picture."""

    def __init__(self, marker: codec.Marker, look: Callable[[], Sighting | None]) -> None:
        self.block: codec.Block | None = None
        self._marker, self._look = marker, look
        self._pipeline: deque[Sighting | None] = deque(maxlen=PIPELINE_FRAMES + 1)
        self._age = self._missed = 0

    def take_frame(self) -> None:
        self._pipeline.append(self._look())
        sighting = self._pipeline[0]
        if sighting and 0 <= sighting.x_px < WIDTH_PX and 0 <= sighting.y_px < HEIGHT_PX:
            self._age, self._missed = self._age + 1, 0
            angle_deg = math.remainder(180 * self._marker.backwards - math.degrees(sighting.heading_rad), 360)
            x_px, y_px, age = round(sighting.x_px), round(sighting.y_px), min(255, self._age)
            if self._age * FRAME_S >= APPEAR_S:
                self.block = codec.Block(self._marker.signature, x_px, y_px, 20, 10, int(angle_deg), 1, age)
        else:
            self._missed += 1
            if self._missed * FRAME_S > LINGER_S:
                self.block, self._age = None, 0


class Pixy2Emulator:
    def __init__(
        self,
        marker: codec.Marker,
        look: Callable[[], Sighting | None],
        baud: int = codec.BAUD,
        boot_s: float = 0.5,
    ) -> None:
        self.baud = baud
        self.tracks_lines = False  # the program that it was left in; only a request for blocks changes it
        self.other_blocks: list[codec.Block] = []  # other colour codes in the picture
        self._codes, self._boot_s = [_Code(marker, look)], boot_s
        self._began_s: float | None = None
        self._frames = 0
        self._fresh = False
        self._unread = b""

    def add_marker(self, marker: codec.Marker, look: Callable[[], Sighting | None]) -> None:
        self._codes.append(_Code(marker, look))

    def port_opened(self, now_s: float) -> None:
        """It has no reset line."""

    def exchange(self, received: bytes, now_s: float) -> bytes:
        if self._began_s is None:
            self._began_s = now_s
        while self._began_s + self._frames * FRAME_S <= now_s:
            self._take_frame()
        self._unread += received
        sent = b""
        while request := self._next_request():
            sent += _error(codec.BUSY) if now_s - self._began_s < self._boot_s else self._answer(request)
        return sent

    def _take_frame(self) -> None:
        self._frames += 1
        self._fresh = True
        for code in self._codes:
            code.take_frame()

    def _next_request(self) -> codec.Packet | None:
        while len(self._unread) >= 4:
            sync, kind, size = self._unread[:2], self._unread[2], self._unread[3]
            if sync not in (codec.REQUEST_SYNC, codec.CHECKED_SYNC) or size > MAX_REQUEST_BYTES:
                self._unread = self._unread[1:]
                continue
            start = 6 if sync == codec.CHECKED_SYNC else 4
            if len(self._unread) < start + size:
                break
            checksum, payload = self._unread[4:start], self._unread[start : start + size]
            self._unread = self._unread[start + size :]
            if not checksum or int.from_bytes(checksum, "little") == sum(payload):
                return codec.Packet(kind, payload)
        return None

    def _answer(self, request: codec.Packet) -> bytes:
        kind, payload = request
        if kind == codec.VERSION:
            return codec.reply(kind + 1, struct.pack("<HBBH10s", 0x2300, 3, 0, 18, b"general"))
        if kind == codec.RESOLUTION and len(payload) == 1:
            size_px = LINE_TRACKING_PX if self.tracks_lines else (WIDTH_PX, HEIGHT_PX)
            return codec.reply(kind + 1, struct.pack("<HH", *size_px))
        if kind == codec.BLOCKS and len(payload) == 2:
            return self._blocks(mask=payload[0], most=payload[1])
        if kind == _FRAME_RATE or _SETTERS.get(kind) == len(payload):
            return codec.reply(_RESULT, struct.pack("<i", round(1 / FRAME_S) if kind == _FRAME_RATE else 0))
        return _error(INVALID_REQUEST)

    def _blocks(self, mask: int, most: int) -> bytes:
        if self.tracks_lines:
            self.tracks_lines = False
            return _error(PROGRAM_CHANGING)
        if mask == 0:
            return _error(GENERAL_ERROR)
        if not self._fresh:
            return _error(codec.BUSY)
        self._fresh = False
        seen = (
            [*(it.block for it in self._codes if it.block), *self.other_blocks]
            if mask & codec.COLOUR_CODES
            else []
        )
        seen.sort(key=lambda block: -block.width_px * block.height_px)
        return codec.reply(
            codec.BLOCKS + 1, b"".join(codec.BLOCK.pack(*block) for block in seen[: min(most, 18)])
        )


def _error(code: int) -> bytes:
    return codec.reply(codec.ERROR, struct.pack("<b", code))
