"""Any robot, with a lidar on a port of its own."""

import math

import numpy as np

from trundle.hal.errors import DeviceError
from trundle.hal.interfaces import STOP, Lidar, Robot, RobotReading, Scan
from trundle.hal.with_sensor import WithSensor

SILENT_S = 0.8  # the wheels carry the pose over a shorter gap
SILENT = "The lidar has stopped turning, or fallen silent. Check its power and wires."
MOST_POINTS, FEWEST_RETURNS, COVERED_M = 1000, 20, 0.2


def from_the_middle(scan: Scan, at_m: complex, yaw_rad: float) -> Scan:
    """As seen from the robot's middle, by a sensor that sits at that place, turned that far."""
    every = 1 + len(scan.ranges_m) // MOST_POINTS
    bearings_rad, ranges_m = (np.asarray(it, float)[::every] for it in scan[1:])
    returned = np.isfinite(bearings_rad) & np.isfinite(ranges_m) & (ranges_m > 0.0)
    points = at_m + ranges_m[returned] * np.exp(1j * (bearings_rad[returned] + yaw_rad))
    return Scan(scan.at_s, np.angle(points).astype(np.float32), np.abs(points).astype(np.float32))


class WithLidar(WithSensor[Lidar]):
    def __init__(self, robot: Robot, lidar: Lidar, at_m: complex, yaw_rad: float) -> None:
        super().__init__(robot, lidar)
        self._mount, self._saw_s = (at_m, yaw_rad), -math.inf
        self._scan: Scan | None = None

    def poll(self, now_s: float) -> RobotReading | None:
        reading = self._robot.poll(now_s)
        if scan := self._sensor.poll(now_s):
            self._scan, self._heard_s = from_the_middle(scan, *self._mount), now_s
            if np.count_nonzero(self._scan.ranges_m > COVERED_M) >= FEWEST_RETURNS:
                self._saw_s = now_s
            elif self._drive != STOP and now_s - self._saw_s > SILENT_S:
                raise DeviceError("The lidar sees nothing. Uncover it, and wipe it.")
        if self._is_silent(now_s, SILENT_S, SILENT) or reading is None:
            return None
        scan, self._scan = self._scan, None
        return reading._replace(scan=scan)
