"""Named places in one camera's picture: the config's, and those kept in flash."""

import contextlib
import unicodedata
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec

from trundle.controller.locate.camera.calibration import Point
from trundle.hal.errors import BadInput

PLACES_KEY = "places"
MOST_PLACES, LONGEST_NAME = 64, 40


class Place(NamedTuple):
    name: str | None
    point_px: Point
    heading_deg: float | None = None  # as a sighting's


class _Stored(msgspec.Struct):
    generation: int
    kept: list[tuple[str, Point, float | None]]


def place_name(text: str) -> str:
    """Tidied. On a command line it must not read as a point, or as another robot's place."""
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable()) or {*name} & {*",:="} or name[0] in "-+.":
        advice = f"Use 1 to {LONGEST_NAME} letters, digits and spaces."
        raise BadInput(f"{name[:LONGEST_NAME]!r} cannot name a place. {advice}")
    return name


def key_of(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


class Places:
    def __init__(self, fixed: Mapping[str, tuple[float, ...]], site: dict[str, Any]) -> None:
        """`fixed` has X, Y and perhaps a heading for each of the config's."""
        self.fixed = {
            key_of(name): Place(place_name(name), (x, y), *rest) for name, (x, y, *rest) in fixed.items()
        }
        self.generation: int | None = None  # the site's, when they were last known to be right
        self._kept: dict[str, Place] = {}
        with contextlib.suppress(ValueError):
            stored = msgspec.convert(site.get(PLACES_KEY), _Stored)
            self.generation, self._kept = stored.generation, {key_of(it[0]): Place(*it) for it in stored.kept}

    @property
    def by_key(self) -> dict[str, Place]:
        return self._kept | self.fixed

    @property
    def names(self) -> list[str]:
        return [str(it.name) for _, it in sorted(self.by_key.items())]

    def in_doubt(self, generation: int) -> bool:
        return bool(self._kept or self.fixed) and self.generation not in (None, generation)

    def find(self, name: str) -> Place:
        if place := self.by_key.get(key_of(name)):
            return place
        known = f"Choose from: {', '.join(self.names)}." if self.by_key else "Name one first, or give X,Y."
        raise BadInput(f"Unknown place {name[:LONGEST_NAME]!r}. {known}")

    def check_change(self, name: str) -> None:
        if key_of(name) in self.fixed:
            raise BadInput(f"The place {name} is in the config. Change it there.")
        if key_of(name) not in self._kept and len(self._kept) >= MOST_PLACES:
            raise BadInput(f"There are {MOST_PLACES} places already. Forget one first.")

    def keep(self, place: Place, generation: int) -> None:
        if not self.by_key:
            self.generation = generation
        self._kept[key_of(str(place.name))] = place

    def forget(self, name: str) -> None:
        del self._kept[key_of(name)]

    def store(self, site: dict[str, Any]) -> dict[str, Any]:
        """That site data, with its own key brought up to date."""
        rest = {key: value for key, value in site.items() if key != PLACES_KEY}
        if not self.by_key or self.generation is None:
            return rest
        kept = [[it.name, [*it.point_px], it.heading_deg] for it in self._kept.values()]
        return rest | {PLACES_KEY: {"generation": self.generation, "kept": kept}}
