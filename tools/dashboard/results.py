"""Past results, which are read again only when their files have changed."""

import contextlib
import functools
from pathlib import Path
from typing import Any

from trundle.tools.client.history import read_results
from trundle.tools.store.logbook import logbook_of
from trundle.tools.sweep.history import history_folder


def results_of(flash: Path, job: str) -> list[dict[str, Any]]:
    """The newest first."""
    return _read(flash, job, (changed_at(logbook_of(flash)), changed_at(history_folder(flash))))


def changed_at(path: Path) -> tuple[int, int] | None:
    with contextlib.suppress(OSError):
        found = path.stat()
        return found.st_mtime_ns, found.st_size
    return None


@functools.lru_cache(maxsize=1)
def _read(flash: Path, job: str, changed: object) -> list[dict[str, Any]]:
    return read_results(flash, job)
