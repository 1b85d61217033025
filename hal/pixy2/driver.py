"""The driver of a Pixy2 camera that tracks colour codes."""

import math
import struct
from collections.abc import Mapping

from trundle.hal.errors import DeviceError
from trundle.hal.interfaces import Frame, Sighting
from trundle.hal.pixy2 import codec
from trundle.hal.port import Port
from trundle.hal.serial_device import SerialDevice

SPARE_BLOCKS = 3  # room for other colour codes in the picture
REPLY_LIMIT_S, BLOCK_S = 0.1, 0.008  # and for each further marker, at 19200 baud
FOLLOW_PX, STILL_PX = 40, 6
_LONE = ""
_ERRORS = {-5: "its button is held down", -4: "it is not running its colour program"}


class Pixy2(SerialDevice[Frame]):
    def __init__(self, port: Port, marker: codec.Marker | Mapping[str, codec.Marker]) -> None:
        """One robot's marker, or several by name."""
        self._markers = marker if isinstance(marker, Mapping) else {_LONE: marker}
        count = len(self._markers)
        self._ask_blocks = codec.request(codec.BLOCKS, bytes([codec.COLOUR_CODES, count + SPARE_BLOCKS]))
        self._reply_limit_s = REPLY_LIMIT_S + BLOCK_S * (count - 1)
        super().__init__(port)

    def _restart(self) -> None:
        self._decoder = codec.ReplyDecoder()
        self._request = codec.request(codec.VERSION)
        self._asked_s = -math.inf
        self._size_px: tuple[int, int] | None = None
        self._complaint = "does not answer. Check its power and wiring"
        self._followers = {name: _Follower(it) for name, it in self._markers.items()}

    def _silence_message(self) -> str:
        return (
            f"The Pixy2 on {self.port.name} {self._complaint}, and in PixyMon choose the UART interface, "
            f"at the baud in the config ({codec.BAUD} by default)."
        )

    def _exchange(self, received: bytes, now_s: float) -> Frame | None:
        frame = None
        asked = self._asked_s > -math.inf  # what comes before that is of unknown age
        packets = self._decoder.feed(received) if asked else []
        for packet in packets:
            frame = self._take(packet) or frame
        if packets or now_s - self._asked_s > self._reply_limit_s:
            if not packets:
                self._decoder = codec.ReplyDecoder()  # a damaged length must not swallow the next replies
            self._asked_s = now_s
            self._write(self._request)
        return frame

    def _take(self, packet: codec.Packet) -> Frame | None:
        if packet.kind == codec.VERSION + 1:
            self._complaint = "greets us but sends no frames. Restart it"
            self._request = self._ask_blocks
        elif packet.kind == codec.RESOLUTION + 1:
            width_px, height_px = struct.unpack("<HH", packet.payload)
            self._size_px = width_px, height_px
            self._request = self._ask_blocks
        elif packet.kind == codec.ERROR:
            # Requests carry no checksum, so other errors may be damage on the wire: those are asked again.
            if cause := _ERRORS.get(int.from_bytes(packet.payload, signed=True)):
                raise DeviceError(f"The Pixy2 on {self.port.name} sends no frames: {cause}. Restart it.")
        elif self._size_px:
            return self._frame(self._size_px, codec.blocks(packet.payload))
        else:  # only now is it sure to run its colour program, and each program has a size of its own
            self._request = codec.request(codec.RESOLUTION, b"\0")
        return None

    def _frame(self, size_px: tuple[int, int], blocks: list[codec.Block]) -> Frame:
        seen = {name: it for name, follower in self._followers.items() if (it := follower.sighting(blocks))}
        frame = Frame(self._asked_s, *size_px)
        return (
            frame._replace(sighting=seen.get(_LONE))
            if _LONE in self._followers
            else frame._replace(markers=seen)
        )


class _Follower:
    def __init__(self, marker: codec.Marker) -> None:
        self._marker = marker
        self._last: codec.Block | None = None
        self._look_alikes: list[codec.Block] = []

    def sighting(self, blocks: list[codec.Block]) -> Sighting | None:
        ours = [block for block in blocks if block.signature == self._marker.signature]
        # Stay with the block that was the robot, or else take the largest that was not seen beside it.
        near = sorted(
            (it for it in ours if self._last and _apart_px(it, self._last) < FOLLOW_PX),
            key=lambda it: _apart_px(it, self._last or it),
        )
        new = [
            it for it in [*near, *ours] if all(_apart_px(it, other) > STILL_PX for other in self._look_alikes)
        ]
        if not new:
            return None
        self._last = block = new[0]
        # Any nearer may be a piece of the marker itself, split by glare, and would then hide it for good.
        self._look_alikes = [it for it in ours if _apart_px(it, block) > 2 * STILL_PX]
        return Sighting(block.x_px, block.y_px, -math.radians(block.angle_deg + 180 * self._marker.backwards))


def _apart_px(one: codec.Block, other: codec.Block) -> float:
    return math.hypot(one.x_px - other.x_px, one.y_px - other.y_px)
