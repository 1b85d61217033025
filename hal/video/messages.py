"""What the driver and its worker process tell each other: one line of JSON each, over the worker's pipes."""

from typing import NamedTuple

import msgspec

from trundle.hal.interfaces import Frame
from trundle.hal.video.marker import Marker
from trundle.hal.video.source import Source

MAX_SIDE_PX = 8192  # of a picture: the worker holds about ten of them


class Disc(NamedTuple):
    x_px: float
    y_px: float
    radius_px: float


class Settings(msgspec.Struct, frozen=True):
    """The first line to the worker. Its command line and environment are public, and a pipe is not."""

    source: Source
    marker: Marker = Marker()
    size_px: tuple[int, int] | None = None  # to ask of a device
    blind: Disc | None = None  # where a mirror shows the camera itself
    markers: dict[str, Marker] = {}


class Report(msgspec.Struct, frozen=True, omit_defaults=True):
    """An empty one says that the worker is alive, and connecting."""

    frame: Frame | None = None
    trouble: str | None = None  # why there are no frames
    advice: str | None = None  # why the frames have no sighting
    jpeg: bytes | None = None  # a preview, which any further byte to the worker asks for


def to_line(message: msgspec.Struct) -> bytes:
    return msgspec.json.encode(message) + b"\n"
