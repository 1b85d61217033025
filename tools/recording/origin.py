"""Which Trundle made a recording, as its metadata record says."""

import functools
import hashlib
from importlib.metadata import version
from pathlib import Path

from trundle import controller

RECORD_NAME = "trundle"
VERSION = 1  # of the format


def origin() -> dict[str, str]:
    return {"version": str(VERSION), "release": version("trundle"), "controller_sha256": controller_sha256()}


@functools.cache
def controller_sha256() -> str:
    """Of its source. A checkout changes under one release's number."""
    sources = sorted(Path(controller.__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
