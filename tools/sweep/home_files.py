"""A home's map in a flash image: from a floor plan, to one, and its rooms."""

import cmath
import contextlib
import io
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from PIL import Image

from trundle.controller.missions.sweep.draft import DRAFT_KEY
from trundle.controller.missions.sweep.methods import JOB
from trundle.controller.raster import Patch, discs, grown
from trundle.controller.robot_spec import RADIUS_M, RobotName, new_spec
from trundle.controller.world.fence import ZONES_KEY
from trundle.controller.world.floor_grid import CELL_M, FINE_M
from trundle.controller.world.home import HOME_KEY, STUCK_KEY, Home, PlainPose, stored_home
from trundle.controller.world.room_names import renamed, room_middle_m
from trundle.hal.errors import BadInput
from trundle.tools.files import check_replaceable, naming, write_whole
from trundle.tools.running.channel import claim
from trundle.tools.store.images import create_image, open_image
from trundle.tools.store.policies import factory_policy
from trundle.tools.store.simulated import MARK

FREE, UNKNOWN, OCCUPIED = 254, 205, 0
ROUGH_M = 0.25  # how far a dock's place may be from where the robot fits
RIM_CELLS = 20


def import_plan(plan_path: Path, image: Path, dock: str, robot: RobotName) -> dict[str, Any]:
    from trundle.sim.room import floor as floors
    from trundle.sim.sweep.true_home import home_of
    from trundle.tools.sweep.plan_file import load_plan

    x_m, y_m, out_deg = _parse_dock(dock)
    plan = load_plan(plan_path)
    at_m = (complex(x_m, y_m) - complex(*plan.origin[:2])) * cmath.rect(1.0, -plan.origin[2])
    out = cmath.rect(1.0, math.radians(out_deg) - plan.origin[2])

    def beyond_m(point_m: complex) -> float:
        i, j = math.floor(point_m.real / floors.CELL_M), math.floor(point_m.imag / floors.CELL_M)
        inside = 0 <= i < plan.floor.kinds.shape[0] and 0 <= j < plan.floor.kinds.shape[1]
        return (
            float(plan.floor.beyond_m[i, j]) if inside and plan.floor.kinds[i, j] == floors.OPEN else math.inf
        )

    if beyond_m(at_m) > ROUGH_M:
        raise BadInput(
            f"--dock {dock} is not on the floor of {plan_path}. Give the docked robot's middle, in metres."
        )
    if not any(beyond_m(at_m + 2 * RADIUS_M * way) == 0.0 for way in (out, -out)):
        raise BadInput(f"--dock {dock} leads into a wall. Give the direction out of the dock, in degrees.")
    if beyond_m(at_m + 2 * RADIUS_M * out) > 0.0:  # the docked robot's heading was given
        out = -out
    docked: PlainPose = at_m.real, at_m.imag, cmath.phase(-out)
    with naming(plan_path):
        home = home_of(plan.floor, docked, new_spec(robot, "exact").width_m)
    with claim(image):
        if not os.path.exists(image):
            create_image(image, factory_policy(f"sweep-{robot}"), on_trial=False)
        with _site(image) as site:
            if MARK in site:  # or a real run would drop the plan with it
                site.clear()
            dropped = _forget(site)
            site[HOME_KEY] = home.store()
    return describe(home) | {
        "forgotten": dropped,
        "dock_out_deg": round(math.degrees(cmath.phase(out) + plan.origin[2])) % 360,
    }


def forget(image: Path) -> dict[str, Any]:
    with claim(image), _site(image) as site:
        return {"image": str(image), "forgotten": _forget(site)}


def name_room(image: Path, room: str, name: str) -> dict[str, Any]:
    with claim(image):
        home = renamed(read_home(image), room, name)
        with _site(image) as site:
            site[HOME_KEY] = home.store()
    return describe(home)


def read_home(image: Path) -> Home:
    with open_image(image) as opened:
        if home := stored_home(opened.directory.site):
            return home
        raise BadInput("has no map of a home yet. Clean the whole home once, or import a floor plan")


