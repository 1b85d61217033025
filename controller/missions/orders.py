"""Orders that several missions take."""

import math
import re
from collections.abc import Sequence
from typing import Annotated, Any

from msgspec import Meta

from trundle.controller.core.orders import Order
from trundle.hal.errors import BadInput

Coordinate = Annotated[float, Meta(ge=-20_000, le=20_000)]
Degrees = Annotated[float, Meta(ge=-360, le=360)]
Name = Annotated[
    str, Meta(pattern=r"^[A-Za-z0-9_-]{1,32}\Z")
]  # of a network's node, or of a robot among several


class Dock(Order, frozen=True, tag="dock"):
    trigger, needs = "hand_over", "dock"


class Goto(Order, frozen=True, tag="goto"):
    """To a point or to a named place. Points and headings are in the job's own frame and unit."""

    trigger, former_names = "set_off", (("point_px", "point"),)

    point: tuple[Coordinate, Coordinate] | None = None
    camera: Name | None = None  # whose picture the point is in, in a network
    place: str | None = None
    heading_deg: Degrees | None = None  # to arrive with, in place of the place's own
    metres: bool = False  # the point is on the floor, although the job counts in pixels

    def __post_init__(self) -> None:
        if (self.point is None) == (self.place is None):
            raise ValueError("give either a point or a place")

    @classmethod
    def fields_from(cls, words: Sequence[str]) -> dict[str, Any]:
        """From [ROBOT=][CAMERA:]X,Y[,DEG] or [ROBOT=]PLACE."""
        if len(words) != 1:
            raise BadInput("goto takes a point or a place, such as goto 120,80.")
        robot, target = robot_in(words[0])
        camera, _, point = target.rpartition(":")
        if numbers := numbers_in(point):
            return point_fields(numbers) | {"camera": camera or None, "robot": robot}
        return {"place": place_in(target), "robot": robot}


def robot_in(word: str) -> tuple[str | None, str]:
    """Of [ROBOT=]TARGET: the robot, and the rest."""
    robot, _, target = word.rpartition("=")
    return robot or None, target


def numbers_in(word: str) -> tuple[float, ...] | None:
    """Of X,Y or X,Y,DEG."""
    try:
        numbers = tuple(map(float, word.split(",")))
    except ValueError:
        return None
    return numbers if len(numbers) in (2, 3) and math.isfinite(sum(numbers)) else None


def point_fields(numbers: Sequence[float]) -> dict[str, Any]:
    return {"point": numbers[:2], "heading_deg": numbers[2] if numbers[2:] else None}


def place_in(word: str) -> str:
    """The word, unless it looks like a mistyped point."""
    if re.fullmatch(r"[\d\s.,;:+-]*", word) and not word.isdigit():
        raise BadInput(f"{word!r} is not a point. Write X,Y or X,Y,DEG, such as 120,80, or a place's name.")
    return word
