"""One clean of a home: its passes, and its ways to and from the dock.

The kernels sweep from tick to tick. This is what lies between them, for the runtime and the trainer alike.
"""

import cmath
import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from trundle.controller.behaviours.dock_search import begin_dock_search
from trundle.controller.behaviours.lane import aim_lane
from trundle.controller.behaviours.leg import begin_leg
from trundle.controller.failure import Code, GaveUp
from trundle.controller.locate.locator import EDGE
from trundle.controller.locate.range_sensors import calibrate_by_range, side_sensor
from trundle.controller.missions.sweep.charting import Charting
from trundle.controller.missions.sweep.draft import Draft
from trundle.controller.missions.sweep.modes import Chooser, Cue, Mode, fire
from trundle.controller.missions.sweep.passes import is_overdue
from trundle.controller.missions.sweep.scope import Scope
from trundle.controller.missions.sweep.sweeper import Sweeper
from trundle.controller.missions.sweep.tally import ENOUGH, MOST_PASSES, SURE_MISS, miss_at
from trundle.controller.raster import Patch
from trundle.controller.robot_spec import strays
from trundle.controller.world.fence import APPROACH_M
from trundle.controller.world.floor_grid import CELL_M, add_hazard, swept_area_m2
from trundle.controller.world.home import Rows
from trundle.controller.world.redrawing import Redrawing
from trundle.controller.world.survey import driven_floor, islands_m2

LOW_BATTERY = 0.15  # is kept for feeling along the walls, should the map fail to lead home
CHARGE_PER_M = 0.0016  # of the way home as the crow flies, for a battery of an hour
REDRAW_EVERY_M, BEAM_M = 5.0, 0.05
HUGGING = 1.6  # with a lidar to hold the gap, a wall can be followed that much closer
WORTH_A_LOOK_M2, LEAST_OF_LAP = 1.5, 0.85
MOST_SWEEPS = 4.0  # of the floor's area; after that it has been everywhere by chance, whatever its map says
FLOOR_OF_BOX = 0.7
LEAST_WORK_M = 1.0
LOST = "The robot is lost, and cannot keep out of the no-go zones. Carry it to its dock, and start again."


