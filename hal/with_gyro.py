"""Any robot, with a gyro on a port of its own."""

import math

from trundle.hal.bno085 import Bno085, Yaw
from trundle.hal.interfaces import Robot, RobotReading
from trundle.hal.with_sensor import WithSensor

SIGN_RAD = 0.4  # of turning as it is told, which shows which way up the gyro is mounted
TURNING_RAD_S = 0.3
SILENT_S = 1.0
RESTING_S = 1.0  # after which any yaw is drift


class WithGyro(WithSensor[Bno085]):
    """The wheels stand in for it until its sign is known, and across short gaps."""

    def __init__(self, robot: Robot, gyro: Bno085, wheel_base_m: float) -> None:
        super().__init__(robot, gyro)
        self._wheel_base_m = wheel_base_m
        self._silent = f"The gyro on {gyro.port.name} has fallen silent. Check its wires."
        self._total_rad = self._agreed_rad = 0.0
        self._counted_rad = 0.0  # by the wheels, since the last yaw
        self._moved_s = -math.inf
        self._wheels_m: tuple[float, float] | None = None

    def poll(self, now_s: float) -> RobotReading | None:
        reading = self._robot.poll(now_s)
        if reading and reading.wheels_m:
            self._count(reading.wheels_m, now_s)
        if yaw := self._sensor.poll(now_s):
            self._take(yaw, now_s)
        if self._is_silent(now_s, SILENT_S, self._silent) or reading is None:
            return None
        return reading._replace(gyro_rad=self._total_rad + self._counted_rad)

    def _count(self, wheels_m: tuple[float, float], now_s: float) -> None:
        before_m, self._wheels_m = self._wheels_m or wheels_m, wheels_m
        self._counted_rad += (wheels_m[1] - before_m[1] - wheels_m[0] + before_m[0]) / self._wheel_base_m
        if wheels_m != before_m:
            self._moved_s = now_s

    def _take(self, yaw: Yaw, now_s: float) -> None:
        sign_known, told_rad_s = abs(self._agreed_rad) >= SIGN_RAD, self._drive.turn_rad_s
        if not sign_known and abs(told_rad_s) > TURNING_RAD_S:
            self._agreed_rad += yaw.turned_rad * math.copysign(1.0, told_rad_s)
        if not (sign_known and yaw.whole):
            self._total_rad += self._counted_rad
        elif now_s - self._moved_s < RESTING_S:
            self._total_rad += math.copysign(1.0, self._agreed_rad) * yaw.turned_rad
        self._heard_s, self._counted_rad = now_s, 0.0
