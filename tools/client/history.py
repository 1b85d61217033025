"""The results of past work, from the files beside a flash image."""

import contextlib
import datetime
import functools
import time
from pathlib import Path
from typing import Any

import msgspec

from trundle.tools.store.logbook import Result, history_folder, logbook_of, only, read_logbook

SETTLED_S = 0.1


def read_results(flash: Path, job: str) -> list[dict[str, Any]]:
    """The newest first. The files are read again only when they have changed, so leave the list as it is."""
    return _read(flash, job, (changed_at(logbook_of(flash)), changed_at(history_folder(flash))))


def changed_at(path: Path) -> tuple[int, int, bool] | None:
    """A file's time is coarse. So what was read just after one change may lack another of the same time."""
    with contextlib.suppress(OSError):
        found = path.stat()
        return found.st_mtime_ns, found.st_size, time.time() - found.st_mtime > SETTLED_S
    return None


@functools.lru_cache(maxsize=1)
def _read(flash: Path, job: str, changed: object) -> list[dict[str, Any]]:
    results = [msgspec.structs.asdict(it) for it in reversed(only(Result, read_logbook(flash)))]
    if job == "sweep":  # which keeps more of each clean than the logbook does
        from trundle.tools.sweep.history import read_history

        cleans = [it | {"verb": "start"} for it in read_history(flash)]
        results = [it for it in results if it["verb"] != "start"]
        results = sorted([*results, *cleans], key=_ended_s, reverse=True) if results else cleans
    return results


def _ended_s(result: dict[str, Any]) -> float:
    try:
        return datetime.datetime.fromisoformat(result["ended"]).timestamp()
    except ValueError:
        return 0.0
