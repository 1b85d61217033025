"""The driver of a video camera. OpenCV can hang, crash and print passwords, so it runs elsewhere."""

import contextlib
import logging
import os
import select
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterator

import msgspec

from trundle.hal.addresses import public_name
from trundle.hal.errors import DeviceError
from trundle.hal.interfaces import Frame
from trundle.hal.video.messages import Report, Settings, to_line

COMMAND = (sys.executable, "-P", "-m", "trundle.hal.video.worker")
STUCK_AFTER_FRAME_S, STUCK_OTHERWISE_S = 2.5, 25.0  # a worker that is silent for so long is replaced
RESTART_AFTER_S = 0.5
FFMPEG_WARNINGS = "24"  # the level of its log at which it gives an HTTP status

log = logging.getLogger(__name__)


class VideoCamera:
    """`poll` only takes what a thread has left for it. Times are those of `MonotonicClock`."""

    def __init__(self, settings: Settings) -> None:
        """Raises DeviceError if the worker cannot run. It does not wait for the camera."""
        self._settings, self._name = settings, public_name(settings.source)
        self._newest: deque[Report] = deque(maxlen=1)
        self._jpeg: bytes | None = None
        self._preview_wanted = False
        self._closing, self._replacing = threading.Event(), threading.Lock()
        self.worker = self._start()
        reports = self._reports()
        first = next(reports, Report(trouble="OpenCV crashed or hung as it was loaded. Install it again."))
        if first.trouble:
            self._end()
            raise DeviceError(first.trouble)
        self._minder = threading.Thread(target=self._mind, args=(reports,), name="video", daemon=True)
        self._minder.start()

    def poll(self, now_s: float) -> Frame | None:
        if not self._newest:
            return None
        report = self._newest.pop()
        if report.trouble:
            raise DeviceError(report.trouble)
        return report.frame

    def preview(self) -> bytes | None:
        """The last small JPEG of the whole picture, if any. Each call asks for a newer one."""
        self._preview_wanted = True
        return self._jpeg

    def close(self) -> None:
        with self._replacing:
            self._closing.set()
            self.worker.kill()
        self._minder.join()

    def _start(self) -> "subprocess.Popen[bytes]":
        # A proxy would be sent the camera's password. In its own session, Ctrl-C does not reach the worker.
        environment = {key: value for key, value in os.environ.items() if not key.lower().endswith("_proxy")}
        environment |= {"OPENBLAS_NUM_THREADS": "1", "OPENCV_FFMPEG_LOGLEVEL": FFMPEG_WARNINGS}
        worker = subprocess.Popen(
            COMMAND,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
            start_new_session=True,
        )
        assert worker.stdin
        worker.stdin.write(to_line(self._settings))
        return worker

    def _end(self) -> None:
        with self.worker:  # which closes its pipes, and waits
            self.worker.kill()

    def _reports(self) -> Iterator[Report]:
        """Until the worker ends or is stuck."""
        pipe, unread, limit_s = self.worker.stdout, b"", STUCK_OTHERWISE_S
        assert pipe
        while select.select([pipe], [], [], limit_s)[0] and (data := pipe.read(65536)):
            *lines, unread = (unread + data).split(b"\n")
            for line in lines:
                report = msgspec.json.decode(line, type=Report)
                limit_s = STUCK_AFTER_FRAME_S if report.frame or report.jpeg else STUCK_OTHERWISE_S
                yield report

    def _take(self, report: Report) -> None:
        if report.frame or report.trouble:
            self._newest.append(report)
        if report.advice:
            log.info("%s", report.advice)
        self._jpeg = report.jpeg or self._jpeg
        if self._preview_wanted and self.worker.stdin:
            self._preview_wanted = False
            with contextlib.suppress(OSError):  # it has just ended
                self.worker.stdin.write(b"?")

    def _mind(self, reports: Iterator[Report]) -> None:
        while True:
            worked = False
            for report in reports:
                worked = worked or report.frame is not None
                self._take(report)
            self._end()
            if not worked:
                trouble = f"The camera {self._name} makes OpenCV crash or hang. Try another size or format."
                self._newest.append(Report(trouble=trouble))
            self._closing.wait(RESTART_AFTER_S)
            with self._replacing:
                if self._closing.is_set():
                    return
                self.worker = self._start()
            reports = self._reports()
