"""A dock with its beams, and how a robot's own program drives onto it: only from nearby, and in sight."""

import math
from dataclasses import dataclass

from trundle.controller.geometry import clip, length, wrap
from trundle.sim.body import RADIUS_M, Body

CONTACT_M, CONTACT_RAD = 0.05, math.radians(20)
NEAR_FIELD_M = 0.3  # from the station to the receiver on the robot's nose
BEAMS_M, BEAM_RAD, OVERLAP_RAD = 2.0, 0.5, 0.05
LEAD_IN_M = 0.35
CRUISE_M_S, CREEP_M_S, TURN_RAD_S = 0.25, 0.06, 1.2


@dataclass(slots=True)
class Dock:
    """The pose of a robot that stands on it."""

    x_m: float = 0.0
    y_m: float = 0.0
    heading_rad: float = 0.0
    fitted: bool = True


def seen_from(dock: Dock, body: Body) -> tuple[float, float]:
    """How far out of the dock the robot is, and how far to the dock's left."""
    dx_m, dy_m = dock.x_m - body.x_m, dock.y_m - body.y_m
    cos, sin = math.cos(dock.heading_rad), math.sin(dock.heading_rad)
    return cos * dx_m + sin * dy_m, cos * dy_m - sin * dx_m


def on_contacts(dock: Dock, body: Body) -> bool:
    square = abs(wrap(body.heading_rad - dock.heading_rad)) < CONTACT_RAD
    return square and length(body.x_m - dock.x_m, body.y_m - dock.y_m) < CONTACT_M


def in_near_field(dock: Dock, body: Body) -> bool:
    if not dock.fitted or abs(body.x_m - dock.x_m) + abs(body.y_m - dock.y_m) > 1.0:
        return False
    out_m, left_m = seen_from(dock, body)
    askew_rad = body.heading_rad - dock.heading_rad
    nose_m = length(out_m + RADIUS_M * (1.0 - math.cos(askew_rad)), left_m - RADIUS_M * math.sin(askew_rad))
    return out_m > -RADIUS_M and nose_m < NEAR_FIELD_M


def in_reach(dock: Dock, body: Body) -> bool:
    """Of its beams, if nothing stands between."""
    out_m, left_m = seen_from(dock, body)
    return out_m > -RADIUS_M and length(out_m, left_m) < BEAMS_M


def beams(dock: Dock, body: Body) -> tuple[bool, bool]:
    """Whether the robot is in the one to the dock's left, and in the one to its right."""
    out_m, left_m = seen_from(dock, body)
    left_rad = math.atan2(left_m, out_m + RADIUS_M)
    return -OVERLAP_RAD < left_rad < BEAM_RAD, -BEAM_RAD < left_rad < OVERLAP_RAD


def wander(blocked: bool) -> tuple[float, float]:
    """A speed and a turn rate."""
    return (0.0, TURN_RAD_S) if blocked else (CRUISE_M_S, 0.0)


class SeekDock:
    """Made anew for each try."""

    def __init__(self) -> None:
        self._lined_up = False
        self._blocked_at: complex | None = None

    def steer(self, dock: Dock, body: Body, *, in_sight: bool, blocked: bool) -> tuple[float, float]:
        out_m, left_m = seen_from(dock, body)
        here_m = complex(out_m, left_m)
        if self._blocked_at is not None and abs(here_m - self._blocked_at) > LEAD_IN_M:
            self._blocked_at = None
        if self._blocked_at is not None or not (in_sight and in_reach(dock, body)):
            self._lined_up = False
            return wander(blocked)
        self._lined_up |= abs(left_m) < 0.03 and out_m > 0.0
        self._lined_up &= out_m > -CONTACT_M and abs(left_m) < 0.08
        aim_m = out_m - 0.1 if self._lined_up else LEAD_IN_M
        off_rad = wrap(dock.heading_rad + math.atan2(left_m, out_m - aim_m) - body.heading_rad)
        turn_rad_s = clip(4.0 * off_rad, -TURN_RAD_S, TURN_RAD_S)
        if abs(off_rad) > 0.3:
            return 0.0, turn_rad_s
        if blocked:
            self._blocked_at = here_m
            return 0.0, 0.0
        return CREEP_M_S if abs(here_m - LEAD_IN_M * (not self._lined_up)) < 0.15 else CRUISE_M_S, turn_rad_s
