"""Policies that an image has no more room for, kept as files beside it."""

import contextlib
import re
from pathlib import Path

from trundle.controller.store.image import has_learned
from trundle.controller.store.policy import Policy
from trundle.hal.errors import BadInput
from trundle.tools.store.policies import read_policy, write_policy

MOST_FILES = 5


def export_dropped(image_path: Path, lineage: int, policy: Policy) -> str:
    """The oldest files make room, and first those whose policy learned nothing here."""
    path = image_path.with_name(f"{image_path.name}.dropped-{lineage:x}.policy")
    try:
        write_policy(path, policy)
    except BadInput as error:
        raise BadInput(
            f"would drop a policy that cannot be kept beside it. {str(error).rstrip('.')}"
        ) from error
    pattern, others = re.compile(rf"{re.escape(image_path.name)}\.dropped-([0-9a-f]+)\.policy"), []
    for other in path.parent.iterdir():
        if other != path and (match := pattern.fullmatch(other.name)):
            with contextlib.suppress(BadInput):  # it is not ours to delete
                others.append(
                    (has_learned(int(match[1], 16), read_policy(other)), other.stat().st_mtime_ns, other)
                )
    for *_, spare in sorted(others, reverse=True)[MOST_FILES - 1 :]:
        spare.unlink()
    return str(path)
