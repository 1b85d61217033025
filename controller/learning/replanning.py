"""A steering table for a robot that moves as a model says, by value iteration: the planning half of Dyna.

It is spread over ticks. The grid has two nodes in each of the table's classes of bearing and of distance.
"""

import math

import numpy as np
from numpy.typing import NDArray

from trundle.controller.learning import steering
from trundle.controller.learning.actions import LEVEL, TURN_ONLY, TURN_RAD_S
from trundle.controller.learning.motion_model import Floats

ARRIVED_M = 0.02
FAR_M = 2.8
SWEEPS = 80  # after the model has changed
LONGEST_S = 200.0


def _nodes(edges: list[float]) -> Floats:
    return np.interp(np.arange(2 * len(edges) - 2) / 2 + 0.25, range(len(edges)), edges)


_HALF_DEG = [*steering.BEARING_EDGES_DEG, 180.0]
BEARINGS_RAD = np.radians(_nodes([*(-it for it in reversed(_HALF_DEG)), *_HALF_DEG]))
DISTANCES_M = _nodes([ARRIVED_M, *steering.DISTANCE_EDGES_M, FAR_M])
_STEPS_S = np.clip(0.8 * DISTANCES_M, 0.04, 0.15)  # short near the target, so that no step jumps over it

# A robot that curves would rather set off askew. Beside an obstacle that heading is barred, and it would
# stand there for ever. So it never turns on the spot away from an aim that is ahead.
_MIDDLES_RAD = BEARINGS_RAD.reshape(-1, 2).mean(axis=1)[:, None, None]
_ON_THE_SPOT_RAD_S = np.where(np.equal(LEVEL, TURN_ONLY), TURN_RAD_S, 0.0)
_AWAY_S = 10.0 * ((_MIDDLES_RAD * _ON_THE_SPOT_RAD_S < -1e-9) & (np.abs(_MIDDLES_RAD) < math.pi / 2))


class Replanner:
    def __init__(self, actions: int) -> None:
        self.table = np.zeros((steering.STATES, actions), np.float32)
        self.sweeps = 0  # since the last change of model
        self._times_s = np.array([[steering.par_s(b, d) for d in DISTANCES_M] for b in BEARINGS_RAD])
        self._corners: NDArray[np.int64] = np.zeros(0, np.int64)
        self._weights: Floats = np.zeros(0)
        self._costs_s: Floats = np.zeros(0)

    def remodel(self, motion: Floats) -> None:
        """Work out where each action leads from each node. Axes are corner, action, bearing and distance."""
        forward_m, turned_rad = motion[:, :, None, None] * _STEPS_S
        target = DISTANCES_M * np.exp(1j * BEARINGS_RAD[:, None])
        target = (target - forward_m * np.exp(0.5j * turned_rad)) * np.exp(-1j * turned_rad)
        bearings, distances = len(BEARINGS_RAD), len(DISTANCES_M)
        round_rad = [BEARINGS_RAD[-1] - math.tau, *BEARINGS_RAD, BEARINGS_RAD[0] + math.tau]
        b, db = np.divmod(np.interp(np.angle(target), round_rad, range(-1, bearings + 1)), 1.0)
        away_m = np.abs(target)
        d, dd = np.divmod(np.interp(away_m, DISTANCES_M, range(distances)), 1.0)
        rows = np.array([b, b + 1], np.int64) % bearings * distances
        columns = np.minimum(np.array([d, d + 1], np.int64), distances - 1)
        self._corners = (rows[:, None] + columns).reshape(4, *away_m.shape)
        going_on = np.clip((away_m - ARRIVED_M) / (DISTANCES_M[0] - ARRIVED_M), 0.0, 1.0)
        weights = np.array([1 - db, db])[:, None] * (np.array([1 - dd, dd]) * going_on)
        self._weights = weights.reshape(self._corners.shape)
        beyond_s = np.maximum(0.0, away_m - DISTANCES_M[-1]) / max(0.05, motion[0].max())
        self._costs_s = _STEPS_S + beyond_s + steering.TURN_COST_S_PER_RAD * np.abs(turned_rad)
        self.sweeps = 0

    def sweep(self) -> None:
        """One round of value iteration. The table holds minus the seconds that an action loses."""
        times_s = self._costs_s + np.einsum("c...,c...", self._weights, self._times_s.take(self._corners))
        self._times_s = np.minimum(times_s.min(axis=0), LONGEST_S)
        lost_s = (times_s - self._times_s).reshape(-1, steering.SHAPE[0], 2, steering.SHAPE[1], 2)
        by_class = lost_s.mean(axis=(2, 4)).transpose(1, 2, 0) + _AWAY_S
        self.table.reshape(*steering.SHAPE, -1)[:] = -by_class[:, :, None, None]
        self.sweeps += 1
