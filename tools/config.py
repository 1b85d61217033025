"""A robot's config, once it has been read. docs/config.md is its reference."""

from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta

from trundle.controller.command import Limits
from trundle.controller.missions.navigate.orders import Name
from trundle.tools.drivers.keys import CameraSection, Location, RobotSection, Section

REMOTE = "network"  # stands for the robot's driver in an agent's config, which has no [robot]
Address = Annotated[str, Meta(pattern=r"^([A-Za-z0-9.-]+|\[[0-9A-Fa-f:]+\]):[0-9]{1,5}\Z")]


class NetworkSection(Section, frozen=True, kw_only=True):
    name: Name  # of this node, and of its certificate
    address: Address = "127.0.0.1:7447"  # where the robot's node listens
    certificates: Location | None = None  # a folder

    def __post_init__(self) -> None:
        if not 0 < int(self.address.rpartition(":")[2]) < 65536:
            raise ValueError("the address's port must be from 1 to 65535")

    def files(self) -> tuple[Path, Path, Path] | None:
        """The authority's certificate, and this node's certificate and key."""
        return certificate_files(Path(self.certificates), self.name) if self.certificates else None


class LearningSection(Section, frozen=True, kw_only=True):
    online: bool = True
    save_every_s: Annotated[float, Meta(ge=1.0, le=86_400.0)] = 120.0


class GyroSection(Section, frozen=True, kw_only=True):
    driver: Literal["bno085"]
    port: Location


class LidarSection(Section, frozen=True, kw_only=True):
    driver: Annotated[str, Meta(pattern=r"^(ld06|ld19|.+\.py)\Z")]
    port: Location | None = None
    # Where it sits: ahead of the robot's middle, to its left, and turned to the left.
    x_m: Annotated[float, Meta(ge=-0.5, le=0.5)] = 0.0
    y_m: Annotated[float, Meta(ge=-0.5, le=0.5)] = 0.0
    yaw_deg: Annotated[float, Meta(ge=-360.0, le=360.0)] = 0.0
    options: dict[str, Any] = msgspec.field(default_factory=dict)  # for an own driver


class Config(NamedTuple):
    """Every path in it is absolute."""

    job: str
    flash: Path
    robot: RobotSection  # of its driver's own subclass
    camera: CameraSection | None
    learning: LearningSection
    job_keys: Any  # the table named after the job, as its wiring's Keys
    network: NetworkSection | None = None
    gyro: GyroSection | None = None
    lidar: LidarSection | None = None

    @property
    def limits(self) -> Limits:
        camera_stale_s = self.camera.stale_s if self.camera else Limits.camera_stale_s
        robot = self.robot
        wheel_base_m = getattr(robot, "wheel_base_m", Limits.wheel_base_m)
        return Limits(
            robot.max_speed_m_s,
            robot.max_turn_rad_s,
            robot.stale_s,
            camera_stale_s,
            wheel_base_m=wheel_base_m,
            stall_s=getattr(robot, "longest_stall_s", 0.0),
        )


def certificate_files(folder: Path, name: str) -> tuple[Path, Path, Path]:
    return folder / "site.authority.pem", folder / f"{name}.pem", folder / f"{name}.key"
