"""`driver = "link"`, for a robot or a camera."""

import contextlib
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from trundle.hal.errors import BadInput
from trundle.hal.link.codec import BAUD
from trundle.hal.link.driver import LinkCamera, LinkRobot
from trundle.hal.link.seal import KEY_BYTES
from trundle.hal.link.sealed_port import SealedPort
from trundle.hal.port import Port
from trundle.hal.udp import is_udp
from trundle.sim.emulators.chassis import Chassis, Look
from trundle.sim.emulators.link import HEIGHT_PX, WIDTH_PX, LinkBoardEmulator, LinkCameraEmulator, RobotSpec
from trundle.tools.drivers.keys import CameraSection, Location, RobotSection, WheelBase
from trundle.tools.drivers.registry import PortMaker
from trundle.tools.files import naming, read_start

EMULATED_SIZE_PX = WIDTH_PX, HEIGHT_PX
WIFI_STALL_S = 5.0


class RobotKeys(RobotSection, frozen=True, kw_only=True):
    port: Location
    wheel_base_m: WheelBase
    baud: Annotated[int, Meta(ge=57_600, le=4_000_000)] = BAUD  # a reading must fit in a tick
    counts_per_m: Annotated[float, Meta(ge=100, le=1_000_000)] | None = None
    key_file: Location | None = None
    stall_s: Annotated[float, Meta(ge=0.0, le=20.0)] | None = None

    def __post_init__(self) -> None:
        if is_udp(self.port) and not self.key_file:
            raise ValueError("a board on udp:// needs key_file. Make one with trundle firmware --wifi")

    @property
    def longest_stall_s(self) -> float:
        return WIFI_STALL_S * is_udp(self.port) if self.stall_s is None else self.stall_s


class CameraKeys(CameraSection, frozen=True, kw_only=True):
    port: Location
    baud: Annotated[int, Meta(ge=38_400, le=4_000_000)] = BAUD
    marker: Annotated[str, Meta(pattern="^[0-9]{1,6}$")] | Annotated[int, Meta(ge=0, le=999_999)] = 0

    def __post_init__(self) -> None:
        if is_udp(self.port):
            raise ValueError("only a motor board can use udp://. Give the camera's serial port")


def read_key(path: Path) -> bytes:
    with naming(path):
        with contextlib.suppress(ValueError):
            if len(key := bytes.fromhex(read_start(path, 1024).decode())) == KEY_BYTES:
                return key
        raise BadInput("is not a board's key. Name the link.key that trundle firmware --wifi wrote")


def board_port(keys: RobotKeys, make_port: PortMaker) -> Port:
    port = make_port(keys.port, keys.baud)
    return SealedPort(port, read_key(Path(keys.key_file))) if keys.key_file and is_udp(keys.port) else port


def open_robot(keys: RobotKeys, make_port: PortMaker) -> LinkRobot:
    port = board_port(keys, make_port)
    return LinkRobot(port, keys.wheel_base_m, keys.counts_per_m, keys.stale_s, keys.longest_stall_s)


def open_camera(keys: CameraKeys, make_port: PortMaker) -> LinkCamera:
    return LinkCamera(make_port(keys.port, keys.baud), int(keys.marker))


def emulate_robot(keys: RobotKeys, chassis: Chassis) -> LinkBoardEmulator:
    return LinkBoardEmulator(RobotSpec(keys.wheel_base_m, keys.counts_per_m or 0.0), chassis, keys.baud)


def emulate_camera(keys: CameraKeys, look: Look) -> LinkCameraEmulator:
    return LinkCameraEmulator(look, keys.baud)
