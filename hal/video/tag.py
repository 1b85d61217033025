"""Finds ArUco 4x4 tags, as printed or in a mirror. A tag's top edge is the front."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from trundle.hal.video.finder import Find, Picture, cut_out, shrink

CELLS = 6  # across a tag, with its black border
SEARCH_WIDTH_PX = 1920  # wider pictures are shrunk to this for a search
MOST_SECOND_LOOKS = 12
RESTING_SEARCHES = 3  # that leave out a wide picture's slowest pass, once it has failed to find a tag
PATCH, PATCH_SIDES = 84, 2.4  # the window round a known tag, in pixels and in sides of the tag
THRESHOLD_PX = 12  # how far OpenCV looks round a pixel, to call it dark or light
_CORNERS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2  # clockwise from the top left


def tag_cells(tag_id: int) -> Picture:
    """A pixel for each cell: 0 or 255."""
    return cv2.aruco.generateImageMarker(
        cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50), tag_id, CELLS
    )


class Tag:
    def __init__(self, *tag_ids: int) -> None:
        # A dictionary of each tag and its mirror image tries them all, in both flips, in one pass.
        self._ids, tags = tag_ids, [tag_cells(it)[1:-1, 1:-1] // 255 for it in tag_ids]
        flips = [it.copy() for bits in tags for it in (bits, np.fliplr(bits))]
        codes = [cv2.aruco.Dictionary.getByteListFromBits(it) for it in flips]
        dictionary = cv2.aruco.Dictionary(np.concatenate(codes), CELLS - 2, 0)
        whole, near = cv2.aruco.DetectorParameters(), cv2.aruco.DetectorParameters()
        # By default the edge of the paper, on a dark robot, is taken for the tag's own outline.
        whole.minMarkerDistanceRate = near.minMarkerDistanceRate = 0.04
        near.adaptiveThreshWinSizeMin = near.adaptiveThreshWinSizeMax = 23
        near.minMarkerPerimeterRate = 2.5 / PATCH_SIDES
        near.polygonalApproxAccuracyRate = 0.06  # blur rounds the corners
        near.perspectiveRemovePixelPerCell, near.perspectiveRemoveIgnoredMarginPerCell = 4, 0.3
        self._whole, self._near = (cv2.aruco.ArucoDetector(dictionary, it) for it in (whole, near))
        # Each of those settings also loses some tags, such as a pale one on a dark robot.
        self._plain = cv2.aruco.ArucoDetector(dictionary, cv2.aruco.DetectorParameters())
        self._resting = 0

    def search(self, picture: Picture, known: Find | None) -> list[Find]:
        factor = math.ceil(max(picture.shape) / SEARCH_WIDTH_PX)
        read, unread = self._read(self._whole, shrink(grey := _grey(picture), factor))
        finds = [_find((corners + 0.5) * factor - 0.5, tag_id) for corners, tag_id in read]
        # A small or dim tag is often outlined but not read. Enlarged and squared up, it can be.
        guesses = (_find((corners + 0.5) * factor - 0.5, None) for corners in unread)
        for guess in sorted(guesses, key=lambda it: np.linalg.cond(it.axes_px))[
            : MOST_SECOND_LOOKS + len(self._ids) - 1
        ]:
            find = self.follow(picture, guess)
            if find and all(find.sides_from(other) > 0.5 for other in finds):
                finds.append(find)
        if self._resting:  # or one hidden robot would lower the frame rate of all the others
            self._resting -= 1
        elif missing := {*self._ids} - {it.tag_id for it in finds}:
            finds += [_find(*it) for it in self._read(self._plain, grey)[0] if it[1] in missing]
            if factor > 1 and missing - {it.tag_id for it in finds}:
                self._resting = RESTING_SEARCHES
        return finds

    def follow(self, picture: Picture, last: Find) -> Find | None:
        step_px = last.axes_px * (PATCH_SIDES / PATCH)
        # White beyond the picture's edge stands in for the tag's own border.
        patch = _grey(cut_out(picture, last.centre_px, step_px, PATCH, beyond=255))
        read = self._read(self._near, cv2.normalize(patch, patch, 0, 255, cv2.NORM_MINMAX), last.tag_id)[0]
        finds = [_find(last.centre_px + (corners - (PATCH - 1) / 2) @ step_px.T, it) for corners, it in read]
        return min(finds or self._read_plainly(picture, last), key=last.sides_from, default=None)

    def why_unseen(self, picture: Picture) -> str:
        return "Check the tag's id, and that it is in view, lit, and at least 20 pixels across."

    def _read_plainly(self, picture: Picture, last: Find) -> list[Find]:
        reach_px = np.abs(last.axes_px).sum(axis=1) * PATCH_SIDES / 2 + THRESHOLD_PX
        left, top = np.maximum(0, last.centre_px - reach_px).astype(int)
        right, bottom = np.maximum(0, last.centre_px + reach_px).astype(int)
        window = picture[top:bottom, left:right]
        read = self._read(self._plain, window, last.tag_id)[0] if window.size else []
        return [_find(np.add(corners, [left, top], dtype=float), it) for corners, it in read]

    def _read(
        self, detector: cv2.aruco.ArucoDetector, picture: Picture, only: int | None = None
    ) -> tuple[list[tuple[Picture, int]], Sequence[Picture]]:
        """The corners and the id of each tag, and the outlines that it could not read."""
        outlines, codes, unread = detector.detectMarkers(picture)
        ids = [self._ids[int(code) // 2] for code in np.ravel(codes)] if outlines else []
        return [it for it in zip(outlines, ids, strict=True) if only in (None, it[1])], unread


class OneOf:
    """The finder of one tag among several. They share each search of a picture."""

    def __init__(self, tags: Tag, tag_id: int, searched: list[tuple[Picture, list[Find]]]) -> None:
        self._tags, self._id, self._searched = tags, tag_id, searched
        self.follow, self.why_unseen = tags.follow, tags.why_unseen

    def search(self, picture: Picture, known: Find | None) -> list[Find]:
        if not (self._searched and self._searched[0][0] is picture):
            self._searched[:] = [(picture, self._tags.search(picture, None))]
        return [it for it in self._searched[0][1] if it.tag_id == self._id]


def _grey(picture: Picture) -> Picture:
    return cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)


def _find(corners_px: Picture, tag_id: int | None) -> Find:
    """From the flat corners alone: a pose in space flips to and fro when the tag faces the camera."""
    corners_px = corners_px.reshape(4, 2).astype(np.float64)
    axes_px = corners_px.T @ _CORNERS
    return Find(corners_px.mean(axis=0), -axes_px[:, 1] / 2, axes_px, tag_id=tag_id)
