"""The guardian itself: stops a robot when its controller dies or freezes. guardian.py starts it.

It runs in a bare interpreter, so that it is small and starts quickly, and can import nothing of Trundle.
Arguments: its name, the socket to the controller, the controller's process id, the seconds of silence
that mean a freeze, the open port, and in hex the bytes that stop the robot.
"""

import os
import select
import signal
import sys
from collections.abc import Callable

REPEATS = 3  # one stop may be damaged on the wire
REPEAT_EVERY_S = 0.05


def guard(line: int, controller: int, silence_s: float, stop: Callable[[], object]) -> None:
    # A service manager sends SIGTERM to us and to the controller alike, and we must be the last to go.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, signal.SIG_IGN)
    heard = select.poll()
    heard.register(line, select.POLLIN)
    _put(line, b".")  # ready
    armed, stops = False, 0  # before the first heartbeat the device may not be what the config says
    while os.getppid() == controller:  # a child of the controller may hold its end of the socket open
        if heard.poll(1000 * (REPEAT_EVERY_S if 0 < stops < REPEATS else silence_s)):
            if not _take(line):
                break
            _put(line, b".")
            armed, stops = True, 0
        elif armed and stops < REPEATS:
            stop()
            stops += 1
    for _ in range(REPEATS if armed else 0):
        stop()
        select.select([], [], [], REPEAT_EVERY_S)


def _take(line: int) -> bytes:
    try:
        return os.read(line, 4096)
    except OSError:
        return b""


def _put(descriptor: int, data: bytes) -> None:
    """Never blocks. What is lost or torn here, the next repeat mends."""
    try:
        os.write(descriptor, data)
    except OSError:
        return


if __name__ == "__main__":
    _, _, line, controller, silence_s, port, words = sys.argv
    guard(int(line), int(controller), float(silence_s), lambda: _put(int(port), bytes.fromhex(words)))
