"""A robot's config, once it has been read. docs/config.md is its reference."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta

from trundle.controller.command import Limits
from trundle.controller.learning.settings import Use
from trundle.controller.missions.orders import Name
from trundle.tools.drivers.keys import CameraSection, Location, RobotSection, Section

REMOTE = "network"  # stands for the robot's driver in an agent's config, which has no [robot]
Address = Annotated[str, Meta(pattern=r"^([A-Za-z0-9.-]+|\[[0-9A-Fa-f:]+\]):[0-9]{1,5}\Z")]
_BROKER = re.compile(
    r"(mqtts?)://((?:[\w-]{1,63}\.)*[\w-]{1,63}\.?|\[[0-9A-Fa-f:]+\])(?::([0-9]{1,5}))?/?", re.ASCII
)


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

    @property
    def use(self) -> Use:
        return "online" if self.online else "frozen"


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


class MqttSection(Section, frozen=True, kw_only=True):
    url: str
    name: Annotated[str, Meta(min_length=1, max_length=64)] | None = None
    username: Annotated[str, Meta(min_length=1, max_length=256)] | None = None
    password_file: Location | None = None
    ca_file: Location | None = None
    anonymous: bool = False  # allows a broker on another computer without a login
    discovery_prefix: Annotated[str, Meta(pattern=r"^[\w-]+(/[\w-]+)*\Z")] = "homeassistant"

    def __post_init__(self) -> None:
        """No message may quote the URL, which may hold a password by mistake."""
        if "@" in self.url:
            raise ValueError("the url must not hold a login. Use username and password_file")
        found = _BROKER.fullmatch(self.url)
        if not (found and 0 < int(found[3] or 1) < 65536):
            raise ValueError('write the url as "mqtt://HOST:PORT", or with mqtts for TLS')
        if self.ca_file and not self.tls:
            raise ValueError("ca_file is for TLS. Begin the url with mqtts://")
        if self.password_file and not self.username:
            raise ValueError("a password needs its username. Add that")

    @property
    def tls(self) -> bool:
        return self.url.startswith("mqtts")

    @property
    def address(self) -> tuple[str, int]:
        found = _BROKER.fullmatch(self.url)
        assert found
        return found[2].strip("[]"), int(found[3] or (8883 if self.tls else 1883))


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
    mqtt: MqttSection | None = None
    robots: tuple[RobotSection, ...] = ()  # of [[robot]]. `robot` is then the first

    def each_robot(self) -> list["Config"]:
        """As if each were alone."""
        return [self._replace(robot=it, robots=()) for it in self.robots or [self.robot]]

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
