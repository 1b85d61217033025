"""The driver of a BNO085 in its UART-RVC mode, in which it only talks: 100 frames a second."""

import math
import struct
from typing import NamedTuple

from trundle.hal.serial_device import SerialDevice

BAUD = 115200
HEADER, FRAME_BYTES, FRAME_S = b"\xaa\xaa", 19, 0.01
MOST_LOST_FRAMES = 8  # after which it may have been reset, and its yaw have begun again at zero
TOP_RAD_S = 8.0


class Yaw(NamedTuple):
    turned_rad: float  # since the last one, in the sensor's own sense
    whole: bool  # no part of that turn is missing


class Bno085(SerialDevice[Yaw]):
    def _restart(self) -> None:
        self._pending = b""
        self._last: tuple[int, float] | None = None  # index and yaw
        self._heard = False

    def _silence_message(self) -> str:
        if self._heard:
            return f"The gyro on {self.port.name} sends no UART-RVC frames. Tie its P0 pin high, and P1 low."
        return f"The gyro on {self.port.name} is silent. Check its power, and the wire from its SDA pin."

    def _exchange(self, received: bytes, now_s: float) -> Yaw | None:
        data, at, found = self._pending + received, 0, None
        self._heard |= bool(received)
        while 0 <= (start := data.find(HEADER, at)) <= len(data) - FRAME_BYTES:
            frame, at = data[start : start + FRAME_BYTES], start + 1
            index, yaw = struct.unpack_from("<Bh", frame, 2)
            if sum(frame[2:-1]) % 256 == frame[-1] and abs(yaw) <= 18000:
                step, at = self._step(index, math.radians(yaw / 100)), start + FRAME_BYTES
                found = Yaw(found.turned_rad + step.turned_rad, found.whole and step.whole) if found else step
        self._pending = data[max(at, len(data) - FRAME_BYTES + 1) :]
        return found

    def _step(self, index: int, yaw_rad: float) -> Yaw:
        last, self._last = self._last, (index, yaw_rad)
        if last:
            frames, turned_rad = (index - last[0]) % 256, math.remainder(yaw_rad - last[1], math.tau)
            if 0 < frames <= MOST_LOST_FRAMES and abs(turned_rad) < TOP_RAD_S * FRAME_S * frames:
                return Yaw(turned_rad, True)
        return Yaw(0.0, False)
