"""The video tracker with the most robots, in the largest picture."""

import cmath
import math
import time
from collections.abc import Iterator

import numpy as np

from trundle.controller.locate.camera.view import whole_picture
from trundle.hal.video.marker import Marker
from trundle.sim.body import Body, move
from trundle.sim.camera.lens import unified
from trundle.sim.camera.world import FRAME_S, through_ring
from trundle.tools.benchmarks import Figures

ROBOTS, FRAMES = 8, 40
STREAM = 21  # of random numbers, which no other measurement uses
SIZES_PX = (1280, 720), (3840, 2160)
# How many robots are in view, and how many of those drive.
SCENES = {"All drive": (ROBOTS, ROBOTS), "All stand": (ROBOTS, 0), "One is hidden": (ROBOTS - 1, ROBOTS - 1)}


def measure(quick: bool) -> Iterator[Figures]:
    rows = [
        row for size_px in SIZES_PX[: 1 if quick else None] for row in _rows(size_px, 8 if quick else FRAMES)
    ]
    columns = "Picture", "Scene", "Sightings", "Mean", "Most", "Target for the mean"
    yield Figures(f"Tracking {ROBOTS} robots: processor time of a frame (ms)", columns, rows)


def _rows(size_px: tuple[int, int], frames: int) -> Iterator[list[object]]:
    import cv2

    from trundle.hal.video.tracker import PROBATION_FRAMES, trackers_for
    from trundle.sim.video.render import Optics, Renderer

    cv2.setNumThreads(1)  # as in the camera's process
    view, markers = whole_picture(*size_px, False), [Marker(it) for it in range(ROBOTS)]
    world = through_ring(view, 2.5)._replace(lens=unified(0.0, view.outer_px, 45.0, 2.5))
    renderer = Renderer(world, markers[0], 0.18, Optics(), np.random.default_rng(STREAM))
    for scene, (shown, driving) in SCENES.items():
        places = [cmath.rect(0.9, math.tau * it / ROBOTS) for it in range(shown)]
        bodies = [Body(x_m=it.real, y_m=it.imag, heading_rad=cmath.phase(1j * it)) for it in places]
        trackers, costs_ms, seen = trackers_for({str(it): it for it in markers}), [], []
        for _ in range(PROBATION_FRAMES + frames):
            for body in bodies[:driving]:
                move(body, 0.36, 0.4, FRAME_S)  # round their circle
            picture, began_s = renderer.picture(*bodies, markers=markers[:shown]), time.thread_time()
            seen.append(sum(it.see(picture) is not None for it in trackers.values()))
            costs_ms.append(1000 * (time.thread_time() - began_s))
        sightings = f"{sum(seen[-frames:])} of {shown * frames}"
        costs = (f"{it(costs_ms[-frames:]):.1f}" for it in (np.mean, np.max))
        yield ["{} x {}".format(*size_px), scene, sightings, *costs, f"{1000 * FRAME_S:.0f}"]
