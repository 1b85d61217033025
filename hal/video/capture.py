"""Keeps a source connected, and reads it without a pause: OpenCV queues the frames that are not taken."""

import math
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import cv2
import numpy as np

from trundle.hal.addresses import public_name
from trundle.hal.errors import DeviceError
from trundle.hal.video.complaints import overhearing
from trundle.hal.video.finder import Picture
from trundle.hal.video.messages import MAX_SIDE_PX, Report, Settings
from trundle.hal.video.rpicam import Jpegs, is_rpicam
from trundle.hal.video.source import is_stream

SILENCE_LIMIT_S = 1.5  # without a byte from a stream
OPEN_LIMIT_S = 10.0  # an H.264 stream opens only at a key frame, and those can be seconds apart
RETRY_EVERY_S = 0.5
BEHIND_LIMIT_S = 2.0
STALL_S = 0.2
SHORTEST_WAIT_S, SHORTEST_WAIT_SHARE = 0.002, 0.2  # of the time that a frame took to get
# TCP if it can, because frames smear when UDP drops a packet. Probing for the frame rate takes seconds.
FFMPEG_OPTIONS = (
    f"rtsp_flags;prefer_tcp|timeout;{round(SILENCE_LIMIT_S * 1e6)}|fpsprobesize;0|analyzeduration;1"
)


class Shot(NamedTuple):
    at_s: float
    picture: Picture


class _Trouble(DeviceError):
    """Continues a sentence that names the camera."""


class _PiCapture:
    """A camera module, with as much of a VideoCapture as is needed here."""

    def __init__(self, settings: Settings) -> None:
        self._jpegs, self._jpeg = Jpegs(str(settings.source), settings.size_px), b""

    def grab(self) -> bool:
        jpeg = self._jpegs.next(SILENCE_LIMIT_S if self._jpeg else OPEN_LIMIT_S)
        if not (jpeg or self._jpeg):
            raise _Trouble(self._jpegs.why_silent())
        self._jpeg = jpeg or self._jpeg
        return jpeg is not None

    def retrieve(self) -> tuple[bool, Any]:
        picture = cv2.imdecode(np.frombuffer(self._jpeg, np.uint8), cv2.IMREAD_COLOR)
        return picture is not None, picture

    def release(self) -> None:
        self._jpegs.close()


def capture(settings: Settings, take: Callable[[Shot], None], tell: Callable[[Report], None]) -> NoReturn:
    source = settings.source
    is_file = isinstance(source, str) and not is_stream(source) and Path(source).is_file()
    ended = False
    while True:
        try:
            if ended:
                raise _Trouble("is a video file, and it has ended. Start again to play it again")
            video: Any = _PiCapture(settings) if is_rpicam(source) else _open(settings, is_file)
            try:
                worked = False
                for shot in _played(video) if is_file else _live(video):
                    take(_checked(shot))
                    worked = True
            finally:
                tell(Report())
                video.release()
            if not worked:
                raise _Trouble("opens, but sends no picture. Check that it is set to MJPEG, H.264 or H.265")
            ended = is_file  # a live source that was working gets one quiet try to come back
        except DeviceError as trouble:
            tell(Report(trouble=f"The camera {public_name(source)} {trouble}."))
            time.sleep(RETRY_EVERY_S)


def _checked(shot: Shot) -> Shot:
    high, wide = shot.picture.shape[:2]
    if max(wide, high) > MAX_SIDE_PX:
        raise _Trouble(f"sends {wide} x {high} pixels, and {MAX_SIDE_PX} is the limit. Lower its resolution")
    return shot


def _open(settings: Settings, is_file: bool) -> cv2.VideoCapture:
    source, began_s = settings.source, time.monotonic()
    if is_stream(source):
        os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = FFMPEG_OPTIONS
        # Time limits work only when given here, with the backend named.
        # Each further decoder thread would add a frame of delay.
        limits = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, round(OPEN_LIMIT_S * 1000), cv2.CAP_PROP_N_THREADS, 1]
        limits += [cv2.CAP_PROP_READ_TIMEOUT_MSEC, round(OPEN_LIMIT_S * 1000)]
        with overhearing() as cause:
            video = cv2.VideoCapture(str(source), cv2.CAP_FFMPEG, limits)
            trouble = cause(time.monotonic() - began_s > SILENCE_LIMIT_S)
    elif is_file:
        video = cv2.VideoCapture(str(source), cv2.CAP_FFMPEG)
        trouble = "is a file that cannot be played. Check that it is a video, and readable"
    elif isinstance(source, int) or Path(source).is_char_device():
        video = cv2.VideoCapture(source, cv2.CAP_ANY if isinstance(source, int) else cv2.CAP_V4L2)
        trouble = "cannot be opened. Check its cable, your access to it, and that nothing else uses it"
        if settings.size_px:
            # Large raw frames are too slow for USB.
            video.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
            video.set(cv2.CAP_PROP_FRAME_WIDTH, settings.size_px[0])
            video.set(cv2.CAP_PROP_FRAME_HEIGHT, settings.size_px[1])
    else:
        raise _Trouble(
            "is no device or file. Check `source`; a stream's address begins with rtsp:// or http://"
        )
    if not video.isOpened():
        raise _Trouble(trouble)
    return video


def _live(video: cv2.VideoCapture | _PiCapture) -> Iterator[Shot]:
    """Only a frame that had to be waited for is known to be new. Any other is as old as the last such one."""
    fresh_s: float | None = None
    keeping_up_s, last_wait_s = time.monotonic(), math.inf
    while True:
        began_s, began_cpu_s = time.monotonic(), time.thread_time()
        if not video.grab():
            return
        now_s, worked_s = time.monotonic(), time.thread_time() - began_cpu_s
        wait_s = now_s - began_s - worked_s
        if wait_s > max(SHORTEST_WAIT_S, SHORTEST_WAIT_SHARE * (now_s - began_s)):
            if wait_s < STALL_S + 2 * last_wait_s:  # after a stall comes the frame that was held up by it
                fresh_s = now_s - worked_s
            keeping_up_s, last_wait_s = now_s, wait_s
        elif now_s - keeping_up_s > BEHIND_LIMIT_S:
            raise _Trouble("sends more than this computer can decode. Lower its resolution or frame rate")
        if fresh_s is not None and (frame := video.retrieve())[0]:
            yield Shot(fresh_s, frame[1])


def _played(video: cv2.VideoCapture) -> Iterator[Shot]:
    """At the speed at which it was filmed."""
    began_s = time.monotonic()
    while (frame := video.read())[0]:
        time.sleep(max(0.0, began_s + video.get(cv2.CAP_PROP_POS_MSEC) / 1000 - time.monotonic()))
        yield Shot(time.monotonic(), frame[1])
