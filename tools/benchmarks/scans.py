"""The localiser on two real laser logs, beside KISS-ICP. docs/figures/sweep.md says where to get them."""

import gzip
import importlib.util
import itertools
import math
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trundle.controller.locate.localiser import Localiser
from trundle.controller.locate.locator import OPEN, SPOT, new_locator, note_track, reckon
from trundle.controller.locate.observations import Observations
from trundle.controller.locate.wall_map import FRESH, GONE
from trundle.controller.raster import Points
from trundle.controller.reflex.feel import Feel
from trundle.controller.robot_spec import new_spec
from trundle.hal.interfaces import Scan
from trundle.hal.with_lidar import from_the_middle
from trundle.sim.room.layouts import random_room
from trundle.sim.room.world import count_wheels, new_world
from trundle.tools.benchmarks import Figures

FOLDER = "TRUNDLE_SCANS"
STRETCH_M = 10.0


class Log(NamedTuple):
    scans: list[Scan]
    steps: list[tuple[float, float]]  # of odometry before each: metres and radians
    reference: NDArray[np.float64] | None  # poses


def measure(quick: bool) -> Iterator[Figures]:
    folder, rows = Path(os.environ.get(FOLDER, "scans")), []
    for name, read in (("freiburg-079.log.gz", freiburg), ("mines-rover.dat.gz", rover)):
        if not (folder / name).exists():
            rows.append([name, f"not in {folder}: set {FOLDER}", "-", "-", "-"])
            continue
        for seed in range(1 if quick or read is rover else 3):
            log = read(folder / name, seed)
            began_s = time.process_time()
            path_m, walls_m = trundle_path(log)
            rows.append([name, f"Trundle, seed {seed}", *_scores(log, path_m, time.process_time() - began_s)])
            for wheels in (True, False)[: 1 if seed else 2] if importlib.util.find_spec("kiss_icp") else ():
                began_s, by = (
                    time.process_time(),
                    f"KISS-ICP, given seed {seed}" if wheels else "KISS-ICP alone",
                )
                rows.append([name, by, *_scores(log, kiss_path(log, wheels), time.process_time() - began_s)])
        _draw(Path(f"trundle-{name.partition('-')[0]}.png"), path_m, walls_m)
    columns = "Log", "By", "Off the reference, cm", f"Drift in {STRETCH_M:.0f} m, cm", "Processor, s"
    yield Figures("Real laser logs", columns, rows)


def freiburg(path: Path, seed: int) -> Log:
    """Its odometry is the reference's motion, with the simulator's wheel errors."""
    with gzip.open(path, "rt") as file:
        lines = [line.split() for line in file if line.startswith("FLASER")]
    table = np.array([[*it[2:365], it[-1]] for it in lines], float)
    poses, bearings_rad, rng = (
        table[:, 360:363],
        np.radians(np.arange(360) / 2 - 90),
        np.random.default_rng(seed),
    )
    world, feel = new_world(random_room(rng, 1.5), new_spec("roomba", "wheels"), (1.0, 1.0, 0.0), rng), Feel()
    steps = [(0.0, 0.0)]
    for before, after in itertools.pairwise(poses):
        turned_rad = math.remainder(after[2] - before[2], math.tau)
        forward_m = (complex(*(after - before)[:2]) * np.exp(-1j * (before[2] + turned_rad / 2))).real
        count_wheels(world, forward_m, turned_rad, False, feel, rng)
        steps.append((feel.forward_m, feel.turned_rad))
    return Log([Scan(row[-1], bearings_rad, row[:360]) for row in table], steps, poses)


def rover(path: Path, seed: int) -> Log:
    with gzip.open(path, "rt") as file:
        table = np.array([line.split()[: 24 + 682] for line in file], float)
    left_m, right_m = np.diff(table[:, 2:4], axis=0, prepend=table[:1, 2:4]).T * math.tau * 0.077 / 2000
    bearings_rad, ranges_m = np.radians(np.linspace(-120, 120, 682))[70:-70], table[:, 24 + 70 : -70] / 1000
    scans = [
        from_the_middle(Scan(at_us / 1e6, bearings_rad, np.where(it < 0.1, math.inf, it)), 0.145, 0.0)
        for at_us, it in zip(table[:, 0], ranges_m, strict=True)
    ]
    return Log(scans, list(zip((left_m + right_m) / 2, (right_m - left_m) / 0.33, strict=True)), None)


