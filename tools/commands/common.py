"""Options and output that commands share."""

import json
import math
from pathlib import Path
from typing import Annotated, Any

import typer

from trundle.tools.text import printable

_ONLY_FOR_PROGRAMS = ("events", "open_work", "open_verbs", "failure_code", "capabilities")
_OF_EACH_ROBOT = (
    "state",
    "activity",
    "position_px",
    "heading_deg",
    "bound_for",
    "arrivals",
    "driven_m",
    "docked",
    "battery",
)
MAX_EPISODES = 10_000_000


def finite(value: float | None) -> float | None:
    """A range check lets NaN through."""
    if value is not None and math.isnan(value):
        raise typer.BadParameter("it must be a number.")
    return value


ConfigPath = Annotated[Path, typer.Argument(metavar="CONFIG", help="The robot's TOML file.")]
ConfigOrUrl = Annotated[
    str, typer.Argument(metavar="CONFIG", help="The robot's TOML file, or the address of its dashboard.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Seed = Annotated[
    int, typer.Option(min=0, max=2**32, metavar="S", help="The same seed gives the same result.")
]
For = Annotated[
    float | None,
    typer.Option("--for", min=0, metavar="SECONDS", callback=finite, help="End cleanly after this long."),
]
Out = Annotated[Path, typer.Option(metavar="POLICY", help="The policy file to write.")]
From = Annotated[Path | None, typer.Option("--from", metavar="POLICY", help="Go on from this policy.")]
Set = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Set a learning parameter.")
]
Runtime = Annotated[bool, typer.Option("--runtime", help="Drive through the real state machine and gate.")]
Policies = Annotated[
    list[str],
    typer.Argument(
        metavar="POLICY POLICY...", help="Files, baselines or factory. The first is the reference."
    ),
]
Like = Annotated[
    Path | None,
    typer.Option(metavar="CONFIG", help="Simulate this robot, as its config and its flash describe it."),
]
Differences = Annotated[Path | None, typer.Option(metavar="PNG", help="Draw the differences.")]
Trace = Annotated[Path | None, typer.Option(metavar="CSV", help="Write the first episode's true path.")]


def show(report: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(report))
        return
    report = {
        key: value for key, value in report.items() if key not in _ONLY_FOR_PROGRAMS and value is not None
    }
    if isinstance(robots := report.get("robots"), dict):  # a row for each
        report["robots"] = [
            {"name": name} | {key: it[key] for key in _OF_EACH_ROBOT if key in it}
            for name, it in robots.items()
        ]
    width = max(map(len, report), default=0)
    for key, value in report.items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            print(key)
            rows = [[*value[0]], *([*map(_text, row.values())] for row in value)]
            widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
            for row in rows:
                print("".join(cell.rjust(2 + wide) for cell, wide in zip(row, widths, strict=True)))
        else:
            print(f"{key:{width}}  {_text(value)}")


def _text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.5g}"
    if isinstance(value, dict) and value:
        return ", ".join(f"{printable(key)}={_text(item)}" for key, item in value.items())
    if isinstance(value, list | tuple) and value:
        return f"({', '.join(map(_text, value))})"
    return "-" if value in (None, {}, [], ()) else printable(str(value))
