"""The navigate mission's orders, beside those of every controller."""

from collections.abc import Sequence
from typing import Annotated, Any

from msgspec import Meta

from trundle.controller.core.orders import Order
from trundle.controller.missions.orders import (
    Coordinate,
    Degrees,
    Dock,
    Goto,
    Name,
    numbers_in,
    place_in,
    point_fields,
    robot_in,
)
from trundle.hal.errors import BadInput

Pixel = Coordinate
Spot = Annotated[tuple[Pixel, ...], Meta(min_length=2, max_length=3)]  # X, Y and perhaps a heading


class Patrol(Order, frozen=True, tag="patrol"):
    trigger = "set_off"

    stops: Annotated[tuple[str | Spot, ...], Meta(min_length=2, max_length=32)]
    laps: Annotated[int, Meta(ge=1, le=1_000_000)] | None = None  # None: until it is stopped

    @classmethod
    def fields_from(cls, words: Sequence[str]) -> dict[str, Any]:
        if len(words) < 2:
            raise BadInput("A patrol takes two or more places or points, such as desk and 120,80.")
        named, stops = zip(*map(robot_in, words), strict=True)
        robot, *others = sorted({it for it in named if it}) or [""]
        if others:
            raise BadInput(f"A patrol is one robot's. Give {robot} and {others[0]} one each.")
        return {"stops": [numbers_in(it) or place_in(it) for it in stops], "robot": robot or None}


class PlaceOrder(Order, frozen=True):
    name: str

    @property
    def saves(self) -> bool:
        return True


class SetPlace(PlaceOrder, frozen=True, tag="place"):
    point: tuple[Pixel, Pixel] | None = None  # None: where the robot stands, and as it faces
    heading_deg: Degrees | None = None

    @classmethod
    def fields_from(cls, words: Sequence[str]) -> dict[str, Any]:
        if len(words) == 1:
            return {"name": words[0]}
        if len(words) == 2 and (numbers := numbers_in(words[1])):
            return {"name": words[0]} | point_fields(numbers)
        raise BadInput("place takes a name and perhaps X,Y or X,Y,DEG, such as place desk 120,80,90.")


class ForgetPlace(PlaceOrder, frozen=True, tag="forget"):
    @classmethod
    def fields_from(cls, words: Sequence[str]) -> dict[str, Any]:
        if len(words) != 1:
            raise BadInput("forget takes the name of a place, such as forget desk.")
        return {"name": words[0]}


class Absent(Order, frozen=True, tag="absent"):
    """A robot or an obstacle that the camera does not see is off the floor, until it is seen again."""

    name: str

    @classmethod
    def fields_from(cls, words: Sequence[str]) -> dict[str, Any]:
        if len(words) != 1:
            raise BadInput("absent takes a robot's name or an obstacle's marker, such as absent ada.")
        return {"name": words[0]}


class Survey(Order, frozen=True, tag="survey"):
    trigger, repeats = "set_off", False


class SiteOrder(Order, frozen=True, kw_only=True):
    """Changes what is known of one camera."""

    camera: Name | None = None  # whose node the robot's node passes it on to

    @property
    def saves(self) -> bool:
        return self.camera is None


class Confirm(SiteOrder, frozen=True, tag="confirm"):
    pass


class Commission(SiteOrder, frozen=True, tag="commission"):
    pass


class KeepOut(SiteOrder, frozen=True, tag="keep_out"):
    polygons_px: tuple[tuple[tuple[Pixel, Pixel], ...], ...]

    @classmethod
    def fields_from(cls, words: Sequence[str]) -> dict[str, Any]:
        raise BadInput("Draw keep-outs on the dashboard, or write them in the config.")


ORDERS = (Goto, Patrol, SetPlace, ForgetPlace, Absent, Survey, Confirm, Commission, KeepOut, Dock)


def parse_point(text: str) -> tuple[float, float]:
    match numbers_in(text):
        case (x_px, y_px):
            return x_px, y_px
    raise BadInput(f"{text!r} is not a point. Write X,Y in pixels of the picture, such as 120,80.")
