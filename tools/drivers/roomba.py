"""`driver = "roomba"`."""

from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta

from trundle.hal.roomba.codec import COUNTS_PER_M, WHEEL_BASE_M
from trundle.hal.roomba.driver import Roomba
from trundle.tools.drivers.keys import Location, RobotSection
from trundle.tools.drivers.registry import PortMaker

if TYPE_CHECKING:
    from trundle.sim.emulators.chassis import Located
    from trundle.sim.emulators.roomba import RoombaEmulator


class RobotKeys(RobotSection, frozen=True, kw_only=True):
    port: Location
    baud: Literal[57600, 115200] = 115200  # a slower line cannot carry the sensor stream
    wheel_base_m: Annotated[float, Meta(ge=0.15, le=0.35)] = WHEEL_BASE_M
    counts_per_m: Annotated[float, Meta(ge=1000, le=5000)] = COUNTS_PER_M


def open_robot(keys: RobotKeys, make_port: PortMaker) -> Roomba:
    return Roomba(make_port(keys.port, keys.baud), keys.wheel_base_m, keys.counts_per_m)


def emulate_robot(keys: RobotKeys, chassis: "Located") -> "RoombaEmulator":
    from trundle.sim.emulators.roomba import RoombaEmulator
    from trundle.sim.emulators.roomba_body import RoombaBody

    return RoombaEmulator(RoombaBody(chassis, keys.wheel_base_m, keys.counts_per_m), baud=keys.baud)
