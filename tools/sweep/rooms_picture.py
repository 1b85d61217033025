"""A picture of a home's rooms, on the axes in which no-go zones are given."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from trundle.controller.world.floor_grid import CELL_M
from trundle.controller.world.home import Home
from trundle.controller.world.room_names import room_middle_m
from trundle.tools.plots import save_png


def draw_rooms(path: Path, home: Home) -> None:
    figure, (west, south, cells) = Figure((8, 7), layout="constrained"), home.rooms
    axes = figure.subplots()
    extent = (
        CELL_M * west,
        CELL_M * (west + cells.shape[0]),
        CELL_M * south,
        CELL_M * (south + cells.shape[1]),
    )
    colours = np.ma.masked_array((cells.T - 1) % 12, cells.T == 0)
    axes.imshow(colours, "Set3", vmin=-0.5, vmax=11.5, origin="lower", extent=extent, interpolation="nearest")
    axes.plot(home.walls.places.real, home.walls.places.imag, ".", color="0.3", markersize=3)
    axes.plot(*home.dock[:2], "s", color="tab:red", label="dock")
    for name, number in home.room_names().items():
        at_m = room_middle_m(home, number)
        axes.text(at_m.real, at_m.imag, name, ha="center", va="center", parse_math=False)
    axes.set(xlabel="x (m)", ylabel="y (m)")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center")
    save_png(figure, path)
