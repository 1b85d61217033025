"""Rooms as people name them. Capitals, spaces and the way that an accent is typed make no difference."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from trundle.controller.raster import grown, middles
from trundle.controller.world.floor_grid import CELL_M
from trundle.controller.world.home import MAX_ROOMS, Home
from trundle.hal.errors import BadInput

LONGEST_NAME = 40


def chosen_rooms(home: Home | None, names: Sequence[str]) -> tuple[str, ...]:
    """As the home spells them."""
    known = {_key(it): it for it in home.room_names()} if home else {}
    for name in names:
        if not known:
            raise BadInput("The robot knows no rooms yet. Clean the whole home once, or import a floor plan.")
        if _key(name) not in known:
            raise BadInput(
                f"Unknown room {name[:LONGEST_NAME]!r}. Choose from: {', '.join(sorted(known.values()))}."
            )
    return tuple(sorted({known[_key(it)] for it in names}))


def renamed(home: Home | None, room: str, name: str) -> Home:
    """The name is tied to the room's middle, so it stays with that as the map changes."""
    (room,), name = chosen_rooms(home, [room]), " ".join(unicodedata.normalize("NFC", name).split())
    assert home
    if (
        not (0 < len(name) <= LONGEST_NAME and name.isprintable())
        or _key(name).rstrip("0123456789") == "room"
    ):
        raise BadInput(f"A room's name has 1 to {LONGEST_NAME} letters, and is not room and a number.")
    if _key(name) in {_key(it) for it in home.room_names() if it != room}:
        raise BadInput(f"Another room is called {name}. Choose another name.")
    others = [it for it in home.names.items() if it[0] != room and _key(it[0]) != _key(name)]
    middle_m = room_middle_m(home, home.room_names()[room])
    return home._replace(
        names=dict(others[-MAX_ROOMS:]) | {name: (round(middle_m.real, 2), round(middle_m.imag, 2))}
    )


def room_middle_m(home: Home, number: int) -> complex:
    cells = home.rooms.cells == number
    while (inner := ~grown(~cells)).any():
        cells = inner
    return complex(middles(home.rooms.indices(), CELL_M)[cells][np.count_nonzero(cells) // 2])


def _key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())
