"""Orders as people give them: a verb with words on a command line, or a JSON object."""

from collections.abc import Sequence
from typing import Any

from trundle.controller.core.orders import Order, ShutDown
from trundle.controller.missions.orders import robot_in
from trundle.hal.errors import BadInput
from trundle.tools.missions import order_kinds
from trundle.tools.strict import convert, suggest


def order_from_words(verb: str, words: Sequence[str], source: str, **more: Any) -> Order:
    given, fields = (
        {key: value for key, value in more.items() if value is not None},
        _kind(verb).fields_from(words),
    )
    if fields.get("robot") and given.get("robot", fields["robot"]) != fields["robot"]:
        raise BadInput(f"{verb} names two robots. Keep one.")
    return order_from_fields({"verb": verb, **fields, **given}, source)


def patrols_from_words(stops: Sequence[str], laps: int | None) -> list[Order]:
    """One for each robot that the stops name. A stop without a name is the last named robot's."""
    rounds: dict[str | None, list[str]] = {} if stops else {None: []}
    robot = None
    for stop in stops:
        robot = robot_in(stop)[0] or robot
        rounds.setdefault(robot, []).append(stop)
    return [order_from_words("patrol", it, "--patrol", laps=laps) for it in rounds.values()]


def order_from_fields(fields: dict[str, Any], source: str) -> Order:
    verb = str(fields.get("verb"))
    kind = _kind(verb)
    fields = kind.renamed(fields)
    # A page may name its camera with every order. A stop must not be refused for that.
    ignored = {"verb", "expires_s"} | ({"camera"} - {*kind.__struct_fields__})
    return convert({key: fields[key] for key in fields.keys() - ignored} | {"source": source}, kind, verb)


def _kind(verb: str) -> type[Order]:
    """Only a signal ends a controller."""
    kinds = {name: kind for name, kind in order_kinds().items() if kind is not ShutDown}
    if verb not in kinds:
        raise BadInput(f"Unknown order {verb!r}. {suggest(verb, kinds)}")
    return kinds[verb]
