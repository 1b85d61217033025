"""A scan as the outline of what stands round the robot: points, and the way that each one's wall faces."""

import math
from typing import NamedTuple

import numpy as np

from trundle.controller.locate.joint_filter import Floats
from trundle.controller.locate.observations import Observations
from trundle.controller.raster import Mask, Points, cells_of
from trundle.hal.interfaces import Scan

REACH_M, SPOT_REACH_M, FEWEST_POINTS = 8.0, 4.5, 12
SPACING_M, HALF_LINE_M, MOST_NEIGHBOURS = 0.06, 0.08, 12
ROUGH_M, LONGEST_LINE_M = 0.02, 0.9
BINS = 240


class Outline(NamedTuple):
    """From the robot's middle at the keyframe, along the axes of raw odometry."""

    points: Points
    facings: Points  # into the wall
    straight: Mask  # or else it is a spot, whose facing is only the beam's direction
    lags_rad: Floats  # how much of the robot's turning was taken out of each point
    clear_m: Floats  # in each of BINS directions, how far the beams got; 0 where nothing came back
    turn: complex = 1.0 + 0j  # that the points and facings have been given since


def outline_of(
    scan: Scan, observations: Observations, here_m: complex, radius_m: float, skew: float
) -> Outline | None:
    """`skew` is the share of the robot's turning, during the scan, that shows in it."""
    bearings_rad, ranges_m = np.asarray(scan.bearings_rad, float), np.asarray(scan.ranges_m, float)
    valid = (ranges_m > radius_m) & (ranges_m < REACH_M) & np.isfinite(bearings_rad)
    if np.count_nonzero(valid) < FEWEST_POINTS:
        return None
    bearings_rad, ranges_m = np.unwrap(bearings_rad[valid]), ranges_m[valid]
    early_s = observations.turn_s * np.minimum(1.0, np.abs(bearings_rad - bearings_rad[-1]) / math.tau)
    places, headings_rad = observations.raw_at(scan.at_s - early_s)
    lags_rad = headings_rad - headings_rad[-1]
    beams = np.exp(1j * (bearings_rad + headings_rad[-1] + skew * lags_rad))
    points = places[-1] + max(0.0, skew) * (places - places[-1]) - here_m + ranges_m * beams
    step_rad = max(1e-3, float(np.median(np.abs(np.diff(bearings_rad)))))
    reach = np.clip(np.rint(HALF_LINE_M / (step_rad * ranges_m)), 2, MOST_NEIGHBOURS).astype(np.intp)
    smooth, facings, straight, spot = _lines(points, beams, reach)
    used = np.flatnonzero(straight | (spot & (ranges_m < SPOT_REACH_M)))
    x, y = cells_of(smooth[used], SPACING_M)
    kept = used[np.sort(np.unique(x * 1024 + y, return_index=True)[1])]
    if len(kept) < FEWEST_POINTS:
        return None
    return Outline(smooth[kept], facings[kept], straight[kept], lags_rad[kept], _clear_m(points))


def bins_of(points: Points) -> np.typing.NDArray[np.intp]:
    return (np.angle(points) * (BINS / math.tau) + BINS).astype(np.intp) % BINS


def _lines(
    points: Points, beams: Points, reach: np.typing.NDArray[np.intp]
) -> tuple[Points, Points, Mask, Mask]:
    """A line is fitted to each point and `reach` neighbours on either side.

    Returns the points, their facings, which are straight, and which are spots. The rest graze a wall.
    """
    at = np.arange(len(points))
    first, last = np.maximum(0, at - reach), np.minimum(len(points), at + reach + 1)
    sums = np.zeros((3, len(points) + 1), complex)
    sums[:, 1:] = np.cumsum([points, points * points, np.abs(points) ** 2], axis=1)
    middles, squares, sizes = (sums[:, last] - sums[:, first]) / (last - first)
    lean = squares - middles * middles
    spread = sizes.real - np.abs(middles) ** 2
    across, along = (spread - np.abs(lean)) / 2, (spread + np.abs(lean)) / 2
    in_line = across < np.minimum(ROUGH_M**2, 0.1 * along)
    in_line &= np.abs(middles - points) < 0.5 * np.sqrt(np.abs(along)) + ROUGH_M  # or the line ends here
    straight = in_line & (12 * along < LONGEST_LINE_M**2)
    normals = 1j * np.exp(0.5j * np.angle(lean))
    normals *= np.copysign(1.0, (normals * beams.conj()).real)
    on_line = points + normals * ((middles - points) * normals.conj()).real
    return np.where(straight, on_line, points), np.where(straight, normals, beams), straight, ~in_line


def _clear_m(points: Points) -> Floats:
    """The nearest return in each direction or beside it, so a beam that passes an edge clears nothing."""
    nearest_m = np.full(BINS, np.inf)
    np.minimum.at(nearest_m, bins_of(points), np.abs(points))
    nearest_m[np.isinf(nearest_m)] = 0.0
    return np.asarray(np.minimum(nearest_m, np.minimum(np.roll(nearest_m, 1), np.roll(nearest_m, -1))))
