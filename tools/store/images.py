"""Flash images as files."""

import contextlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from trundle.controller.store.image import Image, new_entry, new_image
from trundle.controller.store.policy import Policy
from trundle.controller.store.slots import Entry
from trundle.hal.flash_file import open_flash
from trundle.tools.files import naming, require_plain, write_whole
from trundle.tools.store.dropped import export_dropped


@contextlib.contextmanager
def open_image(path: Path, *, write: bool = False) -> Iterator[Image]:
    """Locked, and freshly read: a running controller and `trundle flash` take turns this way."""
    with naming(path):
        require_plain(path)
        with open_flash(path, write=write) as flash:
            yield Image(flash, partial(export_dropped, path))


def create_image(path: Path, policy: Policy, *, on_trial: bool) -> None:
    write_whole(path, *new_image(policy, on_trial=on_trial))


def origin_of(policy: Policy) -> str:
    """Names a policy as it was flashed. An image keeps this through all that the policy then learns."""
    return origin_in(new_entry(0, policy, on_trial=True))


def origin_in(entry: Entry) -> str:
    return f"{entry.lineage % 2**32:08x}"


def describe_policy(policy: Policy) -> dict[str, Any]:
    return {
        "job": policy.job,
        "method": policy.method,
        "states": policy.table.shape[0],
        "actions": policy.table.shape[1],
        "states_visited": int(policy.sections["visits"].any(axis=-1).sum()),
        "updates": policy.updates,
        "table_sha256": policy.table_sha256(),
        "layout": policy.layout,
        "settings": policy.settings,
        "training": {key: value for key, value in policy.training.items() if key != "curve"},
    }


def describe_image(image: Image) -> dict[str, Any]:
    directory = image.directory
    fallback = directory.fallback and image.policy(directory.fallback)
    return describe_policy(image.policy()) | {
        "sequence": directory.sequence,
        "origin": origin_in(directory.active),
        "trial": msgspec.to_builtins(directory.active.trial),
        "fallback": fallback and {"updates": fallback.updates, "table_sha256": fallback.table_sha256()},
        "site": _brief(directory.site),
        "broken_slots": image.broken_slots,
    }


def _brief(value: Any) -> Any:
    """A packed map is given by its size."""
    if isinstance(value, dict):
        return {key: _brief(item) for key, item in value.items()}
    return f"{len(value)} characters" if isinstance(value, str) and len(value) > 200 else value


def damage_warning(path: Path, image: Image) -> str | None:
    if not image.broken_slots:
        return None
    slots = ", ".join(map(str, image.broken_slots))
    return f"{path}: slot {slots} is damaged, or a power cut tore it. The newest whole save is in use."
