"""Notices a sensor that goes on feeling something however the robot turns away from it."""

import math
from collections.abc import Iterator

from trundle.controller.reflex.feel import Feel
from trundle.hal.interfaces import Surroundings

# Radians turned and seconds. Beside a straight edge, a sound cliff sensor clears within 1.5 radians.
CLIFF_PATIENCE, BUMPER_PATIENCE, BEAM_PATIENCE = (2.6, 8.0), (7.0, 15.0), (math.inf, 30.0)
RANGE_PATIENCE = (3 * math.pi, 30.0)
NEAR_M, NEAR_LIGHT = 0.15, 150  # farther than this, a sensor that sticks does not bar the way
UNMATCHED_M = 0.04
SAME_SHARE = 0.02
_CLIFF_NAMES = ("left", "front left", "front right", "right")


class StuckSensors:
    def __init__(self) -> None:
        self._lasted: dict[
            str, tuple[float, float, float]
        ] = {}  # a reading, and the radians and seconds since

    def rest(self) -> None:
        self._lasted = {}

    def complaint(self, around: Surroundings, feel: Feel) -> str | None:
        """Called with each reading while the robot works."""
        before, self._lasted = self._lasted, {}
        for message, value, (most_rad, most_s) in _felt(around):
            first, turned_rad, lasted_s = before.get(message, (value, 0.0, 0.0))
            if abs(value - first) <= SAME_SHARE * first:
                turned_rad, lasted_s = turned_rad + abs(feel.turned_rad), lasted_s + feel.elapsed_s
                self._lasted[message] = first, turned_rad, lasted_s
                if turned_rad > most_rad or lasted_s > most_s:
                    return message
        return None


class DeadEncoders:
    """A wheel that is merely held comes free when it is reversed. No retreat may rest on a dead count."""

    def __init__(self) -> None:
        self._unmatched_m = [[0.0, 0.0], [0.0, 0.0]]  # for each wheel: the other's travel forwards, and back

    def complaint(self, rolled_m: tuple[float, float]) -> str | None:
        for wheel, side in enumerate(("left", "right")):
            other_m = rolled_m[1 - wheel]
            if rolled_m[wheel]:
                self._unmatched_m[wheel] = [0.0, 0.0]
            self._unmatched_m[wheel][other_m < 0.0] += abs(other_m)
            if min(self._unmatched_m[wheel]) > UNMATCHED_M:
                self._unmatched_m[wheel] = [0.0, 0.0]
                return (
                    f"The {side} wheel counts nothing, forwards or backwards. Free it, or check its encoder."
                )
        return None


def cliff_sensor_names(cliffs: tuple[bool, ...] | None) -> list[str]:
    return [name for name, cliff in zip(_CLIFF_NAMES, cliffs or (), strict=False) if cliff]


def _felt(around: Surroundings) -> Iterator[tuple[str, float, tuple[float, float]]]:
    for name in cliff_sensor_names(around.cliffs):
        remedy = "Wipe it, and move the robot away from any edge or black carpet."
        yield f"The {name} cliff sensor sees no floor, however the robot turns. {remedy}", 1, CLIFF_PATIENCE
    for name, pressed in zip(("left", "right"), around.bumps, strict=True):
        if pressed:
            yield f"The {name} bumper stays pressed. Free the bumper, or the robot.", 1, BUMPER_PATIENCE
    if around.virtual_wall:
        yield "The robot stays in a virtual wall's beam. Move one of them.", 1, BEAM_PATIENCE
    if around.ranges_m and around.ranges_m[1] < NEAR_M:
        message = (
            "The front range sensor reads the same, however the robot turns. Check it, or free the robot."
        )
        yield message, around.ranges_m[1], RANGE_PATIENCE
    for number, light in enumerate((around.light or ())[1:-1], 2):
        if light > NEAR_LIGHT:
            message = f"Light bumper {number} from the left reads the same, however the robot turns."
            yield f"{message} Wipe it, or free the robot.", light, RANGE_PATIENCE
