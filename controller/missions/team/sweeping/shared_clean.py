"""One robot's part in a team's clean. The others' tracks go onto its grid, so it sweeps only what is left.

Nobody is given a share. Each takes the nearest unswept floor that no other has claimed, and stands by once
there is none. So the floor of a robot that drops out is simply found by the rest.
"""

from collections.abc import Sequence

import numpy as np

from trundle.controller.missions.sweep.charting import Charting
from trundle.controller.missions.sweep.choice import PATIENCE
from trundle.controller.missions.sweep.clean import Clean
from trundle.controller.missions.sweep.draft import Draft
from trundle.controller.missions.sweep.modes import Mode
from trundle.controller.missions.sweep.scope import Scope
from trundle.controller.missions.sweep.sweeper import Sweeper
from trundle.controller.missions.team.sweeping.peer import Peer, Role
from trundle.controller.missions.team.sweeping.their_tracks import TheirTracks
from trundle.controller.raster import Patch
from trundle.controller.world.floor_grid import BLANK, CELL_M, NEAR, OCCUPIED
from trundle.controller.world.home import Rows
from trundle.controller.world.survey import driven_floor

FEWEST_ROWS = 4  # that are worth drawing while it drives
LOOK_EVERY_S, IDLE_LOOKS = 2.0, 2  # after so many it waits in front of its dock, which saves time at the end
WORTH_RETURNING = 0.65  # of a small patch, unswept. Each redrawing shows new slivers, which are not
SEAM_MISS = 0.035  # of the floor that others have swept, fitted in simulation
_AT_WORK = (Mode.IN_LANE, Mode.ON_EDGE, Mode.GOING)


class SharedClean(Clean):
    def __init__(
        self,
        sweeper: Sweeper,
        chart: Charting,
        draft: Draft,
        passes: int | None,
        own: Peer,
        peers: Sequence[Peer],
    ) -> None:
        """It is among the `peers`."""
        self.theirs, self.standing_by = TheirTracks(sweeper, own, peers), False
        self._own, self._peers, self._catching_up, self._look_began_s = own, peers, False, own.now_s
        self._idle_looks = 0
        super().__init__(sweeper, chart, Scope(), draft, passes)

    def tend(self) -> None:
        plan = self.sweeper.plan
        if plan.sent and plan.mode in (Mode.ARRIVED, Mode.FEELING_HOME):
            plan.homing = plan.sent = False
            self._redraw()
        elif plan.mode in _AT_WORK and not plan.homing:
            self.standing_by, self._idle_looks = False, 0
        if self.chart.localiser.busy or self._redrawing:
            super().tend()
        elif self._catching_up:
            if not self.theirs.draw_more(1):
                self._caught_up()
        elif not self.theirs.draw_more(FEWEST_ROWS):
            super().tend()

    @property
    def is_shut_in(self) -> bool:
        return super().is_shut_in and not self.theirs.paths_m

    @property
    def _painted_m2(self) -> float:
        return super()._painted_m2 + self.theirs.swept_m2

    def _is_stale(self) -> bool:
        return self.theirs.are_stale() or super()._is_stale()

    def _redraw(self) -> None:
        self._look_began_s, self._catching_up = self._own.now_s, False
        super()._redraw()

    def _redrawn(self) -> None:
        """Its own track is. The others' come next."""
        self._redrawing, self._catching_up = None, True
        self.theirs = TheirTracks(self.sweeper, self._own, self._peers)

    def _caught_up(self) -> None:
        super()._redrawn()
        self._catching_up, self.theirs.swept_m2 = False, 0.0
        if self.standing_by:  # or it would chase the crumbs beside it for ever
            self.sweeper.plan.fruitless = PATIENCE

    def _driven_floor(self) -> Patch:
        places = np.concatenate((self.chart.track.places, *self.theirs.paths_m))
        return driven_floor(places, float(self.sweeper.spec.width_m), None)

    def _missing_m2(self, reached_m2: float, driven: Patch, track: Rows) -> float:
        """Its own lap of the walls may have been round any part of the floor."""
        return 0.0 if self.theirs.paths_m else super()._missing_m2(reached_m2, driven, track)

    def _end_pass(self) -> None:
        """Only once each robot has looked, and found nothing, since anyone last swept."""
        own, self.standing_by = self._own, True
        own.role, own.looked_s = Role.STANDING_BY, self._look_began_s
        self.sweeper.behaviours.go_to.goal_share = WORTH_RETURNING
        swept_s = max(it.swept_s for it in self._peers)
        if own.looked_s < swept_s:
            quiet = all(it.role is not Role.SWEEPING for it in self._peers)
            if quiet or own.now_s > own.looked_s + LOOK_EVERY_S:
                self._idle_looks += 1
                if self._idle_looks == IDLE_LOOKS and not quiet and (dock_m := self._goal_m) is not None:
                    self.sweeper.plan.sent, self._target_m = True, dock_m
                    self._set_off()
                else:
                    self._redraw()
        elif all(it.looked_s >= swept_s for it in self._peers if it.role is Role.STANDING_BY):
            self.tally.credit(
                max(0.0, self._painted_m2 - self.tally.kept_m2 - self.tally.fresh_m2), SEAM_MISS
            )
            super()._end_pass()
            self._count_floor_under_others()

    def _count_floor_under_others(self) -> None:
        tally, grid = self.tally, self.sweeper.grid
        x, y = np.nonzero(grid.ground & (OCCUPIED | NEAR) == OCCUPIED)
        reached_m2 = tally.reached * tally.floor_m2
        tally.floor_m2 += int(np.count_nonzero(grid.swept[2 * x, 2 * y] == BLANK)) * CELL_M**2
        tally.reached = reached_m2 / max(0.01, tally.floor_m2)
