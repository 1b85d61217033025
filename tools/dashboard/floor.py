"""The sweep job's own map, as a browser needs it."""

import base64
import io
from typing import Any

import numpy as np
from PIL import Image

from trundle.controller.world import floor_grid as grid
from trundle.tools.sweep.pictures import BLANK, HAZARD, KEY, SWEPT, WALL

MAX_PATH_POINTS = 8000  # a phone gets them again every second


def describe_floor(floor: dict[str, Any]) -> dict[str, Any]:
    swept, ground = floor["swept"], floor["ground"]
    per_cell = len(swept) // len(ground)
    kinds = np.select([ground & grid.HAZARD > 0, ground & grid.NEAR > 0], [HAZARD, WALL], BLANK)
    kinds = np.where(swept, np.uint8(SWEPT), kinds.astype(np.uint8).repeat(per_cell, 0).repeat(per_cell, 1))
    picture, png = Image.fromarray(kinds.T[::-1]), io.BytesIO()
    picture.putpalette(bytes.fromhex("".join(colour[1:] for _, colour in KEY)))
    picture.save(png, "png", transparency=BLANK, compress_level=3)
    return {
        "corner_m": floor["corner_m"],
        "size_m": [side * grid.FINE_M for side in swept.shape],
        "png": base64.b64encode(png.getvalue()).decode(),
        "key": [KEY[SWEPT], KEY[WALL], ("stairs, virtual wall or dock", KEY[HAZARD][1])],
        "path_m": floor["path_m"][:: 1 + len(floor["path_m"]) // MAX_PATH_POINTS].astype(float).round(2),
    }
