"""`trundle marker`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from trundle.hal.errors import BadInput
from trundle.hal.video.marker import COLOURS, PRINTED_SIDE_M, parse_marker
from trundle.tools.commands.common import Json, finite, show

app = typer.Typer()


@app.command(epilog="Example: trundle marker aruco-1 --size 0.15 --out tag.pdf")
def marker(
    name: Annotated[
        str, typer.Argument(metavar="[MARKER]", help="colours, or a tag such as aruco-1.")
    ] = COLOURS,
    size: Annotated[
        float, typer.Option(min=0.03, max=1.0, metavar="METRES", callback=finite, help="The square's side.")
    ] = PRINTED_SIDE_M,
    paper: Annotated[
        Literal["any", "a4", "letter", "a3"],
        typer.Option(case_sensitive=False, help="A page of `any` prints whole on both A4 and Letter."),
    ] = "any",
    out: Annotated[Path, typer.Option(metavar="PDF", help="The file to write.")] = Path("marker.pdf"),
    as_json: Json = False,
) -> None:
    """Write the marker for a video camera as a PDF at true size, over several sheets if it is large."""
    from trundle.tools.bringup.marker_sheets import marker_pdf
    from trundle.tools.files import write_whole

    try:
        chosen = parse_marker(name)
    except ValueError as error:
        raise BadInput(f"{error}.") from error
    if out.suffix.lower() != ".pdf":
        raise BadInput(f"{out}: the marker is a PDF, which keeps its size in print. End the name with .pdf.")
    pdf, sheets = marker_pdf(chosen, size, paper)
    write_whole(out, pdf)
    show({"file": str(out), "marker": str(chosen), "size_m": size, "sheets": sheets}, as_json)
