"""How well a few sensed points lie on the walls of the map, for each of many poses."""

import math
from typing import NamedTuple

import numpy as np

from trundle.controller.locate.joint_filter import Floats, Points
from trundle.controller.locate.nearest import Nearest

MOST_POINTS = 10
REACH_M = 5.0
HALF_GAP_M = 0.04  # between two marks of a wall
STRAY, NEW_WALL = 0.1, 0.01  # the likelihood of a point that fits nothing, and of all of them
INSIDE_M, THROUGH_WALL = 0.11, 0.3  # the robot's middle cannot be this near to a wall
BLUR, PER_M, MOST_INDEPENDENT = 0.01, 10.0, 8.0


class Sensed(NamedTuple):
    places: Points
    facings: Points  # into the wall
    deviations_m: Floats
    path: Points  # of the robot's middle


class Match(NamedTuple):
    weights: Floats
    fit: float  # the share of the points that lie on a wall, at the best pose
    chance: float  # that the points are of these walls


def match(sensed: Sensed, at_m: complex, moves: Floats, walls: Points, facings: Points) -> Match:
    """Each row of `moves` shifts the points, and turns them about `at_m`."""
    every = max(1, math.ceil(len(sensed.places) / MOST_POINTS))
    places, looks, deviations_m = (it[::-every] for it in sensed[:3])
    placed = np.exp(1j * moves[:, 2:]) * (np.append(places, sensed.path) - at_m) + (
        moves[:, :1] + 1j * moves[:, 1:2]
    )
    nearest, count = Nearest(walls - at_m, REACH_M).to(placed), len(places)
    backs = np.append(facings, 1.0).conj().take(nearest)
    off = (placed - np.append(walls - at_m, 1e3).take(nearest)) * backs
    squares = off.real**2 + np.maximum(np.abs(off.imag) - HALF_GAP_M, 0.0) ** 2
    weights = np.where((squares[:, count:] < INSIDE_M**2).any(axis=1), THROUGH_WALL, 1.0)
    if not count:
        return Match(weights, 0.0, 0.0)
    # Few poses of a wide cloud fall in a narrow peak, so the peak is widened with it.
    variances = deviations_m**2 + BLUR * float(np.vdot(moves[:, :2], moves[:, :2])) / len(moves)
    fits = np.exp(squares[:, :count] * (-0.5 / variances)) * ((looks * backs[:, :count]).real > 0.0)
    independent = min(count, 1.5 + PER_M * float(np.abs(places - places.mean()).max()), MOST_INDEPENDENT)
    known = np.exp(independent * np.log(STRAY + (1.0 - STRAY) * fits).mean(axis=1))
    new_wall, likelihood = NEW_WALL + 2.0 * STRAY**independent, float(known.mean())
    return Match(
        weights * (known + new_wall),
        float((fits[known.argmax()] > 0.2).mean()),
        likelihood / (likelihood + new_wall),
    )
