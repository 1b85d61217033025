"""`trundle emulate`: serves devices on pseudo-terminals and loopback, and writes a ready config."""

import contextlib
import logging
import math
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from trundle.hal.errors import BadInput
from trundle.hal.video.marker import parse_marker
from trundle.sim.emulators.bno085 import Bno085Emulator
from trundle.sim.emulators.ld06 import Ld06Emulator
from trundle.sim.emulators.terminal import Terminal
from trundle.sim.emulators.wire import Emulator
from trundle.sim.simulator import Simulator
from trundle.sim.team.arena import Bodies
from trundle.sim.video.stream import HOST, Stream
from trundle.tools.config import Config
from trundle.tools.config_file import locate, parse_config, read_toml
from trundle.tools.drivers import video
from trundle.tools.drivers.registry import SIM, camera_driver, is_own, robot_driver
from trundle.tools.files import naming, read_text, require_plain, write_whole
from trundle.tools.missions import wiring
from trundle.tools.running.channel import claim
from trundle.tools.running.process import background_log, on_ending_signal
from trundle.tools.team.example import emulated_example

HEADER = "# Written by trundle emulate. These ports exist while it runs.\n"
SERVE_EVERY_S = 0.002

log = logging.getLogger(__name__)


def emulators(config: Config, rig: Simulator) -> dict[str, Emulator]:
    """The serial devices, by their sections of the config."""
    devices = {"robot": robot_driver(config.robot.driver).emulate_robot(config.robot, rig)}
    if config.camera and not isinstance(config.camera, video.CameraKeys):
        devices["camera"] = camera_driver(config.camera.driver).emulate_camera(config.camera, rig.look)
    if config.gyro:
        devices["gyro"] = Bno085Emulator(rig)
    if (lidar := config.lidar) and rig.lidar:
        if is_own(lidar.driver):
            raise BadInput(f"The lidar of {lidar.driver} cannot be emulated. Try it with an ld06.")
        devices["lidar"] = Ld06Emulator(
            rig.lidar, rig.body, complex(lidar.x_m, lidar.y_m), math.radians(lidar.yaw_deg)
        )
    return devices


def team_emulators(config: Config, arena: Bodies) -> dict[str, Emulator]:
    """The same for several robots, each of which is "robot-" and its name."""
    assert config.camera
    rigs, camera = arena.simulators, config.camera
    devices = {
        f"robot-{it.name}": robot_driver(it.driver).emulate_robot(it, rigs[str(it.marker)])
        for it in config.robots
    }
    if not isinstance(camera, video.CameraKeys):
        if not (emulate_markers := getattr(camera_driver(camera.driver), "emulate_markers", None)):
            raise BadInput(
                f"{camera.driver} cannot be emulated for several robots. Try it with video or pixy2."
            )
        devices["camera"] = emulate_markers(camera, {marker: it.look for marker, it in rigs.items()})
    return devices


def refuse_node(config: Config, path: Path) -> None:
    if config.network:
        raise BadInput(
            f"{path} is a node of a network, and cannot be emulated alone. Try trundle demo network."
        )


def emulate(path: Path, job: str, seed: int, for_s: float, robots: int = 1) -> dict[str, Any]:
    """Serve until a signal or the time limit, and return where the robot truly ended."""
    ready_path, data, unwritten = _ready_config(path, job, robots)
    config, rng = parse_config(data, ready_path), np.random.default_rng(seed)
    if config.robots:
        arena = wiring(config.job).team_rig(config, rng)
        rigs, devices = [*arena.simulators.values()], team_emulators(config, arena)
    else:
        rigs = [wiring(config.job).emulated_rig(config, rng)]
        devices = emulators(config, rigs[0])
    endings: list[str] = []
    with contextlib.ExitStack() as stack:
        stack.enter_context(background_log())
        stack.enter_context(on_ending_signal(endings.append))
        servers: list[Terminal | Stream] = [
            stack.enter_context(_terminal(device, ready_path, section)) for section, device in devices.items()
        ]
        if isinstance(config.camera, video.CameraKeys):
            servers.append(
                stream := stack.enter_context(contextlib.closing(_stream(config.camera, rigs, rng)))
            )
            data["camera"]["source"] = stream.url
        if unwritten:
            write_whole(ready_path, (HEADER + tomli_w.dumps(data)).encode())
        log.info("Ready. In another terminal: trundle run %s", ready_path)
        end_s = time.monotonic() + for_s
        while not endings and (now_s := time.monotonic()) < end_s:
            for server in servers:
                server.serve(now_s)
            time.sleep(SERVE_EVERY_S)
    truths = {it.name: rig.truth() for it, rig in zip(config.robots, rigs, strict=False)}
    return {"config": str(ready_path), **(arena.truth() | {"robots": truths} if truths else rigs[0].truth())}


