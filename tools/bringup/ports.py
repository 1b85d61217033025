"""The serial ports and cameras of this computer, found without opening any port."""

import contextlib
import getpass
import grp
import os
import shlex
import stat
from pathlib import Path
from typing import NamedTuple

from serial.tools.list_ports import comports

from trundle.hal.addresses import public_name
from trundle.hal.errors import DeviceError
from trundle.hal.port import windows_name
from trundle.hal.video.rpicam import find_module, is_rpicam, list_modules
from trundle.tools.config import Config

DEV = Path("/dev")
CP210X = 0x10C4, 0xEA60  # many boards have this adapter too
VIDEO_CLASS = Path("/sys/class/video4linux")
RAW_SENSORS = "unicam", "rp1-cfe"  # how the nodes of a Raspberry Pi's camera connectors are named


class Found(NamedTuple):
    name: str  # for the config
    device: str
    kind: str  # "serial" or "video"
    about: str
    usb: bool
    problem: str | None


def find_ports() -> list[Found]:
    found, ports = [], sorted(comports())
    identities = [(port.vid, port.pid, port.serial_number, port.location) for port in ports]
    for port, (*identity, location) in zip(ports, identities, strict=True):
        # Cheap adapters have no serial number. Two of a kind share one by-id name, which goes to either.
        twin = any(
            other == identity and str(at).split(":")[0] != str(location).split(":")[0]
            for *other, at in identities
        )
        name = _stable_name(
            port.device,
            "trundle-*",
            *(() if twin else ("serial/by-id/*",)),
            "serial/by-path/*",
            "serial[0-9]",
        )
        usb = port.vid is not None
        about = f"{port.description} ({port.vid:04x}:{port.pid:04x})" if usb else "built in"
        about += ", as comes with LD06 and LD19 lidars" * ((port.vid, port.pid) == CP210X)
        found.append(Found(name, port.device, "serial", about, usb, access_problem(port.device)))
    for node in sorted(VIDEO_CLASS.glob("video*")):
        device = str(DEV / node.name)
        name = _stable_name(device, "v4l/by-id/*", "v4l/by-path/*")
        usb = "usb" in os.path.realpath(node)
        if usb and (node / "index").read_text().strip() == "0":  # the others carry metadata, or are codecs
            about = (node / "name").read_text(errors="replace").strip()
            found.append(Found(name, device, "video", about, usb, access_problem(device)))
    with contextlib.suppress(DeviceError):  # this is no Raspberry Pi
        found += [
            Found(it.source, it.sensor, "video", "Raspberry Pi camera module", False, None)
            for it in list_modules()
        ]
    return sorted(found, key=lambda port: (not port.usb, port.about == "built in"))


def serial_sections(config: Config) -> dict[str, str]:
    """The port of each table of the config that names one."""
    return {name: port for name, keys in config._asdict().items() if (port := getattr(keys, "port", None))}


def camera_problem(source: int | str) -> str | None:
    """Why a video source that belongs to this computer cannot be used, as a sentence."""
    place = f"/dev/video{source}" if isinstance(source, int) else source
    if is_rpicam(place):
        try:
            find_module(place)
        except DeviceError as error:
            return f"The camera {place} {error}."
    if not place.startswith("/dev/"):
        return None
    with contextlib.suppress(OSError):
        if (VIDEO_CLASS / Path(place).resolve().name / "name").read_text().startswith(RAW_SENSORS):
            return f'{place} is the raw sensor of a Raspberry Pi camera. Use source = "rpicam://0".'
    return (problem := access_problem(place)) and f"{public_name(place)} {problem}"


def access_problem(name: str) -> str | None:
    """Why this user cannot open the device, with the remedy."""
    try:
        status = os.stat(name)
    except OSError as error:
        if remedy := windows_name(name):
            return f"{remedy}."
        return f"cannot be found ({error.strerror}). Check its cable, and take its name from trundle ports."
    if not stat.S_ISCHR(status.st_mode):
        return "is not a device. Take its name from trundle ports."
    if os.access(name, os.R_OK | os.W_OK):
        return None
    groups = {group.gr_gid: group.gr_name for group in grp.getgrall() if group.gr_gid}
    if status.st_gid in groups and status.st_mode & 0o060 == 0o060:
        if getpass.getuser() in grp.getgrgid(status.st_gid).gr_mem:
            return f"belongs to {groups[status.st_gid]}, a group that you have just joined. Log in again."
        join = f"sudo usermod -aG {shlex.quote(groups[status.st_gid])} $USER"
        return f"may not be opened by this user. Run `{join}`, and log in again."
    return "may be opened only by its owner. Give it to the dialout group with a udev rule."


def _stable_name(device: str, *patterns: str) -> str:
    links = (link for pattern in patterns for link in sorted(DEV.glob(pattern)))
    return next((str(link) for link in links if os.path.realpath(link) == os.path.realpath(device)), device)
