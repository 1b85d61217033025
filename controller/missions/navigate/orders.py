"""The navigate mission's orders, beside those of every controller."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

import msgspec

from trundle.controller.core.orders import Order
from trundle.controller.missions.orders import Dock
from trundle.hal.errors import BadInput

Pixel = Annotated[float, msgspec.Meta(ge=-20_000, le=20_000)]
Name = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9_-]{1,32}\Z")]  # of a node in a network


class Goto(Order, frozen=True, tag="goto"):
    trigger = "set_off"

    point_px: tuple[Pixel, Pixel]
    camera: Name | None = None  # whose picture the point is in, in a network

    @classmethod
    def fields_from(cls, words: Sequence[str]) -> dict[str, Any]:
        """From X,Y or CAMERA:X,Y."""
        if len(words) != 1:
            raise BadInput("goto takes a point, such as goto 120,80.")
        camera, _, point = words[0].rpartition(":")
        return {"point_px": parse_point(point), "camera": camera or None}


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


ORDERS = (Goto, Survey, Confirm, Commission, KeepOut, Dock)


def parse_point(text: str) -> tuple[float, float]:
    try:
        x_px, y_px = map(float, text.split(","))
        if math.isfinite(x_px + y_px):
            return x_px, y_px
    except ValueError:
        pass
    raise BadInput(f"{text!r} is not a point. Write X,Y in pixels of the picture, such as 120,80.")
