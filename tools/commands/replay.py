"""`trundle replay`."""

from pathlib import Path
from typing import Annotated

import typer

from trundle.hal.errors import Unfinished
from trundle.tools.commands.common import Json, show

app = typer.Typer()


@app.command(epilog="Example: trundle replay robot.fault.mcap")
def replay(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="From run --record, or left by a fault.")],
    as_json: Json = False,
) -> None:
    """Run a recording again without hardware. Every command and the table must match, bit for bit.

    If they do not, it names the first tick that differs, and exits with 1.
    """
    from trundle.tools.recording import replay as replaying

    ending = replaying.replay(file)
    show(ending.report, as_json)
    if ending.problem:
        raise Unfinished(ending.problem)
