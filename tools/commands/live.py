"""The options with which a person watches a run: the dashboard's, and the status line, which needs none."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trundle.hal.errors import Unfinished
from trundle.tools.commands.common import show

if TYPE_CHECKING:
    from trundle.tools.running.runner import Onlooker

Dashboard = Annotated[
    bool, typer.Option("--dashboard", help="Watch and steer it in a browser on this computer.")
]
DashboardLan = Annotated[
    bool, typer.Option("--dashboard-lan", help="The dashboard, open to the home network too.")
]
DashboardPort = Annotated[
    int | None,
    typer.Option(min=0, max=65535, metavar="PORT", help="The dashboard, on this port and not on 8420."),
]
_ROBOT, _CAMERA = '[robot]\ndriver = "sim"\n', '[camera]\ndriver = "sim"\n'
_TEAM = "".join(
    f'[[robot]]\nname = "{it}"\nmarker = "{it}"\ndriver = "sim"\n' for it in ("ada", "bo", "cy", "di")
)
_DEMOS = {
    "navigate": f'job = "navigate"\n{_ROBOT}{_CAMERA}',
    "sweep": f'job = "sweep"\n{_ROBOT}[sweep]\nroom_m = 3.0\npasses = 1\n',
    "robots": f'job = "navigate"\n{_TEAM}{_CAMERA}',
}


def wants_dashboard(dashboard: bool, lan: bool, port: int | None) -> bool:
    return dashboard or lan or port is not None


@contextlib.contextmanager
def looking_on(dashboard: bool, lan: bool, port: int | None) -> Iterator[list["Onlooker"]]:
    """A dashboard that cannot be served is refused here, before any device is opened."""
    with contextlib.ExitStack() as stack:
        onlookers = []
        if wants_dashboard(dashboard, lan, port):
            from trundle.tools.dashboard.launch import reserve

            onlookers.append(stack.enter_context(reserve(lan, port)))
        if sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
            from trundle.tools.running.status_line import status_line

            onlookers.append(stack.enter_context(status_line()))
        yield onlookers


def live_demo(name: str, lan: bool, port: int | None, as_json: bool) -> None:
    """A simulated robot that obeys the dashboard until Ctrl-C, and leaves no files."""
    import tempfile

    from trundle.tools.running.run import run

    with looking_on(True, lan, port) as onlookers, tempfile.TemporaryDirectory(prefix="trundle-") as folder:
        config = Path(folder, "demo.toml")
        config.write_text(f'flash = "demo.flash"\n{_DEMOS[name]}')
        ending = run(config, [], onlookers=onlookers)
    show({key: value for key, value in ending.report.items() if folder not in str(value)}, as_json)
    if ending.problem:
        raise Unfinished(ending.problem)
