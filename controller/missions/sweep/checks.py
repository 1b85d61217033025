"""Whether a sweeper can take an order now."""

from typing import NamedTuple

from trundle.controller.core.orders import Order, Start
from trundle.controller.missions.orders import Dock, Goto
from trundle.controller.missions.sweep.clean import LOW_BATTERY
from trundle.controller.missions.sweep.errands import target_of
from trundle.controller.missions.sweep.homing import is_below
from trundle.controller.missions.sweep.memory import Memory
from trundle.controller.missions.sweep.orders import NameRoom, NoGo
from trundle.controller.missions.sweep.status import Activity
from trundle.controller.robot_spec import RobotSpec
from trundle.controller.world.fence import check_zones
from trundle.controller.world.room_names import chosen_rooms, renamed
from trundle.hal.errors import BadInput
from trundle.hal.interfaces import RobotReading

BUSY = "The robot is busy with other work. Stop it first."


class Busy(NamedTuple):
    activity: Activity
    recalled: bool
    interrupted: bool
    rooms: tuple[str, ...]


def check_order(
    order: Order,
    spec: RobotSpec,
    memory: Memory,
    reading: RobotReading | None,
    busy: Busy | None,
    *,
    knows_place: bool,
) -> None:
    """Raises BadInput."""
    match order:
        case NameRoom():
            renamed(memory.home, order.room, order.name)
        case NoGo() if busy:
            raise BadInput("No-go zones cannot change while the robot works. Stop it first.")
        case NoGo() if memory.home:
            check_zones(order.zones_m, memory.home.dock, spec.radius_m)
        case NoGo() if order.zones_m:
            raise BadInput("The robot has no map to draw on yet. Clean the whole home once.")
        case Goto() if not spec.has_lidar:
            raise BadInput("A sweeper needs a [lidar] to go to a point. Send start, with a room if you like.")
        case Goto() if busy and busy.activity is not Activity.ON_ITS_WAY:
            raise BadInput(BUSY)
        case Goto():
            target_of(order, memory.home, memory.fences, spec.radius_m)
        case Start():
            rooms = chosen_rooms(memory.home, order.rooms)
            driving_on = busy and busy.activity is Activity.ON_ITS_WAY and not busy.interrupted
            if busy and (driving_on or busy.recalled or rooms not in ((), busy.rooms)):
                raise BadInput(BUSY)
    if isinstance(order, Start | Goto) and reading:
        if reading.wheels_m is None and not spec.has_camera:
            raise BadInput(
                "Sweeping needs wheel encoders. Set counts_per_m, or have the driver report wheels_m."
            )
        if is_below(reading, LOW_BATTERY) and (busy is None or busy.activity is Activity.CHARGING):
            raise BadInput(f"The battery is below {LOW_BATTERY:.0%}. Charge it first.")
    sets_off = isinstance(order, Dock) or (isinstance(order, Start | Goto) and not busy)
    off_dock = reading is not None and reading.docked is False
    if sets_off and off_dock and memory.fences and not _can_place_zones(order, spec, memory, knows_place):
        raise BadInput("The robot cannot tell where its no-go zones are. Put it on its dock.")


def _can_place_zones(order: Order, spec: RobotSpec, memory: Memory, knows_place: bool) -> bool:
    """The way to the dock keeps the last clean's frame. Other work needs a stored map to begin on."""
    if isinstance(order, Dock):
        return knows_place or bool(memory.home and spec.has_lidar)
    return bool(memory.home or memory.draft) and (knows_place or spec.has_lidar)
