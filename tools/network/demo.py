"""The network demo: a simulated building, surveyed and then crossed."""

from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from trundle.controller.missions.navigate.methods import JOB
from trundle.sim.network.building import Building
from trundle.sim.network.installation import Installation, Trip, summarise
from trundle.tools.files import check_writable
from trundle.tools.plots import save_png
from trundle.tools.store.policies import factory_policy

CAMERAS = 5
TRIPS = 3


def demo(picture: Path, seed: int) -> dict[str, Any]:
    check_writable(picture)
    rng = np.random.default_rng(seed)
    site = Installation(Building(CAMERAS, rng), factory_policy(JOB), rng)
    survey, trips = site.survey(), []
    for _ in range(TRIPS):
        room = max(site.building.rooms, key=lambda it: abs(it.centre - site.at) * rng.uniform(0.6, 1.0))
        trips.append(site.go(room, site.point_in(room)))
    _draw(site, survey, trips, picture)
    report = {"simulated": "runtime", "cameras": CAMERAS, "survey_s": survey.seconds, **summarise(trips)}
    return report | {"picture": str(picture)}


def _draw(site: Installation, survey: Trip, trips: list[Trip], picture: Path) -> None:
    figure = Figure((11, 5), layout="constrained")
    axes = figure.add_subplot(aspect="equal", xlabel="metres")
    axes.set_title("Simulated trips, in the colour of the camera in control (grey: the survey)")
    colours = {room.name: colormaps["tab10"](index % 10) for index, room in enumerate(site.building.rooms)}
    for room in site.building.rooms:
        for start, end in room.walls():
            axes.plot([start.real, end.real], [start.imag, end.imag], color="0.15", linewidth=3)
        axes.plot(room.centre.real, room.centre.imag, "s", color=colours[room.name], markersize=9)
        axes.annotate(room.name, (room.centre.real, room.centre.imag), (8, 6), textcoords="offset points")
    surveyed = np.array([point for point, _ in survey.path])
    axes.plot(surveyed.real, surveyed.imag, color="0.85", linewidth=0.8, zorder=0)
    for trip in trips:
        for agent, leg in groupby(trip.path, key=lambda it: it[1]):
            points = np.array([point for point, _ in leg])
            axes.plot(points.real, points.imag, color=colours.get(agent or "", "0.5"), linewidth=2.5)
        axes.plot(points[-1].real, points[-1].imag, "*", color="black", markersize=12)
    save_png(figure, picture)
