"""One clean of a home: its passes, its ways to the dock, and the map that it leaves.

The kernels sweep from tick to tick. This is what lies between them, for the runtime and the trainer alike.
"""

import cmath
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from trundle.controller.behaviours.dock_search import begin_dock_search
from trundle.controller.behaviours.leg import begin_leg
from trundle.controller.failure import Code, GaveUp
from trundle.controller.locate.locator import CLIFF, EDGE
from trundle.controller.missions.sweep.charting import Charting
from trundle.controller.missions.sweep.draft import Draft
from trundle.controller.missions.sweep.modes import Chooser, Cue, Mode, fire
from trundle.controller.missions.sweep.passes import is_overdue
from trundle.controller.missions.sweep.sweeper import Sweeper
from trundle.controller.missions.sweep.tally import ENOUGH, MOST_PASSES, SURE_MISS, miss_at
from trundle.controller.raster import Patch, cells_of, grown
from trundle.controller.world.floor_grid import CELL_M, FENCE_M, FINE_M, SWEPT, add_hazard
from trundle.controller.world.home import Home
from trundle.controller.world.redrawing import Redrawing
from trundle.controller.world.survey import driven_floor

LOW_BATTERY = 0.15
CHARGE_PER_M = 0.0016  # of the way home as the crow flies, for a battery of an hour
APPROACH_M = 0.5
REDRAW_EVERY_M = 5.0
LOST = "The robot is lost, and cannot keep out of the no-go zones. Carry it to its dock, and start again."


class Wishes(NamedTuple):
    passes: int | None = None  # or else as many as it takes
    zones: Sequence[Patch] = ()
    stuck: Sequence[Patch] = ()


