"""Finds the colour marker: a magenta front half beside a green rear half.

No colour is fixed. A search looks for seams with the right step of colour across them, which the light does
not change. The two colours are then read from the picture, and followed as they drift.
"""

import cmath
import math
from collections.abc import Callable, Iterator

import cv2
import numpy as np

from trundle.hal.video.edges import fit_edges
from trundle.hal.video.finder import WORST_MISFIT, Find, Floats, Picture, shrink
from trundle.hal.video.inks import Light
from trundle.hal.video.messages import Disc
from trundle.hal.video.plate import Fit, chroma, fit_plate

SEARCH_WIDTH_PX = 960  # wider pictures are shrunk to this for a search
MOST_SEAMS = 24
SEAM_BEND = 26  # in 256ths of a turn
FAINTEST_STEP = 0.5  # of chroma, between the halves; a fresh print in good light has 2
HUE_RAD, HUE_SPREAD_RAD, KNOWN_HUE_SPREAD_RAD = 0.1, 0.33, 0.22  # the direction of that step
SMALLEST_SIDE_PX = 3.5
TINY_PX, SHARP_SIDE_PX = 8.5, 11.0  # short sides at which edges begin to show, and are sure to
MISFIT_JUMP = 0.25
CLEAR_FLAW = 0.35  # a likeness this good needs no second fit
RIM_SLANT = 1.3  # the log of the most that a mirror's rim squashes a square
COLOUR_GAIN, RESHAPE_GAIN = 0.1, 0.25  # the share of each frame's evidence that is believed


class Halves:
    def __init__(self, blind: Disc | None = None) -> None:
        self._blind = blind

    def search(self, picture: Picture, known: Find | None) -> list[Find]:
        finds: list[Find] = []
        for guesses in _seams(picture):
            for at, guess in enumerate(guesses):
                if any(it.sides_from(guess) < (0.5 if it.flaw < CLEAR_FLAW else 0.2) for it in finds):
                    break
                if find := _best(picture, _fits(picture, guess, by_area=at < 2), known):
                    finds.append(find)
                    break
        light = Light(picture) if finds else None
        finds = sorted(
            (it for it in finds if light and light.shows_inks(picture, it)), key=lambda it: it.flaw
        )
        return [it for at, it in enumerate(finds) if all(other.sides_from(it) > 0.4 for other in finds[:at])]

    def follow(self, picture: Picture, last: Find) -> Find | None:
        guess = last._replace(centre_px=last.centre_px + last.drift_px)
        for step in range(6):
            fit = self._refit(picture, guess, 0.0 if step else RESHAPE_GAIN)
            if fit is None or fit.error < 0.025:
                break
            guess = fit.find._replace(colours=last.colours)
        if fit is None or not _plausible(fit) or _is_another(last, fit.find):
            return None
        assert last.colours is not None and fit.find.colours is not None
        return fit.find._replace(
            colours=last.colours + COLOUR_GAIN * (fit.find.colours - last.colours),
            drift_px=(last.drift_px + fit.find.centre_px - last.centre_px) / 2,
        )

    def why_unseen(self, picture: Picture) -> str:
        sample = picture[::8, ::8]
        if np.percentile(sample, 95) < 30:
            return "The picture is nearly black. Turn on a light."
        if np.ptp(sample, axis=2).max() < 8:
            return 'The picture is grey, as in night mode. Turn on a light, or use marker = "aruco-1".'
        return "Check that it is in view and uncovered, and at least 6 pixels across."

    def _refit(self, picture: Picture, guess: Find, reshape: float) -> Fit | None:
        fit = None if _short_side_px(guess) < TINY_PX else fit_edges(picture, guess, reshape, self._blind)
        if fit is None and _is_blurred(guess):
            return fit_plate(picture, guess, reshape, self._blind)
        return fit


