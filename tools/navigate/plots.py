"""Pictures of paths, in the manner of the paper's figures 4 to 6, and of learning."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from trundle.controller.learning.actions import FAST_M_S
from trundle.controller.learning.paper import ZONE_EDGES_UNITS
from trundle.controller.locate.camera.view import TOLERANCE_UNITS
from trundle.sim.camera.lens import project
from trundle.sim.camera.world import CameraWorld
from trundle.sim.navigate import evaluation
from trundle.sim.navigate.episodes import OUTCOME, REACHED_S
from trundle.sim.navigate.scoring import OUTCOME_NAMES, SUCCESS
from trundle.tools.plots import save_png

COLUMNS = 3
ARROWS = 8  # along each path


def plot_paths(path: Path, world: CameraWorld, marked: evaluation.Marked, title: str) -> None:
    columns, rows = min(COLUMNS, len(marked.paths)), math.ceil(len(marked.paths) / COLUMNS)
    figure = Figure((3.6 * columns + 1.4, 3.5 * rows + 0.5), layout="constrained")
    figure.suptitle(title, parse_math=False)
    for index, ((trail, target_px), result) in enumerate(zip(marked.paths, marked.results, strict=False), 1):
        axes = figure.add_subplot(rows, columns, index)
        _draw_view(axes, world)
        line = _draw_path(axes, world, trail, target_px)
        arrived = result[OUTCOME] == SUCCESS
        axes.set_title(
            f"{result[REACHED_S]:.1f} s" if arrived else OUTCOME_NAMES[int(result[OUTCOME])], size=10
        )
    figure.colorbar(line, ax=figure.axes, label="speed (m/s)", shrink=0.7)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    save_png(figure, path)


def plot_curve(path: Path, curve: list[dict[str, Any]]) -> None:
    figure = Figure((7, 5), layout="constrained")
    figure.suptitle("While learning (simulated, exploration included)")
    for axes, key in zip(figure.subplots(2, sharex=True), ("success", "time_ratio"), strict=True):
        axes.plot([point["episode"] for point in curve], [point[key] for point in curve], marker="o")
        axes.set_ylabel(key.replace("_", " "))
        axes.grid(alpha=0.3)
    axes.set_xlabel("episodes")
    save_png(figure, path)


def _draw_view(axes: Axes, world: CameraWorld) -> None:
    view = world.fov
    centre = view.centre_x_px, view.centre_y_px
    axes.set_facecolor("0.2")
    axes.add_patch(Circle(centre, view.outer_px, color="white"))
    for edge in ZONE_EDGES_UNITS:
        axes.add_patch(Circle(centre, edge * view.unit_px, fill=False, color="0.85", linewidth=0.8))
    axes.add_patch(Circle(centre, view.inner_px, color="0.2"))
    axes.set_xlim(max(0, centre[0] - view.outer_px), min(view.width_px, centre[0] + view.outer_px))
    axes.set_ylim(min(view.height_px, centre[1] + view.outer_px), max(0, centre[1] - view.outer_px))
    axes.set_aspect("equal")
    axes.tick_params(labelsize=7)


def _draw_path(
    axes: Axes, world: CameraWorld, trail: evaluation.Path, target_px: tuple[float, float]
) -> LineCollection:
    points = np.array([project(world.lens, world.fov, x, y) for x, y, _, _ in trail])
    line = LineCollection(
        list(np.stack([points[:-1], points[1:]], axis=1)), cmap="plasma", linewidth=2.5, capstyle="round"
    )
    line.set_array(trail[1:, 3])
    line.set_clim(0, FAST_M_S * 1.1)
    axes.add_collection(line, autolim=False)
    every = max(1, len(trail) // ARROWS)
    noses = [(x + 0.01 * math.cos(turn), y + 0.01 * math.sin(turn)) for x, y, turn, _ in trail[::every]]
    ways = np.array([project(world.lens, world.fov, x, y) for x, y in noses]) - points[::every]
    ways /= np.linalg.norm(ways, axis=1, keepdims=True)
    axes.quiver(*points[::every].T, *ways.T, angles="xy", scale=22, width=0.005, color="0.3", zorder=3)
    axes.plot(*points[0], "o", color="tab:blue", label="start", zorder=4)
    axes.add_patch(
        Circle(target_px, TOLERANCE_UNITS * world.fov.unit_px, color="tab:green", label="target", zorder=4)
    )
    return line
