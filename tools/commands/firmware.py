"""`trundle firmware`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from trundle.tools.commands.common import Json, show

app = typer.Typer()


@app.command(epilog="Example: trundle firmware rover --board esp32 --wifi")
def firmware(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Created if it is missing.")],
    board: Annotated[
        Literal["pico", "esp32"], typer.Option(help="Whose pins a new settings.py names. A Pico W is a pico.")
    ] = "pico",
    wifi: Annotated[
        bool | None,
        typer.Option("--wifi/--usb", help="How it takes commands. Default: as the folder has it, or USB."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Write out the MicroPython firmware of a motor board, and for Wi-Fi its key.

    Run again after an upgrade, it renews the firmware and keeps your settings and key.
    """
    from trundle.tools.bringup.firmware import write_firmware

    show(write_firmware(folder, board, wifi), as_json)
