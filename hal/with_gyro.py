"""Any robot, with a gyro on a port of its own."""

import math

from trundle.hal.bno085 import Bno085
from trundle.hal.errors import DeviceError
from trundle.hal.interfaces import STOP, Drive, Robot, RobotReading

SIGN_RAD = 0.4  # of turning as it is told, which shows which way up the gyro is mounted
SILENT_S = 1.0
RESTING_S = 1.0  # after which any yaw is drift


class WithGyro:
    """The wheels stand in for it until its sign is known, and across short gaps."""

    def __init__(self, robot: Robot, gyro: Bno085, wheel_base_m: float) -> None:
        self._robot, self._gyro, self._wheel_base_m = robot, gyro, wheel_base_m
        self._drive = STOP
        self._total_rad = self._unseen_rad = self._agreed_rad = (
            0.0  # unseen: by the wheels, since the last yaw
        )
        self._heard_s = self._moved_s = -math.inf
        self._wheels_m: tuple[float, float] | None = None

    def poll(self, now_s: float) -> RobotReading | None:
        reading = self._robot.poll(now_s)
        if reading and reading.wheels_m:
            (left_m, right_m), before, self._wheels_m = (
                reading.wheels_m,
                self._wheels_m or reading.wheels_m,
                reading.wheels_m,
            )
            self._unseen_rad += (right_m - before[1] - left_m + before[0]) / self._wheel_base_m
            self._moved_s = now_s if before != reading.wheels_m else self._moved_s
        if yaw := self._gyro.poll(now_s):
            if abs(self._agreed_rad) < SIGN_RAD:
                self._agreed_rad += yaw.turned_rad * math.copysign(
                    abs(self._drive.turn_rad_s) > 0.3, self._drive.turn_rad_s
                )
                self._total_rad += self._unseen_rad
            elif not yaw.whole:
                self._total_rad += self._unseen_rad
            elif now_s - self._moved_s < RESTING_S:
                self._total_rad += math.copysign(1.0, self._agreed_rad) * yaw.turned_rad
            self._heard_s, self._unseen_rad = now_s, 0.0
        if now_s - self._heard_s > SILENT_S:
            if self._drive != STOP:
                raise DeviceError(f"The gyro on {self._gyro.port.name} has fallen silent. Check its wires.")
            return None
        return reading and reading._replace(gyro_rad=self._total_rad + self._unseen_rad)

    def drive(self, drive: Drive, now_s: float) -> None:
        self._drive = drive
        self._robot.drive(drive, now_s)

    def close(self) -> None:
        self._robot.close()
        self._gyro.close()
