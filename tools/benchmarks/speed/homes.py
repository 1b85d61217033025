"""A usual home and one ten times as large: their files, their rooms, and the ticks of a clean."""

import math
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image

from trundle.controller.world.rooms import RoomFinder
from trundle.sim.room.floor import CELL_M, OPEN
from trundle.sim.room.homes import dock_pose, random_home
from trundle.tools.benchmarks import Figures
from trundle.tools.benchmarks.speed import ticks
from trundle.tools.benchmarks.speed.shell import Ran, Shell, scratch_shell
from trundle.tools.missions import wiring
from trundle.tools.store.images import open_image
from trundle.tools.sweep.home_files import read_home
from trundle.tools.sweep.plan_file import load_plan

USUAL_M2, LARGE_M2 = 100, 1000
STREAM = 20  # of random numbers, which no other measurement uses
PLAN, IMAGE = "home.yaml", "robot.flash"


def measure(quick: bool) -> Iterator[Figures]:
    areas_m2 = (USUAL_M2,) if quick else (USUAL_M2, LARGE_M2)
    columns = [_figures(it, ticks.TICKS // (30 if quick else 1)) for it in areas_m2]
    rows = [[work, *(it[work] for it in columns)] for work in columns[0]]
    yield Figures("A known home, in processor time", ["Work", *(f"{it:,} m²" for it in areas_m2)], rows)


def move_in(shell: Shell, area_m2: float) -> Ran:
    """Write a random home as PLAN, and import it into IMAGE. Its dock is where a simulated robot's is."""
    kinds = random_home(np.random.default_rng(STREAM), area_m2).floor.kinds
    Image.fromarray(np.uint8(254) * (kinds == OPEN).T[::-1]).save(shell.folder / "home.pgm")
    (shell.folder / PLAN).write_text(f"image: home.pgm\nresolution: {CELL_M}\norigin: [0, 0, 0]\n")
    plan = load_plan(shell.folder / PLAN)
    x_m, y_m, heading_rad = plan.in_map_frame(np.array(dock_pose(plan.floor, np.random.default_rng(0))))
    return shell.run(f"home import {PLAN} {IMAGE} --dock {x_m},{y_m},{math.degrees(heading_rad) + 180}")


def _figures(area_m2: float, count: int) -> dict[str, str]:
    with scratch_shell() as shell:
        runs = {"home import": move_in(shell, area_m2)}
        for command in (f"home export {IMAGE} out.yaml", f"home rooms {IMAGE} --picture rooms.png"):
            runs[" ".join(it for it in command.split() if "." not in it)] = shell.run(command)
        figures = {f"`{name}` (s)": f"{ran.processor_s:.2f}" for name, ran in runs.items()}
        figures["Finding rooms (s); its longest tick (ms)"] = _finding_rooms(shell)
        with open_image(shell.folder / IMAGE) as image:
            site = image.directory.site
        for name, keys in ticks.POSE_KEYS.items():
            data: dict[str, Any] = {"job": "sweep", "sweep": {"map": str(shell.folder / PLAN)}} | keys
            config, mission, costs_ms = ticks.work(data, site, count)
            shown = ", ".join(f"{ms:.2f}" for ms in np.percentile(costs_ms, [50, 99, 100]))
            figures[f"A tick {name}: median, p99, most (ms)"] = shown
        began_s = time.process_time()
        wiring(config.job).closing_report(config._replace(flash=shell.folder / IMAGE), mission)
        return figures | {"The clean's picture (s)": f"{time.process_time() - began_s:.2f}"}


def _finding_rooms(shell: Shell) -> str:
    """As after a clean, a little on each tick."""
    home = read_home(shell.folder / IMAGE)
    times_s, finder = [time.thread_time()], RoomFinder(home.floor, home.walls.places)
    while True:
        rooms = finder.advance()
        times_s.append(time.thread_time())
        if rooms:
            return f"{times_s[-1] - times_s[0]:.2f}; {1000 * np.diff(times_s).max():.1f}"
