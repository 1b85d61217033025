"""What the robots of a team know together: the lens, the keep-outs, and whether the camera has moved.

Each robot works on a site of its own, as a lone one does. That is brought up to date before its tick, and
what the robot has changed in it is taken back afterwards.
"""

import math
from typing import Any, NamedTuple

import msgspec
import numpy as np

from trundle.controller.geometry import clip
from trundle.controller.locate.camera.calibration import Calibration, refine, to_floor, to_picture
from trundle.controller.locate.camera.pose_estimate import STRETCH_UNITS, Eye
from trundle.controller.world.camera.obstacles import floor_distance_m
from trundle.controller.world.camera.site import Site
from trundle.hal.interfaces import Sighting
from trundle.hal.wheels import Trim

# Of a stored site, each robot has these to itself.
_OWN_KEYS = (
    "commissioned",
    "handling",
    "trim",
    "parked_px",
    "unproven",
    "frozen_at",
    "slow_floor",
    "generation",
)
_NEW_ROBOT = {"commissioned": False, "handling": {}, "trim": msgspec.to_builtins(Trim()), "parked_px": None}
_SIGNS = np.array([1, 1, 1, -1, 1, -1])  # of a lens's parameters, in a mirror
_FLIPS = np.outer(_SIGNS, _SIGNS)
PACE_GAIN, PACE_LEAK, MOST_PACE = 0.006, 0.005, 1.6  # for each stretch


class Facts(NamedTuple):
    generation: int
    drawn: Any
    unconfirmed: list[str]
    blind_spots: Any
    barriers: Any

    @classmethod
    def of(cls, site: Site) -> "Facts":
        return cls(site.generation, site.drawn, site.unconfirmed, site.blind_spots, site.barriers)

    def tell(self, site: Site) -> None:
        if site.generation != self.generation:
            site.forget()
        if site.unconfirmed and not self.unconfirmed:
            site.background = None
        site.generation, site.drawn, site.unconfirmed, site.blind_spots, site.barriers = self


class LensShare:
    """One robot's hold on the common lens.

    Its own copy may be mirrored, since swapped wheels look like a mirror. And it counts in the robot's own
    commanded metres, which without encoders may be well off the others'.
    """

    def __init__(self, pace: float) -> None:
        self.pace = clip(pace, 1 / MOST_PACE, MOST_PACE)  # common metres in one of its own
        self._given: tuple[Calibration, float] | None = None  # the robot's copy, and the common scale then
        self._stretches = 0

    def give(self, common: Eye, own: Eye) -> None:
        if self._given and self._given[0] is own.lens and self._given[1] == common.lens.scale_m:
            return
        # The estimate keeps its place in the picture while the floor under it is redrawn.
        seen_px = to_picture(own.fov, own.lens, own.estimate.seen_x_m, own.estimate.seen_y_m)
        _copy(common, own, 1 / self.pace)
        own.estimate.seen_x_m, own.estimate.seen_y_m = to_floor(own.fov, own.lens, *seen_px)
        self._given, self._stretches = (own.lens, common.lens.scale_m), own.estimate.stretches

    def take(self, common: Eye, own: Eye) -> None:
        if own.estimate.stretches != self._stretches:
            _copy(own, common, self.pace)
            pace = self.pace ** (1 - PACE_LEAK) * math.exp(-PACE_GAIN * own.estimate.length_surprise)
            self.pace, self._given = clip(pace, 1 / MOST_PACE, MOST_PACE), None
            self._stretches = own.estimate.stretches

    def join(self, common: Site, own: Eye, seen: Sighting) -> None:
        """The robot has just been commissioned, and so has measured the floor where it stands."""
        if common.commissioned:
            way_rad = seen.heading_rad + (-1 if own.fov.mirrored else 1) * own.handling.marker_rad
            here_px = complex(*seen[:2])
            from_px = here_px - STRETCH_UNITS * own.fov.unit_px * complex(
                math.cos(way_rad), math.sin(way_rad)
            )
            driven_m = floor_distance_m(own, from_px, here_px)
            refine(common.eye.fov, common.eye.lens, (from_px.real, from_px.imag), seen[:2], driven_m)
        else:
            _copy(own, common.eye, 1.0)
        common.commissioned, self.pace, self._given = True, 1.0, None
        self.give(common.eye, own)


def own_part(site: Site) -> dict[str, Any]:
    stored = site.store()
    return {key: stored[key] for key in _OWN_KEYS if key in stored} | {"mirrored": site.eye.fov.mirrored}


def whole_site(common: Any, own: Any) -> Any:
    """A robot's site as a lone one stores it. What it learned before the camera moved is left out."""
    if not (isinstance(common, dict) and isinstance(common.get("view"), dict)):
        return common
    shared = {key: it for key, it in common.items() if key not in _OWN_KEYS or key == "generation"}
    if not (isinstance(own, dict) and own.get("generation") == common.get("generation")):
        return shared | _NEW_ROBOT
    return shared | own | {"view": common["view"] | {"mirrored": own.get("mirrored")}}


def _copy(source: Eye, to: Eye, scale: float) -> None:
    old, new, flipped = source.lens, to.lens, source.fov.mirrored != to.fov.mirrored
    new.scale_m, new.bow, new.doubt = scale * old.scale_m, old.bow, old.doubt
    new.tilt_u, new.stretch = old.tilt_u, old.stretch
    new.tilt_v, new.skew = (-old.tilt_v, -old.skew) if flipped else (old.tilt_v, old.skew)
    new.covariance[:] = old.covariance * _FLIPS if flipped else old.covariance
