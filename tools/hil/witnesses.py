"""How a robot moved, according to everything that can tell."""

import cmath
import math
from collections import deque
from typing import NamedTuple

from trundle.hal.interfaces import Frame, RobotReading, Sighting
from trundle.hal.link import codec
from trundle.tools.hil.backends import Bench

SIMULATED_WHEEL_BASE_M = 0.235  # for a config that has none; only the size of a turn depends on it
SIGHTINGS = 5  # are averaged
CAMERA_NOISE_RAD = 0.15


class Motion(NamedTuple):
    """A witness leaves None where it cannot tell."""

    left_rad: float  # for a camera, anticlockwise in its picture, which a mirror reverses
    ahead_m: float | None = None
    ahead_px: float | None = None

    def still(self, noise_rad: float) -> bool:
        return (
            abs(self.left_rad) < noise_rad and abs(self.ahead_m or 0) < 0.005 and abs(self.ahead_px or 0) < 3
        )


class Moved(dict[str, Motion]):
    """By witness: "truth" (of an emulated world), "encoders", "gyro" and "camera"."""

    @property
    def still(self) -> bool:
        return all(
            motion.still(CAMERA_NOISE_RAD if name == "camera" else 0.04) for name, motion in self.items()
        )


class _Pose(NamedTuple):
    place: complex
    heading_rad: float

    def since(self, start: "_Pose") -> tuple[float, float]:
        """The turn, the shorter way round, and the distance along the heading half way through it."""
        turned_rad = math.remainder(self.heading_rad - start.heading_rad, math.tau)
        return turned_rad, (
            (self.place - start.place) / cmath.rect(1, start.heading_rad + turned_rad / 2)
        ).real


class Mark(NamedTuple):
    """What was known at one moment."""

    reading: RobotReading
    seen: _Pose | None
    true: _Pose | None


class Witnesses:
    def __init__(self, bench: Bench) -> None:
        self.reading = RobotReading(-math.inf)
        self.frame: Frame | None = None
        self._sightings: deque[Sighting] = deque(maxlen=SIGHTINGS)
        self._world, self._off_floor = bench.world, bench.backend.off_floor
        self._wheel_base_m = getattr(bench.config.robot, "wheel_base_m", None) or SIMULATED_WHEEL_BASE_M

    def hear(self, reading: RobotReading | None, frame: Frame | None) -> None:
        self.reading, self.frame = reading or self.reading, frame or self.frame
        if frame and frame.sighting:
            self._sightings.append(frame.sighting)
        elif frame and self._sightings:
            self._sightings.popleft()

    def mark(self) -> Mark:
        seen = true = None
        if self._sightings:
            seen = _Pose(
                sum(complex(it.x_px, it.y_px) for it in self._sightings) / len(self._sightings),
                cmath.phase(sum(cmath.rect(1, it.heading_rad) for it in self._sightings)),
            )
        if self._world:
            pose = self._world.truth()["pose"]
            true = _Pose(complex(pose["x_m"], pose["y_m"]), pose["heading_rad"])
        return Mark(self.reading, seen, true)

    def since(self, start: Mark) -> Moved:
        """With the wheels off the floor, only the encoders can tell."""
        moved = self._all_since(start)
        return Moved({name: it for name, it in moved.items() if name == "encoders" or not self._off_floor})

    def seen_to_move_since(self, start: Mark) -> bool:
        motion = self._all_since(start).get("camera")
        return motion is not None and (abs(motion.left_rad) > 0.3 or abs(motion.ahead_px or 0) > 10)

    def _all_since(self, start: Mark) -> Moved:
        end, moved = self.mark(), Moved()
        if start.true and end.true:
            moved["truth"] = Motion(*end.true.since(start.true))
        if start.reading.wheels_m and end.reading.wheels_m:
            left_m, right_m = (
                b - a for a, b in zip(start.reading.wheels_m, end.reading.wheels_m, strict=True)
            )
            moved["encoders"] = Motion((right_m - left_m) / self._wheel_base_m, (left_m + right_m) / 2)
        if start.reading.gyro_rad is not None and end.reading.gyro_rad is not None:
            moved["gyro"] = Motion(end.reading.gyro_rad - start.reading.gyro_rad)
        if start.seen and end.seen:
            turned_rad, ahead_px = end.seen.since(start.seen)
            moved["camera"] = Motion(-turned_rad, ahead_px=ahead_px)  # y is down
        return moved


class Heading:
    """How far a link board has turned, by its own counts or else by a camera. It does not wrap."""

    def __init__(self, wheel_base_m: float, counts_per_m: float | None) -> None:
        self._step_rad = 1 / (counts_per_m * wheel_base_m) if counts_per_m else 0.0
        self.noise_rad = self._step_rad or CAMERA_NOISE_RAD
        self._counts: tuple[int, int] | None = None
        self._totals_rad: deque[float] = deque(maxlen=1 if counts_per_m else SIGHTINGS)

    @property
    def known(self) -> bool:
        return len(self._totals_rad) == self._totals_rad.maxlen

    @property
    def rad(self) -> float:
        return sum(self._totals_rad) / len(self._totals_rad)

    def count(self, left: int | None, right: int | None) -> None:
        if self._step_rad and left is not None and right is not None:
            (old_left, old_right), self._counts = self._counts or (left, right), (left, right)
            steps = codec.between(old_right, right, codec.TOTAL) - codec.between(old_left, left, codec.TOTAL)
            self._totals_rad.append(sum(self._totals_rad) + steps * self._step_rad)

    def see(self, sighting: Sighting) -> None:
        last_rad = self._totals_rad[-1] if self._totals_rad else 0.0
        self._totals_rad.append(last_rad + math.remainder(sighting.heading_rad - last_rad, math.tau))
