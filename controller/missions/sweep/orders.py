"""The sweep mission's orders, beside those of every controller."""

from collections.abc import Sequence
from typing import Any

from trundle.controller.core.orders import Order
from trundle.controller.missions.orders import Dock
from trundle.hal.errors import BadInput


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


ORDERS = (Dock, NameRoom)
