"""What `trundle doctor` makes of a few seconds of readings."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import numpy as np

from trundle.controller.core.vetting import frame_of, vet_frame
from trundle.controller.locate.camera.view import clearance_px
from trundle.controller.missions.sweep.clean import LOW_BATTERY
from trundle.controller.reflex.stuck_sensors import cliff_sensor_names
from trundle.controller.robot_spec import RADIUS_M
from trundle.controller.world.camera.site import Mounting
from trundle.hal.interfaces import Frame, RobotReading, Scan
from trundle.tools.config import Config
from trundle.tools.drivers.keys import LONGEST_STALE_S, CameraSection
from trundle.tools.drivers.registry import is_own

OK, WARN, FAIL = "ok", "warn", "FAIL"
STILL_M = 0.01  # encoders that count more than this, with the motors off, are not to be trusted
STEADY_SHARE = 0.9  # of the frames, in which the marker should be seen
JUMP_UNITS, LEAST_RETURNS = 10.0, 0.25
_MARKER_REMEDIES = {
    "pixy2": "teach the Pixy2 the colour code in PixyMon, and check `marker` in the config",
    "video": "fix the print from `trundle marker` flat on it, in even light, and check `marker`",
}


class Finding(NamedTuple):
    check: str
    verdict: str
    message: str  # with the remedy, unless all is well


def judge_pace(device: str, rate_hz: float, gap_s: float, stale_s: float, stall_s: float) -> Finding:
    rate = f"{rate_hz:.0f} readings a second"
    if gap_s <= stale_s:
        return Finding(device, OK, f"answers, with {rate}")
    if gap_s <= stale_s + stall_s:
        return Finding(
            device, WARN, f"It stalled for {gap_s * 1000:.0f} ms, which pauses work. Check its signal."
        )
    remedy = f"Check its cable and power; if it is merely slow ({rate}), "
    remedy += (
        f"raise stale_s in [{device}]" if gap_s < LONGEST_STALE_S else "make it faster: no stale_s is so long"
    )
    limit_s = stale_s + stall_s
    gap = f"It sent nothing new for {gap_s * 1000:.0f} ms, and a run faults after {limit_s * 1000:.0f}"
    return Finding(device, FAIL, f"{gap}. {remedy}.")


def judge_sensors(config: Config, readings: Sequence[RobotReading]) -> Iterator[Finding]:
    last, sweeps = readings[-1], config.job == "sweep"
    if last.lifted:
        yield Finding("wheels", FAIL, "The robot is lifted, or a wheel has dropped. Put it on level floor.")
        return
    if last.wheels_m and readings[0].wheels_m:
        left_m, right_m = (new - old for new, old in zip(last.wheels_m, readings[0].wheels_m, strict=True))
        if max(abs(left_m), abs(right_m)) <= STILL_M:
            yield Finding("encoders", OK, "at rest")
        else:
            counted = f"They counted {left_m:+.2f} m on the left and {right_m:+.2f} m on the right"
            yield Finding("encoders", WARN, f"{counted}. Unless you pushed the robot, check their wiring.")
    elif sweeps and not config.camera:
        remedy = (
            "Have its driver report wheels_m"
            if is_own(config.robot.driver)
            else "Set counts_per_m in [robot]"
        )
        yield Finding("encoders", FAIL, f"Sweeping needs wheel encoders. {remedy}.")
    bumps = [reading.around.bumps for reading in readings]
    if sweeps or any(map(any, bumps)):
        remedy = "Move the robot clear of things; if it is, " + (
            "tap the bumper free"
            if config.robot.driver == "roomba"
            else "check the switches and their polarity"
        )
        yield _switches("bumper", bumps, ("left", "right"), "pressed", remedy)
    if cliffs := [reading.around.cliffs for reading in readings if reading.around.cliffs]:
        names = cliff_sensor_names((True,) * len(cliffs[0]))
        remedy = "Move the robot from the edge or off black carpet, and wipe the sensors"
        yield _switches("cliff sensors", cliffs, names, "over a drop", remedy)
    if ranges := [reading.around.ranges_m for reading in readings if reading.around.ranges_m]:
        shown = ("clear" if math.isinf(it) else f"{it:.2f} m" for it in ranges[-1])
        yield Finding("ranges", OK, "left {}, front {}, right {}".format(*shown))
    if last.around.light:
        yield Finding("light bumpers", OK, f"from the left: {', '.join(map(str, last.around.light))}")
    if last.around.virtual_wall:
        yield Finding("virtual wall", WARN, "The robot is in its beam. Move one of them.")
    if last.battery is not None:
        charge = f"{last.battery:.0%}" + (", on the dock" if last.docked else "")
        low = last.battery < LOW_BATTERY
        yield Finding(
            "battery",
            (FAIL if sweeps else WARN) if low else OK,
            f"Only {charge}. Charge it." if low else charge,
        )


def judge_marker(camera: CameraSection, frames: Sequence[Frame]) -> Finding:
    width_px, height_px = frames[-1].width_px, frames[-1].height_px
    picture = f"{width_px} x {height_px} picture"
    remedy = _MARKER_REMEDIES.get(camera.driver, "check `marker` in the config")
    seen = [frame.sighting for frame in frames if frame.sighting]
    if not seen:
        return Finding("marker", FAIL, f"It is not seen in the {picture}. Put the robot in view, {remedy}.")
    view = Mounting(camera.ring).view_of(width_px, height_px)
    x_px, y_px = median(it.x_px for it in seen), median(it.y_px for it in seen)
    where, share = f"at {x_px:.0f},{y_px:.0f} of the {picture}", len(seen) / len(frames)
    if clearance_px(view, x_px, y_px) < 0.0:
        return Finding("marker", FAIL, f"It is {where}, outside the ring. Move the robot, or correct `ring`.")
    if share < STEADY_SHARE:
        return Finding(
            "marker", WARN, f"It is seen in only {share:.0%} of the frames. Add light, or enlarge it."
        )
    if any(math.dist(one[:2], other[:2]) > JUMP_UNITS * view.unit_px for one, other in pairwise(seen)):
        return Finding("marker", WARN, f"It jumps about, {where}. Take things that look like it out of view.")
    return Finding("marker", OK, where)


def judge_markers(config: Config, camera: CameraSection, frames: Sequence[Frame]) -> Iterator[Finding]:
    """Of several robots. An obstacle need not be in view."""
    names = {it.marker: it.name for it in config.robots}
    for marker in camera.markers:
        own = [vet_frame(frame_of(it, marker, alone=len(names) == 1 and marker in names)) for it in frames]
        finding = judge_marker(camera, own)._replace(check=f"{names.get(marker, marker)} marker")
        if marker not in names and finding.verdict == FAIL:
            finding = finding._replace(
                verdict=WARN, message="This obstacle is not in view, so nothing avoids it."
            )
        yield finding


def judge_scans(scans: Sequence[Scan]) -> Finding:
    bearings_rad, ranges_m = scans[-1][1:]
    seen = np.isfinite(ranges_m) & (ranges_m > RADIUS_M)
    if seen.mean() < LEAST_RETURNS:
        few = f"Only {seen.mean():.0%} of its beams come back from beyond the robot"
        return Finding("scan", FAIL, f"{few}. Mount it level, above all else, and wipe it.")
    nearest = np.where(seen, ranges_m, math.inf).argmin()
    left_deg = math.degrees(math.remainder(bearings_rad[nearest], math.tau))
    side = "left" if left_deg > 0 else "right"
    where = f"{ranges_m[nearest]:.2f} m off, {abs(left_deg):.0f} degrees to its {side}"
    return Finding("scan", OK, f"{seen.mean():.0%} of its beams come back; the nearest thing is {where}")


def _switches(
    check: str, rows: Sequence[Sequence[bool]], names: Sequence[str], state: str, remedy: str
) -> Finding:
    columns = dict(zip(names, zip(*rows, strict=True), strict=False))
    if stuck := [name for name, column in columns.items() if all(column)]:
        return Finding(check, FAIL, f"Always {state}: {', '.join(stuck)}. {remedy}.")
    if worked := [name for name, column in columns.items() if any(column)]:
        return Finding(check, OK, f"{state} for a while: {', '.join(worked)}")
    return Finding(check, OK, "clear")