def _seams(picture: Picture) -> Iterator[list[Find]]:
    """Guesses for each seam with magenta on one side and green on the other, the strongest seam first."""
    factor = max(2, math.ceil(max(picture.shape) / SEARCH_WIDTH_PX))  # cameras send colour at half size
    colours = cv2.GaussianBlur(chroma(shrink(picture, factor)), (3, 3), 0.6)
    tint = cv2.extractChannel(colours, 0)
    usual, near = float(np.median(tint[::4, ::4])), np.ones((5, 5), np.uint8)
    seam = np.minimum(cv2.dilate(tint, near) - usual, usual - cv2.erode(tint, near))
    slopes = [cv2.Sobel(tint, cv2.CV_32F, across, 1 - across, ksize=5) for across in (1, 0)]
    ways = (cv2.phase(slopes[0], slopes[1]) * (255 / math.tau)).astype(np.uint8)  # so differences wrap round
    for _ in range(MOST_SEAMS):
        _, strength, _, (x, y) = cv2.minMaxLoc(seam)
        if strength < FAINTEST_STEP / 4:
            return
        # A seam ends where it bends: beyond that it lies between the marker and something else.
        mask = np.pad((ways - ways[y, x] + SEAM_BEND > 2 * SEAM_BEND).view(np.uint8), 1)
        flags = 8 | cv2.FLOODFILL_FIXED_RANGE | 2 << 8  # it fills the mask with 2
        left, top, wide, high = cv2.floodFill(seam, mask, (x, y), (0,), (0.45 * strength,), (1,), flags)[3]
        box = np.s_[max(0, top - 2) : top + high + 2, max(0, left - 2) : left + wide + 2]
        filled = mask[1:-1, 1:-1][box] // 2
        seam[box][cv2.dilate(filled, near) > 0] = 0  # with its fainter fringe
        corner = np.array([max(0, x - 3), max(0, y - 3)])
        ends = np.array(cv2.minMaxLoc(tint[corner[1] : y + 4, corner[0] : x + 4])[:1:-1]) + corner
        pair = colours[ends[:, 1], ends[:, 0]]
        if abs(_hue_rad(pair) - HUE_RAD) > 1.5 * HUE_SPREAD_RAD:
            continue
        way_rad = math.atan2((slopes[1][box] * filled).sum(), (slopes[0][box] * filled).sum())
        length = max(4.0, math.hypot(wide, high) - 3.0)
        # The whole seam may be the marker's. If it runs on into something else, start small and grow.
        # The last guess is for edges alone, which do not grow into the things beside it.
        middle, strongest = np.array([left + wide / 2, top + high / 2]), ends.mean(axis=0) + 0.5
        places = [(middle, length), (strongest, length / 3), (middle, length / 2)]
        yield [_guess(at * factor - 0.5, side * factor, way_rad, pair) for at, side in places if side >= 3]


def _guess(centre_px: Floats, side_px: float, way_rad: float, colours: Floats) -> Find:
    cos, sin = math.cos(way_rad), math.sin(way_rad)
    axes_px = side_px * np.array([[cos, -sin], [sin, cos]])
    return Find(centre_px, axes_px[:, 0], axes_px, colours=colours)


def _is_blurred(find: Find) -> bool:
    """Whether it is too small to be sure of having edges."""
    return _short_side_px(find) < SHARP_SIDE_PX


def _short_side_px(find: Find) -> float:
    return find.side_px**2 / float(np.hypot(*find.axes_px).max())


def _is_another(last: Find, find: Find) -> bool:
    """Edges that turn ragged at once are those of something else, such as what the robot had stood on."""
    return not _is_blurred(last) and find.misfit > last.misfit + MISFIT_JUMP


def _best(picture: Picture, fits: Iterator[Fit], known: Find | None) -> Find | None:
    """The best likeness of the marker among these."""
    finds = []
    for fit in fits:
        if (flaw := _flaw(fit, picture, known)) <= 1.0:
            finds.append(fit.find._replace(flaw=flaw))
        if flaw < CLEAR_FLAW:
            break
    return min(finds, key=lambda it: it.flaw, default=None)


