"""Notices a sensor that goes on feeling something however the robot turns away from it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from trundle.controller.reflex.feel import Feel
from trundle.hal.interfaces import Surroundings

# Radians turned and seconds. Beside a straight edge, a sound cliff sensor clears within 1.5 radians.
CLIFF_PATIENCE, BUMPER_PATIENCE, BEAM_PATIENCE = (2.6, 8.0), (7.0, 15.0), (math.inf, 30.0)
RANGE_PATIENCE = (3 * math.pi, 30.0)
NEAR_M, NEAR_LIGHT = 0.15, 150  # farther than this, a sensor that sticks does not bar the way
UNMATCHED_M = 0.04
SAME_SHARE, GETTING_ON_M = 0.02, 0.1
FLICKER_S = 0.12  # a sensor that is clear for less has not come free
_CLIFF_NAMES = ("left", "front left", "front right", "right")


@dataclass(slots=True)
class _Spell:
    first: float  # reading
    turned_rad: float = 0.0
    lasted_s: float = 0.0
    forward_m: float = 0.0
    clear_s: float = 0.0


class StuckSensors:
    def __init__(self) -> None:
        self._spells: dict[str, _Spell] = {}

    def rest(self) -> None:
        self._spells = {}

    def complaint(self, around: Surroundings, feel: Feel) -> str | None:
        """Called with each reading while the robot works."""
        for it in self._spells.values():
            it.clear_s += feel.elapsed_s
        for message, value, (most_rad, most_s) in _felt(around):
            spell = self._spells.get(message)
            # Beside a wall a sound sensor stays near too, but the robot gets on, and the reading varies.
            if not spell or (
                spell.forward_m > GETTING_ON_M and abs(value - spell.first) > SAME_SHARE * value
            ):
                spell = self._spells[message] = _Spell(value)
            spell.turned_rad += abs(feel.turned_rad)
            spell.lasted_s += feel.elapsed_s
            spell.forward_m, spell.clear_s = spell.forward_m + feel.forward_m, 0.0
            if spell.turned_rad > most_rad or spell.lasted_s > most_s:
                return message
        if self._spells:
            self._spells = {message: it for message, it in self._spells.items() if it.clear_s < FLICKER_S}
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


def stays_pressed(side: str) -> str:
    return f"The {side} bumper stays pressed. Free the bumper, or the robot."


def _felt(around: Surroundings) -> Iterator[tuple[str, float, tuple[float, float]]]:
    for name in cliff_sensor_names(around.cliffs) if any(around.cliffs or ()) else ():
        remedy = "Wipe it, and move the robot away from any edge or black carpet."
        yield f"The {name} cliff sensor sees no floor, however the robot turns. {remedy}", 1, CLIFF_PATIENCE
    if around.bumps[0]:
        yield stays_pressed("left"), 1, BUMPER_PATIENCE
    if around.bumps[1]:
        yield stays_pressed("right"), 1, BUMPER_PATIENCE
    if around.virtual_wall:
        yield "The robot stays in a virtual wall's beam. Move one of them.", 1, BEAM_PATIENCE
    if around.ranges_m and around.ranges_m[1] < NEAR_M:
        message = "The front range sensor reads near, however the robot turns. Check it, or free the robot."
        yield message, around.ranges_m[1], RANGE_PATIENCE
    for number, light in enumerate((around.light or ())[1:-1], 2):
        if light > NEAR_LIGHT:
            message = f"Light bumper {number} from the left reads near, however the robot turns."
            yield f"{message} Wipe it, or free the robot.", light, RANGE_PATIENCE