class Clean:
    def __init__(
        self, sweeper: Sweeper, chart: Charting, scope: Scope, draft: Draft, passes: int | None
    ) -> None:
        """Without `passes`, it makes as many as it takes."""
        self.sweeper, self.chart, self.rooms, self.tally = sweeper, chart, draft.rooms, replace(draft.tally)
        self._whole_scope, self._passes = scope, passes
        self._redrawing: Redrawing | None = None
        self._dock_seen_m: complex | None = None
        self.is_errand, self._target_m = False, 0j  # then it sweeps nothing
        self._drawn_m = self._credited_m2 = self._way_home_m = self._home_by_m = 0.0
        self._ended_m2 = -math.inf  # swept when this pass last seemed to be over
        self._undocks, self._sought_wall, self._in_scope = False, False, True
        self._home_m2 = Scope(scope.home).floor_m2(sweeper.spec)
        self.tally.floor_m2 = self.tally.floor_m2 or scope.floor_m2(sweeper.spec)
        self._redraw()

    @property
    def busy(self) -> bool:
        """There is more to tend, before the robot has moved again."""
        pass_ended = self.sweeper.plan.mode == Mode.DONE and not self.tally.done
        return bool(self._redrawing or self.chart.localiser.busy or self.chart.searching or pass_ended)

    @property
    def wants_brushes(self) -> bool:
        undocks = self._undocks or self.sweeper.plan.mode == Mode.UNDOCKING
        return self._in_scope and not (undocks or self.is_errand)

    @property
    def must_stand(self) -> bool:
        """Until its lidar has checked its pose; and with no-go zones, until it has found one."""
        return self.chart.unchecked or (self.chart.adrift and bool(self._whole_scope.zones))

    @property
    def driven_m(self) -> float:
        return self.tally.earlier_m + float(self.sweeper.locator.belief.driven_m)

    @property
    def is_shut_in(self) -> bool:
        """It has found nothing left to sweep, and yet has hardly moved."""
        return self.tally.done and self.driven_m < LEAST_WORK_M

    @property
    def swept_m2(self) -> float:
        tally = self.tally
        return tally.reached * tally.floor_m2 if tally.passes else self._painted_m2

    @property
    def coverage(self) -> float:
        extent = self.sweeper.grid.extent
        box_m2 = (extent.east - extent.west + 3) * (extent.north - extent.south + 3) * CELL_M**2
        return self.tally.coverage(self._painted_m2, self.chart.lap_m2 or float(box_m2))

    def tend(self) -> None:
        """Called on every tick of work. Raises GaveUp."""
        localiser = self.chart.localiser
        if localiser.busy:
            miss = miss_at(localiser.local_doubt_m)
            if localiser.advance(1000 * miss):
                self._take_stock(miss)
                self._correct_course()
        elif self._redrawing:
            if self._redrawing.advance():
                self._redrawn()
        elif self.chart.look_for_home():
            self._change_map()
        elif self.sweeper.plan.mode == Mode.DONE and not self.tally.done:
            self._end_pass()

    def draft(self) -> Draft:
        return self.chart.draft()._replace(
            rooms=self.rooms, tally=replace(self.tally, earlier_m=self.driven_m)
        )

    def painted_track(self, first: int, most: int) -> Rows:
        """Each row's value says whether it counts as swept in this pass."""
        track = self.chart.track_rows(first, most)
        # A further pass that was asked for is a whole one. Any other goes only where the pose was in doubt.
        sure = self.tally.done if (self._passes or 1) > 1 else track.values < 1000 * SURE_MISS
        painted = (track.kinds == EDGE) | sure
        painted[0 if self.chart.adrift else max(0, self.tally.first_row - first) :] = True
        return track._replace(values=painted)

    def must_charge(self, battery: float) -> bool:
        return battery < LOW_BATTERY + CHARGE_PER_M * self._way_home_m

    def keep_out(self, fences: Sequence[Patch]) -> None:
        """From the next redrawing on."""
        self._whole_scope = self._whole_scope._replace(zones=fences)

    def leave_dock(self) -> None:
        self.sweeper.plan.homing, self._undocks = False, True
        self._redraw()

    def head_home(self) -> None:
        self.sweeper.plan.sent = False
        self._set_off()

    def head_for(self, target_m: complex) -> None:
        self.sweeper.plan.sent, self.is_errand, self._target_m = True, True, target_m
        self._set_off()

    def _set_off(self) -> None:
        sweeper, goal_m = self.sweeper, self._goal_m
        if goal_m is not None:
            self._way_home_m = abs(goal_m - complex(sweeper.locator.pose.x_m, sweeper.locator.pose.y_m))
        sweeper.plan.homing, sweeper.plan.rest_s, sweeper.behaviours.go_to.escapes = True, 0.0, 0
        self._home_by_m = sweeper.locator.belief.driven_m + 15.0 + 4.0 * self._way_home_m
        self._redraw()

    def feel_for_dock(self) -> None:
        begin_dock_search(self.sweeper.behaviours.dock_search, self.sweeper.locator.raw)
        fire(self.sweeper.plan, Cue.NO_WAY_HOME)

    @property
    def _painted_m2(self) -> float:
        return float(self.sweeper.coverage.swept_m2)

    @property
    def _scope(self) -> Scope:
        return Scope() if self.chart.adrift else self._whole_scope

    @property
    def _goal_m(self) -> complex | None:
        if self.sweeper.plan.sent:
            return None if self.chart.adrift else self._target_m
        dock = self.chart.dock
        return complex(*dock[:2]) - cmath.rect(APPROACH_M, dock[2]) if dock else self._dock_seen_m

    @property
    def _floor_m2(self) -> float:
        """Edges come first, so the early track spans the home. A lap may have closed too soon."""
        return max(self.chart.lap_m2, self._home_m2, FLOOR_OF_BOX * self.chart.early_box_m2)

    @property
    def _has_done_plenty(self) -> bool:
        once_m2 = self.driven_m * self.sweeper.spec.width_m / (MOST_SWEEPS * (self._passes or 1))
        return bool(0.0 < max(self.chart.lap_m2, self._home_m2) < once_m2 and self._floor_m2 < once_m2)

    def _take_stock(self, miss: float) -> None:
        sweeper, tally, pose, goal_m = self.sweeper, self.tally, self.sweeper.locator.pose, self._goal_m
        here_m, on_edge = complex(pose.x_m, pose.y_m), sweeper.plan.mode == Mode.ON_EDGE
        tally.credit(float(sweeper.coverage.swept_m2) - self._credited_m2, miss)
        self._credited_m2, self._in_scope = float(sweeper.coverage.swept_m2), self._scope.lies_ahead(pose)
        self._way_home_m = 20.0 if goal_m is None else abs(goal_m - here_m)
        if tally.floor_m2 or not on_edge:  # until the first edge ends, the floor may be any size
            tally.progress = max(tally.progress, min(0.99, self.coverage))
        if sweeper.reflex.feel.near_dock:
            self._dock_seen_m = here_m
        if on_edge:
            self.chart.square_lanes()
            self._calibrate_light(here_m)
        if self._has_done_plenty:
            sweeper.this_pass.longest = 0.0

    def _calibrate_light(self, here_m: complex) -> None:
        spec, sensors, scanning = self.sweeper.spec, self.sweeper.sensors, self.chart.localiser.scanning
        if scanning and spec.light_bumpers:
            which = side_sensor(sensors, self.sweeper.behaviours.edge.side)
            aim = cmath.rect(1.0, self.sweeper.locator.pose.heading_rad + sensors.bearings_rad[which])
            points = (scanning.places - here_m) / aim
            if len(ahead_m := points.real[(np.abs(points.imag) < BEAM_M) & (points.real > 0.0)]):
                calibrate_by_range(sensors, which, HUGGING * float(ahead_m.mean() - spec.radius_m))

    def _correct_course(self) -> None:
        chart, plan, belief = self.chart, self.sweeper.plan, self.sweeper.locator.belief
        in_the_open = plan.mode in (Mode.IN_LANE, Mode.GOING)
        self._sought_wall &= bool(belief.unsure) and plan.mode == Mode.IN_LANE
        if chart.is_lost(on_edge=plan.mode == Mode.ON_EDGE):
            if self._scope.zones and not self.sweeper.spec.has_lidar:
                raise GaveUp(Code.LOST, LOST)
            chart.start_afresh()
            self._change_map()
        elif plan.homing and belief.driven_m > self._home_by_m:
            if plan.mode not in (Mode.FEELING_HOME, Mode.ARRIVED):
                self.tally.distrust()
                self.feel_for_dock()
        elif in_the_open and belief.unsure and not self._sought_wall:
            self._sought_wall = True
            if (way_rad := chart.way_to_a_wall_rad()) is not None:
                aim_lane(self.sweeper.behaviours.lane, self.sweeper.locator.pose, way_rad)
                fire(plan, Cue.LEG_ENDED)
                fire(plan, Cue.LANE_CHOSEN)
        elif in_the_open and belief.driven_m > self._drawn_m + REDRAW_EVERY_M and self._is_stale():
            self._redraw()

    def _is_stale(self) -> bool:
        return self.chart.has_moved()

    def _change_map(self) -> None:
        self._dock_seen_m, self.sweeper.grid.ground[:] = None, 0
        self.sweeper.this_pass.began_m = self.sweeper.locator.belief.driven_m
        if self.sweeper.plan.homing:
            self._set_off()
        else:
            self._redraw()

    def _redraw(self) -> None:
        sweeper, chart, scope = self.sweeper, self.chart, self._scope
        chart.square_lanes()
        chart.note_drawn()
        lanes = float(sweeper.coverage.width_m), float(sweeper.locator.belief.axis_rad)
        known = scope.home, [*scope.zones, *scope.stuck], scope.rooms
        self._redrawing = Redrawing(
            sweeper.grid,
            sweeper.spec,
            *known,
            self.painted_track(0, chart.localiser.map.track.count),
            *lanes,
            crossing=self.is_errand,
        )
        sweeper.locator.notes.kept = True  # even if that cuts a spin short
        fire(sweeper.plan, Cue.MAP_CHANGED)

    def _redrawn(self) -> None:
        sweeper, plan, goal_m, self._redrawing = self.sweeper, self.sweeper.plan, self._goal_m, None
        search, swept_m2 = sweeper.behaviours.search.state, swept_area_m2(sweeper.grid)
        self._credited_m2 = sweeper.coverage.swept_m2 = plan.began_m2 = swept_m2
        self._drawn_m, plan.fruitless, search.aimed = sweeper.locator.belief.driven_m, -1, plan.homing
        if self.tally.passes and not self.tally.fresh_m2:
            self.tally.kept_m2 = swept_m2
        fire(plan, Cue.REDRAWN)
        if plan.homing and goal_m is None:
            self.feel_for_dock()
        elif plan.homing and goal_m is not None:
            search.goal_x_m, search.goal_y_m = goal_m.real, goal_m.imag
        elif dock := self.chart.dock:  # lanes keep clear of it
            add_hazard(sweeper.grid, dock[0], dock[1], float(sweeper.spec.radius_m))
        if self._undocks:
            self._undocks = False
            begin_leg(sweeper.behaviours.leg, sweeper.locator, swept_m2)
            fire(plan, Cue.LEAVE_DOCK)

    def _driven_floor(self) -> Patch:
        return driven_floor(self.chart.track.places, float(self.sweeper.spec.width_m), self._scope.home)

    def _missing_m2(self, reached_m2: float, driven: Patch, track: Rows) -> float:
        """With much less floor than its lap of the walls enclosed, the map has misled it. Otherwise 0."""
        lap_m2 = self.chart.lap_m2
        if self.rooms or self._scope.zones or reached_m2 >= LEAST_OF_LAP * lap_m2:
            return 0.0
        edges = track.chosen(track.kinds == EDGE)
        lap_m2 -= islands_m2(driven, edges.places + edges.arrows)
        return lap_m2 - reached_m2 if reached_m2 < LEAST_OF_LAP * lap_m2 else 0.0

    def _end_pass(self) -> None:
        sweeper, tally, track = self.sweeper, self.tally, self.chart.track
        driven_m, go_to = sweeper.locator.belief.driven_m, sweeper.behaviours.go_to
        overdue = is_overdue(sweeper.this_pass, sweeper.coverage, driven_m)
        if (
            strays(sweeper.spec)
            and not overdue
            and sweeper.coverage.swept_m2 > self._ended_m2 + WORTH_A_LOOK_M2
        ):
            self._ended_m2 = float(sweeper.coverage.swept_m2)
            return self._redraw()  # a few bumps in a doorway can shut the grid's way through it
        driven = self._driven_floor()
        reached_m2, rest_m2 = self._scope.reached_and_not_m2(sweeper.spec, driven)
        if self._has_done_plenty:  # a map that has gone wrong draws floor twice
            reached_m2, rest_m2 = (
                min(reached_m2, self._floor_m2),
                min(rest_m2, 0.03 * reached_m2),
            )
        missing_m2 = self._missing_m2(reached_m2, driven, track)
        short, rest_m2 = missing_m2 > 0.0, max(rest_m2, missing_m2)
        if self.chart.adrift:  # its own map shows only where it has been
            rest_m2 = max(rest_m2, self._home_m2 - reached_m2)
        tally.reached, tally.floor_m2 = reached_m2 / max(0.01, reached_m2 + rest_m2), reached_m2 + rest_m2
        tally.end_pass(cut_short=overdue)
        enough = tally.passes >= (
            self._passes or (1 if tally.left < 1 - ENOUGH and not short else MOST_PASSES)
        )
        last = (
            sweeper.plan.chooser == Chooser.LCRS
            or self.chart.localiser.map.track.full
            or self._has_done_plenty
        )
        if enough or last:
            tally.done, tally.progress, tally.first_row = True, 1.0, len(track.places)
            return
        tally.first_row, sweeper.this_pass.began_m, self._ended_m2 = len(track.places), driven_m, -math.inf
        go_to.escapes, go_to.wide_left, sweeper.grid.ground[:] = 0, True, 0
        if short:
            self.chart.forget_track()
            tally.first_row = 0
        self._redraw()
