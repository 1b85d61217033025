"""What a navigating robot says of itself, and what a picture of its work needs."""

import dataclasses
from collections.abc import Iterable
from enum import StrEnum
from typing import Any

from trundle.controller.core.status import MissionStatus
from trundle.controller.locate.camera.calibration import Point
from trundle.controller.missions.navigate.stops import Stop
from trundle.controller.world.camera.barriers import standing
from trundle.controller.world.camera.places import Places
from trundle.controller.world.camera.site_watch import SiteWatch


class Activity(StrEnum):
    LEARNING = "learning the camera"
    CHECKING = "checking the camera"
    DRIVING = "driving"
    WAITING = "waiting its turn"
    TURNING = "turning"
    DOCKING = "docking"


class NavigateStatus(MissionStatus, frozen=True):
    commissioned: bool
    position_px: Point | None
    position_m: Point | None  # from the floor in the middle of the view, by the learned lens
    heading_deg: float | None  # as a sighting's
    targets_px: list[Point]
    arrivals: int
    skipped: list[str]
    adapted: bool
    activity: Activity | None
    progress: float | None  # of the way to this target, or of a patrol that has an end
    bound_for: str | None  # a place
    lap: int | None
    places: list[str]


def navigate_scene(watch: SiteWatch, places: Places, stops: Iterable[Stop]) -> dict[str, Any]:
    site, sighting = watch.site, watch.last_sighting
    targets = [it.place for it in stops if not it.round]
    return {
        "view": dataclasses.asdict(site.eye.fov) if watch.size_px else None,
        "sighting": sighting and sighting._asdict(),
        "config_keep_outs": site.mounting.keep_outs,
        "drawn_keep_outs": site.drawn,
        "blind_spots": site.blind_spots,
        "barriers": standing(site.barriers),
        "slow_floor": delays.strips() if (delays := site.slow_floor.delays()) else [],
        "needs_confirming": site.needs_confirming or places.in_doubt(site.generation),
        "places": [
            it._asdict() | {"fixed": key in places.fixed} for key, it in sorted(places.by_key.items())
        ],
        "targets": [it._asdict() | {"number": number} for number, it in enumerate(targets, 1)],
        "patrol_px": [place.point_px for it in stops if it.round for place in it.round.places],
    }
