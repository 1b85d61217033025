"""Driving straight or turning on the spot, which is all that LCRS and the bouncing baseline do."""

import math
from dataclasses import dataclass

from numpy.random import Generator

from trundle.controller.behaviours.leg import Leg
from trundle.controller.behaviours.steer import steer
from trundle.controller.learning.lcrs import FORWARD, TURN_LEFT
from trundle.controller.locate.pose import Pose
from trundle.controller.reflex.contact import Contact
from trundle.controller.reflex.feel import Motion
from trundle.controller.robot_spec import STEP_RAD, RobotSpec

ALIGNED_RAD = 0.08
CORNERED_M = 0.15  # bumps closer together than this are answered by turning the same way


@dataclass(slots=True)
class Stride:
    heading_rad: float = 0.0
    left_m: float = 0.0
    turning: bool = False
    way: int = 0
    swept_m2: float = 0.0  # when it began
    bumped: bool = False


def stride_is_over(stride: Stride, contact: Contact, raw: Pose, forward_m: float) -> bool:
    if contact.touched:
        contact.touched, stride.bumped = False, True
        return True
    if stride.turning:
        return abs(stride.heading_rad - raw.heading_rad) < ALIGNED_RAD
    stride.left_m -= forward_m
    return stride.left_m <= 0.0


def begin_stride(stride: Stride, action: int, step_m: float) -> None:
    stride.turning, stride.left_m = action != FORWARD, step_m
    if stride.turning:
        stride.heading_rad += STEP_RAD if action == TURN_LEFT else -STEP_RAD


def bounce(stride: Stride, leg: Leg, driven_m: float, rng: Generator) -> None:
    """Straight on until a bump, then a turn of 45 to 180 degrees."""
    stride.turning, stride.bumped, stride.left_m = stride.bumped, False, math.inf
    if stride.turning:
        if stride.way == 0 or driven_m - leg.began_m > CORNERED_M:
            stride.way = 1 if rng.random() < 0.5 else -1
        stride.heading_rad += stride.way * STEP_RAD * (1.0 + 3.0 * rng.random())
        leg.began_m = driven_m


def drive_stride(stride: Stride, spec: RobotSpec, raw: Pose, motion: Motion) -> None:
    steer(motion, spec, stride.heading_rad - raw.heading_rad, 0.0 if stride.turning else spec.cruise_m_s)
