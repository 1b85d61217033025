"""The quickest way for one robot, in space, heading and time, among others whose ways are given.

It is a breadth-first search, a little on each tick. In one step the robot may turn by a sixteenth, and may go
forward. Each step's layer has a board for each heading: all the cells at which the robot could then be.
"""

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trundle.controller.locate.camera.calibration import Points
from trundle.controller.world.traffic.lattice import HEADINGS, STEPS, WAYS, Lattice, shifted

MOST_STEPS = 400
GOAL_CELLS = 2.3  # from there the robot steers straight for its target
STEP_COST_CELLS = 6000  # what a step costs on any floor, however small
LEAVING_M_PER_STEP = 0.02


class Track(NamedTuple):
    """Where another occupant will be at each step, and how far to keep from it."""

    points_m: Points
    apart_m: float
    stays: bool  # at its last point, or else it will have made way by then


class _Stamps(NamedTuple):
    cells: list[int]
    stays: bool
    apart_m: float
    first_m: float  # a robot that stands too near already may stay, or move away
    last_m: float  # and its goal may lie too near the other's
    crowds_start: list[bool]


class Search:
    def __init__(
        self,
        lattice: Lattice,
        start_m: complex,
        way: complex,
        goal_m: complex | None,
        tracks: Sequence[Track],
    ) -> None:
        """Without a goal, it looks for anywhere that is out of everyone's way."""
        self.done = False
        self.points_m: Points | None = None  # one for each step, once it is done and has found a way
        self._lattice, self._start_m, self._goal_m = lattice, start_m, goal_m
        self._start = start = max(0, lattice.cell_of(start_m))
        self._open = lattice.open | lattice.ways_out(start)
        self._stamps = [self._stamps_of(it) for it in tracks]
        self._still_from = max((len(it.points_m) for it in tracks), default=0) + HEADINGS
        first = round(cmath.phase(way) / math.tau * HEADINGS) % HEADINGS
        self._layers = [[(1 << start) * (heading == first) for heading in range(HEADINGS)]]
        self._goal, self._free_from = self._refuge() if goal_m is None else self._target(goal_m, tracks)

    def advance(self, cells: int) -> None:
        """Work for about so many cells' worth."""
        while cells > 0 and not self.done:
            layer, step = self._layers[-1], len(self._layers) - 1
            if step >= self._free_from and any(board & self._goal for board in layer):
                self.done, self.points_m = True, self._trace_back()
            elif (
                not any(layer)
                or step >= MOST_STEPS
                or (step > self._still_from and layer == self._layers[-2])
            ):
                self.done = True
            else:
                self._layers.append(self._next_layer(layer, self._free_at(step + 1)))
            cells -= self._lattice.cells + STEP_COST_CELLS

    def _stamps_of(self, track: Track) -> _Stamps:
        cell_m, from_start_m = self._lattice.cell_m, np.abs(track.points_m - self._start_m)
        now_m = float(from_start_m[0])
        goal_m = math.inf if self._goal_m is None else abs(track.points_m[-1] - self._goal_m)
        return _Stamps(
            self._lattice.cells_of(track.points_m),
            track.stays,
            track.apart_m,
            now_m + cell_m,
            goal_m if track.stays else math.inf,
            (from_start_m < min(track.apart_m, now_m - cell_m / 2)).tolist(),
        )

    def _target(self, goal_m: complex, tracks: Sequence[Track]) -> tuple[int, int]:
        """Its cells, and the step after which nobody else passes there."""
        free_from = 0
        for track, stamps in zip(tracks, self._stamps, strict=True):
            near_m = min(track.apart_m, stamps.last_m - self._lattice.cell_m)
            passing = np.flatnonzero(np.abs(track.points_m - goal_m) < near_m)
            free_from = max(free_from, int(passing[-1]) + 2 if len(passing) else 0)
        return self._lattice.disc(self._lattice.cell_of(goal_m), GOAL_CELLS * self._lattice.cell_m), free_from

    def _refuge(self) -> tuple[int, int]:
        used = 0
        for stamps in self._stamps:
            for cell in set(stamps.cells):
                used |= self._lattice.disc(cell, stamps.apart_m)
        may_stay = not any(any(it.crowds_start) for it in self._stamps)
        return self._lattice.open & ~used | may_stay << self._start, 0

    def _free_at(self, step: int) -> int:
        """Each occupant also takes up the steps before and after, since nobody keeps exact time."""
        disc, taken, may_stay = self._lattice.disc, 0, True
        for cells, stays, apart_m, first_m, last_m, crowds_start in self._stamps:
            last = len(cells) - 1
            if step <= last or stays:
                radius_m = min(apart_m, first_m + LEAVING_M_PER_STEP * max(0, step - HEADINGS // 2))
                for cell in {cells[min(step - 1, last)], cells[min(step + 1, last)]}:
                    taken |= disc(cell, min(radius_m, last_m) if cell == cells[last] else radius_m)
                may_stay = may_stay and not crowds_start[min(step, last)]
        return self._open ^ (self._open & taken) | may_stay << self._start

    def _next_layer(self, layer: list[int], free: int) -> list[int]:
        following = []
        for heading, shift in enumerate(self._lattice.shifts):
            turned = layer[heading - 1] | layer[heading] | layer[heading + 1 - HEADINGS]
            following.append((turned | (turned << shift if shift >= 0 else turned >> -shift)) & free)
        return following

    def _trace_back(self) -> Points:
        """Of equally quick ways it takes a straight one, which does its waiting early, far from any crowd."""
        lattice, layers = self._lattice, self._layers
        cell, heading = self._best_ending()
        cells, first = [cell], len(layers) - 1  # `first` is the earliest step at which it could be there
        for step in range(len(layers) - 2, -1, -1):
            bit = 1 << cell
            first = min(first, step + 1)
            while first and layers[first - 1][heading] & bit:
                first -= 1
            from_start = (lattice.middle_of(cell) - self._start_m).conjugate()
            turns = sorted(
                (it % HEADINGS for it in (heading, heading - 1, heading + 1)),
                key=lambda it: -(WAYS[it] * from_start).real,
            )
            behind = cell - lattice.shifts[heading]
            origins = [(at, it, shifted(1, at)) for at in (behind, cell) for it in turns]
            possible = [it for it in origins if layers[step][it[1]] & it[2]]
            sooner = next((it for it in possible if first and layers[first - 1][it[1]] & it[2]), None)
            if sooner:
                cell, heading, first = sooner[0], sooner[1], first - 1
            elif not layers[step][heading] & bit:
                cell, heading, first = possible[0][0], possible[0][1], step
            cells.append(cell)
        points_m = [self._start_m if it == self._start else lattice.middle_of(it) for it in reversed(cells)]
        return np.array(points_m if self._goal_m is None else [*points_m, self._goal_m])

    def _best_ending(self) -> tuple[int, int]:
        endings = []
        for heading, board in enumerate(self._layers[-1]):
            board &= self._goal
            for _ in range(min(board.bit_count(), 4)):
                cell = board.bit_length() - 1
                board ^= 1 << cell
                # The best has the goal straight ahead, or for a refuge the start straight behind.
                middle_m, step_m = self._lattice.middle_of(cell), STEPS[heading] * self._lattice.cell_m
                miss_m = (
                    middle_m - self._start_m if self._goal_m is None else middle_m + step_m - self._goal_m
                )
                endings.append((abs(miss_m), cell, heading))
        return min(endings)[1:]
