"""Floor plans in the format of ROS map_server: a YAML file that names a picture."""

import logging
import math
import re
import unicodedata
import warnings
from pathlib import Path, PureWindowsPath
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
import yaml
from msgspec import Meta
from numpy.typing import NDArray
from PIL import Image

from trundle.controller.learning.settings import Share
from trundle.hal.errors import BadInput
from trundle.sim.room.floor import BORDER, CELL_M, OPEN, SOLID, Floor, new_floor
from trundle.tools.drivers.keys import Location
from trundle.tools.files import naming, read_text, require_plain
from trundle.tools.strict import convert

MAX_PIXELS = 64_000_000
MAX_BOX_M2 = 10_000  # round the free floor
MAX_SIDE_M = 200
UNKNOWN_GREY = 205  # what map savers write for space that was never seen
UNKNOWN_OCCUPANCY = 0.196
MODES = ("trinary", "scale", "raw")

log = logging.getLogger(__name__)


class _Keys(msgspec.Struct):
    """Without occupied_thresh: occupied and unknown space are both solid."""

    image: Location
    resolution: Annotated[float, Meta(ge=0.001, le=1.0)]
    origin: tuple[float, float, float]
    free_thresh: Share = UNKNOWN_OCCUPANCY
    negate: bool | int = False
    mode: str = "trinary"


class Plan(NamedTuple):
    floor: Floor
    origin: tuple[float, float, float]  # the pose of the floor's own frame in the map's

    def in_map_frame(self, poses: NDArray[np.float64]) -> NDArray[np.float64]:
        cos, sin = math.cos(self.origin[2]), math.sin(self.origin[2])
        return np.asarray(poses @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) + self.origin)


def load_plan(path: Path) -> Plan:
    """Only free cells are floor. Unknown space is solid."""
    keys = _read_keys(path)
    free = _free_pixels(_image_path(path, keys.image), keys)[::-1].T  # the top row is the highest y
    columns, rows = np.flatnonzero(free.any(axis=1)), np.flatnonzero(free.any(axis=0))
    with naming(path):
        if not len(columns):
            raise BadInput("has no free floor. Check negate and free_thresh")
        free = free[columns[0] : columns[-1] + 1, rows[0] : rows[-1] + 1]
        wide_m, high_m = (pixels * keys.resolution for pixels in free.shape)
        if wide_m * high_m > MAX_BOX_M2 or max(wide_m, high_m) > MAX_SIDE_M:
            limit = f"{MAX_BOX_M2} m2 and {MAX_SIDE_M} m a side"
            raise BadInput(
                f"spans {wide_m:.0f} x {high_m:.0f} m, and the limit is {limit}. Check its resolution"
            )
        floor = new_floor(np.where(_resample(free, keys.resolution), np.uint8(OPEN), np.uint8(SOLID)))
    corner = [it[0] * keys.resolution - BORDER * CELL_M for it in (columns, rows)]
    x_m, y_m, yaw_rad = Plan(floor, keys.origin).in_map_frame(np.array([*corner, 0.0])).tolist()
    return Plan(floor, (x_m, y_m, yaw_rad))


def _read_keys(path: Path) -> _Keys:
    if path.suffix.lower() in (".pgm", ".png"):
        raise BadInput(f"{path} is a map's picture. Give the YAML file that names it.")
    try:
        data = yaml.load(
            read_text(path), yaml.BaseLoader
        )  # all text, so that 5e-2 and 1.pgm are read rightly
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        raise BadInput(f"{path} is not valid YAML: {' '.join(str(error).split())}.") from error
    if not isinstance(data, dict):
        raise BadInput(f"{path} is not a map_server file. It needs the keys image, resolution and origin.")
    if any(isinstance(it, str) and re.search("[\ud800-\udfff]", it) for it in (*data, *data.values())):
        raise BadInput(f"{path} has an escape that stands for no letter. Use 'single quotes' there.")
    numbers = {key: _number(value) for key, value in data.items() if key not in ("image", "mode")}
    keys = convert(data | numbers, _Keys, str(path))
    if keys.mode.lower() not in MODES:
        raise BadInput(f"{path}: unknown mode {keys.mode!r}. Choose from: {', '.join(MODES)}.")
    if math.isnan(keys.origin[2]):  # as map_saver writes it for a map without an orientation
        log.warning("%s: the origin's yaw is not a number, so 0 is used.", path.name)
        keys.origin = (*keys.origin[:2], 0.0)
    if not all(map(math.isfinite, keys.origin)):
        raise BadInput(f"{path}: origin must be three finite numbers.")
    return keys


