"""A marker on sheets of paper, at true size. Lengths are millimetres, from the bottom left."""

import io
import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path
from matplotlib.transforms import Affine2D

from trundle.hal.video.marker import GREEN_RGB, MAGENTA_RGB, Marker
from trundle.hal.video.opencv import require_opencv

PAPERS_MM = {"any": (210.0, 279.4), "a4": (210.0, 297.0), "letter": (215.9, 279.4), "a3": (297.0, 420.0)}
SIDE_MARGIN_MM, END_MARGIN_MM = 10.0, 35.0  # printers leave an edge, and the ends carry the notes
RULER_MM = 100.0
MM_PER_INCH = 25.4


class _Ink(NamedTuple):
    rgb: tuple[int, int, int]
    boxes: list[tuple[float, float, float, float]]  # left, bottom, right and top, in sides of the marker


def marker_pdf(markers: Sequence[Marker], side_m: float, paper: str) -> tuple[bytes, int]:
    """The file, and how many sheets it has."""
    side_mm, paper_mm = round(1000 * side_m, 3), PAPERS_MM[paper]
    columns = math.ceil(side_mm / (paper_mm[0] - 2 * SIDE_MARGIN_MM))
    rows = math.ceil(side_mm / (paper_mm[1] - 2 * END_MARGIN_MM))
    piece_mm, names, file = (side_mm / columns, side_mm / rows), ", ".join(map(str, markers)), io.BytesIO()
    with PdfPages(file, metadata={"Title": f"Trundle marker: {names}", "CreationDate": None}) as pdf:
        for marker in markers:
            for row, column in product(range(rows), range(columns)):
                notes = [f'marker = "{marker}", {side_mm:g} mm square. Centre it over the axle.']
                if marker.tag_id is not None:
                    notes.append("Keep a white border round the tag.")
                if rows * columns > 1:
                    notes.append(f"Row {row + 1}, column {column + 1}. Cut at the ticks, and join.")
                corner_mm = column * piece_mm[0], (rows - 1 - row) * piece_mm[1]
                pdf.savefig(_sheet(paper_mm, _inks(marker), side_mm, corner_mm, piece_mm, notes))
    return file.getvalue(), len(markers) * rows * columns


def _inks(marker: Marker) -> list[_Ink]:
    if marker.tag_id is None:
        return [_Ink(MAGENTA_RGB, [(0, 0.5, 1, 1)]), _Ink(GREEN_RGB, [(0, 0, 1, 0.5)])]
    require_opencv()
    from trundle.hal.video.tag import CELLS, tag_cells

    cells = tag_cells(marker.tag_id)[::-1]
    black = [(x, y) for x in range(CELLS) for y in range(CELLS) if not cells[y, x]]
    return [_Ink((0, 0, 0), [(x / CELLS, y / CELLS, (x + 1) / CELLS, (y + 1) / CELLS) for x, y in black])]


def _sheet(
    paper_mm: tuple[float, float],
    inks: list[_Ink],
    side_mm: float,
    corner_mm: tuple[float, float],
    piece_mm: tuple[float, float],
    notes: list[str],
) -> Figure:
    """The piece of the marker that begins at `corner_mm`, in the middle of a sheet."""
    figure = Figure(figsize=(paper_mm[0] / MM_PER_INCH, paper_mm[1] / MM_PER_INCH))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, paper_mm[0]), ylim=(0, paper_mm[1]))
    axes.set_axis_off()
    middle, left, bottom = paper_mm[0] / 2, (paper_mm[0] - piece_mm[0]) / 2, (paper_mm[1] - piece_mm[1]) / 2
    piece = Rectangle((left, bottom), *piece_mm, transform=axes.transData)
    for ink in inks:  # one path each, so that no hairline shows between cells
        outlines = [Path([(a, b), (c, b), (c, d), (a, d), (a, b)], closed=True) for a, b, c, d in ink.boxes]
        path = Path.make_compound_path(*outlines)
        placed = path.transformed(
            Affine2D().scale(side_mm).translate(left - corner_mm[0], bottom - corner_mm[1])
        )
        patch = axes.add_patch(
            PathPatch(placed, linewidth=0, facecolor="#{:02x}{:02x}{:02x}".format(*ink.rgb))
        )
        patch.set_clip_path(piece)
    if piece_mm[0] < side_mm or piece_mm[1] < side_mm:
        axes.plot([left, left + piece_mm[0]] * 2, [bottom - 4] * 2 + [bottom + piece_mm[1] + 4] * 2, "k|")
        axes.plot([left - 4] * 2 + [left + piece_mm[0] + 4] * 2, [bottom, bottom + piece_mm[1]] * 2, "k_")
    axes.text(middle, paper_mm[1] - 14, "\N{UPWARDS ARROW} front of the robot", ha="center", size=12)
    axes.text(middle, paper_mm[1] - 17, "\n".join(notes), ha="center", va="top", size=8)
    axes.plot([middle - RULER_MM / 2, middle + RULER_MM / 2], [20, 20], "k|-", linewidth=0.6)
    axes.text(
        middle,
        14,
        f"Print at 100%, on matt paper. This line is then {RULER_MM:g} mm long.",
        ha="center",
        size=8,
    )
    return figure
