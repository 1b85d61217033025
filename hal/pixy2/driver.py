"""The driver of a Pixy2 camera that tracks a colour code."""

import math
import struct

from trundle.hal.errors import DeviceError
from trundle.hal.interfaces import Frame, Sighting
from trundle.hal.pixy2 import codec
from trundle.hal.port import Port
from trundle.hal.serial_device import SerialDevice

MAX_BLOCKS = 4  # room for other colour codes in the picture; 32 ms on the wire at 19200 baud
REPLY_LIMIT_S = 0.1
FOLLOW_PX, STILL_PX = 40, 6
_ASK_BLOCKS = codec.request(codec.BLOCKS, bytes([codec.COLOUR_CODES, MAX_BLOCKS]))
_ERRORS = {-5: "its button is held down", -4: "it is not running its colour program"}


class Pixy2(SerialDevice[Frame]):
    def __init__(self, port: Port, marker: codec.Marker) -> None:
        self._marker = marker
        super().__init__(port)

    def _restart(self) -> None:
        self._decoder = codec.ReplyDecoder()
        self._request = codec.request(codec.VERSION)
        self._asked_s = -math.inf
        self._size_px: tuple[int, int] | None = None
        self._complaint = "does not answer. Check its power and wiring"
        self._last: codec.Block | None = None
        self._look_alikes: list[codec.Block] = []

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
        if packets or now_s - self._asked_s > REPLY_LIMIT_S:
            if not packets:
                self._decoder = codec.ReplyDecoder()  # a damaged length must not swallow the next replies
            self._asked_s = now_s
            self._write(self._request)
        return frame

    def _take(self, packet: codec.Packet) -> Frame | None:
        if packet.kind == codec.VERSION + 1:
            self._complaint = "greets us but sends no frames. Restart it"
            self._request = _ASK_BLOCKS
        elif packet.kind == codec.RESOLUTION + 1:
            width_px, height_px = struct.unpack("<HH", packet.payload)
            self._size_px = width_px, height_px
            self._request = _ASK_BLOCKS
        elif packet.kind == codec.ERROR:
            # Requests carry no checksum, so other errors may be damage on the wire: those are asked again.
            if cause := _ERRORS.get(int.from_bytes(packet.payload, signed=True)):
                raise DeviceError(f"The Pixy2 on {self.port.name} sends no frames: {cause}. Restart it.")
        elif self._size_px:
            return Frame(self._asked_s, *self._size_px, self._sighting(codec.blocks(packet.payload)))
        else:  # only now is it sure to run its colour program, and each program has a size of its own
            self._request = codec.request(codec.RESOLUTION, b"\0")
        return None

    def _sighting(self, blocks: list[codec.Block]) -> Sighting | None:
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