def _number(value: object) -> object:
    if isinstance(value, list):
        return [_number(it) if isinstance(it, str) else None for it in value]
    if not isinstance(value, str):
        return None
    try:
        number = float(re.sub(r"(?i)^([+-]?)\.?nan(\(ind\))?$", "nan", value))
    except ValueError:
        return yaml.SafeLoader.bool_values.get(value.lower(), value)
    return int(number) if number.is_integer() else number


def _image_path(path: Path, name: str) -> Path:
    """Maps often name a folder on the computer that made them, so the same name beside the file will do."""
    spellings = name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)  # as on a Mac
    with naming(path):
        for place in (*spellings, *(PureWindowsPath(it).name for it in spellings)):
            if (path.parent / place).exists():
                return path.parent / place
        raise BadInput(f"names the picture {name}, which is not there. Put it beside the YAML file")


def _free_pixels(path: Path, keys: _Keys) -> NDArray[np.bool_]:
    grey, opaque = _read_picture(path)
    if keys.mode.lower() == "raw":
        return np.asarray(grey <= 100 * keys.free_thresh)
    if keys.negate:
        grey = 255 - grey
    free = (255 - np.arange(256)) / 255 <= keys.free_thresh
    if free[UNKNOWN_GREY] and (grey == UNKNOWN_GREY).any():
        free[: UNKNOWN_GREY + 1] = False
        log.warning(
            "%s: free_thresh %g would count unknown space (grey %d) as floor, so %g is used.",
            *(path.name, keys.free_thresh, UNKNOWN_GREY, UNKNOWN_OCCUPANCY),
        )
    return np.asarray(free[grey] & opaque)


def _read_picture(path: Path) -> tuple[NDArray[np.uint8], NDArray[np.bool_] | bool]:
    too_large = BadInput(f"has more than {MAX_PIXELS:,} pixels, which is the limit. Crop it")
    with naming(path), warnings.catch_warnings():
        require_plain(path)
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        try:
            with Image.open(path) as image:
                if image.width * image.height > MAX_PIXELS:
                    raise too_large
                if image.mode.startswith("I"):  # 16 bits, which a conversion would clip
                    return (np.asarray(image) >> 8).astype(np.uint8), True
                if not image.has_transparency_data:
                    return np.asarray(image.convert("L")), True
                both = np.asarray(image.convert("RGBA").convert("LA"))
                return both[..., 0], both[..., 1] == 255
        except Image.DecompressionBombError as error:
            raise too_large from error
        except (OSError, ValueError, SyntaxError) as error:
            raise BadInput(f"cannot be read as a picture ({error}). Save it again as PGM or PNG") from error


def _resample(free: NDArray[np.bool_], resolution_m: float) -> NDArray[np.bool_]:
    """A cell is free only if all the pixels that begin in it are, so that no thin wall is lost."""
    for axis in (0, 1):
        cells = np.arange(max(1, round(free.shape[axis] * resolution_m / CELL_M)))
        centre = 0.5 if resolution_m > CELL_M else 1e-6
        firsts = np.minimum(((cells + centre) * CELL_M / resolution_m).astype(int), free.shape[axis] - 1)
        free = np.logical_and.reduceat(free, firsts, axis)
    return free
