"""`trundle demo learning`: a robot with a weak wheel meets a box, and gets better."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from trundle.sim.motors import Motors
from trundle.sim.wear import Wear
from trundle.tools.navigate.life import Life, Trip
from trundle.tools.plots import save_png

START_M, TARGET_M = -1.8 + 0j, 1.8 + 0j
BOX_M, HALF_M = 0.05j, 0.3 + 0.3j
ROUND_TRIPS = 5


def demo(picture: Path, seed: int) -> dict[str, Any]:
    trips = {}
    for use, count in (("frozen", 1), ("online", ROUND_TRIPS)):
        life = Life(np.random.default_rng(seed), "online" if use == "online" else "frozen", walls=True)
        life.go(START_M)
        life.furnish([(BOX_M, HALF_M)])
        life.simulator.motors = Motors(wear=Wear(share=0.5))
        trips[use] = [life.go(it) for it in (TARGET_M, START_M) * count]
    _draw(picture, trips["frozen"], trips["online"])
    rows = [
        {"trip": trip, "learning": learning, "seconds": _finite(it.seconds), "touches": it.touches}
        for learning, use in (("off", "frozen"), ("on", "online"))
        for trip, it in enumerate(trips[use], 1)
    ]
    return {"simulated": "runtime", "trips": rows, "picture": str(picture)}


def _finite(seconds: float) -> float | None:
    return round(seconds, 1) if math.isfinite(seconds) else None


def _draw(picture: Path, frozen: list[Trip], online: list[Trip]) -> None:
    figure = Figure((12, 3.1), layout="constrained")
    figure.suptitle("A simulated robot whose left wheel gives half, and a box that it was not told of")
    *floors, chart = figure.subplots(1, 4)
    shown = {"Learning off": frozen[0], "Trip 1": online[0], f"Trip {len(online) - 1}": online[-2]}
    for axes, (name, trip) in zip(floors, shown.items(), strict=True):
        _draw_path(axes, name, trip)
    for touched, label, colour in (False, "no touch", "tab:blue"), (True, "touched the box", "tab:orange"):
        bars = {
            at: _finite(it.seconds) or math.nan
            for at, it in enumerate(online, 1)
            if bool(it.touches) == touched
        }
        chart.bar([*bars], [*bars.values()], color=colour, label=label)
    chart.axhline(frozen[0].seconds, color="0.4", linestyle="--", label="learning off")
    chart.margins(y=0.3)
    chart.set(title="Every trip, there and back", ylabel="seconds", xticks=range(1, len(online) + 1))
    chart.legend(frameon=False, fontsize="small")
    save_png(figure, picture)


def _draw_path(axes: Axes, name: str, trip: Trip) -> None:
    corner_m, path_m = BOX_M - HALF_M, np.array(trip.path_m)
    axes.add_patch(Rectangle((corner_m.real, corner_m.imag), 2 * HALF_M.real, 2 * HALF_M.imag, color="0.4"))
    axes.plot(path_m.real, path_m.imag, linewidth=2)
    for word, point_m, colour in (("start", path_m[0], "tab:blue"), ("target", TARGET_M, "tab:green")):
        axes.plot(point_m.real, point_m.imag, "o", color=colour)
        axes.annotate(word, (point_m.real, point_m.imag), (0, -14), textcoords="offset points", ha="center")
    outcome = f"{trip.seconds:.0f} s" if math.isfinite(trip.seconds) else "gives up"
    axes.set_title(f"{name}: {outcome}, {trip.touches} {'touch' if trip.touches == 1 else 'touches'}")
    axes.set(xlim=(-2.4, 3.0), ylim=(-2.0, 2.4), aspect="equal", xticks=[], yticks=[])
