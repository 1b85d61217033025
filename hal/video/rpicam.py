"""Raspberry Pi camera modules. OpenCV sees only their raw sensors, so the maker's rpicam-vid films for it."""

import ctypes
import os
import re
import select
import shutil
import signal
import subprocess
from typing import NamedTuple

from trundle.hal.errors import DeviceError

SCHEME = "rpicam://"
TOOLS = "rpicam-vid", "libcamera-vid"  # its name before Bookworm
FRAMES_PER_S, HEIGHT_PX, QUALITY = 30, 480, 90
LIST_LIMIT_S = 10.0
MOST_JPEG_BYTES = 32 * 1024 * 1024
_START, _END = b"\xff\xd8", b"\xff\xd9"
_PR_SET_PDEATHSIG = 1
_CAMERA = re.compile(r"^(\d+) : (\S+)(.*?)(?=^\d+ : |\Z)", re.MULTILINE | re.DOTALL)
_MODE = re.compile(r"(\d+)x(\d+) \[ *([\d.]+) fps - \(\d+, \d+\)/(\d+)x(\d+) crop\]")
_RIBBON = "Check its ribbon cable, with the power off"


class Module(NamedTuple):
    source: str  # for the config
    sensor: str
    mode_px: tuple[int, int] | None  # the sensor's smallest mode that sees all that it can at full rate


def is_rpicam(source: object) -> bool:
    return isinstance(source, str) and source.startswith(SCHEME)


def list_modules() -> list[Module]:
    """Raises DeviceError, which like all of this module's continues a sentence that names the camera."""
    try:
        listing = subprocess.run(
            [_tool(), "--list-cameras"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=LIST_LIMIT_S,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise DeviceError("cannot be looked for. Try rpicam-vid --list-cameras") from error
    cameras = _CAMERA.findall((listing.stdout + listing.stderr).decode(errors="replace"))
    return [Module(SCHEME + number, sensor, _widest_mode(modes)) for number, sensor, modes in cameras]


def find_module(source: str) -> Module:
    modules = list_modules()
    if not modules:
        raise DeviceError(f"is not found. {_RIBBON}, and that you are in the video group")
    if found := next((it for it in modules if it.source == source), None):
        return found
    raise DeviceError(f"is not found. This computer has {' and '.join(it.source for it in modules)}")


class Jpegs:
    """The frames of a running rpicam-vid, which ends when this process does."""

    def __init__(self, source: str, size_px: tuple[int, int] | None) -> None:
        mode_px = find_module(source).mode_px
        aspect = mode_px[0] / mode_px[1] if mode_px else 4 / 3
        width_px, height_px = size_px or (16 * round(aspect * HEIGHT_PX / 16), HEIGHT_PX)
        options = {
            "camera": source.removeprefix(SCHEME),
            "timeout": 0,
            "verbose": 0,
            "codec": "mjpeg",
            "quality": QUALITY,
            "framerate": FRAMES_PER_S,
            "width": width_px,
            "height": height_px,
            "output": "-",
        }
        if mode_px and width_px <= mode_px[0]:  # left to itself, it crops the view for a small picture
            options["mode"] = "{}:{}".format(*mode_px)
        self._unread, self._words = b"", os.memfd_create("rpicam")
        prctl = ctypes.CDLL(None).prctl
        self._process = subprocess.Popen(
            [_tool(), "--nopreview", "--flush", *(f"--{name}={it}" for name, it in options.items())],
            bufsize=0,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=self._words,
            # Or it could outlive us, and keep the camera. This one call takes no lock.
            preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL),  # noqa: PLW1509
        )

    def next(self, limit_s: float) -> bytes | None:
        """None if it has ended, or is silent for that long."""
        pipe = self._process.stdout
        assert pipe
        while (end := self._unread.find(_END)) < 0:
            data = select.select([pipe], [], [], limit_s)[0] and pipe.read(1024 * 1024)
            if not data or len(self._unread) > MOST_JPEG_BYTES:
                return None
            self._unread += data
        jpeg, self._unread = self._unread[: end + len(_END)], self._unread[end + len(_END) :]
        return jpeg[max(0, jpeg.find(_START)) :]

    def why_silent(self) -> str:
        words = os.pread(self._words, 65536, 0).decode(errors="replace")
        if "failed to acquire" in words:
            return "is busy. Stop the other program that uses it"
        if said := re.search(r"\*\*\* (.*) \*\*\*", words):
            return f"fails: {said[1]}. Check size_px, and try rpicam-hello"
        return f"sends no picture. {_RIBBON}"

    def close(self) -> None:
        with self._process:
            self._process.kill()
        os.close(self._words)


def _tool() -> str:
    if found := next(filter(None, map(shutil.which, TOOLS)), None):
        return found
    raise DeviceError("needs rpicam-vid. Install it with: sudo apt install rpicam-apps-lite")


def _widest_mode(listing: str) -> tuple[int, int] | None:
    modes = [
        (-int(crop_wide) * int(crop_high), int(wide), int(high))
        for wide, high, rate, crop_wide, crop_high in _MODE.findall(listing)
        if float(rate) >= FRAMES_PER_S
    ]
    return min(modes)[1:] if modes else None
