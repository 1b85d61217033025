"""What a robot's wrappers share, each of which adds a sensor on a port of its own."""

import contextlib
import math
from typing import Generic, TypeVar

from trundle.hal.bno085 import Bno085
from trundle.hal.errors import DeviceError
from trundle.hal.interfaces import STOP, Drive, Lidar, Robot

Sensor = TypeVar("Sensor", Bno085, Lidar)


class WithSensor(Generic[Sensor]):
    def __init__(self, robot: Robot, sensor: Sensor) -> None:
        self._robot = robot
        self._sensor: Sensor = sensor
        self._drive, self._heard_s = STOP, -math.inf

    def drive(self, drive: Drive, now_s: float) -> None:
        self._drive = drive
        self._robot.drive(drive, now_s)

    def close(self) -> None:
        with contextlib.closing(self._sensor):
            self._robot.close()

    def _is_silent(self, now_s: float, limit_s: float, complaint: str) -> bool:
        """Then there is no reading, so a robot at rest waits. For one that is driven, it is a fault."""
        silent = now_s - self._heard_s > limit_s
        if silent and self._drive != STOP:
            raise DeviceError(complaint)
        return silent
