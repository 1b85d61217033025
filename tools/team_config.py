"""The rules of a config with several robots."""

import os
from collections.abc import Callable, Hashable, Sequence
from itertools import combinations
from typing import Any

import msgspec

from trundle.tools.config import Config
from trundle.tools.drivers.registry import SIM, camera_driver, is_own
from trundle.tools.missions import wiring
from trundle.tools.text import HIDDEN

MOST_ROBOTS = 8


def team_problem(config: Config, camera_table: dict[str, Any]) -> str | None:
    """Why these robots cannot work together, as a sentence with the next step."""
    robots, camera, obstacles = config.robots, config.camera, getattr(config.job_keys, "obstacles", ())
    if "markers" in camera_table:
        return "[camera]: markers come from each [[robot]]. Remove them here."
    if not robots:
        named = config.robot.name is not None or config.robot.marker is not None
        why = "a robot's name and marker, and obstacles, need [[robot]]. Write that in place of [robot]."
        return why if named or obstacles else None
    if not wiring(config.job).has_teams:
        return f"several robots cannot {config.job} together. Give each a config with [robot]."
    if config.job == "sweep" and (camera is None or config.gyro or config.lidar):
        return "several sweepers take their poses from one [camera], with no [gyro] or [lidar]. Fit that."
    if getattr(config.job_keys, "no_go", ()):
        return "no_go is measured from one robot's dock, so several cannot use it. Put up a virtual wall."
    if config.mqtt:
        return "[mqtt] is for one robot. Remove it, and use the dashboard or the client."
    if len(robots) > MOST_ROBOTS:
        return f"there are {len(robots)} robots, and one camera drives at most {MOST_ROBOTS}. Remove some."
    for at, robot in enumerate(robots, 1):
        if missing := [key for key in ("name", "marker") if getattr(robot, key) is None]:
            return f"[[robot]] {at} has no {missing[0]}. Give each robot one of its own."
    if camera is None:
        return None  # the job says so
    if "marker" in camera_table:
        return "each [[robot]] has its own marker. Remove marker from [camera]."
    identity = _marker_identity(camera.driver)
    if identity is None:
        return f"the {camera.driver} camera follows one marker. For [[robot]], use video or pixy2."
    wearers = [*((it.name, it.marker) for it in robots), *(("an obstacle", it.marker) for it in obstacles)]
    try:
        markers = [(name, identity(str(marker))) for name, marker in wearers]
    except ValueError as error:
        return f"{error}."
    devices = [*((it.name, it) for it in robots), ("the camera", camera)]
    ports = [(name, _same_port(port)) for name, it in devices if (port := getattr(it, "port", None))]
    return (
        _twice([(it.name, str(it.name).casefold()) for it in robots], "name. Rename one.")
        or _twice(markers, "marker. Give each its own.")
        or _twice(ports, "port. See trundle ports.")
    )


def with_markers(config: Config) -> Config:
    """Markers become text, and the camera is told them all."""
    assert config.camera
    robots = tuple(msgspec.structs.replace(it, marker=str(it.marker)) for it in config.robots)
    markers = tuple(str(it.marker) for it in (*robots, *getattr(config.job_keys, "obstacles", ())))
    return config._replace(
        robot=robots[0], robots=robots, camera=msgspec.structs.replace(config.camera, markers=markers)
    )


def _marker_identity(driver: str) -> Callable[[str], Hashable] | None:
    """What the camera tells markers apart by: one may have several spellings."""
    if driver == SIM or is_own(driver):
        return str
    return getattr(camera_driver(driver), "marker_identity", None)


def _same_port(port: str) -> Hashable:
    """A recording's config has every URL hidden, and those are not one port."""
    return object() if port.endswith(HIDDEN) else port if "://" in port else os.path.realpath(port)


def _twice(pairs: Sequence[tuple[str | None, Hashable]], what: str) -> str | None:
    for (one, value), (other, same) in combinations(pairs, 2):
        if value == same:
            return f"{one} and {other} have the same {what}"
    return None
