"""The four slots of a flash image. Each holds a directory of the whole image, and perhaps a policy."""

from typing import Annotated, Any, NamedTuple

import msgspec

from trundle.controller.store.envelope import HEAD_BYTES, Unreadable, seal, sealed_bytes, unseal
from trundle.hal.errors import BadInput
from trundle.hal.flash import BLOCK_BYTES, ERASED, Flash

MAGIC = b"TRNDLSLT"
VERSION = 1
SLOTS = 4  # the newest directory, the policy in use, the fallback, and one to write in
SLOT_BYTES = 2 * 1024 * 1024
IMAGE_BYTES = SLOTS * SLOT_BYTES


class Trial(msgspec.Struct, frozen=True):
    progress: float = 0.0  # at 1 the policy is confirmed
    failures: int = 0


class Entry(msgspec.Struct, frozen=True):
    sequence: int  # of the slot that holds the policy
    lineage: int  # names one flashing of one policy; learning keeps it
    trial: Trial | None = None
    paces: tuple[
        float, ...
    ] = ()  # of its first trips on this robot: the log of the time over a perfect driver's


class Directory(msgspec.Struct, frozen=True):
    sequence: Annotated[int, msgspec.Meta(ge=1, le=2**31)]
    job: str
    active: Entry
    fallback: Entry | None
    site: dict[str, Any]


class Slot(NamedTuple):
    position: int
    directory: Directory
    policy: bytes  # empty in a slot that only changes the directory


class Found(NamedTuple):
    """A readable slot without its policy. Four of those would set a small computer's peak of memory."""

    position: int
    directory: Directory
    has_policy: bool


def read(flash: Flash, position: int) -> Slot:
    head = flash.read(position * SLOT_BYTES, HEAD_BYTES)
    sealed = flash.read(position * SLOT_BYTES, min(SLOT_BYTES, sealed_bytes(head)))
    directory, policy = unseal(MAGIC, VERSION, sealed)
    return Slot(position, msgspec.json.decode(directory, type=Directory), policy)


def found(slot: Slot) -> Found:
    return Found(slot.position, slot.directory, bool(slot.policy))


def scan(flash: Flash) -> tuple[list[Found], list[int]]:
    """The readable slots, newest first, and the positions of those that are neither readable nor erased."""
    if flash.size_bytes != IMAGE_BYTES:
        raise Unreadable(f"is not a whole flash image: it has {flash.size_bytes} bytes, not {IMAGE_BYTES}")
    slots, broken = [], []
    for position in range(SLOTS):
        if flash.read(position * SLOT_BYTES, HEAD_BYTES) == ERASED * HEAD_BYTES:
            continue
        try:
            slots.append(found(read(flash, position)))
        except (Unreadable, ValueError, RecursionError):
            broken.append(position)
    return sorted(slots, key=lambda slot: -slot.directory.sequence), broken


def seal_slot(directory: Directory, policy: bytes) -> bytes:
    sealed = seal(MAGIC, VERSION, msgspec.json.encode(directory), policy)
    if len(sealed) > SLOT_BYTES:
        raise BadInput(f"cannot hold {len(sealed)} bytes of policy and site data in a slot of {SLOT_BYTES}")
    return sealed


def write(flash: Flash, slot: Slot) -> None:
    """Erase, program, and read back."""
    sealed, offset = seal_slot(slot.directory, slot.policy), slot.position * SLOT_BYTES
    flash.erase(offset // BLOCK_BYTES, -(-len(sealed) // BLOCK_BYTES))
    flash.program(offset, sealed)
    flash.sync()
    for at in range(0, len(sealed), BLOCK_BYTES):
        block = sealed[at : at + BLOCK_BYTES]
        if flash.read(offset + at, len(block)) != block:
            raise OSError(f"slot {slot.position} does not read back as it was written")
