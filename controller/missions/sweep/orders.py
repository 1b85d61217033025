"""The sweep mission's orders, beside those of every controller."""

from collections.abc import Sequence
from typing import Annotated, Any

from msgspec import Meta

from trundle.controller.core.orders import Order
from trundle.controller.missions.orders import Dock, Goto
from trundle.hal.errors import BadInput

Metres = Annotated[float, Meta(ge=-48.0, le=48.0)]
Zones = tuple[Annotated[tuple[tuple[Metres, Metres], ...], Meta(min_length=3)], ...]


class NameRoom(Order, frozen=True, tag="name"):
    room: str
    name: str

    @property
    def saves(self) -> bool:
        return True

    @classmethod
    def fields_from(cls, words: Sequence[str]) -> dict[str, Any]:
        if len(words) != 2:
            raise BadInput('name takes a room and its new name, such as name room2 "living room".')
        return {"room": words[0], "name": words[1]}


class NoGo(Order, frozen=True, tag="no_go"):
    """In place of those that an order gave before. The config's stay."""

    zones_m: Zones

    @property
    def saves(self) -> bool:
        return True

    @classmethod
    def fields_from(cls, words: Sequence[str]) -> dict[str, Any]:
        raise BadInput("Draw no-go zones on the dashboard, or write them in the config.")


ORDERS = (Dock, Goto, NameRoom, NoGo)
