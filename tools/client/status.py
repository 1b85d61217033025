"""A controller's status, alike for every job."""

import math
from typing import Any

import msgspec


class Status(msgspec.Struct, frozen=True):
    """What a job or a robot does not have is None, or empty."""

    state: str
    stopped: bool
    fault: str | None
    failure: str | None
    failure_code: str | None
    battery: float | None
    docked: bool | None
    open_work: list[int]
    fields: dict[str, Any]  # all that `trundle send status --json` gives
    activity: str | None = None
    progress: float | None = None
    position_m: tuple[float, float] | None = None
    position_px: tuple[float, float] | None = None
    heading_deg: float | None = None
    places: list[str] = []
    rooms: list[str] = []
    robots: list[str] = []

    @classmethod
    def of(cls, fields: dict[str, Any]) -> "Status":
        pose = fields.get("pose_m")
        placed = {"position_m": pose[:2], "heading_deg": round(math.degrees(pose[2]), 1)} if pose else {}
        return msgspec.convert(
            fields | placed | {"fields": fields, "robots": [*fields.get("robots", ())]}, cls
        )
