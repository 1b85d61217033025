"""The keys that all drivers share, and those of an own driver. So reading a config never runs its file."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta

from trundle.controller.command import Limits
from trundle.controller.missions.orders import Name
from trundle.controller.world.camera.site import Ring

Location = Annotated[str, Meta(min_length=1, pattern="^[^\x00]*$")]
Baud = Annotated[int, Meta(ge=300, le=4_000_000)]
WheelBase = Annotated[float, Meta(ge=0.03, le=2.0)]
MarkerName = Annotated[str, Meta(min_length=1, max_length=32)] | Annotated[int, Meta(ge=0, le=999_999)]
LONGEST_STALE_S = 2.0
StaleSeconds = Annotated[float, Meta(ge=0.1, le=LONGEST_STALE_S)]


class Section(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A table of the config. `port`, `source` and the names of files are URLs, or paths relative to it."""


class RobotSection(Section, frozen=True, kw_only=True):
    driver: str
    stale_s: StaleSeconds = Limits.robot_stale_s
    max_speed_m_s: Annotated[float, Meta(ge=0.05, le=2.0)] = Limits.speed_m_s
    max_turn_rad_s: Annotated[float, Meta(ge=0.2, le=10.0)] = Limits.turn_rad_s
    name: Name | None = None  # these two are for one of several
    marker: MarkerName | None = None


class CameraSection(Section, frozen=True, kw_only=True):
    driver: str
    stale_s: StaleSeconds = Limits.camera_stale_s
    ring: Ring | None = None
    markers: tuple[str, ...] = ()  # for several robots: filled in from theirs, and the obstacles'


class OwnRobotKeys(RobotSection, frozen=True, kw_only=True):
    wheel_base_m: WheelBase
    port: Location | None = None
    baud: Baud = 115_200
    options: dict[str, Any] = {}


class OwnCameraKeys(CameraSection, frozen=True, kw_only=True):
    port: Location | None = None
    baud: Baud = 115_200
    options: dict[str, Any] = {}
