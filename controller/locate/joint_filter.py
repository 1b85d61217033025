"""One extended Kalman filter over the robot's pose, the errors of its odometry, and the map.

The map enters as *anchors*: poses, to each of which a short stretch of wall is pinned. So meeting a known
wall moves all that was drawn on the way there, which closes a loop. Points are complex: x + iy.
"""

import numpy as np
from numpy.typing import NDArray

X, Y, HEADING, PULL, TURN_SCALE, SCALE, NAP_X, NAP_Y, AXIS, CAMERA = range(10)
FIRST = CAMERA + 11  # of the anchors' states, after those of `camera/overhead.py`
POSE = np.array([X, Y, HEADING])
MAX_ANCHORS = 250
FRAME, DOCK = 0, 1  # anchors: one that never moves, and the pose of a docked robot
SETTLED_AT_ONCE = 100_000  # numbers of the covariance

Floats = NDArray[np.float64]
Points = NDArray[np.complex128]
Indices = NDArray[np.intp]


def states_of(anchor: int) -> Indices:
    return np.asarray(POSE + FIRST + 3 * anchor)


class JointFilter:
    def __init__(self) -> None:
        size = FIRST + 3 * MAX_ANCHORS
        self.mean: Floats = np.zeros(size)
        self.mean[[TURN_SCALE, SCALE]] = 1.0
        self.anchors = 2
        # Corrections cost the square of the size, so they are taken off the covariance a few rows at a time.
        self._covariance = np.zeros((size, size), np.float32)
        self._owed: list[Floats] = []
        self._settled_rows = 0

    @property
    def size(self) -> int:
        return FIRST + 3 * self.anchors

    @property
    def here_m(self) -> complex:
        return complex(self.mean[X], self.mean[Y])

    @property
    def poses(self) -> Floats:
        """Of the anchors."""
        return self.mean[FIRST : self.size].reshape(-1, 3)

    def covariance(self, states: Indices) -> Floats:
        return self._rows(states)[:, states]

    def add_noise(self, states: Indices, deviations: Floats | tuple[float, ...]) -> None:
        self._covariance[states, states] += np.square(deviations)

    def predict(self, slopes: Floats, noise: Floats) -> None:
        """The pose has moved on, with these slopes in the states before FIRST. Only once it has settled."""
        covariance = self._covariance[: self.size, : self.size]
        rows = slopes @ covariance[:FIRST]
        rows[:, :3] = rows[:, :FIRST] @ slopes.T + noise
        covariance[:3], covariance[:, :3] = rows, rows.T

    def correct(self, states: Indices, slopes: Floats, surprise: float, noise_variance: float) -> None:
        shared = slopes @ self._rows(states)
        variance = max(0.0, float(shared[states] @ slopes)) + noise_variance
        self.mean[: self.size] += shared * (surprise / variance)
        self._owed.append(shared / variance**0.5)

    def narrow(self, states: Indices, slopes: Floats, mean: Floats, covariance: Floats) -> None:
        """What has these slopes is off by that mean, with that covariance. All else follows it."""
        shared = slopes @ self._rows(states)
        whiten = np.linalg.inv(np.linalg.cholesky(shared[:, states] @ slopes.T + 1e-7 * np.eye(len(mean))))
        spreads, ways = np.linalg.eigh(whiten @ covariance @ whiten.T)
        shared = ways.T @ whiten @ shared
        self.mean[: self.size] += ways.T @ whiten @ mean @ shared
        self._owed += [
            row * (1.0 - spread) ** 0.5
            for row, spread in zip(shared, spreads.tolist(), strict=True)
            if spread < 1.0
        ]
        if (spreads > 1.0).any():  # that is the robot's doubt alone
            root = np.linalg.inv(whiten) @ ways * np.sqrt(np.maximum(0.0, spreads - 1.0))
            self._covariance[:3, :3] += root @ root.T

    def settle(self) -> bool:
        """True once no correction is owed. Until then nothing else may be asked of the filter."""
        if self._owed:
            owed, size = np.array(self._owed, np.float32), self.size
            rows = slice(self._settled_rows, min(size, self._settled_rows + SETTLED_AT_ONCE // size))
            self._covariance[rows, :size] -= np.dot(owed[:, rows].T, owed)
            self._settled_rows = rows.stop % size
            self._owed = self._owed if self._settled_rows else []
        return not self._owed

    def add_anchor(self, pose: Floats, deviations: tuple[float, ...]) -> int:
        """One that is independent of all else."""
        self.anchors += 1
        self.mean[states_of(self.anchors - 1)] = pose
        self.add_noise(states_of(self.anchors - 1), deviations)
        return self.anchors - 1

    def copy_pose(self, to: Indices) -> None:
        """With all its correlations. Only once it has settled."""
        covariance = self._covariance[: self.size, : self.size]
        self.mean[to], covariance[to] = self.mean[POSE], covariance[POSE]
        covariance[:, to] = covariance[:, POSE]

    def forget(self, states: Indices) -> None:
        self._covariance[states] = self._covariance[:, states] = 0.0

    def pin_pose(self, anchor: int, noise: Floats) -> None:
        """From now on it is known by that anchor alone. Only once it has settled."""
        covariance, (states, slopes) = (
            self._covariance[: self.size, : self.size],
            self.slopes_against(anchor, self.here_m),
        )
        rows = -slopes[:, 3:] @ covariance[states[3:]]
        rows[:, :3] = -rows[:, states[3:]] @ slopes[:, 3:].T + noise
        covariance[:3], covariance[:, :3] = rows, rows.T

    def doubts_m(self, anchor: int, lever_m: float) -> Floats:
        """Of each anchor against that one, for a wall that far from the robot. Without what is owed."""
        poses, states = self.poses, FIRST + np.arange(3 * self.anchors).reshape(-1, 3)
        slopes = np.tile(np.diag([1.0, 1.0, lever_m]), (self.anchors, 1, 1))
        slopes[:, 0, 2], slopes[:, 1, 2] = poses[:, 1] - self.mean[Y], self.mean[X] - poses[:, 0]
        own = (slopes @ self._covariance[states[:, :, None], states[:, None]] * slopes).sum(axis=(1, 2))
        shared = (slopes @ self._covariance[states[:, :, None], states[anchor]] * slopes[anchor]).sum(
            axis=(1, 2)
        )
        return np.asarray(np.sqrt(np.maximum(0.0, own + own[anchor] - 2.0 * shared)))

    def slopes_against(self, anchor: int, at_m: complex) -> tuple[Indices, Floats]:
        """How something at that point, if fixed to the robot, shifts and turns against that anchor."""
        states = np.concatenate((POSE, states_of(anchor)))
        x, y, _, own_x, own_y, _ = self.mean[states].tolist()
        slopes = [
            [1.0, 0.0, y - at_m.imag, -1.0, 0.0, at_m.imag - own_y],
            [0.0, 1.0, at_m.real - x, 0.0, -1.0, own_x - at_m.real],
            [0.0, 0.0, 1.0, 0.0, 0.0, -1.0],
        ]
        return states, np.array(slopes)

    def _rows(self, states: Indices) -> Floats:
        rows = self._covariance[states, : self.size].astype(float)
        for owed in self._owed:
            rows -= owed[states, None] * owed
        return rows
