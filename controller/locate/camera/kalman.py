"""One step of a Kalman filter over a few slowly changing parameters."""

import math

import numpy as np
from numpy.typing import NDArray

from trundle.controller.geometry import clip

SURPRISE = 3.0  # standard deviations; a stall or a push counts for no more than this


def variance_of(
    covariance: NDArray[np.float64],
    slopes: tuple[float, ...],
    noise_variance: float,
    shares: NDArray[np.float64],
) -> float:
    """Of a measurement with these slopes. Writes its covariance with each parameter into `shares`."""
    variance = noise_variance
    for row in range(len(slopes)):
        share = 0.0
        for column in range(len(slopes)):
            share += covariance[row, column] * slopes[column]
        shares[row] = share
        variance += share * slopes[row]
    return variance


def correct(
    covariance: NDArray[np.float64],
    slopes: tuple[float, ...],
    error: float,
    noise_variance: float,
    changes: NDArray[np.float64],
) -> float:
    """Take in one measurement, which is `error` above its prediction and has these slopes in the parameters.

    Writes what to add to each parameter into `changes`, and returns the error in standard deviations.
    """
    size, variance = len(slopes), variance_of(covariance, slopes, noise_variance, changes)
    deviation = math.sqrt(variance)
    surprise = clip(error / deviation, -SURPRISE, SURPRISE)
    for row in range(size):
        gain = changes[row] / variance
        for column in range(row + 1):
            covariance[row, column] = covariance[column, row] = (
                covariance[row, column] - gain * changes[column]
            )
    for row in range(size):
        changes[row] *= surprise / deviation
    return surprise
