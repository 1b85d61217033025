"""A BNO085 in UART-RVC mode, after its data sheet: a banner at each reset, and then a frame every 10 ms."""

import math
import random
import struct

from trundle.sim.emulators.chassis import Located

BANNER = b"%Hillcrest Labs 10003608\r\n%SW Ver 3.2.13\r\n%(c) 2017 Hillcrest Laboratories, Inc.\r\n"
BOOT_S, PERIOD_S = 0.1, 0.01
DRIFT_DEG_S, SCALE, NOISE_DEG = 0.5 / 60, 1.003, 0.004


class Bno085Emulator:
    baud = 115200

    def __init__(self, chassis: Located, *, upside_down: bool = False) -> None:
        self._chassis, self._sense, self._rng = chassis, 1 if upside_down else -1, random.Random(0)
        self.reset()

    def reset(self) -> None:
        self._next_s: float | None = None
        self._index, self._yaw_deg, self._heading_rad = 0, 0.0, self._true_rad()

    def port_opened(self, now_s: float) -> None:
        """It does not notice."""

    def exchange(self, received: bytes, now_s: float) -> bytes:
        if self._next_s is None:
            self._next_s = now_s + BOOT_S
            return BANNER
        frames = []
        while self._next_s <= now_s:
            before_rad, self._heading_rad = self._heading_rad, self._true_rad()
            turned_deg = self._sense * SCALE * math.degrees(self._heading_rad - before_rad)
            self._yaw_deg += turned_deg + DRIFT_DEG_S * PERIOD_S + self._rng.gauss(0.0, NOISE_DEG)
            yaw = round(100 * math.remainder(self._yaw_deg, 360.0))
            body = struct.pack("<B6h3x", self._index, yaw, 0, 0, 0, 0, 1000)
            frames.append(b"\xaa\xaa" + body + bytes([sum(body) & 0xFF]))
            self._index, self._next_s = (self._index + 1) & 0xFF, self._next_s + PERIOD_S
        return b"".join(frames)

    def _true_rad(self) -> float:
        return float(self._chassis.truth()["pose"]["heading_rad"])
