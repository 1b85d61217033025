"""The others' tracks, drawn on one robot's grid through its own lens, a few rows on each tick."""

import math
from collections.abc import Sequence

import numpy as np

from trundle.controller.locate.camera.overhead import Overhead
from trundle.controller.locate.locator import EDGE, TOUCH
from trundle.controller.missions.sweep.sweeper import Sweeper
from trundle.controller.missions.team.sweeping.peer import Peer
from trundle.controller.raster import Points
from trundle.controller.world.floor_grid import swept_area_m2
from trundle.controller.world.home import Rows
from trundle.controller.world.redrawing import ROWS_AT_ONCE, draw_track

NEAR_M, STALE_M = 1.5, 0.04  # floor that near the robot, which the lens has since moved by that much
# So that slivers between a robot's lanes are left to that robot, whose own grid shows them best.
WIDER_M = 0.08
_SHARES = (np.arange(8) + 0.5) / 8


class TheirTracks:
    """Made anew whenever the grid is wiped."""

    def __init__(self, sweeper: Sweeper, own: Peer, peers: Sequence[Peer]) -> None:
        self._places: dict[str, list[Points]] = {}
        self.swept_m2 = 0.0  # that they have added to the grid, beyond what its coverage counts
        self._sweeper, self._own, self._peers = sweeper, own, peers
        self._drawn = {it.name: 0 for it in peers}
        self._lens_m = np.zeros(0, complex)  # as it was when the first were drawn

    def draw_more(self, fewest: int) -> bool:
        """False if nobody has so many rows to give."""
        lens, sweeper = self._own.lens, self._sweeper
        if not (lens and (found := self._next_rows_px(fewest))):
            return False
        peer, rows = found
        if peer.width_m < self._own.width_m:  # it has left a strip along each wall that it followed
            rows = rows._replace(kinds=np.where(rows.kinds == EDGE, TOUCH, rows.kinds))
        places, edges = lens.to_home(np.append(rows.places, rows.places + rows.arrows)).reshape(2, -1)
        lanes = peer.width_m + WIDER_M, float(sweeper.locator.belief.axis_rad)
        draw_track(sweeper.grid, sweeper.spec, rows._replace(places=places, arrows=edges - places), *lanes)
        self._lens_m = self._lens_m if self._places else _sample(lens)
        self._places.setdefault(peer.name, []).append(places)
        self.swept_m2 = swept_area_m2(sweeper.grid) - float(sweeper.coverage.swept_m2)
        return True

    def are_stale(self) -> bool:
        if not ((lens := self._own.lens) and self._places):
            return False
        now_m = _sample(lens)
        near = np.abs(now_m - self._here_m) < NEAR_M
        return bool(np.abs(now_m - self._lens_m)[near].max(initial=0.0) > STALE_M)

    @property
    def paths_m(self) -> list[Points]:
        return [np.concatenate(it) for it in self._places.values()]

    @property
    def nearest_m(self) -> float:
        return min((float(np.abs(it - self._here_m).min()) for it in self.paths_m), default=math.inf)

    @property
    def _here_m(self) -> complex:
        return complex(self._sweeper.locator.pose.x_m, self._sweeper.locator.pose.y_m)

    def _next_rows_px(self, fewest: int) -> tuple[Peer, Rows] | None:
        for peer in self._peers:
            first, earlier = self._drawn[peer.name], len(peer.earlier_px.places)
            if peer.agreed_s < self._own.lost_lens_s:  # the camera may have moved since
                continue
            if first < earlier:
                rows = peer.earlier_px.chosen(slice(first, first + ROWS_AT_ONCE))
            elif peer is not self._own and peer.rows >= first - earlier + fewest:
                rows = peer.track_px(first - earlier, ROWS_AT_ONCE)
            else:
                continue
            self._drawn[peer.name] += len(rows.places)
            return peer, rows
        return None


def _sample(lens: Overhead) -> Points:
    assert lens.view
    return lens.to_home(
        np.add.outer(_SHARES * lens.view.width_px, 1j * _SHARES * lens.view.height_px).ravel()
    )
