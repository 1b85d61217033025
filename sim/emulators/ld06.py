"""An LD06 after its manual: it spins up, turns clockwise, and sends 12 points in each frame."""

import math
import struct

import numpy as np

from trundle.sim.body import Body
from trundle.sim.lidar import SimLidar

SAMPLES_PER_S, IN_A_FRAME, FRAMES_AT_ONCE = 4500, 12, 6
SPIN_UP_DEG_S2, STRENGTH = 9000.0, 210


def crc8(data: bytes) -> int:
    crc = 0
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc << 1) ^ 0x14D if crc & 0x80 else crc << 1
    return crc


class Ld06Emulator:
    baud = 230400

    def __init__(self, lidar: SimLidar, body: Body, at_m: complex = 0j, yaw_rad: float = 0.0) -> None:
        self.set_deg_s = 3590.0  # 0 stalls it
        self._lidar, self._body, self._at_m, self._yaw_rad = lidar, body, at_m, yaw_rad
        self._speed_deg_s, self._angle_deg = 0.0, 123.0
        self._sent_s: float | None = None

    def port_opened(self, now_s: float) -> None:
        """It does not notice."""

    def exchange(self, received: bytes, now_s: float) -> bytes:
        count, body = IN_A_FRAME * FRAMES_AT_ONCE, self._body
        batch_s = count / SAMPLES_PER_S
        self._sent_s = now_s if self._sent_s is None else max(self._sent_s, now_s - 4 * batch_s)
        if now_s - self._sent_s < batch_s:
            return b""
        self._sent_s += batch_s
        self._speed_deg_s = min(self.set_deg_s, self._speed_deg_s + SPIN_UP_DEG_S2 * batch_s)
        angles_deg = self._angle_deg + self._speed_deg_s * np.arange(1, count + 1) / SAMPLES_PER_S
        self._angle_deg = angles_deg[-1] % 360
        from_m = complex(body.x_m, body.y_m) + self._at_m * np.exp(1j * body.heading_rad)
        ranges_m = self._lidar.ranges_m(
            from_m, body.heading_rad + self._yaw_rad - np.radians(angles_deg), now_s
        )
        frames, stamp = [], int(1000 * now_s) % 30000
        for angles, ranges in zip(
            angles_deg.reshape(-1, IN_A_FRAME), ranges_m.reshape(-1, IN_A_FRAME).tolist(), strict=True
        ):
            start, end = (round(100 * it) % 36000 for it in (angles[0], angles[-1]))
            frame = struct.pack("<BBHH", 0x54, 0x2C, round(self._speed_deg_s), start)
            for it in ranges:
                frame += struct.pack(
                    "<HB", *((max(0, round(1000 * it)), STRENGTH) if it < math.inf else (0, 0))
                )
            frame += struct.pack("<HH", end, stamp)
            frames.append(frame + bytes([crc8(frame)]))
        return b"".join(frames)
