"""`trundle init`: a first config."""

import os
import shlex
import tomllib
from pathlib import Path
from typing import Any

import tomli_w

from trundle.hal.errors import BadInput
from trundle.hal.udp import is_udp
from trundle.tools.bringup.ports import find_ports
from trundle.tools.config_file import parse_config
from trundle.tools.drivers.registry import SIM
from trundle.tools.files import naming

COMMENT_COLUMN = 28
Line = tuple[str, str]  # a setting, and its comment

_BASE = ("wheel_base_m = 0.20", "measure yours, between the wheels' centres")
_COUNTS = "in a turn of a wheel / its circumference; remove without encoders"
ROBOTS: dict[str, list[Line]] = {
    "roomba": [],
    "arduino-bridge": [_BASE, ("counts_per_m = 9400", f"counts {_COUNTS}")],
    "link": [_BASE, ("counts_per_m = 4700", f"edges of channel A {_COUNTS}")],
    SIM: [],
}
_BUMPERS = ("bump_pins = [4, 7]", "your left and right switches, each between its pin and ground")
_KEY_FILE = ('key_file = "board/trundle_link/link.key"', "as `trundle firmware board --wifi` wrote it")
CAMERAS: dict[str, list[Line]] = {
    "video": [('marker = "colours"', "print it with `trundle marker`, and fix it flat on the robot")],
    "pixy2": [('marker = "12"', "the colour code that it was taught in PixyMon")],
    "link": [("marker = 0", "the number of the marker that the board reports")],
    SIM: [],
}
SENSORS: dict[str, list[Line]] = {
    "lidar": [
        ('driver = "ld06"', "or an LD19"),
        ("yaw_deg = 0", "how far its arrow is turned to the robot's left"),
    ],
    "gyro": [('driver = "bno085"', "in its UART-RVC mode")],
}
_RING = "# ring = { centre = [320, 240], inner = 20, outer = 240 }", "a mirror's usable part, in pixels"


def usual_camera(robot: str | None) -> str:
    return {"roomba": "none", SIM: SIM}.get(robot or SIM, "video")


def refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise BadInput(f"{path} exists, and is left alone. Give another name, such as: trundle init new.toml")


def write_config(
    path: Path,
    robot: str,
    camera: str | None,
    port: str | None,
    camera_port: str | None,
    sensors: dict[str, str],
) -> dict[str, Any]:
    """`sensors` are the ports of a lidar and of a gyro, by their tables."""
    camera = camera or ("none" if sensors else usual_camera(robot))
    if camera != "none" and (camera == SIM) != (robot == SIM):
        raise BadInput(
            "A real camera needs a real robot, and a simulated one a simulated robot. Choose --robot."
        )
    if port and robot == SIM:
        raise BadInput("--port is for a real robot. Choose one with --robot.")
    if camera_port and camera in (SIM, "none"):
        raise BadInput("--camera-port is for a real camera. Choose one with --camera.")
    if path.suffix.lower() != ".toml":
        raise BadInput(f"{path}: a config's name ends with .toml. Choose the robot with --robot.")
    try:
        text = _text(path, robot, camera, port, camera_port, sensors)
        data = text.encode()
    except UnicodeEncodeError as error:
        raise BadInput("A name is not UTF-8 text, which a config must be. Choose another.") from error
    config = parse_config(tomllib.loads(text), path)
    mode = 0o600 if "://" in (camera_port or "") else 0o666  # a stream's address may hold a password
    with naming(path), open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(data)
    name = shlex.quote(str(path))
    work = "--start" if camera == "none" else "--goto 200,120"
    step = (
        f"trundle run {name} {work}" if robot == SIM else f"check the file, then run: trundle doctor {name}"
    )
    return {"config": str(path), "job": config.job, "robot": robot, "camera": camera, "next": step}


def _text(
    path: Path, robot: str, camera: str, port: str | None, camera_port: str | None, sensors: dict[str, str]
) -> str:
    sweeps = camera == "none"
    lines = [
        (_set("job", "sweep" if sweeps else "navigate"), ""),
        (_set("flash", path.with_suffix(".flash").name), "keeps what it learns; made on the first run"),
        ("\n[robot]", ""),
        (_set("driver", robot), ""),
    ]
    if robot != SIM:
        only = _only("serial") if camera in ("video", "none") and not sensors else None
        lines += [_place("port", port, only, "/dev/ttyUSB0"), *ROBOTS[robot]]
        lines += [_KEY_FILE] * (robot == "link" and is_udp(port or ""))
        lines += [_BUMPERS] * (sweeps and robot == "arduino-bridge")
    if not sweeps:
        lines += [("\n[camera]", ""), (_set("driver", camera), "")]
        if camera == "video":
            lines.append(_place("source", camera_port, _only("video"), 0))
        elif camera != SIM:
            lines.append(_place("port", camera_port, None, "/dev/ttyUSB1"))
        lines += [*CAMERAS[camera], _RING]
    for table, its_port in sensors.items():
        lines += [(f"\n[{table}]", ""), _place("port", its_port, None, ""), *SENSORS[table]]
    return "".join(f"{line:{COMMENT_COLUMN}}  # {why}\n" if why else f"{line}\n" for line, why in lines)


def _only(kind: str) -> str | None:
    names = [port.name for port in find_ports() if port.kind == kind and (port.usb or kind == "video")]
    return names[0] if len(names) == 1 else None


def _place(key: str, given: str | None, only: str | None, guess: str | int) -> Line:
    if given is None:
        why = "the only one plugged in" if only else "a guess: take the name from `trundle ports`"
        return _set(key, only or guess), why
    if key == "source" and given.isdecimal():
        return _set(key, int(given)), ""
    # Typed from this folder, but read from the config's.
    return _set(key, given if "://" in given else os.path.abspath(os.path.expanduser(given))), ""


def _set(key: str, value: str | int) -> str:
    return tomli_w.dumps({key: value}).strip()
