"""What is known of this camera and robot: the part that the config gives, and the part kept in flash."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
import numpy as np

from trundle.controller.command import Limits
from trundle.controller.locate.camera.calibration import Calibration, Point
from trundle.controller.locate.camera.handling import Handling
from trundle.controller.locate.camera.plain import Plain, from_plain, to_plain
from trundle.controller.locate.camera.pose_estimate import Eye, PoseEstimate, new_eye
from trundle.controller.locate.camera.view import View, clearance_px, whole_picture
from trundle.controller.store.policy import fingerprint
from trundle.controller.world.camera.barriers import MAX_BARRIERS, Barrier, without_gone
from trundle.controller.world.camera.obstacles import MAX_BLIND_SPOTS, Obstacles, Polygon, Spot
from trundle.controller.world.camera.slow_floor import SlowFloor
from trundle.hal.interfaces import Sighting
from trundle.hal.wheels import Trim

UNKNOWN_BODY_UNITS = 6.0


class Ring(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The usable part of a mirror's or a fisheye's picture, in pixels."""

    centre: tuple[float, float]
    outer: Annotated[float, msgspec.Meta(ge=40, le=20_000)]
    inner: Annotated[float, msgspec.Meta(ge=0)] = 0.0

    def __post_init__(self) -> None:
        if not self.inner + 20 <= self.outer:
            raise ValueError("the ring's outer radius must be at least 20 more than its inner one")
        if not all(abs(pixel) <= 20_000 for pixel in self.centre):
            raise ValueError("the ring's centre must be two pixel positions")


@dataclass(frozen=True)
class Mounting:
    """The config's part."""

    ring: Ring | None = None  # None: the whole picture
    keep_outs: Sequence[Polygon] = ()
    body_radius_m: float = 0.15
    limits: Limits = Limits()  # noqa: RUF009 - frozen
    places: Mapping[str, tuple[float, ...]] = dataclasses.field(default_factory=dict)

    @classmethod
    def of(cls, view: View) -> "Mounting":
        """What a user would write in the config for this view."""
        return cls(Ring((view.centre_x_px, view.centre_y_px), view.outer_px, view.inner_px))

    def view_of(self, width_px: float, height_px: float, mirrored: bool = False) -> View:
        if self.ring is None:
            return whole_picture(width_px, height_px, mirrored)
        return View(width_px, height_px, *self.ring.centre, self.ring.inner, self.ring.outer, mirrored)


class _Stored(msgspec.Struct, omit_defaults=True):
    view: View
    commissioned: bool
    lens: Plain
    handling: Plain
    trim: Trim
    blind_spots: list[Spot]
    parked_px: Point | None
    unconfirmed: list[str]
    drawn: list[list[Point]]
    generation: int
    unproven: bool = False
    frozen_at: Sighting | None = None
    background: bytes | None = None
    barriers: list[Barrier] = []
    slow_floor: bytes | None = None


