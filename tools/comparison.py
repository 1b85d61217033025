"""Policies against the first of them, on the same episodes."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trundle.hal.errors import BadInput

FACTORY = "factory"
MAX_POLICIES = 12
Seconds = NDArray[np.float64]  # for each episode; inf where it failed


def check_count(names: Sequence[str]) -> None:
    if not 2 <= len(names) <= MAX_POLICIES:
        raise BadInput(f"Name 2 to {MAX_POLICIES} policies. Each is a file, a baseline or {FACTORY}.")


def compare(
    names: Sequence[str], times: Sequence[Seconds], measure: str, plot: Path | None
) -> dict[str, Any]:
    rows = [_row(name, times[0], it) for name, it in zip(names, times, strict=True)]
    rows[0]["verdict"] = "reference"
    if plot:
        _plot(plot, rows, measure)
    return {"simulated": "compiled", "episodes": len(times[0]), "measure": measure, "policies": rows}


def _row(name: str, first: Seconds, own: Seconds) -> dict[str, Any]:
    """Times are compared where both succeeded. Failing more often outweighs being faster."""
    from scipy.special import bdtr, stdtrit

    succeeded, first_succeeded = np.isfinite(own), np.isfinite(first)
    row: dict[str, Any] = {"policy": name, "success": float(succeeded.mean())}
    row |= {"seconds": None, "difference": None, "low": None, "high": None, "verdict": "unclear"}
    if succeeded.any():
        row["seconds"] = float(own[succeeded].mean())
    a, b = first[succeeded & first_succeeded], own[succeeded & first_succeeded]
    if len(a) > 1 and a.sum() > 0:
        ratio = float(b.sum() / a.sum())
        # The delta method's 95% interval for a ratio of paired means.
        half = float(
            stdtrit(len(a) - 1, 0.975) * np.std(b - ratio * a, ddof=1) / math.sqrt(len(a)) / a.mean()
        )
        row |= {"difference": ratio - 1, "low": ratio - 1 - half, "high": ratio - 1 + half}
        row["verdict"] = "slower" if row["low"] > 0 else "faster" if row["high"] < 0 else "unclear"
    lost, won = int((first_succeeded & ~succeeded).sum()), int((succeeded & ~first_succeeded).sum())
    if bdtr(min(lost, won), lost + won, 0.5) < 0.025:  # the sign test
        row["verdict"] = "fails more" if lost > won else "fails less"
    return row


def _plot(path: Path, rows: list[dict[str, Any]], measure: str) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    from trundle.tools.plots import save_png

    figure = Figure((8, 1.3 + 0.6 * len(rows)), layout="constrained")
    axes = figure.subplots()
    axes.axvline(0, color="0.6", linewidth=1)
    for at, row in enumerate(rows):
        if row["difference"] is not None:
            axes.errorbar(row["difference"], at, xerr=row["high"] - row["difference"], fmt="o", capsize=4)
    labels = [f"{row['policy']}\n{row['success']:.1%} succeed, {row['verdict']}" for row in rows]
    axes.set_yticks(range(len(rows)), labels, parse_math=False)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.xaxis.set_major_formatter(PercentFormatter(1.0))
    axes.set_xlabel("more time than the first, with 95% intervals")
    axes.set_title(f"Simulated {measure}")
    save_png(figure, path)
