"""`trundle marker`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer

from trundle.hal.errors import BadInput
from trundle.hal.video.marker import COLOURS, PRINTED_SIDE_M, parse_marker
from trundle.tools.commands.common import Json, finite, show

app = typer.Typer()


@app.command(epilog="Example: trundle marker aruco-1 --size 0.15 --out tag.pdf")
def marker(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[MARKER]...", help="colours, tags such as aruco-1, or a config that names them."
        ),
    ] = None,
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
    """Write markers for a video camera as a PDF at true size, over several sheets if they are large."""
    from trundle.tools.bringup.marker_sheets import marker_pdf
    from trundle.tools.files import write_whole

    try:
        chosen = [parse_marker(it) for name in names or [COLOURS] for it in _markers_in(name)]
    except ValueError as error:
        raise BadInput(f"{error}.") from error
    if out.suffix.lower() != ".pdf":
        raise BadInput(f"{out}: the marker is a PDF, which keeps its size in print. End the name with .pdf.")
    pdf, sheets = marker_pdf(chosen, size, paper)
    write_whole(out, pdf)
    show({"file": str(out), "marker": ", ".join(map(str, chosen)), "size_m": size, "sheets": sheets}, as_json)


def _markers_in(name: str) -> Sequence[str]:
    if not name.endswith(".toml"):
        return [name]
    from trundle.tools.config_file import load_config

    camera = load_config(Path(name)).camera
    if camera is None or camera.driver != "video":
        raise BadInput(f"{name} has no video camera. Name the markers themselves, such as aruco-1.")
    return camera.markers or [getattr(camera, "marker", COLOURS)]
