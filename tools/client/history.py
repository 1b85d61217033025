"""The results of past work, from the files beside a flash image."""

import datetime
from pathlib import Path
from typing import Any

import msgspec

from trundle.tools.store.logbook import Result, only, read_logbook


def read_results(flash: Path, job: str) -> list[dict[str, Any]]:
    """The newest first."""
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