def trundle_path(log: Log) -> tuple[Points, Points]:
    """The path on the finished map, and its walls."""
    locator, observations = new_locator(), Observations()
    localiser = Localiser(new_spec("roomba", "lidar"), locator, observations, knows_wheels=False)
    for number, (scan, (forward_m, turned_rad)) in enumerate(zip(log.scans, log.steps, strict=True)):
        reckon(locator, Feel(forward_m=forward_m, turned_rad=turned_rad))
        note_track(locator, OPEN, 0.0, 0.0)
        observations.note_pose(scan.at_s, locator.raw)
        observations.note_scan(scan)
        locator.notes.due |= locator.notes.rows > 100 or number == len(log.scans) - 1
        while localiser.busy:
            localiser.advance(0.0)
    walls, poses = localiser.map.walls, localiser.filter.poses
    sure = walls.kinds[: walls.count] & (FRESH | GONE | SPOT) == 0
    return localiser.map.track.where(poses)[0], walls.where(poses)[0][sure]


def kiss_path(log: Log, wheels: bool) -> Points:
    """With the best of the voxel sizes and ranges that were tried. The wheels may give its first guess."""
    config = importlib.import_module("kiss_icp.config").KISSConfig()
    config.data.deskew, config.data.min_range, config.data.max_range = False, 0.1, 20.0
    config.mapping.voxel_size, config.registration.max_num_threads = 0.1, 1
    odometry, path_m = importlib.import_module("kiss_icp.kiss_icp").KissICP(config), []
    for scan, (forward_m, turned_rad) in zip(log.scans, log.steps, strict=True):
        if wheels:
            cos, sin, step_m = (
                math.cos(turned_rad),
                math.sin(turned_rad),
                forward_m * np.exp(0.5j * turned_rad),
            )
            odometry.last_delta = np.array(
                [[cos, -sin, 0, step_m.real], [sin, cos, 0, step_m.imag], *np.eye(4)[2:]]
            )
        seen = scan.ranges_m < config.data.max_range
        points = scan.ranges_m[seen] * np.exp(1j * scan.bearings_rad[seen])
        odometry.register_frame(
            np.column_stack((points.real, points.imag, np.zeros(len(points)))), np.zeros(0)
        )
        path_m.append(complex(*odometry.last_pose[:2, 3]))
    return np.array(path_m)


def _scores(log: Log, path_m: Points, spent_s: float) -> list[str]:
    if log.reference is None:
        return ["-", "-", f"{spent_s:.1f}"]
    true_m = log.reference[:, 0] + 1j * log.reference[:, 1]
    driven_m = np.cumsum(np.abs(np.diff(true_m, prepend=true_m[0])))
    ends = np.searchsorted(driven_m, np.arange(0.0, driven_m[-1], STRETCH_M))
    # Each stretch is laid on the reference by its first half.
    drifts_m = [
        abs(_aligned(path_m[a:b], true_m[a:b], (b - a) // 2)[-1] - true_m[b - 1])
        for a, b in itertools.pairwise(ends)
    ]
    off_m = np.sqrt(np.mean(np.abs(_aligned(path_m, true_m, len(true_m)) - true_m) ** 2))
    return [f"{100 * off_m:.1f}", f"{100 * np.mean(drifts_m):.1f}", f"{spent_s:.1f}"]


def _aligned(path_m: Points, true_m: Points, by: int) -> Points:
    path_m, middle_m = path_m - path_m[:by].mean(), true_m[:by].mean()
    return np.asarray(middle_m + path_m * np.exp(1j * np.angle(np.vdot(path_m[:by], true_m[:by] - middle_m))))


def _draw(path: Path, path_m: Points, walls_m: Points) -> None:
    from matplotlib.figure import Figure

    axes = (figure := Figure((14, 8), layout="tight")).subplots(subplot_kw={"aspect": 1})
    axes.plot(path_m.real, path_m.imag, linewidth=0.4)
    axes.plot(walls_m.real, walls_m.imag, "k.", markersize=1.5)
    figure.savefig(path)