class Site:
    """The learned part, for one size of picture."""

    def __init__(self, mounting: Mounting, width_px: float, height_px: float, stored: Any = None) -> None:
        self.mounting = mounting
        self.eye = new_eye(mounting.view_of(width_px, height_px))
        self.trim = Trim()
        self.commissioned = False
        self.blind_spots: list[Spot] = []
        self.barriers: list[Barrier] = []
        self.slow_floor = SlowFloor(self.eye.fov)
        self.drawn: Sequence[Polygon] = []  # keep-outs given by an order, beside the config's
        self.generation = 0  # rises whenever pixels may have come to mean other places
        self.parked_px: Point | None = None  # where the robot was left standing
        self.last_px: Point | None = None  # stands in for that, if the run ends in the middle of a trip
        self.unproven = False  # the marker did not move with the robot, and has not been seen to since
        self.frozen_at: Sighting | None = None  # nor has its sighting changed at all
        self.background: bytes | None = None  # of the picture in which the keep-outs are right
        self.unconfirmed: list[str] = []  # the keep-outs as they were when the camera moved
        self._obstacles: tuple[Any, Obstacles] | None = None
        if stored is not None:
            self._recall(stored)

    @property
    def keep_outs(self) -> list[Polygon]:
        return [*self.mounting.keep_outs, *self.drawn]

    @property
    def needs_confirming(self) -> bool:
        return bool(self.unconfirmed)

    def doubt_keep_outs(self) -> None:
        """The camera may have moved, or only the robot. Nothing is forgotten until the user shows which."""
        self.unconfirmed = [fingerprint(polygon) for polygon in self.keep_outs]

    def confirm(self) -> None:
        """If any keep-out had to be redrawn, it was the camera that moved."""
        if not set(self.unconfirmed) <= {fingerprint(polygon) for polygon in self.keep_outs}:
            self.forget()
        if self.unconfirmed:
            self.background = None
        self.unconfirmed = []

    def draw(self, polygons: Sequence[Polygon]) -> None:
        """Once every doubted keep-out has been redrawn, there is nothing left to confirm."""
        self.drawn = polygons
        if {fingerprint(polygon) for polygon in self.keep_outs}.isdisjoint(self.unconfirmed):
            self.confirm()

    def forget(self) -> None:
        self.eye, self.trim = new_eye(self.eye.fov), Trim()
        self.commissioned, self.blind_spots, self.parked_px, self.unproven = False, [], None, False
        self.background, self.barriers, self.slow_floor = None, [], SlowFloor(self.eye.fov)
        self.generation += 1

    def camera_moved(self) -> None:
        self.forget()
        self.doubt_keep_outs()

    def add_blind_spot(self, spot: Spot) -> None:
        self.blind_spots = [*self.blind_spots, spot][-MAX_BLIND_SPOTS:]

    def seen_at(self, point_px: Point) -> None:
        """A spot where the robot can be seen after all was something that has since been taken away."""
        if self.blind_spots:
            self.blind_spots = [it for it in self.blind_spots if math.dist(it[:2], point_px) > it[2] / 2]
        if self.barriers:
            self.barriers = without_gone(self.barriers, point_px)

    def obstacles(self, barriers: Sequence[Spot] = ()) -> Obstacles:
        # The robot's size in the picture is unknown until the scale is.
        body_radius_m = self.mounting.body_radius_m if self.commissioned else 0.0
        # Margins follow the lens model, but only when that has changed enough to matter.
        lens = self.eye.lens
        made_from = (
            self.drawn,
            self.blind_spots,
            barriers,
            body_radius_m,
            round(20 * math.log(lens.scale_m)),
            round(20 * lens.bow),
        )
        if self._obstacles is None or self._obstacles[0] != made_from:
            spots = [*self.blind_spots, *barriers]
            self._obstacles = made_from, Obstacles(self.eye, self.keep_outs, spots, body_radius_m)
        return self._obstacles[1]

    def room_px(self, point_px: Point) -> float:
        """How far a point is from anywhere that the robot must not go."""
        spare_px = float(self.obstacles().least_room_px(np.array([complex(*point_px)]))[0])
        unknown_body_px = 0.0 if self.commissioned else UNKNOWN_BODY_UNITS * self.eye.fov.unit_px
        return min(clearance_px(self.eye.fov, *point_px), spare_px - unknown_body_px)

    def store(self) -> dict[str, Any]:
        view, lens, handling, _ = self.eye
        stored = _Stored(
            view,
            self.commissioned,
            to_plain(lens),
            to_plain(handling),
            self.trim,
            self.blind_spots,
            self.parked_px or self.last_px,
            self.unconfirmed,
            [list(polygon) for polygon in self.drawn],
            self.generation,
            self.unproven,
            self.frozen_at,
            self.background,
            self.barriers,
            self.slow_floor.store(),
        )
        return dict(msgspec.json.decode(msgspec.json.encode(stored)))  # as it will come back from flash

    def _recall(self, data: Any) -> None:
        try:
            stored = msgspec.convert(data, _Stored)
            lens, handling = from_plain(Calibration(), stored.lens), from_plain(Handling(), stored.handling)
            slow_floor = SlowFloor(self.eye.fov, stored.slow_floor)
        except (ValueError, TypeError):
            self.camera_moved()
            return
        self.drawn, self.generation = stored.drawn, stored.generation
        if dataclasses.replace(self.eye.fov, mirrored=stored.view.mirrored) != stored.view:
            self.camera_moved()
            return
        self.eye = Eye(stored.view, lens, handling, PoseEstimate())
        self.trim, self.commissioned, self.blind_spots = stored.trim, stored.commissioned, stored.blind_spots
        self.parked_px, self.unconfirmed = stored.parked_px, stored.unconfirmed
        self.unproven, self.frozen_at, self.background = stored.unproven, stored.frozen_at, stored.background
        self.barriers, self.slow_floor = stored.barriers[:MAX_BARRIERS], slow_floor
        self.draw(stored.drawn)  # the config's may have been redrawn
