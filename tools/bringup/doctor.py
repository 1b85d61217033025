"""`trundle doctor`: greets a config's devices and listens to them. It only ever tells a robot to stop."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from trundle.controller.core.loop import TICK_S
from trundle.controller.core.vetting import Vetting, vet_frame
from trundle.hal.addresses import public_name
from trundle.hal.bno085 import BAUD, Bno085
from trundle.hal.clock import MonotonicClock
from trundle.hal.errors import BadInput, DeviceError
from trundle.hal.interfaces import STOP, Clock
from trundle.hal.port import SerialPort
from trundle.hal.with_lidar import SILENT_S
from trundle.tools.bringup.findings import (
    FAIL,
    OK,
    WARN,
    Finding,
    judge_marker,
    judge_markers,
    judge_pace,
    judge_scans,
    judge_sensors,
)
from trundle.tools.bringup.ports import access_problem, camera_problem
from trundle.tools.config import REMOTE, Config
from trundle.tools.config_file import load_config
from trundle.tools.drivers.registry import SIM, PortMaker, camera_driver, robot_driver
from trundle.tools.files import check_writable
from trundle.tools.missions import wiring
from trundle.tools.running.channel import claim
from trundle.tools.running.devices import open_lidar, open_team
from trundle.tools.running.process import background_log
from trundle.tools.store.images import damage_warning, open_image
from trundle.tools.store.policies import usable

UNGUARDED = "Nothing stops it if the controller is killed. Add stop_robot to its driver: see docs/python.md."
FIRST_READING_S = 30.0  # drivers say sooner why a device is silent; a stream takes the longest


@dataclass
class _Hearing:
    """What one device has sent while it was listened to."""

    name: str  # its section of the config
    device: Any
    stale_s: float
    vet: Callable[[Any], Any]
    config: Config  # as if its robot were alone
    readings: list[Any] = field(default_factory=list)
    first_s: float | None = None
    at_s: float = 0.0  # of its newest reading
    oldest_s: float = 0.0  # the greatest age that its newest reading reached
    error: str | None = None

    def poll(self, now_s: float) -> None:
        try:
            if reading := self.device.poll(now_s):
                reading = self.vet(reading)
                self.readings.append(reading)
                self.at_s = getattr(reading, "at_s", now_s)
                self.first_s = now_s if self.first_s is None else self.first_s
            if self.name == "robot":
                self.device.drive(STOP, now_s)
        except DeviceError as error:
            self.error = self.error or str(error)
        if self.readings:
            self.oldest_s = max(self.oldest_s, now_s - self.at_s)


def examine(
    path: Path, listen_s: float, make_port: PortMaker = SerialPort, clock: Clock | None = None
) -> Iterator[Finding]:
    """Raises BadInput if the config cannot be read, or a controller is using it."""
    config = load_config(path)
    with claim(path), claim(config.flash):
        yield Finding("config", OK, f"{path}, for the {config.job} job")
        yield _check_image(config)
        if files := config.network and config.network.files():
            yield _check_certificates(files)
        with background_log(), contextlib.ExitStack() as stack:
            hearings, refusals = _admit(config, make_port, stack)
            ended_s = _listen(hearings, listen_s, clock or MonotonicClock())
    yield from refusals  # only now: a slow reader must not keep a robot waiting
    for hearing in hearings:
        yield from (_whose(hearing.name, hearing.config, it) for it in _judge(hearing, ended_s))


def _judge(hearing: _Hearing, ended_s: float) -> Iterator[Finding]:
    config = hearing.config
    if hearing.error or hearing.first_s is None:
        silent = f"It sent nothing in {FIRST_READING_S:.0f} s. Check its cable and power."
        yield Finding(hearing.name, FAIL, hearing.error or silent)
        return
    rate_hz = len(hearing.readings) / (ended_s - hearing.first_s)
    stall_s = config.limits.stall_s if hearing.name in ("robot", "camera") else 0.0
    yield judge_pace(hearing.name, rate_hz, hearing.oldest_s, hearing.stale_s, stall_s)
    if hearing.name == "robot":
        yield from judge_sensors(config, hearing.readings)
        if not getattr(hearing.device, "guarded", True):
            yield Finding("guardian", WARN, UNGUARDED)
    elif hearing.name == "lidar":
        yield judge_scans(hearing.readings)
    elif hearing.name == "camera" and config.camera and config.robots:
        yield from judge_markers(config, config.camera, hearing.readings)
    elif hearing.name == "camera" and config.camera:
        yield judge_marker(config.camera, hearing.readings)


def _whose(section: str, config: Config, finding: Finding) -> Finding:
    named = section == "robot" and config.robot.name
    return finding._replace(check=f"{named} {finding.check}") if named else finding


def _check_image(config: Config) -> Finding:
    path = config.flash
    try:
        if not os.path.exists(path):
            check_writable(path)
            return Finding("flash", OK, f"{path} will be made from the factory policy on the first run")
        with open_image(path) as image:
            policy, trial = usable(image.policy(), config.job), image.directory.active.trial
            warning = damage_warning(path, image)
    except BadInput as error:
        return Finding("flash", FAIL, str(error))
    if not os.access(path, os.W_OK):
        return Finding("flash", FAIL, f"{path} is read-only to this user. Change its owner or its mode.")
    if warning:
        return Finding("flash", WARN, f"{warning} If this recurs, replace the card.")
    about = f"{policy.method} method, {policy.updates:,} updates" + (", on trial" if trial else "")
    return Finding("flash", OK, f"{path}: {about}")


def _check_certificates(files: tuple[Path, ...]) -> Finding:
    for path in files:
        if not os.access(path, os.R_OK):
            return Finding(
                "certificates", FAIL, f"{path} cannot be read. Make it with trundle network certify."
            )
    return Finding("certificates", OK, f"in {files[0].parent}")


def _admit(
    config: Config, make_port: PortMaker, stack: contextlib.ExitStack
) -> tuple[list[_Hearing], list[Finding]]:
    """Each device is opened by itself, so that one failure does not hide another."""
    wanted = (
        ("lidar", config.lidar if config.robot.driver != SIM else None, config),
        ("gyro", config.gyro if config.robot.driver != SIM else None, config),
        ("camera", config.camera, config),
        *(("robot", it.robot, it) for it in reversed(config.each_robot())),
    )
    sections: list[tuple[str, Any, Config]] = [it for it in wanted if it[1] and it[1].driver != REMOTE]
    hearings: list[_Hearing] = []
    refusals = []
    if config.robot.driver == SIM:
        if config.robots:
            robots, camera = stack.enter_context(open_team(config, np.random.default_rng(0)))
            devices: Sequence[Any] = [*robots.values(), camera]
        else:
            devices = wiring(config.job).simulated_devices(config, np.random.default_rng(0))
        return [_hearing_of(device, *it) for device, it in zip(devices, reversed(sections), strict=False)], []
    ports = [os.path.realpath(port) for _, keys, _ in sections if (port := getattr(keys, "port", ""))]
    if len(set(ports)) < len(ports):  # a camera's greeting may mean anything to a robot
        return [], [Finding("ports", FAIL, "Two devices have one port. See trundle ports.")]
    for name, keys, own in sections:
        try:
            if make_port is SerialPort:
                _check_access(keys)
            if name == "robot":
                device: Any = robot_driver(keys.driver).open_robot(keys, make_port)
            elif name == "gyro":
                device = Bno085(make_port(keys.port, BAUD))
            elif name == "lidar":
                device = open_lidar(keys, make_port)
            else:
                device = camera_driver(keys.driver).open_camera(keys, make_port)
        except (BadInput, DeviceError) as error:
            refusals.append(_whose(name, own, Finding(name, FAIL, str(error))))
        else:
            stack.callback(device.close)
            hearings.insert(0, _hearing_of(device, name, keys, own))
    return hearings, refusals


def _hearing_of(device: Any, name: str, keys: Any, config: Config) -> _Hearing:
    vets: dict[str, Callable[[Any], Any]] = {"robot": Vetting(config.limits).robot, "camera": vet_frame}
    return _Hearing(name, device, getattr(keys, "stale_s", SILENT_S), vets.get(name, lambda it: it), config)


def _check_access(keys: Any) -> None:
    source, place = getattr(keys, "source", None), getattr(keys, "port", "")
    if source is not None and (problem := camera_problem(source)):
        raise BadInput(problem)
    if place and "://" not in place and (problem := access_problem(place)):
        raise BadInput(f"{public_name(place)} {problem}")


def _listen(hearings: list[_Hearing], listen_s: float, clock: Clock) -> float:
    """Until each has failed, or has been heard for that long. Returns the time."""
    began_s = clock.now_s()
    while True:
        now_s = clock.now_s()
        for hearing in hearings:
            hearing.poll(now_s)
        ends_s = [
            began_s + FIRST_READING_S if it.first_s is None else it.first_s + listen_s
            for it in hearings
            if not it.error
        ]
        if now_s >= max(ends_s, default=now_s):
            return now_s
        clock.sleep_until(now_s + TICK_S)
