"""Laying an outline on some wall marks: point-to-line ICP, and a coarse search for where to begin it."""

import cmath
from typing import NamedTuple

import numpy as np

from trundle.controller.locate.joint_filter import Floats, Indices
from trundle.controller.locate.lidar.outline import Outline
from trundle.controller.locate.nearest import CELL_M, Nearest
from trundle.controller.raster import Mask, Points

SCALES_M = (0.12, 0.06, 0.04, 0.03, 0.025)  # of the robust weights, in each iteration
POINT_M, INDEPENDENT_POINTS, SPOT_WEIGHT = 0.02, 30, 0.3
ON_WALL_M, ALIKE = 0.07, 0.5  # the second is the cosine between two facings
SKEW_DOUBT = 0.5
STEP_M, STEP_RAD, SEARCH_POINTS, TRIES_AT_ONCE = 0.1, 0.04, 60, 2500
ELSEWHERE_M, RIVAL_SHARE = 0.55, 0.9


class Walls(NamedTuple):
    """From the robot's middle, along the map's axes."""

    marks: Indices
    places: Points
    facings: Points
    straight: Mask
    nearest: Nearest


class Fit(NamedTuple):
    move: Floats  # a shift in x and y, a turn, and a change of the skew
    covariance: Floats  # of the first three
    on_wall: Mask  # for each point
    marks: Indices  # the nearest to each


def moved(points: Points, lags_rad: Floats, move: Floats) -> Points:
    return np.asarray(points * np.exp(1j * (move[2] + move[3] * lags_rad)) + complex(move[0], move[1]))


def fit(outline: Outline, walls: Walls, prior: Floats, start: Floats) -> Fit:
    """`prior` is the covariance of the move, about none. Two spots pull on each other in both directions."""
    points, facings, straight, lags_rad = outline[:4]
    move, doubted = start.copy(), np.eye(4) / SKEW_DOUBT**2
    doubted[:3, :3] = np.linalg.inv(prior)
    for scale_m in SCALES_M:
        placed, turned = moved(points, lags_rad, move), facings * cmath.rect(1.0, move[2])
        nearest = walls.nearest.to(placed)
        on_line, normals = walls.straight[nearest], walls.facings[nearest]
        paired = (nearest >= 0) & (~(on_line & straight) | ((turned * normals.conj()).real > ALIKE))
        backs, spots = np.where(on_line, normals, turned).conj(), ~(on_line | straight)
        off_m = (walls.places[nearest] - placed) * backs
        apart_m = np.where(spots, np.abs(off_m), off_m.real)
        weights = paired * np.where(spots, SPOT_WEIGHT, 1.0) / (1.0 + (apart_m / scale_m) ** 2) ** 2
        weights *= min(1.0, INDEPENDENT_POINTS / max(1.0, weights.sum())) / POINT_M**2
        turning = 1j * (placed - complex(move[0], move[1])) * backs
        both = np.array([backs, 1j * backs, turning, turning * lags_rad])
        slopes, weights = np.hstack((both.real, both.imag[:, spots])), np.append(weights, weights[spots])
        covariance = np.linalg.inv((slopes * weights) @ slopes.T + doubted)
        move += covariance @ (slopes @ (weights * np.append(off_m.real, off_m.imag[spots])) - doubted @ move)
    return Fit(move, covariance[:3, :3], paired & (np.abs(apart_m) < ON_WALL_M), walls.marks[nearest])


class CoarseSearch:
    """Over a grid of moves, some turns on each tick."""

    def __init__(self, points: Points, walls: Walls, reach_m: float, reach_rad: float) -> None:
        self.walls, self._points = walls, points[:: 1 + len(points) // SEARCH_POINTS]
        span, turns = (
            np.arange(-round(it), round(it) + 1) for it in (reach_m / STEP_M, reach_rad / STEP_RAD)
        )
        self._shifts_m, self._turns_rad = STEP_M * np.add.outer(span, 1j * span).ravel(), STEP_RAD * turns
        self._hits: list[Indices] = []

    def advance(self) -> bool:
        """True once it is done."""
        shifts = np.rint(self._shifts_m / CELL_M)
        for turn_rad in self._turns_rad[len(self._hits) :][: 1 + TRIES_AT_ONCE // len(shifts)].tolist():
            self._hits.append(self.walls.nearest.hits(self._points * cmath.rect(1.0, turn_rad), shifts))
        return len(self._hits) == len(self._turns_rad)

    def best(self) -> tuple[Floats, bool]:
        """The move, and whether no other place fits nearly as well."""
        hits = np.array(self._hits)
        turns, shifts = np.nonzero(hits == hits.max())
        turn, shift_m = turns[len(turns) // 2], self._shifts_m[shifts[len(turns) // 2]]  # amid a plateau
        rival = hits[:, np.abs(self._shifts_m - shift_m) > ELSEWHERE_M].max(initial=0)
        move = np.array([shift_m.real, shift_m.imag, self._turns_rad[turn], 0.0])
        return move, bool(rival < RIVAL_SHARE * hits.max())
