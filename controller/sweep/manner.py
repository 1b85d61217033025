"""How a robot lays its lanes. The less it can trust its heading, the shorter or closer they are."""

import math
from dataclasses import dataclass

from trundle.controller.sweep.build import Build


@dataclass(slots=True)
class Manner:
    spacing_m: float
    gap_m: float = 0.012  # kept from an edge
    longest_m: float = math.inf  # of a lane
    detour_m: float = 0.0  # over swept floor, to meet a wall
    goal_share: float = 0.3  # of a patch that is worth going to: see Quest


def new_manner(build: Build) -> Manner:
    manner, on_wheels = Manner(0.95 * build.width_m), build.drifts and not build.has_gyro
    if build.lights:
        manner.gap_m = 0.026  # any closer, and the light's strength falls again
        manner.goal_share = 0.5 if build.drifts else manner.goal_share
    if on_wheels and build.lights:
        # Two lanes stray apart with their length to the power 1.5, so short ones leave fewer gaps.
        manner.longest_m, manner.detour_m = 6.5 * build.width_m, 0.5
    elif on_wheels:  # its ranges keep it straighter, and its U-turns cost more
        manner.spacing_m = 0.82 * build.width_m
    return manner
