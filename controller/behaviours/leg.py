"""A leg: one run of one behaviour, from where it began to how it ends."""

from dataclasses import dataclass
from enum import IntEnum

from trundle.controller.locate.locator import Locator

CHECK_M = 0.05  # of driving, between two looks at the map


class Outcome(IntEnum):
    RUNNING = 0
    ENDED = 1
    BLOCKED = 2  # it ended against something


@dataclass(slots=True)
class Leg:
    began_m: float = 0.0  # the odometer then
    began_rad: float = 0.0
    checked_m: float = 0.0
    checked_m2: float = 0.0  # the area swept
    stale_m: float = 0.0  # driven for nothing
    edge_points: int = 0
    spent_s: float = 0.0


def begin_leg(leg: Leg, locator: Locator, swept_m2: float) -> None:
    leg.began_m = leg.checked_m = locator.belief.driven_m
    leg.began_rad, leg.checked_m2 = locator.raw.heading_rad, swept_m2
    leg.stale_m, leg.edge_points, leg.spent_s = 0.0, 0, 0.0


def check_due(leg: Leg, driven_m: float) -> bool:
    if driven_m - leg.checked_m < CHECK_M:
        return False
    leg.checked_m = driven_m
    return True
