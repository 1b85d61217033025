"""The floor that several robots share: who is where, their schedules, and how fast each may safely go.

That speed trusts no schedule, only where everything could be. Poses are those at rest, so delay and braking
are in them already. Bodies are round, and may always turn.
"""

import cmath
import math
from collections.abc import Sequence
from typing import Any

from trundle.controller.geometry import clip
from trundle.controller.locate.camera.calibration import heading_on_floor, to_floor, to_picture
from trundle.controller.locate.camera.pose_estimate import SHORTEST_GAP_S, Eye
from trundle.controller.world.camera.barriers import standing
from trundle.controller.world.camera.occupant import CLEARANCE_M, Occupant, run_before
from trundle.controller.world.camera.site import Site
from trundle.controller.world.traffic.lattice import Lattice
from trundle.controller.world.traffic.planner import Planner
from trundle.controller.world.traffic.traveller import Traveller
from trundle.hal.interfaces import Sighting

CELL_S = 0.112  # at top speed. Three cells then take about as long as a sixteenth of a turn
REACTION_S = 0.05  # beyond the longest that a command outlives its sighting
WALL_CLEARANCE_M, WALL_AHEAD_M = 0.03, 0.1
NEAR_M = 0.3  # more than is driven before the next look
REFIT_EVERY_S = 0.5
USUAL_DOUBT, DOUBT_GAIN = 0.1, 0.5


class Traffic:
    def __init__(
        self, travellers: Sequence[Traveller], obstacles: Sequence[Occupant], speed_m_s: float
    ) -> None:
        self.planner = Planner(travellers, obstacles)
        self.lattice: Lattice | None = None  # once the lens has been fitted
        self._cell_m, self._horizon_s = CELL_S * speed_m_s, SHORTEST_GAP_S + REACTION_S
        self._walls_m: dict[str, complex | None] = {}  # the nearest point of a keep-out, ahead of each
        self._made_from: Any = None
        self._made_s, self._checks = -math.inf, 0

    def work(self, site: Site, now_s: float, cells: int) -> None:
        """Called on most ticks, with the cells' worth of searching that this tick can bear."""
        planner, lens = self.planner, site.eye.lens
        self._horizon_s = site.eye.estimate.gap_s + REACTION_S
        if not site.commissioned:
            self.lattice = None
            return
        wanted = 1.0 + DOUBT_GAIN * clip(lens.doubt - USUAL_DOUBT, 0.0, 1.0)
        planner.caution = (
            wanted if self.lattice is None else planner.caution + 0.05 * (wanted - planner.caution)
        )
        goals_px = [it.goal_px for it in planner.travellers if it.goal_px is not None]
        if self.lattice and not goals_px:
            return
        barriers = [
            (x, y, radius)
            for x, y, radius in standing(site.barriers)
            if all(abs(it - complex(x, y)) > radius for it in goals_px)
        ]
        made_from = site.eye.fov, site.keep_outs, [*site.blind_spots, *barriers]
        if self.lattice and made_from == self._made_from and self._fits(self.lattice, site, now_s):
            planner.work(self.lattice, now_s, cells)
            return
        old, radius_m = self.lattice, site.mounting.body_radius_m
        self.lattice = Lattice(site.eye.fov, lens, made_from[1], made_from[2], radius_m, self._cell_m)
        if old is None or made_from != self._made_from:
            for it in planner.travellers:
                it.lose_schedule(now_s)
        planner.redraw(old, self.lattice)
        self._made_from, self._made_s = made_from, now_s

    def locate(self, who: Traveller, eye: Eye, sighting: Sighting | None = None) -> None:
        """By the robot's own estimate, or by a bare sighting while it has none."""
        lattice, (view, lens, handling, estimate) = self.lattice, eye
        if lattice is None:
            return
        x_m, y_m, heading_rad = estimate.x_m, estimate.y_m, estimate.heading_rad
        if sighting:
            x_m, y_m = to_floor(view, lens, *sighting[:2])
            heading_rad = heading_on_floor(view, lens, *sighting) - handling.marker_rad
        nose_m = complex(x_m, y_m) + cmath.rect(0.02, heading_rad)
        who.rest_m = lattice.to_floor(complex(*to_picture(view, lens, x_m, y_m)))
        ahead_m = lattice.to_floor(complex(*to_picture(view, lens, nose_m.real, nose_m.imag))) - who.rest_m
        who.way = cmath.rect(1.0, cmath.phase(ahead_m))
        self._walls_m[who.name] = lattice.nearest_wall(who.rest_m + WALL_AHEAD_M * who.way)

    def reserve(self, who: Traveller, speed_m_s: float) -> None:
        """The floor that it may cover before it is next seen and could stop."""
        if who.way is not None:
            who.sweep_to(who.rest_m + who.way * speed_m_s * self._horizon_s)

    def safe_speed_m_s(self, who: Traveller, way: complex) -> float:
        planner, here_m, free_m = self.planner, who.rest_m, math.inf
        if (wall_m := self._walls_m.get(who.name)) is not None:
            free_m = run_before(wall_m - here_m, way, who.radius_m + WALL_CLEARANCE_M + who.spread_m)
        for other in planner.occupants:
            if other is not who:
                apart_m = planner.apart_m(who, other) + who.spread_m + CLEARANCE_M
                for point_m in other.sweep_m:
                    if abs(point_m - here_m) < apart_m + NEAR_M:
                        free_m = min(free_m, run_before(point_m - here_m, way, apart_m))
        return free_m / self._horizon_s

    def _fits(self, lattice: Lattice, site: Site, now_s: float) -> bool:
        """Looks round one robot on each call."""
        self._checks += 1
        at_px = self.planner.travellers[self._checks % len(self.planner.travellers)].at_px
        return at_px is None or now_s - self._made_s < REFIT_EVERY_S or lattice.fits(site.eye.lens, at_px)
