"""What a lidar or a camera has seen since the last keyframe, and where the robot was when it did."""

from collections import deque

import numpy as np

from trundle.controller.locate.joint_filter import Floats
from trundle.controller.locate.pose import Pose
from trundle.controller.raster import Points
from trundle.hal.interfaces import Frame, Scan

HISTORY, MOST_FRAMES = 80, 8
FRESH_S, LONGEST_TURN_S = 0.4, 0.25


class Observations:
    def __init__(self) -> None:
        self.turn_s = 0.0  # that the lidar's last turn took
        self._scan: Scan | None = None
        self._scanned_s = -np.inf
        self._frames: deque[Frame] = deque(maxlen=MOST_FRAMES)
        self._history, self._entries = np.zeros((HISTORY, 4)), 0  # a ring of times and raw poses

    def note_pose(self, at_s: float, raw: Pose) -> None:
        self._history[self._entries % HISTORY] = at_s, raw.x_m, raw.y_m, raw.heading_rad
        self._entries += 1

    def stand(self, at_s: float, raw: Pose) -> None:
        """As if the robot had always been there."""
        self._entries = 0
        self.note_pose(at_s, raw)

    def note_scan(self, scan: Scan) -> None:
        if 0.0 < scan.at_s - self._scanned_s < LONGEST_TURN_S:
            self.turn_s = scan.at_s - self._scanned_s
        self._scan, self._scanned_s = scan, scan.at_s

    def note_frame(self, frame: Frame) -> None:
        """A picture that has frozen gives the very same sighting again."""
        if frame.sighting and not (self._frames and self._frames[-1].sighting == frame.sighting):
            self._frames.append(frame)

    def take_scan(self) -> Scan | None:
        scan, self._scan = self._scan, None
        return scan if scan and self._is_fresh(scan.at_s) else None

    def take_frames(self) -> list[Frame]:
        frames = [it for it in self._frames if self._is_fresh(it.at_s)]
        self._frames.clear()
        return frames

    def raw_at(self, times_s: Floats) -> tuple[Points, Floats]:
        """The places and headings."""
        history = np.roll(self._history[: self._entries], -self._entries, axis=0)
        x_m, y_m, headings_rad = (np.interp(times_s, history[:, 0], it) for it in history.T[1:])
        return x_m + 1j * y_m, headings_rad

    def _is_fresh(self, at_s: float) -> bool:
        return bool(self._entries and self._history[(self._entries - 1) % HISTORY, 0] - at_s < FRESH_S)