def _fits(picture: Picture, guess: Find, by_area: bool) -> Iterator[Fit]:
    """Edges are not misled by things nearby, but need a close guess. Areas can bring a poor one close."""
    if guess.side_px > TINY_PX and (fit := _settle(picture, guess, fit_edges, 4)):
        yield fit
    rough = _settle(picture, guess, fit_plate, 14) if by_area else None
    if rough and _has_the_inks(rough):
        if _is_blurred(rough.find):
            probed = fit_edges(picture, rough.find, 1.0) or rough
            yield rough._replace(find=rough.find._replace(misfit=probed.find.misfit))
        if fit := _settle(picture, rough.find, fit_edges, 4):
            yield fit


def _settle(
    picture: Picture, guess: Find, fitter: Callable[[Picture, Find, float], Fit | None], steps: int
) -> Fit | None:
    """Let a guess grow or shrink to the outline of what is there."""
    for step in range(steps):
        fit = fitter(picture, guess, 1.0)
        if fit is None or not SMALLEST_SIDE_PX / 2 < fit.find.side_px < min(picture.shape[:2]):
            return None
        if step and fit.find.misfit > WORST_MISFIT:
            return None
        if fit.error < 0.012:
            break
        guess = fit.find
    return fit


def _hue_rad(colours: Floats | None) -> float:
    assert colours is not None
    return math.atan2(colours[0, 1] - colours[1, 1], colours[0, 0] - colours[1, 0])


def _step(fit: Fit) -> float:
    assert fit.find.colours is not None
    return math.dist(*fit.find.colours.tolist())


def _plausible(fit: Fit) -> bool:
    """Enough for something that was the marker a moment ago."""
    coloured = _step(fit) > FAINTEST_STEP / 2 and abs(_hue_rad(fit.find.colours) - HUE_RAD) < 0.6
    side_px = fit.find.side_px
    least_fill = min(0.6, 0.25 + side_px / 120)  # blur eats into a small marker's halves
    return coloured and fit.fill > least_fill and side_px > SMALLEST_SIDE_PX


def _has_the_inks(fit: Fit) -> bool:
    """Enough for something new to be worth a closer look."""
    hue_rad = _hue_rad(fit.find.colours)
    return _plausible(fit) and _step(fit) >= FAINTEST_STEP and abs(hue_rad - HUE_RAD) <= HUE_SPREAD_RAD


def _flaw(fit: Fit, picture: Picture, known: Find | None) -> float:
    """The weights come from a logistic fit to true and false markers in rendered frames."""
    if not _has_the_inks(fit):
        return math.inf
    if known and abs(_hue_rad(fit.find.colours) - _hue_rad(known.colours)) > KNOWN_HUE_SPREAD_RAD:
        return math.inf
    slant, odd_slant = _slants(fit.find, picture)
    shape = 0.7 * fit.lopsidedness + 0.24 * slant + 0.7 * odd_slant + fit.find.misfit
    speck = max(0.0, math.log(14 / fit.find.side_px))
    return shape + 0.3 * speck - 0.25 * math.log(_step(fit)) - 0.15


def _slants(find: Find, picture: Picture) -> tuple[float, float]:
    """The log of its long side over its short side, and the part of that which a lens does not explain.

    Lenses squash the floor towards the middle of the picture, and more so far from it.
    """
    ways, (long_px, short_px), _ = np.linalg.svd(find.axes_px)
    high, wide = picture.shape[:2]
    radius_px, out_rad = cmath.polar(complex(*find.centre_px) - complex(wide, high) / 2)
    slant = cmath.rect(math.log(long_px / short_px), 2 * (math.atan2(ways[1, 1], ways[0, 1]) - out_rad))
    explained = min(max(slant.real, 0.0), RIM_SLANT * 2 * radius_px / min(high, wide))
    return abs(slant), abs(slant - explained)
