"""Turning right round beside a wall, to see how much the wheels misjudge a turn. Some do by a sixth."""

import math
from dataclasses import dataclass

from trundle.controller.locate.locator import Locator
from trundle.controller.locate.range_sensors import RangeSensors, side_sensor
from trundle.controller.reflex.feel import Motion
from trundle.controller.robot_spec import RobotSpec

NEAR_M, LIGHT = 0.08, 110.0
LEAST_RAD, MOST_RAD = 0.9 * math.tau, 1.3 * math.tau  # that a whole turn may be counted as


@dataclass(slots=True)
class Spin:
    due: bool = False
    near: bool = False
    parted: bool = False
    from_rad: float = 0.0  # where it began, and then where the wall first left the sensor


def begin_spin(spin: Spin, locator: Locator) -> None:
    spin.due, spin.near, spin.parted, spin.from_rad = False, False, False, locator.raw.heading_rad
    locator.notes.kept = False


def spin_is_over(
    spin: Spin, spec: RobotSpec, sensors: RangeSensors, locator: Locator, counted_rad: float, motion: Motion
) -> bool:
    motion.speed_m_s, motion.turn_rad_s = 0.0, spec.turn_rad_s
    signal, turned_rad = (
        float(sensors.signals[side_sensor(sensors, -1)]),
        locator.raw.heading_rad - spin.from_rad,
    )
    # The signal itself, since the shade of the walls is still being learned.
    near = signal > LIGHT / (1 + spin.near) if spec.light_bumpers else signal < NEAR_M * (1 + spin.near)
    parting, spin.near = spin.near and not near, near
    locator.notes.turned_rad += counted_rad
    if parting and not spin.parted:
        spin.parted, spin.from_rad = True, locator.raw.heading_rad
    elif parting and turned_rad > LEAST_RAD:
        locator.belief.spun_scale = locator.belief.turn_scale * math.tau / turned_rad
        locator.notes.turned_rad -= turned_rad
        locator.raw.heading_rad += math.tau - turned_rad
        locator.pose.heading_rad += math.tau - turned_rad
        return True
    return turned_rad > MOST_RAD
