"""From a backend to open devices, and for emulated ones, to their cables and their world."""

import contextlib
import functools
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from trundle.hal.clock import MonotonicClock
from trundle.hal.errors import BadInput
from trundle.hal.interfaces import Camera, Clock, Robot
from trundle.hal.port import SerialPort
from trundle.sim.clock import VirtualClock
from trundle.sim.emulators.roomba import RoombaEmulator
from trundle.sim.emulators.terminal import Terminal
from trundle.sim.emulators.wire import STEP_S, Emulator
from trundle.sim.simulator import Simulator
from trundle.sim.video.stream import Stream
from trundle.tools.bringup.emulate import emulators, refuse_node
from trundle.tools.config import REMOTE, Config
from trundle.tools.config_file import load_config, parse_config
from trundle.tools.drivers import video
from trundle.tools.drivers.registry import SIM
from trundle.tools.hil.catalogue import Backend
from trundle.tools.missions import wiring
from trundle.tools.running.devices import open_devices


class Cable:
    """The cable to an emulated device, and what can go wrong with it."""

    def __init__(self, make_device: Callable[[], Emulator], link: Path) -> None:
        self._make_device = make_device
        self.terminal = terminal = Terminal(make_device(), link)
        self.disturb, self.stray = terminal.wire.disturb, terminal.wire.stray
        self.unplug, self.plug_in = terminal.unplug, terminal.plug_in

    @property
    def device(self) -> Emulator:
        return self.terminal.wire.device

    @property
    def brushing(self) -> bool:
        device = self.device
        return bool(getattr(device.body if isinstance(device, RoombaEmulator) else device, "brushes", False))

    def reset(self) -> None:
        """The device restarts, as after a brown-out."""
        self.terminal.wire.reset(self._make_device())

    def mend(self) -> None:
        self.disturb()
        self.plug_in()


class Devices(NamedTuple):
    config: Config
    robot: Robot
    camera: Camera | None
    clock: Clock
    real_time: bool
    cables: dict[str, Cable]  # by their sections of the config
    world: Simulator | None


class _ServingClock:
    """The emulators run while the controller sleeps. So bytes cross real terminals even in virtual time."""

    def __init__(self, clock: Clock, servers: list[Terminal | Stream]) -> None:
        self._clock, self._servers = clock, servers

    def now_s(self) -> float:
        return self._clock.now_s()

    def sleep_until(self, time_s: float) -> None:
        while True:
            now_s = self._clock.now_s()
            for server in self._servers:
                server.serve(now_s)
            if now_s >= time_s:
                return
            self._clock.sleep_until(min(time_s, now_s + STEP_S))


class _UnguardedPort(SerialPort):
    """For emulators in virtual time, where a guardian would take a busy computer for a frozen controller."""

    def guard(self, last_words: bytes) -> None:
        pass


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


@contextlib.contextmanager
def connect(backend: Backend, real_time: bool) -> Iterator[Devices]:
    """Only a hardware backend opens the ports that its config names. No backend touches the flash image."""
    config, rng = config_of(backend), np.random.default_rng(0)
    real_time |= backend.kind == "hardware" or isinstance(config.camera, video.CameraKeys)
    clock: Clock = MonotonicClock() if real_time else VirtualClock()
    cables: dict[str, Cable] = {}
    world = None
    with contextlib.ExitStack() as stack:
        if backend.kind == "emulated":
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="trundle-")))
            world = wiring(config.job).emulated_rig(config, rng)
            for section in emulators(config, world):
                cables[section] = Cable(
                    functools.partial(_emulator, config, world, section), folder / section
                )
                stack.callback(cables[section].terminal.close)
                keys = msgspec.structs.replace(getattr(config, section), port=str(folder / section))
                config = config._replace(**{section: keys})
            servers: list[Terminal | Stream] = [cable.terminal for cable in cables.values()]
            if isinstance(config.camera, video.CameraKeys):
                assert world.camera
                stream = stack.enter_context(contextlib.closing(_film(config.camera, world.camera, rng)))
                servers.append(stream)
                config = config._replace(camera=msgspec.structs.replace(config.camera, source=stream.url))
            assert len(servers) == 1 + bool(config.camera), "no real device may be opened"
            clock = _ServingClock(clock, servers)
        robot, camera = stack.enter_context(
            open_devices(config, rng, SerialPort if real_time else _UnguardedPort)
        )
        yield Devices(config, robot, camera, clock, real_time, cables, world)


def _film(keys: video.CameraKeys, floor: Any, rng: np.random.Generator) -> Stream:
    renderer = video.emulate_video(keys, floor, rng)
    return Stream(lambda: renderer.jpeg(floor.body))


def _emulator(config: Config, world: Simulator, section: str) -> Emulator:
    device = emulators(config, world)[section]
    if isinstance(device, RoombaEmulator):  # it would begin on its dock, and tests begin on open floor
        device.body.dock.x_m += 100.0
    return device
