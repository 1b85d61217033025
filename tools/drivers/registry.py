"""What a driver module provides. Any module in this folder that does so is a `driver` of the config.

So is a user's own Python file.
"""

import importlib
import pkgutil
from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING, Any, Protocol, cast

from trundle.hal.interfaces import Camera, Robot
from trundle.hal.port import Port
from trundle.tools import drivers
from trundle.tools.drivers.keys import CameraSection, OwnCameraKeys, OwnRobotKeys, RobotSection, Section

if TYPE_CHECKING:
    from trundle.sim.emulators.chassis import Chassis, Look
    from trundle.sim.emulators.wire import Emulator

SIM = "sim"  # has no module: each job simulates its own devices

PortMaker = Callable[[str, int], Port]  # from a name and a baud
OWN_KEYS: dict[str, type[Section]] = {"robot": OwnRobotKeys, "camera": OwnCameraKeys}


class RobotDriver(Protocol):
    RobotKeys: type[RobotSection]  # the two functions get an instance of it

    def open_robot(self, keys: Any, make_port: PortMaker) -> Robot: ...

    def emulate_robot(self, keys: Any, chassis: "Chassis") -> "Emulator": ...


class CameraDriver(Protocol):
    CameraKeys: type[CameraSection]
    EMULATED_SIZE_PX: tuple[int, int]

    def open_camera(self, keys: Any, make_port: PortMaker) -> Camera: ...

    def emulate_camera(self, keys: Any, look: "Look") -> "Emulator": ...


def is_own(name: str) -> bool:
    return name.endswith(".py")


def is_simulated(name: str) -> bool:
    """This runs an own driver's file."""
    return name == SIM or (is_own(name) and cast(Any, _driver(name)).simulated)


def robot_driver(name: str) -> RobotDriver:
    return cast(RobotDriver, _driver(name))


def camera_driver(name: str) -> CameraDriver:
    return cast(CameraDriver, _driver(name))


def keys_of(name: str, section: str) -> Any:
    """The driver's RobotKeys or CameraKeys, for the section "robot" or "camera". None if it has none."""
    if is_own(name):
        return OWN_KEYS[section]
    return getattr(_module(name), f"{section.title()}Keys", None) if name in _names() else None


def drivers_for(section: str) -> dict[str, Any]:
    """The keys of every such driver. This imports them all."""
    return {name: keys for name in _names() if (keys := keys_of(name, section))}


def _names() -> list[str]:
    return [module.name.replace("_", "-") for module in pkgutil.iter_modules(drivers.__path__)]


def _driver(name: str) -> object:
    if is_own(name):
        from trundle.tools.drivers.own_driver import own_driver

        return own_driver(name)
    return _module(name)


def _module(name: str) -> ModuleType:
    return importlib.import_module(f"{drivers.__name__}.{name.replace('-', '_')}")
