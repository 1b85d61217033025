"""A two-wheeled robot whose motors lag."""

import math
from dataclasses import dataclass

# A Roomba's, from the drawing in iRobot's specification: ahead and to the left of its middle.
CLIFF_SENSORS_M = ((0.07, 0.14), (0.15, 0.04), (0.15, -0.04), (0.07, -0.14))
WHEEL_BASE_M, RADIUS_M = 0.235, 0.17


@dataclass(slots=True)
class Body:
    lag_s: float = 0.1
    pull_rad_m: float = 0.0  # a lopsided robot turns left by this much as it drives
    x_m: float = 0.0
    y_m: float = 0.0
    heading_rad: float = 0.0
    speed_m_s: float = 0.0
    turn_rad_s: float = 0.0


def place(body: Body, x_m: float, y_m: float, heading_rad: float) -> None:
    body.x_m, body.y_m, body.heading_rad = x_m, y_m, heading_rad
    body.speed_m_s, body.turn_rad_s = 0.0, 0.0


def move(body: Body, speed_m_s: float, turn_rad_s: float, elapsed_s: float) -> tuple[float, float]:
    """Follow a command for a while. Returns the metres and radians that the wheels turned through."""
    # The lag is integrated exactly, so that the length of a step does not change the physics.
    caught_up = 1.0 - math.exp(-elapsed_s / body.lag_s) if body.lag_s > 0.0 else 1.0
    speed_gap, turn_gap = speed_m_s - body.speed_m_s, turn_rad_s - body.turn_rad_s
    forward_m = speed_m_s * elapsed_s - speed_gap * body.lag_s * caught_up
    wheels_rad = turn_rad_s * elapsed_s - turn_gap * body.lag_s * caught_up
    body.speed_m_s += speed_gap * caught_up
    body.turn_rad_s += turn_gap * caught_up
    turned_rad = wheels_rad + body.pull_rad_m * forward_m
    body.x_m += forward_m * math.cos(body.heading_rad + 0.5 * turned_rad)
    body.y_m += forward_m * math.sin(body.heading_rad + 0.5 * turned_rad)
    body.heading_rad += turned_rad
    return forward_m, wheels_rad
