"""Particles, as moves from the joint filter's pose: a shift in x and y, and a turn.

They have that filter's mean and covariance, and keep what it cannot: that there may be several places.
"""

import numpy as np

from trundle.controller.locate.joint_filter import Floats

PARTICLES = 400
KEPT = 0.97  # of each move after resampling. Fresh noise makes up the rest, so that copies part
_LEAST = 1e-7 * np.eye(3)
_EVENLY = (np.arange(PARTICLES) + 0.5) / PARTICLES


class Cloud:
    def __init__(self) -> None:
        self.moves: Floats = np.zeros((PARTICLES, 3))
        self._rng = np.random.default_rng(0)

    def drive(self, step_m: complex) -> None:
        strayed_m = (np.exp(1j * self.moves[:, 2]) - 1.0) * step_m
        self.moves[:, 0] += strayed_m.real
        self.moves[:, 1] += strayed_m.imag

    def shaped(self, covariance: Floats) -> Floats:
        """The moves with that covariance: shrunk where it is narrower, and with noise where it is wider."""
        root = np.linalg.cholesky(covariance + _LEAST)
        white = (self.moves - self.moves.mean(axis=0)) @ np.linalg.inv(root).T
        spreads, ways = np.linalg.eigh(white.T @ white / PARTICLES)
        noise = self._rng.standard_normal(white.shape) * np.sqrt(np.maximum(0.0, 1.0 - spreads))
        white = white @ ways / np.sqrt(np.maximum(1.0, spreads)) + noise
        white -= white.mean(axis=0)
        return np.asarray(
            white @ np.linalg.inv(np.linalg.cholesky(white.T @ white / PARTICLES)).T @ (root @ ways).T
        )

    def weigh(self, moves: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Returns their new mean and covariance."""
        weights = weights / weights.sum()
        mean = weights @ moves
        chosen = np.minimum(np.searchsorted(weights.cumsum(), _EVENLY), PARTICLES - 1)
        self.moves = KEPT * (moves[chosen] - mean)
        # With few particles left, their spread says too little.
        doubt = float(weights @ weights) - 1.0 / PARTICLES
        return mean, ((moves - mean).T * weights) @ (moves - mean) + doubt * moves.T @ moves / PARTICLES
