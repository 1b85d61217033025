"""What can be asked of any controller, whoever asks. A mission adds orders of its own."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

import msgspec

from trundle.hal.errors import BadInput

MAY_BE_MOVING = "The robot may still be moving: cut its power."


class _Expiring(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    expires_s: float = math.inf  # after which it starts nothing: its sender has given up waiting
    robot: str | None = None  # which of several it is for


class Order(_Expiring, frozen=True, tag_field="verb"):
    """Each kind is a subclass, whose tag is its verb."""

    trigger: ClassVar[str | None] = None  # of the state table, if the order gives work
    repeats: ClassVar[bool] = True  # or else, while its work is open, it stands for that work
    needs: ClassVar[str | None] = None  # a Capability
    former_names: ClassVar[tuple[tuple[str, str], ...]] = ()  # of fields, each with its name now

    source: str

    @property
    def saves(self) -> bool:
        """It changes this controller's site data, which must not wait for the next save."""
        return False

    @classmethod
    def verb(cls) -> str:
        return str(cls.__struct_config__.tag)

    @classmethod
    def renamed(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """For a program or a recording of an earlier release."""
        return {dict(cls.former_names).get(key, key): value for key, value in fields.items()}

    @classmethod
    def fields_from(cls, words: Sequence[str]) -> dict[str, Any]:
        """From what follows the verb on a command line."""
        if words:
            raise BadInput(f"{cls.verb()} takes nothing after it. Leave out {words[0]}.")
        return {}


class AskStatus(Order, frozen=True, tag="status"):
    pass


class Start(Order, frozen=True, tag="start"):
    trigger = "start"

    rooms: Annotated[tuple[str, ...], msgspec.Meta(max_length=64)] = ()

    @classmethod
    def fields_from(cls, words: Sequence[str]) -> dict[str, Any]:
        return {"rooms": list(words)}


class Pause(Order, frozen=True, tag="pause"):
    pass


class Stop(Order, frozen=True, tag="stop"):
    pass


class Cancel(Order, frozen=True, tag="cancel"):
    """One piece of work, and no other."""

    work: int

    @classmethod
    def fields_from(cls, words: Sequence[str]) -> dict[str, Any]:
        if len(words) != 1 or not (words[0].isdecimal() and len(words[0]) < 16):
            raise BadInput("cancel takes the id of a piece of work, such as cancel 3.")
        return {"work": int(words[0])}


class Reset(Order, frozen=True, tag="reset"):
    pass


class ShutDown(Order, frozen=True, tag="shut_down"):
    pass


ORDERS = (AskStatus, Start, Pause, Stop, Cancel, Reset, ShutDown)
HALTS = (Stop, Pause)


class Answer(msgspec.Struct, frozen=True):
    refusal: str | None
    status: dict[str, Any]
    doubt: str | None = None  # the order was taken, but nothing shows that it has had its effect
    work: int | None = None  # the id of the work that it gave, or resumed
    run: str = ""  # ids begin again in each run of a controller


class Refused(Exception):
    """An order cannot be carried out. The message says why."""
