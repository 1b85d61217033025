"""From a backend to open devices and their cables, and for emulated ones, to their world."""

import contextlib
import functools
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from trundle.hal.clock import MonotonicClock
from trundle.hal.errors import BadInput
from trundle.hal.interfaces import Camera, Clock, Robot
from trundle.hal.link.session import Session
from trundle.hal.port import SerialPort
from trundle.hal.udp import is_udp
from trundle.sim.body import place
from trundle.sim.clock import VirtualClock
from trundle.sim.emulators.serving import Server, ServingClock
from trundle.sim.emulators.wire import Emulator
from trundle.sim.room.floor import random_start
from trundle.sim.simulator import Simulator
from trundle.sim.video.stream import Stream
from trundle.tools.bringup.emulate import emulators, refuse_node
from trundle.tools.bringup.ports import serial_sections
from trundle.tools.config import REMOTE, Config
from trundle.tools.config_file import load_config, parse_config
from trundle.tools.drivers import video
from trundle.tools.drivers.registry import SIM
from trundle.tools.hil.cables import Cable, EmulatedCable, RealCable
from trundle.tools.hil.catalogue import Backend
from trundle.tools.missions import wiring
from trundle.tools.running.devices import open_devices

CLEARANCE_M = 0.7


class UnguardedPort(SerialPort):
    """For emulators in virtual time, where a guardian would take a busy computer for a frozen controller."""

    def guard(self, last_words: bytes) -> None:
        pass


class Bench:
    """All that lies beyond the drivers. It opens a port only when a driver asks for it."""

    def __init__(self, backend: Backend, real_time: bool, stack: contextlib.ExitStack) -> None:
        self.backend, self.config, self.rng = backend, config_of(backend), np.random.default_rng(0)
        self.real_time = (
            real_time or backend.kind == "hardware" or isinstance(self.config.camera, video.CameraKeys)
        )
        self.cables: dict[str, Cable] = {}  # by their sections of the config
        self.ports: list[SerialPort] = []
        self.world: Simulator | None = None
        self._servers: list[Server] = []
        self.clock: Clock = MonotonicClock() if self.real_time else VirtualClock()
        if backend.kind == "emulated":
            self._emulate(stack)
        if backend.kind != "simulated":
            self.clock = ServingClock(self.clock, self._servers)

    def make_port(self, name: str, baud: int) -> SerialPort:
        section = next((it for it, port in serial_sections(self.config).items() if port == name), None)
        if self.backend.kind == "hardware" and section:
            port: SerialPort
            self.cables[section] = port = RealCable(name, baud, to_robot=section == "robot")
            self._servers.append(port)
        else:
            port = (SerialPort if self.real_time else UnguardedPort)(name, baud)
        self.ports.append(port)
        return port

    def _emulate(self, stack: contextlib.ExitStack) -> None:
        config, folder = (
            self.config,
            Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="trundle-"))),
        )
        self.world = world = wiring(config.job).emulated_rig(config, self.rng)
        if world.room and world.dock:  # it would begin on its dock, and tests begin on open floor
            place(world.body, *random_start(world.room.floor, self.rng, CLEARANCE_M))
        for section in emulators(config, world):
            cable = EmulatedCable(functools.partial(_emulator, self.config, world, section), folder / section)
            stack.callback(cable.terminal.close)
            self.cables[section] = cable
            self._servers.append(cable.terminal)
            keys = msgspec.structs.replace(getattr(config, section), port=str(folder / section))
            config = config._replace(**{section: keys})
        if isinstance(config.camera, video.CameraKeys):
            assert world.camera
            stream = stack.enter_context(contextlib.closing(_film(config.camera, world.camera, self.rng)))
            self._servers.append(stream)
            config = config._replace(camera=msgspec.structs.replace(config.camera, source=stream.url))
        assert serial_sections(config).keys() <= self.cables.keys(), "no real device may be opened"
        self.config = config


class Devices(NamedTuple):
    bench: Bench
    robot: Robot
    camera: Camera | None


def config_of(backend: Backend) -> Config:
    if isinstance(backend.config, dict):
        return parse_config(backend.config | {"flash": "unused.flash"}, Path(backend.name))
    config = load_config(backend.config)
    if config.robot.driver == SIM:
        raise BadInput(f'{backend.config} uses the "sim" driver. Name a real robot\'s config, or none.')
    if config.robot.driver == REMOTE:
        raise BadInput(f"{backend.config} has no robot to test. Name the config of the robot's node.")
    if backend.kind == "emulated":
        refuse_node(config, backend.config)
    return config


def kinds_of(backend: Backend) -> set[str]:
    """What `trundle_only` may name. An emulator is on a pseudo-terminal, whatever its config says."""
    config = config_of(backend)
    keys, cables = config.robot, () if backend.kind == "simulated" else serial_sections(config)
    on_udp = backend.kind == "hardware" and is_udp(getattr(keys, "port", None) or "")
    return {keys.driver, *cables, *["udp"] * on_udp}


@contextlib.contextmanager
def connect(backend: Backend, real_time: bool) -> Iterator[Devices]:
    """Only a hardware backend opens the ports that its config names. No backend touches the flash image."""
    with contextlib.ExitStack() as stack:
        bench = Bench(backend, real_time, stack)
        robot, camera = stack.enter_context(open_devices(bench.config, bench.rng, bench.make_port))
        for section, driver in (("robot", robot), ("camera", camera)):
            if isinstance(cable := bench.cables.get(section), RealCable) and isinstance(driver, Session):
                cable.link_writer = driver.port.write
        yield Devices(bench, robot, camera)


def _film(keys: video.CameraKeys, floor: Any, rng: np.random.Generator) -> Stream:
    renderer = video.emulate_video(keys, floor, rng)
    return Stream(lambda: renderer.jpeg(floor.body))


def _emulator(config: Config, world: Simulator, section: str) -> Emulator:
    return emulators(config, world)[section]
