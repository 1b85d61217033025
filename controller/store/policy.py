"""A policy: named arrays, and what is needed to use them. Reading one runs no code."""

import hashlib
import math
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from trundle.controller.store.envelope import Unreadable, seal, unseal

MAGIC = b"TRNDLPOL"
VERSION = 1
MAX_POLICY_BYTES = 1536 * 1024

Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]


@dataclass(frozen=True)
class Policy:
    job: str
    method: str
    layout: str  # the fingerprint of its states and actions
    settings: dict[str, Any]  # the method's learning parameters
    training: dict[str, Any]  # how it was made, for people to read
    updates: int
    sections: dict[str, NDArray[Any]]  # always "table" and "visits"

    @property
    def table(self) -> NDArray[np.float32]:
        return self.sections["table"]

    def table_sha256(self) -> str:
        return hashlib.sha256(self.table.tobytes()).hexdigest()

    def copy(self) -> "Policy":
        return replace(self, sections={name: array.copy() for name, array in self.sections.items()})


class _Section(msgspec.Struct):
    name: str
    dtype: Literal["<f4", "<f8", "<u4", "<i4", "<i8", "<i2", "|u1"]
    shape: Annotated[
        list[Annotated[int, msgspec.Meta(ge=0, le=MAX_POLICY_BYTES)]], msgspec.Meta(max_length=4)
    ]


class _About(msgspec.Struct):
    job: str
    method: str
    layout: str
    settings: dict[str, Any]
    training: dict[str, Any]
    updates: Count
    sections: list[_Section]


def fingerprint(layout: object) -> str:
    """Of everything that gives a table's rows and columns their meaning."""
    return hashlib.sha256(msgspec.json.encode(layout)).hexdigest()[:16]


def encode_policy(policy: Policy) -> bytes:
    arrays = policy.sections
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise Unreadable("cannot take a policy with values that are not finite")
    sections = [
        {"name": name, "dtype": array.dtype.str, "shape": array.shape} for name, array in arrays.items()
    ]
    about = msgspec.json.encode(vars(policy) | {"sections": sections})
    return seal(MAGIC, VERSION, about, *(array.tobytes() for array in arrays.values()))


def decode_policy(sealed: bytes) -> Policy:
    if len(sealed) > MAX_POLICY_BYTES:
        raise Unreadable(f"is too large for a policy, which has at most {MAX_POLICY_BYTES} bytes")
    about_json, data = unseal(MAGIC, VERSION, sealed)
    try:
        about = msgspec.json.decode(about_json, type=_About)
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"has a bad description ({error})") from error
    if sum(map(_size_bytes, about.sections)) != len(data):
        raise Unreadable("has sections that do not add up to its length")
    sections, at = {}, 0
    for section in about.sections:
        array = np.frombuffer(data[at : at + _size_bytes(section)], section.dtype).reshape(section.shape)
        if not np.isfinite(array).all():
            raise Unreadable(f"has values in {section.name!r} that are not finite")
        sections[section.name] = array.copy()
        at += array.nbytes
    if not {"table", "visits"} <= sections.keys() or sections["table"].ndim != 2:
        raise Unreadable("has no table")
    return Policy(
        about.job, about.method, about.layout, about.settings, about.training, about.updates, sections
    )


def _size_bytes(section: _Section) -> int:
    return math.prod(section.shape) * np.dtype(section.dtype).itemsize


def mismatch(policy: Policy, blank: Policy) -> str | None:
    """Why a policy cannot be used where `blank`, an untrained one of its method, could."""

    def form(sections: dict[str, NDArray[Any]]) -> dict[str, tuple[Any, ...]]:
        return {name: (array.dtype, array.shape) for name, array in sections.items()}

    if policy.layout == blank.layout and form(policy.sections) == form(blank.sections):
        return None
    return f"has states or actions that the {policy.method!r} method does not know. Train it again"