def describe(home: Home) -> dict[str, Any]:
    rooms = []
    for name, number in sorted(home.room_names().items(), key=lambda it: it[1]):
        area_m2, at_m = np.count_nonzero(home.rooms.cells == number) * CELL_M**2, room_middle_m(home, number)
        rooms.append(
            {
                "name": name,
                "area_m2": round(area_m2, 1),
                "x_m": round(at_m.real, 1),
                "y_m": round(at_m.imag, 1),
            }
        )
    return {
        "cleans": home.cleans,
        "floor_m2": round(np.count_nonzero(home.floor.cells) * CELL_M**2, 1),
        "rooms": rooms,
    }


def export_plan(image: Path, plan_path: Path) -> dict[str, Any]:
    home, picture_path = read_home(image), plan_path.with_suffix(".pgm")
    if plan_path.suffix.lower() not in (".yaml", ".yml"):
        raise BadInput(f"{plan_path} must end in .yaml. Its picture is written beside it.")
    check_replaceable(plan_path, b"# Trundle", "a plan that Trundle exported")
    if not plan_path.exists():
        check_replaceable(picture_path, b"\0", "ours")
    # The brush does not reach the walls, so the floor is wider than what it swept.
    floor = grown(np.pad((home.floor.cells > 0).repeat(2, 0).repeat(2, 1), RIM_CELLS), 2)
    patch = Patch(
        2 * home.floor.west - RIM_CELLS,
        2 * home.floor.south - RIM_CELLS,
        np.where(floor, np.uint8(FREE), np.uint8(UNKNOWN)),
    )
    x, y = discs(home.walls.places + 0.6 * FINE_M * home.walls.arrows, 0.9 * FINE_M, FINE_M)
    inside = (
        (x >= patch.west)
        & (x < patch.west + floor.shape[0])
        & (y >= patch.south)
        & (y < patch.south + floor.shape[1])
    )
    patch.put((x[inside], y[inside]), OCCUPIED)
    Image.fromarray(patch.cells.T[::-1]).save(data := io.BytesIO(), "ppm")
    write_whole(picture_path, data.getvalue())
    keys = {
        "image": picture_path.name,
        "resolution": FINE_M,
        "origin": [round(patch.west * FINE_M, 2), round(patch.south * FINE_M, 2), 0.0],
        "negate": 0,
        "occupied_thresh": 0.65,
        "free_thresh": 0.196,
    }
    text = yaml.safe_dump(keys, sort_keys=False, allow_unicode=True, default_flow_style=None)
    write_whole(plan_path, f"# Trundle's map of a home, in the frame of its no-go zones.\n{text}".encode())
    dock = f"{home.dock[0]:.2f},{home.dock[1]:.2f},{(round(math.degrees(home.dock[2])) + 180) % 360}"
    return {"plan": str(plan_path), "picture": str(picture_path), "dock": dock} | describe(home)


@contextlib.contextmanager
def _site(image: Path) -> Iterator[dict[str, Any]]:
    with open_image(image, write=True) as opened:
        if opened.directory.job != JOB:
            raise BadInput(
                f"is for the {opened.directory.job} job, which keeps no home. Give a sweeper's image"
            )
        yield (site := dict(opened.directory.site))
        opened.save_site(site)


def _forget(site: dict[str, Any]) -> list[str]:
    return [key for key in (HOME_KEY, DRAFT_KEY, STUCK_KEY, ZONES_KEY) if site.pop(key, None)]


def _parse_dock(text: str) -> tuple[float, float, float]:
    try:
        x_m, y_m, degrees = map(float, text.replace("\N{MINUS SIGN}", "-").split(","))
        if max(abs(x_m), abs(y_m), abs(degrees)) < 1e7 and math.isfinite(x_m + y_m + degrees):
            return x_m, y_m, degrees
    except ValueError:
        pass
    raise BadInput(f"--dock {text[:40]!r} is not three numbers. Give X,Y,DEG, such as 1.5,-0.3,90.")
