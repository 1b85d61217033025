"""A clean that is not finished, as it is kept in flash."""

import zlib
from typing import Any, NamedTuple

import msgspec

from trundle.controller.missions.sweep.tally import Tally
from trundle.controller.world.home import PlainPose, Rows, as_site_data

DRAFT_KEY = "unfinished"


class _Stored(msgspec.Struct):
    walls: bytes
    track: bytes
    pose: PlainPose | None
    dock: PlainPose | None
    axis_rad: float | None
    rooms: tuple[str, ...]
    tally: Tally


class Draft(NamedTuple):
    walls: Rows
    track: Rows  # each value is a chance of having missed, in thousandths
    pose: PlainPose | None  # None if the robot has been carried since
    dock: PlainPose | None
    axis_rad: float | None
    rooms: tuple[str, ...]
    tally: Tally

    def store(self) -> dict[str, Any]:
        return as_site_data(_Stored(self.walls.pack(), self.track.pack(), *self[2:]))


def stored_draft(site: dict[str, Any]) -> Draft | None:
    try:
        it = msgspec.convert(site.get(DRAFT_KEY), _Stored)
        return Draft(
            Rows.unpack(it.walls), Rows.unpack(it.track), it.pose, it.dock, it.axis_rad, it.rooms, it.tally
        )
    except (ValueError, zlib.error):
        return None
