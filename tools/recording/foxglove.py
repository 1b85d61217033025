"""Poses, scans and faults in Foxglove's well-known schemas. They are for the eye: no replay reads them."""

import math
from collections.abc import Iterator

import numpy as np
from msgspec import Struct

from trundle.hal.interfaces import Scan
from trundle.tools.recording.messages import Crash, Poses, Tick, readings_of

LOG_TOPIC = "/log"
FLOOR_FRAME = "map"
BEAMS = 360  # Foxglove wants them evenly spaced, and a lidar's are not
ERROR, FATAL = 4, 5


class Time(Struct):
    sec: int
    nsec: int


class Vector3(Struct):
    x: float
    y: float
    z: float


class Quaternion(Vector3):
    w: float


class Pose(Struct):
    position: Vector3
    orientation: Quaternion


class PoseInFrame(Struct):
    timestamp: Time
    frame_id: str
    pose: Pose


class LaserScan(PoseInFrame):
    start_angle: float
    end_angle: float
    ranges: list[float]
    intensities: list[float]


class Log(Struct):
    timestamp: Time
    level: int
    message: str
    name: str = "trundle"
    file: str = ""
    line: int = 0


def places(poses: Poses, tick: Tick, time_ns: int) -> Iterator[tuple[str, Struct]]:
    """Each with its topic. A robot that has no pose has its scans drawn round the origin."""
    time, readings = _time(time_ns), readings_of(tick.inputs)
    for (name, pose), reading in zip(poses.by_name.items(), readings, strict=True):
        prefix, known = f"/{name}" if name else "", pose and math.isfinite(sum(pose))
        x_m, y_m, heading_rad = map(float, pose) if pose and known else (0.0, 0.0, 0.0)
        turn = Quaternion(0.0, 0.0, round(math.sin(heading_rad / 2), 5), round(math.cos(heading_rad / 2), 5))
        placed = Pose(Vector3(round(x_m, 4), round(y_m, 4), 0.0), turn)
        if known:
            yield f"{prefix}/pose", PoseInFrame(time, FLOOR_FRAME, placed)
        if reading and reading.scan:
            last_rad, ranges_m = math.tau * (BEAMS - 1) / BEAMS, _beams(reading.scan)
            yield f"{prefix}/scan", LaserScan(time, FLOOR_FRAME, placed, 0.0, last_rad, ranges_m, [])


def trouble(message: Tick | Crash, time_ns: int) -> Iterator[tuple[str, Struct]]:
    if isinstance(message, Tick) and message.fault:
        yield LOG_TOPIC, Log(_time(time_ns), ERROR, message.fault)
    if traceback := message.crash if isinstance(message, Tick) else message.traceback:
        yield LOG_TOPIC, Log(_time(time_ns), FATAL, traceback)


def _time(time_ns: int) -> Time:
    return Time(*divmod(time_ns, 10**9))


def _beams(scan: Scan) -> list[float]:
    """The nearest return of each, to the centimetre. JSON has no infinity, so no return is 0."""
    count = min(map(len, scan[1:]))  # a driver's mistake must not cost the recording that shows it
    bearings_rad, ranges_m = (np.asarray(it, float)[:count] for it in scan[1:])
    returned = np.isfinite(bearings_rad) & (ranges_m > 0.0)
    beams = np.rint(bearings_rad[returned] % math.tau * BEAMS / math.tau).astype(int) % BEAMS
    nearest_m = np.full(BEAMS, math.inf)
    np.minimum.at(nearest_m, beams, ranges_m[returned])
    return list(np.nan_to_num(nearest_m, posinf=0.0).round(2).tolist())
