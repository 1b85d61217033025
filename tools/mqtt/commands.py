"""From Home Assistant's commands to orders. A payload is only ever a word or a name."""

import math
import time
from typing import Annotated, Any

import msgspec

from trundle.controller.core.orders import HALTS, Order
from trundle.hal.errors import BadInput
from trundle.tools.client.local import LocalLink
from trundle.tools.errors import Refused
from trundle.tools.mqtt.broker import Command
from trundle.tools.orders import order_from_fields
from trundle.tools.running.channel import LATE, MAX_ORDER_BYTES

SOURCE = "Home Assistant"
OLDEST_S = 2.0
VERBS = {it: it for it in ("start", "pause", "stop", "reset", "confirm")} | {"return_to_base": "dock"}
_Names = Annotated[list[str], msgspec.Meta(min_length=1)]  # an empty list must not clean the whole home


class Commands:
    def __init__(self, link: LocalLink) -> None:
        self._link, self._halted_s = link, -math.inf

    def obey(self, command: Command) -> None:
        """Raises BadInput and RobotError."""
        order = _order_of(command)
        if isinstance(order, HALTS):
            try:
                self._link.send(order)
            finally:
                self._halted_s = time.monotonic()
        elif command.retained:
            raise Refused("A retained command starts nothing. Publish it without the retain flag.")
        elif time.monotonic() - command.since_s > OLDEST_S:
            raise Refused(LATE)
        else:  # the broker keeps the order of commands, so this one was meant to follow its own last stop
            self._link.send(order, max(command.since_s, self._halted_s))


def _order_of(command: Command) -> Order:
    if len(command.payload) > MAX_ORDER_BYTES:
        raise BadInput(f"A command has at most {MAX_ORDER_BYTES} bytes.")
    text = command.payload.decode("utf-8-sig", "replace").strip()
    fields: dict[str, Any]
    match command.subject:
        case "command" if text in VERBS:
            fields = {"verb": VERBS[text]}
        case "room":
            fields = {"verb": "start", "rooms": [text]}
        case "rooms":
            fields = {"verb": "start", "rooms": _names(text)}
        case "place":
            fields = {"verb": "goto", "place": text}
        case "patrol":
            fields = {"verb": "patrol", "stops": _names(text)}
        case _:
            raise BadInput(f"Unknown command {text[:40]!r}. Choose from: {', '.join(VERBS)}.")
    return order_from_fields(fields, SOURCE)


def _names(text: str) -> list[str]:
    try:
        names: list[str] = msgspec.json.decode(text, type=_Names)
    except ValueError as error:
        raise BadInput('That command takes a JSON list of names, such as ["kitchen"].') from error
    return names