class Clean:
    def __init__(
        self,
        sweeper: Sweeper,
        home: Home | None,
        wishes: Wishes,
        draft: Draft,
        deviation_m: float,
        *,
        knows_wheels: bool,
    ) -> None:
        self.sweeper, self.rooms, self.tally, self._wishes = (
            sweeper,
            draft.rooms,
            replace(draft.tally),
            wishes,
        )
        self.chart = Charting(
            sweeper.spec, sweeper.locator, home, draft, deviation_m, knows_wheels=knows_wheels
        )
        sweeper.behaviours.spin.due = sweeper.spec.drifts and not (sweeper.spec.has_gyro or knows_wheels)
        names = home.room_names() if home else {}
        self._room_numbers = [names[it] for it in draft.rooms if it in names]
        self._sought_wall = False
        self._redrawing: Redrawing | None = None
        self._dock_seen_m: complex | None = None
        self._drawn_m = self._credited_m2 = self._way_home_m = 0.0
        self._undocks, self._in_rooms, self._earlier_m = False, True, draft.tally.driven_m
        if home and not self.tally.floor_m2:
            self.tally.floor_m2 = np.count_nonzero(self._wanted(home.floor)) * CELL_M**2
        self._redraw()

    @property
    def busy(self) -> bool:
        """There is more to tend, before the robot has moved again."""
        mode = self.sweeper.plan.mode
        return bool(
            self._redrawing
            or self.chart.localiser.busy
            or self.chart.searching
            or (mode == Mode.DONE and not self.tally.done)
        )

    @property
    def wants_brushes(self) -> bool:
        return self._in_rooms and not self._undocks and self.sweeper.plan.mode != Mode.UNDOCKING

    @property
    def driven_m(self) -> float:
        return self._earlier_m + float(self.sweeper.locator.belief.driven_m)

    @property
    def swept_m2(self) -> float:
        tally = self.tally
        return tally.reached * tally.floor_m2 if tally.passes else float(self.sweeper.coverage.swept_m2)

    @property
    def coverage(self) -> float:
        extent = self.sweeper.grid.extent
        box_m2 = (extent.east - extent.west + 3) * (extent.north - extent.south + 3) * CELL_M**2
        return self.tally.coverage(float(self.sweeper.coverage.swept_m2), 0.8 * float(box_m2))

    def tend(self) -> None:
        """Called on every tick of work. Raises GaveUp."""
        chart, localiser, plan = self.chart, self.chart.localiser, self.sweeper.plan
        if localiser.busy:
            miss = miss_at(self.sweeper.spec, localiser.local_doubt_m)
            if localiser.advance(1000 * miss):
                self._after_keyframe(miss)
        elif self._redrawing:
            if self._redrawing.advance():
                self._redrawn()
        elif chart.look_for_home():
            self._change_map()
        elif plan.mode == Mode.DONE and not self.tally.done:
            self._end_pass()

    def draft(self) -> Draft:
        return self.chart.draft()._replace(tally=replace(self.tally, driven_m=self.driven_m))

    def must_charge(self, battery: float) -> bool:
        """What is left at LOW_BATTERY is for feeling along the walls, should the map fail it."""
        return battery < LOW_BATTERY + CHARGE_PER_M * self._way_home_m

    def leave_dock(self) -> None:
        self.sweeper.plan.homing = self.sweeper.behaviours.search.state.aimed = False
        self._undocks = True
        self._redraw()

    def head_home(self) -> None:
        plan, search, pose = (
            self.sweeper.plan,
            self.sweeper.behaviours.search.state,
            self.sweeper.locator.pose,
        )
        goal_m, plan.homing, plan.rest_s = self._approach_m(), True, 0.0
        self.sweeper.this_pass.home_by_m = self.sweeper.locator.belief.driven_m
        self.sweeper.behaviours.go_to.escapes = 0
        if goal_m is not None:
            search.aimed, search.goal_x_m, search.goal_y_m = True, goal_m.real, goal_m.imag
            self.sweeper.this_pass.home_by_m += 15.0 + 4.0 * abs(goal_m - complex(pose.x_m, pose.y_m))
        self._redraw()

    def feel_for_dock(self) -> None:
        begin_dock_search(self.sweeper.behaviours.dock_search, self.sweeper.locator.raw)
        fire(self.sweeper.plan, Cue.NO_WAY_HOME)

    def _approach_m(self) -> complex | None:
        dock = self.chart.dock
        return complex(*dock[:2]) - cmath.rect(APPROACH_M, dock[2]) if dock else self._dock_seen_m

    def _wanted(self, like: Patch) -> np.typing.NDArray[np.bool_]:
        """Of those cells, the home's floor that is to be swept."""
        home, cells = self.chart.home, like.indices()
        if home is None or self.chart.adrift:
            return np.zeros(like.cells.shape, bool)
        wanted = (
            np.isin(home.rooms.at(cells), self._room_numbers)
            if self._room_numbers
            else home.floor.at(cells) > 0
        )
        for zone in self._wishes.zones:
            wanted &= zone.at(cells) < FENCE_M - self.sweeper.spec.radius_m
        return np.asarray(wanted)

    def _after_keyframe(self, miss: float) -> None:
        sweeper, chart, tally = self.sweeper, self.chart, self.tally
        plan, pose, driven_m = sweeper.plan, sweeper.locator.pose, sweeper.locator.belief.driven_m
        swept_m2, here_m, goal_m = (
            float(sweeper.coverage.swept_m2),
            complex(pose.x_m, pose.y_m),
            self._approach_m(),
        )
        tally.credit(swept_m2 - self._credited_m2, miss)
        self._credited_m2, self._way_home_m = swept_m2, abs(goal_m - here_m) if goal_m is not None else 20.0
        if (
            tally.floor_m2 or plan.mode != Mode.ON_EDGE
        ):  # until the first edge ends, the floor may be any size
            tally.progress = max(tally.progress, min(0.99, self.coverage))
        if chart.home and self._room_numbers and not chart.adrift:
            ahead_m = here_m + cmath.rect(1.0, pose.heading_rad) * np.array(
                [0.0, 0.25, 0.5]
            )  # to the next keyframe
            self._in_rooms = bool(
                np.isin(chart.home.rooms.at(cells_of(ahead_m, CELL_M)), self._room_numbers).any()
            )
        if sweeper.reflex.feel.near_dock:
            self._dock_seen_m = here_m
        if plan.mode == Mode.ON_EDGE and chart.axis_rad is not None:
            sweeper.locator.belief.axis_rad = chart.axis_rad
        self._sought_wall &= bool(sweeper.locator.belief.unsure) and plan.mode == Mode.IN_LANE
        if chart.is_lost(on_edge=plan.mode == Mode.ON_EDGE):
            if self._wishes.zones:
                raise GaveUp(Code.LOST, LOST)
            chart.start_afresh()
            self._change_map()
        elif (
            plan.homing
            and driven_m > sweeper.this_pass.home_by_m
            and plan.mode not in (Mode.FEELING_HOME, Mode.BY_DOCK)
        ):
            self.feel_for_dock()
        elif (
            sweeper.locator.belief.unsure
            and not self._sought_wall
            and plan.mode in (Mode.IN_LANE, Mode.GOING)
        ):
            self._seek_wall(here_m)
        elif (
            chart.has_moved()
            and driven_m > self._drawn_m + REDRAW_EVERY_M
            and plan.mode in (Mode.IN_LANE, Mode.GOING)
            and not chart.localiser.track.full
        ):
            self.head_home() if plan.homing else self._redraw()

    def _seek_wall(self, here_m: complex) -> None:
        """The nearest that is more than a chair's leg."""
        walls, lane = self.chart.walls, self.sweeper.behaviours.lane
        offsets = (
            walls.places[
                (walls.kinds & CLIFF == 0) & (((walls.places - here_m) * walls.arrows.conj()).real > 0)
            ]
            - here_m
        )
        nearest = offsets[np.abs(offsets).argsort()[:60]]
        long = nearest[(np.abs(nearest[:, None] - nearest) < 0.4).sum(axis=1) >= 8]
        self._sought_wall = True
        if len(long):
            lane.x_m, lane.y_m, lane.direction_rad, lane.u_turn = (
                here_m.real,
                here_m.imag,
                cmath.phase(long[0]),
                0,
            )
            fire(self.sweeper.plan, Cue.LEG_ENDED)
            fire(self.sweeper.plan, Cue.LANE_CHOSEN)

    def _change_map(self) -> None:
        self._dock_seen_m, self.sweeper.grid.ground[:] = None, 0
        self.sweeper.this_pass.began_m = self.sweeper.locator.belief.driven_m
        self.head_home() if self.sweeper.plan.homing else self._redraw()

    def _redraw(self) -> None:
        sweeper, chart, track = self.sweeper, self.chart, self.chart.track
        painted = (track.values < 1000 * SURE_MISS) | (track.kinds == EDGE)
        painted[0 if chart.adrift and not self.tally.passes else self.tally.first_row :] = True
        if chart.axis_rad is not None:
            sweeper.locator.belief.axis_rad = chart.axis_rad
        home, fences = (
            (None, []) if chart.adrift else (chart.home, [*self._wishes.zones, *self._wishes.stuck])
        )
        self._redrawing = Redrawing(
            sweeper.grid,
            sweeper.spec,
            home,
            fences,
            self._room_numbers,
            track._replace(values=painted),
            float(sweeper.coverage.width_m),
            float(sweeper.locator.belief.axis_rad),
        )
        chart.note_drawn()
        sweeper.locator.notes.kept = True  # even if that cuts a spin short
        fire(sweeper.plan, Cue.MAP_CHANGED)

    def _redrawn(self) -> None:
        sweeper, plan, self._redrawing = self.sweeper, self.sweeper.plan, None
        self._credited_m2 = sweeper.coverage.swept_m2 = (
            np.count_nonzero(sweeper.grid.swept == SWEPT) * FINE_M**2
        )
        self._drawn_m, plan.fruitless, plan.began_m2 = sweeper.locator.belief.driven_m, -1, self._credited_m2
        if self.tally.passes and not self.tally.fresh_m2:
            self.tally.kept_m2 = self._credited_m2
        fire(plan, Cue.REDRAWN)
        if (dock := self.chart.dock) and not plan.homing:  # lanes keep clear of it
            add_hazard(sweeper.grid, dock[0], dock[1], float(sweeper.spec.radius_m))
        if self._undocks:
            self._undocks = False
            begin_leg(sweeper.behaviours.leg, sweeper.locator, self._credited_m2)
            fire(plan, Cue.LEAVE_DOCK)
        elif plan.homing and self._approach_m() is None:
            self.feel_for_dock()

    def _end_pass(self) -> None:
        sweeper, tally, track, go_to = (
            self.sweeper,
            self.tally,
            self.chart.track,
            self.sweeper.behaviours.go_to,
        )
        driven_m, planless = sweeper.locator.belief.driven_m, sweeper.plan.chooser == Chooser.LCRS
        driven = driven_floor(
            track.places, float(sweeper.spec.width_m), None if self.chart.adrift else self.chart.home
        )
        wanted = self._wanted(driven)
        reached = np.count_nonzero(
            driven.cells & wanted if self._room_numbers and wanted.any() else driven.cells
        )
        floor = reached + np.count_nonzero(wanted & ~grown(driven.cells, 2))
        tally.reached, tally.floor_m2 = reached / max(1, floor), floor * CELL_M**2
        tally.end_pass(cut_short=is_overdue(sweeper.this_pass, sweeper.coverage, driven_m))
        enough = tally.passes >= (self._wishes.passes or (1 if tally.left < 1 - ENOUGH else MOST_PASSES))
        tally.done = enough or planless or self.chart.localiser.track.full
        if tally.done:
            tally.progress = 1.0
            return
        tally.first_row, sweeper.this_pass.began_m = len(track.places), driven_m
        go_to.escapes, go_to.wide_left, sweeper.grid.ground[:] = 0, True, 0
        self._redraw()
