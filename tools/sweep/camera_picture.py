"""The swept floor, drawn on the picture of the camera that guides the sweeper."""

import io
from typing import Any

import numpy as np
from PIL import Image

from trundle.controller.raster import Patch, cells_of
from trundle.controller.world.floor_grid import FINE_M
from trundle.tools.sweep.floor_map import all_swept
from trundle.tools.sweep.pictures import BLANK, KEY

TINT, OPACITY, WIDEST_PX = "#18b878", 130, 960


def swept_in_picture(floor: dict[str, Any], jpeg: bytes | None) -> bytes:
    """A JPEG. A camera that only reports its marker has no picture, so there the ground is plain."""
    if jpeg:
        picture = Image.open(io.BytesIO(jpeg)).convert("RGB")
    else:
        picture = Image.new("RGB", floor["camera"]["size_px"], KEY[BLANK][1])
    picture.thumbnail((WIDEST_PX, WIDEST_PX))
    off_m = floor["camera"]["floor_m"] - complex(*floor["corner_m"])
    x_m, y_m = (
        np.asarray(Image.fromarray(it.astype(np.float32)).resize(picture.size, Image.Resampling.BILINEAR))
        for it in (off_m.real, off_m.imag)
    )
    swept = Patch(0, 0, all_swept(floor)).at(cells_of(x_m + 1j * y_m, FINE_M))
    picture.paste(TINT, mask=Image.fromarray(swept * np.uint8(OPACITY)))
    picture.save(data := io.BytesIO(), "jpeg")
    return data.getvalue()
