"""Which orders a navigating robot can carry out now."""

from trundle.controller.core.orders import Order, Refused, Start
from trundle.controller.missions.navigate.orders import (
    Absent,
    ForgetPlace,
    KeepOut,
    Patrol,
    SetPlace,
    SiteOrder,
    Survey,
)
from trundle.controller.missions.navigate.stops import Stop, first_stop, new_place
from trundle.controller.missions.navigate.targets import Targets
from trundle.controller.missions.orders import Goto
from trundle.controller.world.camera.obstacles import MAX_CORNERS
from trundle.controller.world.camera.places import Places
from trundle.controller.world.camera.site_watch import SiteWatch
from trundle.hal.errors import BadInput


def check_order(order: Order, watch: SiteWatch, places: Places, targets: Targets[Stop]) -> None:
    """Raises Refused."""
    try:
        match order:
            case Survey() | Goto(camera=str()) | SiteOrder(camera=str()):
                raise Refused("This controller is not part of a network of cameras.")
            case Absent():
                raise Refused("This config has one [robot], and keeps track of nothing else.")
            case Patrol() if any(it.round for it in targets.queue):
                raise Refused("The robot is on a patrol already. Send stop first.")
            case Goto() | Patrol():
                first_stop(order, watch.site, places)
                targets.check_room()
            case SetPlace():
                new_place(order, watch, places)
            case ForgetPlace():
                places.check_change(str(places.find(order.name).name))
            case KeepOut(polygons_px=drawn):
                polygons = [*watch.site.mounting.keep_outs, *drawn]
                if sum(map(len, polygons)) > MAX_CORNERS or not all(len(it) >= 3 for it in polygons):
                    raise Refused(
                        f"Keep-outs have at least 3 corners each, and at most {MAX_CORNERS} in all."
                    )
            case Start() if not targets.queue:
                raise Refused("There is no target to drive to. Give one with goto X,Y.")
    except BadInput as error:
        raise Refused(str(error)) from error