@contextlib.contextmanager
def _terminal(device: Emulator, ready_path: Path, section: str) -> Iterator[Terminal]:
    link = _link_path(ready_path, section)
    with contextlib.closing(Terminal(device)) as terminal, claim(link.with_suffix(".served")):
        with naming(link):
            if link.is_symlink():
                link.unlink()
            link.symlink_to(terminal.path)
        log.info("%s: %s (%s)", section, link, terminal.path)
        try:
            yield terminal
        finally:
            link.unlink(missing_ok=True)


def _stream(camera: video.CameraKeys, rigs: list[Simulator], rng: np.random.Generator) -> Stream:
    world, markers = rigs[0].camera, [parse_marker(it) for it in camera.markers]
    assert world
    renderer = video.emulate_video(camera, world, rng)
    port = _stream_port(camera.source) or 0

    def picture() -> bytes:
        return renderer.jpeg(*(seen.body for it in rigs if (seen := it.camera_now())), markers=markers)

    try:
        stream = Stream(picture, port)
    except OSError as error:
        raise BadInput(
            f"Cannot serve video on port {port}: {error.strerror}. Change the port in `source`."
        ) from error
    log.info("camera: %s", stream.url)
    return stream


def _stream_port(source: object) -> int | None:
    """Of an address that `Stream` can serve."""
    ours = re.fullmatch(rf"http://{re.escape(HOST)}:([0-9]+)/video", str(source))
    return int(ours[1]) if ours and 0 < int(ours[1]) < 2**16 else None


def _ready_config(path: Path, job: str, robots: int) -> tuple[Path, dict[str, Any], bool]:
    """Its path, its contents, and whether they are yet to be written.

    A missing file is written, and one of ours is reused. A user's own gets a twin, and is left alone.
    """
    if not os.path.exists(path):
        with naming(path):
            require_plain(path)
            if (meant := path.with_suffix(".toml")).exists():  # the two would share an image
                raise BadInput(f"does not exist. Did you mean {meant}? If not, choose another name")
        example = emulated_example(job, robots) if robots > 1 else wiring(job).emulated_example
        return path, _on_emulators({"job": job} | example, path), True
    data = read_toml(path)
    config = parse_config(data, path)
    if config.robot.driver == SIM:
        raise BadInput(f'{path} uses the "sim" driver, which needs no emulator. Run it with trundle run.')
    tables = data["robot"] if config.robots else [data.get("robot", {})]
    if not all("port" in it for it in tables):
        raise BadInput(f"{path} has no robot on a serial port to emulate. Give a config that has one.")
    refuse_node(config, path)
    port, link = Path(locate(tables[0]["port"], path)), _link_path(path, _robot_section(tables[0]))
    source = data.get("camera", {}).get("source")
    ours = all(Path(it["port"]).name == _link_path(path, _robot_section(it)).name for it in tables)
    if ours and (source is None or _stream_port(source)):
        if os.path.realpath(port.parent) == os.path.realpath(link.parent):
            return path, data, False
        if read_text(path).startswith(HEADER):  # its folder has been moved, or copied
            return path, _on_emulators(data, path), True
    twin = path.with_suffix(".emulated.toml")
    if os.path.exists(twin) and not read_text(twin).startswith(HEADER):
        raise BadInput(f"{twin} exists, and trundle emulate did not write it. Move it away.")
    data.pop("mqtt", None)  # or the twin would take the real robot's commands
    return twin, _on_emulators(data, twin), True


def _on_emulators(data: dict[str, Any], ready_path: Path) -> dict[str, Any]:
    # Its own image: what an emulated robot learns must not reach the real one's.
    data = data | {"flash": ready_path.with_suffix(".flash").name}
    for section in ("robot", "camera", "gyro", "lidar"):
        if isinstance(tables := data.get(section), list):
            data[section] = [it | {"port": str(_link_path(ready_path, _robot_section(it)))} for it in tables]
        elif "source" in data.get(section, {}):  # the real one, and any password in it, is not copied
            data[section] = data[section] | {"source": f"http://{HOST}/video"}
        elif section in data:
            data[section] = data[section] | {"port": str(_link_path(ready_path, section))}
    return data


def _robot_section(table: dict[str, Any]) -> str:
    return f"robot-{table['name']}" if "name" in table else "robot"


def _link_path(config_path: Path, section: str) -> Path:
    """A name that stays the same, whichever pseudo-terminal is behind it."""
    return config_path.absolute().with_suffix(f".{section}.pty")
