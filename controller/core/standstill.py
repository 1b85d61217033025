"""Whether the robot stands still, by its own readings. A stop that was only sent shows nothing."""

import math

from trundle.hal.interfaces import Drive, Frame, RobotReading, Sighting

STOPPING_S = 1.5  # any robot has rolled to a stop by then
STILL_S, COASTING_S = 0.2, 0.6  # with encoders, and without
STILL_M = 0.003  # of a wheel in that time
STILL_SHARE, STILL_RAD = 0.01, 0.3  # of the picture's width, and of the marker's heading: well beyond noise


class Standstill:
    """The robot must have answered since it was told to stop, and its encoders and its marker be still."""

    def __init__(self) -> None:
        self.in_doubt = False  # it has been driven, and has not been shown to stand since
        self._driven_s = self._moved_s = self._marker_moved_s = self._read_s = -math.inf
        self._wheels_m: tuple[float, float] | None = None
        self._sighting: Sighting | None = None

    @property
    def shown(self) -> bool:
        """As of the newest reading, however old that is."""
        wheels_still = self._read_s - self._moved_s >= (STILL_S if self._wheels_m else COASTING_S)
        return wheels_still and self._read_s - self._marker_moved_s >= COASTING_S

    def overdue(self, now_s: float) -> bool:
        return self.in_doubt and now_s - self._driven_s > STOPPING_S

    def note_command(self, drive: Drive, now_s: float) -> None:
        if drive.speed_m_s or drive.turn_rad_s or drive.dock:
            self._moved_s = self._driven_s = now_s
            self.in_doubt = True

    def note_reading(self, reading: RobotReading, *, doubtful: bool) -> None:
        wheels_m = reading.wheels_m
        rolled = wheels_m and (not self._wheels_m or math.dist(wheels_m, self._wheels_m) > STILL_M)
        if rolled or doubtful or reading.advancing or self._read_s == -math.inf:
            self._wheels_m, self._moved_s = wheels_m, max(reading.at_s, self._moved_s)
        self._read_s = reading.at_s
        self.in_doubt &= not self.shown

    def note_frame(self, frame: Frame) -> None:
        seen, before = frame.sighting, self._sighting
        if seen is None:
            return
        if (
            before is None
            or math.dist(seen[:2], before[:2]) > STILL_SHARE * frame.width_px
            or abs(math.remainder(seen.heading_rad - before.heading_rad, math.tau)) > STILL_RAD
        ):
            self._sighting, self._marker_moved_s = seen, frame.at_s
