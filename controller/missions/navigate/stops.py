"""Where an order sends the robot: a point or a place, once or as a stop of a patrol."""

import math
from typing import NamedTuple

from trundle.controller.behaviours.camera.journey import why_unreachable
from trundle.controller.failure import Code, GaveUp
from trundle.controller.locate.camera.calibration import Point, to_picture
from trundle.controller.missions.navigate.orders import Patrol, SetPlace
from trundle.controller.missions.orders import Goto, point_fields
from trundle.controller.world.camera.places import Place, Places, place_name
from trundle.controller.world.camera.site import Site
from trundle.controller.world.camera.site_watch import SiteWatch
from trundle.hal.errors import BadInput

LOW_BATTERY = 0.15
MOVED = "The camera may have moved since the places were set. Check them, and send confirm."


class Round(NamedTuple):
    """A patrol, and how far it has got."""

    places: tuple[Place, ...]
    laps: int | None
    legs_done: int = 0

    @property
    def lap(self) -> int:
        return 1 + self.legs_done // len(self.places)

    def stop(self) -> "Stop | None":
        """The one to drive to now, unless the patrol is over."""
        over = self.laps is not None and self.lap > self.laps
        return None if over else Stop(self.places[self.legs_done % len(self.places)], self)


class Stop(NamedTuple):
    place: Place
    round: Round | None = None

    @property
    def verb(self) -> str:
        return (Patrol if self.round else Goto).verb()

    def next(self) -> "Stop | None":
        return self.round and self.round._replace(legs_done=self.round.legs_done + 1).stop()

    def progress(self, from_px: Point | None, at_px: Point | None) -> float | None:
        """By the straight line. For a patrol with an end, it is of all its laps."""
        if not (from_px and at_px):
            return None
        to_px = self.place.point_px
        share = max(0.0, 1.0 - math.dist(at_px, to_px) / max(1.0, math.dist(from_px, to_px)))
        if self.round and self.round.laps:
            share = (self.round.legs_done + share) / (self.round.laps * len(self.round.places))
        return round(share, 3)

    def check_in_turn(self, site: Site, places: Places, battery: float | None) -> None:
        """Raises GaveUp. Much may have changed since it was ordered."""
        if self.place.name and places.in_doubt(site.generation):
            raise GaveUp(Code.CAMERA, MOVED)
        if self.round and battery is not None and battery < LOW_BATTERY:
            raise GaveUp(
                Code.BATTERY, f"The battery is below {LOW_BATTERY:.0%}, so the patrol ends. Charge it."
            )


def first_stop(order: Goto | Patrol, site: Site, places: Places) -> Stop:
    """Raises BadInput."""
    if isinstance(order, Goto):
        return Stop(_place_of(order, site, places))
    gotos = (
        Goto(order.source, **({"place": it} if isinstance(it, str) else point_fields(it)))
        for it in order.stops
    )
    stops = tuple(_place_of(it, site, places) for it in gotos)
    if len({it.point_px for it in stops}) < 2:
        raise BadInput("A patrol needs two different stops. Add another.")
    return Stop(stops[0], Round(stops, order.laps))


def new_place(order: SetPlace, watch: SiteWatch, places: Places) -> Place:
    """Raises BadInput."""
    name, seen = place_name(order.name), watch.last_sighting
    places.check_change(name)
    if order.point:
        return _reachable(Place(name, order.point, order.heading_deg), watch.site)
    if seen is None:
        raise BadInput("The camera does not see the robot, so it cannot tell where here is. Give a point.")
    heading_deg = round(math.degrees(seen.heading_rad)) if order.heading_deg is None else order.heading_deg
    return _reachable(Place(name, (round(seen.x_px, 1), round(seen.y_px, 1)), heading_deg), watch.site)


def _place_of(order: Goto, site: Site, places: Places) -> Place:
    if order.point is None:
        place = places.find(str(order.place))
        if places.in_doubt(site.generation):
            raise BadInput(MOVED)
    elif not order.metres:
        place = Place(None, order.point)
    elif site.commissioned:
        place = Place(None, to_picture(site.eye.fov, site.eye.lens, *order.point))
    else:
        raise BadInput("The camera has not been learned, so metres mean nothing yet. Go to a pixel first.")
    turned = place if order.heading_deg is None else place._replace(heading_deg=order.heading_deg)
    return _reachable(turned, site)


def _reachable(place: Place, site: Site) -> Place:
    if why := why_unreachable(site, place.point_px):
        raise BadInput(f"{place.name}: {why}" if place.name else why)
    return place
