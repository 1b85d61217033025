"""A real lens's calibration, as a world to train or judge in."""

import json
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta

from trundle.controller.locate.camera.view import View, clearance_px
from trundle.hal.errors import BadInput
from trundle.sim.body import Body
from trundle.sim.camera.lens import WIDEST_DEG, from_table
from trundle.sim.camera.world import CameraWorld, Conditions
from trundle.tools.files import read_text
from trundle.tools.strict import convert

Pixels = Annotated[float, Meta(ge=0, le=20_000)]
FORMAT = (
    "A lens file is JSON with width, height, centre, inner_radius, outer_radius, mirrored, and a table of "
    "[pixel radius, degrees] rows: see docs/training.md."
)
ROOM_UNITS = 25.0  # somewhere in the view must be this far from every edge


class _LensFile(msgspec.Struct):
    width: Pixels
    height: Pixels
    centre: tuple[Pixels, Pixels]
    inner_radius: Pixels
    outer_radius: Pixels
    mirrored: bool
    table: Annotated[list[tuple[Pixels, Annotated[float, Meta(ge=0, lt=180)]]], Meta(min_length=2)]


def load_lens(path: Path, height_m: float) -> CameraWorld:
    try:
        data = json.loads(read_text(path))  # whose errors give the line
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path} is not a lens file: {error}. {FORMAT}") from error
    try:
        lens = convert(data, _LensFile, str(path))
    except BadInput as error:
        raise BadInput(f"{error} {FORMAT}") from error
    radii_px, angles_deg = np.array(sorted(set(lens.table))).T
    if len(radii_px) < 2 or (np.diff(radii_px) <= 0).any() or (np.diff(angles_deg) <= 0).any():
        raise BadInput(f"{path}: in `table`, the degrees must rise with the pixel radius.")
    outer_px = min(lens.outer_radius, float(np.interp(WIDEST_DEG, angles_deg, radii_px)))
    view = View(lens.width, lens.height, *lens.centre, lens.inner_radius, outer_px, lens.mirrored)
    grid = ((x, y) for x in np.linspace(0, lens.width, 60) for y in np.linspace(0, lens.height, 60))
    if not any(clearance_px(view, x, y) >= ROOM_UNITS * view.unit_px for x, y in grid):
        raise BadInput(
            f"{path}: too little floor is inside both the frame and the ring. Check its radii and centre."
        )
    return CameraWorld(view, from_table(radii_px, angles_deg, height_m), Body(), Conditions())
