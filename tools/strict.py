"""Checking what a person wrote against a type, with a suggestion for each misspelt name."""

import re
from collections.abc import Iterable
from typing import Any, TypeVar

import msgspec
from msgspec.inspect import LiteralType, StructType, Type, UnionType, type_info

from trundle.hal.errors import BadInput

Checked = TypeVar("Checked")
_FORMS = {
    "str": "Put it in quotes.",
    "int": "Write a whole number.",
    "float": "Write a number, such as 0.5.",
    "bool": "Write true or false.",
    "array": "Write a list in square brackets.",
}


def suggest(word: str, known: Iterable[str]) -> str:
    import difflib  # only a mistake needs it, and every start would wait

    names = sorted(known)
    close = difflib.get_close_matches(word.lower(), names, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(names)}."


def convert(data: Any, kind: type[Checked], where: str, *, from_text: bool = False) -> Checked:
    """`where` begins any error message."""
    _refuse_unknown_keys(data, type_info(kind), where, "")
    try:
        return msgspec.convert(data, kind, strict=not from_text)
    except msgspec.ValidationError as error:
        problem, _, at = str(error).partition(" - at ")
        key = at.strip("`$.")
        message = f"{where}: {f'{key}: ' if key else ''}{problem.rstrip('.')}.".replace("?.", "?")
        advice = _advice(problem, _choices(type_info(kind), key.split(".")), from_text)
        raise BadInput(f"{message} {advice}".strip()) from error


def apply_settings(settings: dict[str, Any], changes: list[str], kind: type[Checked]) -> Checked:
    """The settings with each `--set KEY=VALUE` applied."""
    changed = dict(settings)
    for change in changes:
        key, equals, value = change.partition("=")
        if not equals:
            raise BadInput(f"--set {change}: write KEY=VALUE, such as alpha=0.3.")
        changed[key.strip()] = re.sub(
            r"^\.", "0.", value.strip()
        )  # people type .5, which JSON's rules refuse
    return convert(changed, kind, "--set", from_text=True)


def _advice(problem: str, choices: list[Any], from_text: bool) -> str:
    wrong_kind = re.match(r"Expected `([^`]+)`, got `(\w+)`", problem)
    expected, got = (wrong_kind[1].split(" | ")[0], wrong_kind[2]) if wrong_kind else ("", "")
    if got == "str" and expected in ("int", "float", "bool") and not from_text:
        return f"Write {'true or false' if expected == 'bool' else 'the number alone'}, without quotes."
    if choices:
        return f"Choose from: {', '.join(map(str, choices))}."
    if missing := re.match("Object missing required field `(.+)`", problem):
        return f"Add {missing[1]}."
    return _FORMS.get(expected, "")


def _choices(kind: Type, keys: list[str]) -> list[Any]:
    if isinstance(kind, UnionType):
        return [choice for member in kind.types for choice in _choices(member, keys)]
    if isinstance(kind, StructType) and keys:
        return [
            it
            for field in kind.fields
            if field.encode_name == keys[0]
            for it in _choices(field.type, keys[1:])
        ]
    return list(kind.values) if isinstance(kind, LiteralType) else []


def _refuse_unknown_keys(data: Any, kind: Type, where: str, prefix: str) -> None:
    if isinstance(kind, UnionType):
        for member in kind.types:
            _refuse_unknown_keys(data, member, where, prefix)
    elif isinstance(kind, StructType) and kind.forbid_unknown_fields and isinstance(data, dict):
        fields = {field.encode_name: field.type for field in kind.fields}
        for key, value in data.items():
            if key not in fields:
                raise BadInput(f"{where}: unknown key {prefix + key!r}. {suggest(key, fields)}")
            _refuse_unknown_keys(value, fields[key], where, f"{prefix}{key}.")
