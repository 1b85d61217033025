"""Video: targets reached from drawn frames, and what a frame costs to track."""

import contextlib
import itertools
import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from trundle.controller.core.loop import TICK_S
from trundle.controller.locate.camera.view import whole_picture
from trundle.hal.video.driver import VideoCamera
from trundle.hal.video.marker import Marker
from trundle.hal.video.messages import Settings
from trundle.hal.video.opencv import require_opencv
from trundle.sim.body import move, place
from trundle.sim.camera.lens import unified
from trundle.sim.camera.world import FRAME_S, through_ring, varied
from trundle.sim.navigate.scoring import COLLISION, EXIT, MISS, SUCCESS, TIME_OUT
from trundle.sim.video.stream import Stream
from trundle.tools.benchmarks import Figures, cpu_s, peak_mib
from trundle.tools.dashboard.feed import PICTURE_EVERY_S
from trundle.tools.store.policies import factory_policy

if TYPE_CHECKING:
    from trundle.sim.video.render import Renderer

STREAM = 12  # of random numbers; 11 was used to find faults in the tracker
TRIPS = 4  # in each set-up
SIDES_M = {Marker(): 0.3, Marker(1): 0.24}
SIZES_PX = (640, 480), (1920, 1080), (3840, 2160)


class SetUp(NamedTuple):
    outcomes: list[int]
    tracking_s: list[float]


def measure(quick: bool) -> Iterator[Figures]:
    require_opencv()
    yield Figures(
        "CPU time for a frame, ms",
        [
            "picture",
            "colours, tracked",
            "colours, searched",
            "tag, tracked",
            "tag, searched",
            "full-frame ArUco",
        ],
        [_costs(size_px, 12 if quick else 60) for size_px in SIZES_PX[: 1 if quick else None]],
    )
    streams = itertools.product(SIZES_PX[: 1 if quick else None], SIDES_M)
    yield Figures(
        "From an MJPEG stream to the driver",
        [
            "picture",
            "marker",
            "sightings/s",
            "age, ms: median / worst",
            "worker's CPU",
            "worker's MiB",
            "preview, kB",
        ],
        [_streamed(size_px, marker, 1 if quick else 5) for size_px, marker in streams],
    )
    rows = []
    for marker, count in zip(SIDES_M, (1, 1) if quick else (52, 26), strict=True):
        set_ups = [drive(marker, 1 if quick else TRIPS, seed) for seed in range(count)]
        outcomes = [outcome for it in set_ups for outcome in it.outcomes]
        costs_ms = 1000 * np.concatenate([it.tracking_s for it in set_ups])
        counts = [outcomes.count(it) for it in (MISS, COLLISION, EXIT, TIME_OUT)]
        reached = f"{outcomes.count(SUCCESS)} of {len(outcomes)}"
        cost = f"{np.median(costs_ms):.2f} / {costs_ms.mean():.2f} / {np.percentile(costs_ms, 99):.1f}"
        rows.append([str(marker), count, reached, *counts, cost])
    columns = ["marker", "set-ups", "reached", "stopped short", "collisions", "exits", "gave up"]
    yield Figures("From pixels to wheels", [*columns, "ms a frame: median / mean / p99"], rows)


def drive(marker: Marker, trips: int, seed: int) -> SetUp:
    """A random lens, room, light and turn of the marker. Mirrors do not suit tags, so get none."""
    import cv2

    from trundle.sim.video.render import Optics, Renderer
    from trundle.sim.video.trials import Trial

    cv2.setNumThreads(1)
    rng = np.random.default_rng([STREAM, seed])
    while True:
        world = varied(rng)
        world.fov.mirrored, world.conditions.marker_rad = bool(rng.random() < 0.5), rng.uniform(0, math.tau)
        if marker.tag_id is None or not world.fov.inner_px:
            renderer = Renderer(world, marker, SIDES_M[marker], Optics.harsh(rng), rng)
            trial = Trial(renderer, factory_policy("navigate"), rng)
            if trial.has_room():
                return SetUp([trial.trip() for _ in range(trips)], trial.camera.tracking_s)


def _webcam(size_px: tuple[int, int], marker: Marker) -> "Renderer":
    from trundle.sim.video.render import Optics, Renderer

    view = whole_picture(*size_px, False)
    world = through_ring(view, 2.5)._replace(lens=unified(0.0, view.outer_px, 35.0, 2.5))
    place(world.body, 0.0, -0.5, 0.0)
    return Renderer(world, marker, 0.18, Optics(), np.random.default_rng(0))


def _streamed(size_px: tuple[int, int], marker: Marker, seconds: float) -> list[object]:
    """The robot drives to and fro, and previews are taken as the dashboard takes them."""
    renderer, jpegs = _webcam(size_px, marker), []
    for _ in range(8):
        move(renderer.world.body, 0.4, 0.8, FRAME_S)
        jpegs.append(renderer.jpeg(renderer.world.body))
    film = itertools.cycle(jpegs + jpegs[::-1])
    with (
        contextlib.closing(Stream(lambda: next(film))) as stream,
        contextlib.closing(VideoCamera(Settings(stream.url, marker))) as camera,
    ):
        _watch(stream, camera, 2.0)  # to connect, and find the marker
        before_s, ages_s = cpu_s(camera.worker.pid), _watch(stream, camera, seconds)
        return [
            "{} x {}".format(*size_px),
            str(marker),
            round(len(ages_s) / seconds),
            f"{1000 * np.median(ages_s):.0f} / {1000 * max(ages_s):.0f}" if ages_s else "-",
            f"{(cpu_s(camera.worker.pid) - before_s) / seconds:.0%}",
            peak_mib(camera.worker.pid),
            round(len(camera.preview() or b"") / 1000),
        ]


def _watch(stream: Stream, camera: VideoCamera, seconds: float) -> list[float]:
    """The age of each frame that has a sighting, when it is polled."""
    ages_s, preview_s, end_s = [], 0.0, time.monotonic() + seconds
    while (now_s := time.monotonic()) < end_s:
        stream.serve(now_s)
        if (frame := camera.poll(now_s)) and frame.sighting:
            ages_s.append(now_s - frame.at_s)
        if now_s >= preview_s:
            preview_s = now_s + PICTURE_EVERY_S
            camera.preview()
        time.sleep(TICK_S / 4)
    return ages_s


def _costs(size_px: tuple[int, int], frames: int) -> list[str]:
    """A webcam over a robot that drives in a circle. Each frame is searched while the robot is lost."""
    import cv2

    from trundle.hal.video.tracker import PROBATION_FRAMES, Tracker

    cv2.setNumThreads(1)
    plain = cv2.aruco.ArucoDetector(cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50))
    costs_ms = []
    for marker in SIDES_M:
        renderer, tracker = _webcam(size_px, marker), Tracker(marker)
        tracked, searched, whole = [], [], []
        for frame in range(frames):
            move(renderer.world.body, 0.4, 0.8, FRAME_S)
            picture = renderer.picture(renderer.world.body)
            tracked.append(_cpu_ms(partial(tracker.see, picture)))
            if frame % 10 == 0:
                searched.append(_cpu_ms(partial(Tracker(marker).see, picture)))
                whole.append(_cpu_ms(partial(plain.detectMarkers, picture)))
        costs_ms += [np.mean(tracked[PROBATION_FRAMES:]), np.mean(searched)]
    return ["{} x {}".format(*size_px), *(f"{it:.2f}" for it in (*costs_ms, np.mean(whole)))]


def _cpu_ms(work: Callable[[], object]) -> float:
    began_s = time.thread_time()
    work()
    return 1000 * (time.thread_time() - began_s)
