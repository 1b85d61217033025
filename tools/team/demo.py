"""Six robots on a circle swap sides."""

import cmath
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle

from trundle.sim.team.arena import ceiling_camera
from trundle.sim.team.drill import RADIUS_M, TeamDrill, circle, doorway
from trundle.tools.plots import save_png
from trundle.tools.store.policies import factory_policy
from trundle.tools.team.example import NAMES

ROBOTS, ACROSS_M, DOOR_M = 6, 3.2, 0.8


def swap_sides(picture: Path, seed: int) -> dict[str, Any]:
    figure, swaps = Figure((11, 5), layout="constrained"), []
    figure.suptitle("Six simulated robots under one uncalibrated camera. Discs show them halfway")
    floors = {"open floor": [], "a doorway": doorway(DOOR_M)}
    for axes, (floor, walls) in zip(figure.subplots(1, 2), floors.items(), strict=True):
        names, rng = NAMES[:ROBOTS], np.random.default_rng(seed)
        drill = TeamDrill(factory_policy("navigate"), ceiling_camera(), names, rng, walls=walls)
        spots_m = circle(names, ACROSS_M)
        for name, at_m in spots_m.items():
            drill.arena.put(name, 0.6 * at_m, cmath.phase(at_m))
        drill.round(spots_m)  # in which they learn the camera
        drill.paths_m = {name: [] for name in names}
        swap = drill.round({name: -at_m for name, at_m in spots_m.items()})
        seconds = round(max(swap.trips_s.values(), default=0.0), 1)
        swaps.append(
            {
                "floor": floor,
                "arrived": len(swap.trips_s),
                "seconds": seconds,
                "least_gap_m": round(swap.gap_m, 2),
            }
        )
        _draw(axes, drill, drill.paths_m)
        axes.set_title(f"{floor.capitalize()}: {seconds} s")
    save_png(figure, picture)
    return {"robots": ROBOTS, "swaps": swaps, "picture": str(picture)}


def _draw(axes: Axes, drill: TeamDrill, paths_m: dict[str, list[complex]]) -> None:
    for one, other in drill.walls:
        axes.add_patch(Rectangle((one.real, one.imag), (other - one).real, (other - one).imag, color="0.3"))
    for at, (name, path_m) in enumerate(paths_m.items()):
        halfway, end = path_m[len(path_m) // 2], path_m[-1]
        axes.plot(np.real(path_m), np.imag(path_m), color=f"C{at}", marker="o", markevery=[-1])
        axes.add_patch(Circle((halfway.real, halfway.imag), RADIUS_M, color=f"C{at}", alpha=0.4))
        axes.text(1.12 * end.real, 1.12 * end.imag, name, ha="center", va="center")
    axes.set(xlim=(-2.3, 2.3), ylim=(-1.9, 1.9), aspect="equal", xlabel="metres")
