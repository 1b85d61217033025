"""The controller's hold on a guardian: a second process that can stop the robot too."""

import contextlib
import math
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

from trundle.hal.errors import DeviceError

FREEZE_S = 0.3  # fifteen ticks, which leaves 200 ms of the promised 500 for the stop to arrive
BEAT_EVERY_S = 0.01
MAX_UNANSWERED_BEATS = 50  # counted and not timed, so that a pause of our own is not blamed on the guardian
START_LIMIT_S = 10.0
EXIT_LIMIT_S = 2.0
_PROGRAM = Path(__file__).with_name("guardian_process.py")


class Guardian:
    def __init__(self, program: bytes, port: int | None = None, last_words: bytes = b"") -> None:
        """It starts up meanwhile. From the first `beat` on, it stops the robot if the beats end."""
        self._beat_s = math.inf
        self._unanswered, self._ready, self._ready_by_s = 0, False, time.monotonic() + START_LIMIT_S
        self._line, theirs = socket.socketpair()
        # Nothing in its command line says "trundle", so `pkill -9 -f trundle` does not take it along.
        command = [os.path.realpath(sys.executable), "-I", "-S", "-", "motor-guardian"]
        arguments = [theirs.fileno(), os.getpid(), FREEZE_S, port, last_words.hex()]
        with theirs, open(os.memfd_create("guardian"), "w+b", buffering=0) as source:
            source.write(program)
            source.seek(0)
            self._process = subprocess.Popen(
                [*command, *map(str, arguments)],
                stdin=source,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[it for it in (port, theirs.fileno()) if it is not None],
                cwd="/",
                start_new_session=True,  # out of reach of Ctrl-Z, and of a kill of our process group
            )

    @classmethod
    def of_port(cls, port: int, last_words: bytes) -> "Guardian":
        return cls(_PROGRAM.read_bytes(), port, last_words)

    @property
    def lapsed(self) -> bool:
        """The last beat is so old that the guardian may have stopped the robot."""
        return time.monotonic() - self._beat_s > FREEZE_S

    def is_ready(self, *, wait: bool) -> bool:
        """Raises DeviceError if it will never be."""
        if self._ready:
            return True
        self._line.settimeout(max(0.0, self._ready_by_s - time.monotonic()) if wait else 0.0)
        try:
            self._ready = bool(self._line.recv(1))
        except OSError as error:
            if isinstance(error, BlockingIOError) and time.monotonic() < self._ready_by_s:
                return False
        if not self._ready:
            self.dismiss(stopped=True)
            raise DeviceError(
                "The guardian process did not start. Check that the computer has memory to spare."
            )
        self._line.setblocking(False)
        return True

    def beat(self) -> bool:
        """False if this beat came too late. Raises DeviceError if the guardian is gone or frozen."""
        self.is_ready(wait=True)
        now_s = time.monotonic()
        if 0 <= now_s - self._beat_s < BEAT_EVERY_S:
            return True
        self._unanswered += 1
        try:
            self._line.send(b".")
            if self._line.recv(4096):
                self._unanswered = 0
        except BlockingIOError:
            pass
        except OSError as error:
            raise DeviceError("The guardian process has died. Find out what killed it.") from error
        if self._unanswered > MAX_UNANSWERED_BEATS:
            raise DeviceError("The guardian process has frozen. Find out what stopped it.")
        in_time, self._beat_s = not self.lapsed, now_s
        return in_time

    def dismiss(self, *, stopped: bool) -> None:
        """Returns once it has let go of the port. Unless the robot is `stopped`, it first stops it."""
        if not stopped:
            self._line.close()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(EXIT_LIMIT_S)
        self._process.kill()
        self._process.wait()
        self._line.close()
