"""What can be asked of a controller, whoever asks."""

import math
from typing import Annotated, Any, Literal

import msgspec

Pixel = Annotated[float, msgspec.Meta(ge=-20_000, le=20_000)]
Name = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9_-]{1,32}\Z")]  # of a node in a network
Verb = Literal[
    "status",
    "start",
    "pause",
    "stop",
    "reset",
    "dock",
    "goto",
    "confirm",
    "commission",
    "keep_out",
    "survey",
    "shut_down",
]


HALTS = ("stop", "pause")
MAY_BE_MOVING = "The robot may still be moving: cut its power."
SITE_VERBS = ("keep_out", "confirm", "commission")  # these change what is known of one camera


class Order(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    verb: Verb
    source: str
    point_px: tuple[Pixel, Pixel] | None = None
    camera: Name | None = None  # whose picture the point is in, in a network
    polygons_px: tuple[tuple[tuple[Pixel, Pixel], ...], ...] = ()
    # An order that would start motion is void after this time: its sender has given up waiting.
    expires_s: float = math.inf


class Answer(msgspec.Struct, frozen=True):
    refusal: str | None
    status: dict[str, Any]
    doubt: str | None = None  # the order was taken, but nothing shows that it has had its effect


class Refused(Exception):
    """An order cannot be carried out. The message says why."""
