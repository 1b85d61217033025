"""`driver = "link"`, for a robot or a camera."""

from typing import Annotated

from msgspec import Meta

from trundle.hal.link.codec import BAUD
from trundle.hal.link.driver import LinkCamera, LinkRobot
from trundle.sim.emulators.chassis import Chassis, Look
from trundle.sim.emulators.link import HEIGHT_PX, WIDTH_PX, LinkBoardEmulator, LinkCameraEmulator, RobotSpec
from trundle.tools.drivers.keys import CameraSection, Location, RobotSection, WheelBase
from trundle.tools.drivers.registry import PortMaker

EMULATED_SIZE_PX = WIDTH_PX, HEIGHT_PX


class RobotKeys(RobotSection, frozen=True, kw_only=True):
    port: Location
    wheel_base_m: WheelBase
    baud: Annotated[int, Meta(ge=57_600, le=4_000_000)] = BAUD  # a reading must fit in a tick
    counts_per_m: Annotated[float, Meta(ge=100, le=1_000_000)] | None = None


class CameraKeys(CameraSection, frozen=True, kw_only=True):
    port: Location
    baud: Annotated[int, Meta(ge=38_400, le=4_000_000)] = BAUD
    marker: Annotated[str, Meta(pattern="^[0-9]{1,6}$")] | Annotated[int, Meta(ge=0, le=999_999)] = 0


def open_robot(keys: RobotKeys, make_port: PortMaker) -> LinkRobot:
    return LinkRobot(make_port(keys.port, keys.baud), keys.wheel_base_m, keys.counts_per_m, keys.stale_s)


def open_camera(keys: CameraKeys, make_port: PortMaker) -> LinkCamera:
    return LinkCamera(make_port(keys.port, keys.baud), int(keys.marker))


def emulate_robot(keys: RobotKeys, chassis: Chassis) -> LinkBoardEmulator:
    return LinkBoardEmulator(RobotSpec(keys.wheel_base_m, keys.counts_per_m or 0.0), chassis, keys.baud)


def emulate_camera(keys: CameraKeys, look: Look) -> LinkCameraEmulator:
    return LinkCameraEmulator(look, keys.baud)
