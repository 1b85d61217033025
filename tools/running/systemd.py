"""Tells systemd that the controller is ready, and feeds its watchdog from the tick. See sd_notify(3)."""

import contextlib
import math
import os
import socket
from collections.abc import Iterator

from trundle.controller.core.controller import Controller, Inputs, Outputs
from trundle.tools.missions import Watcher
from trundle.tools.text import printable

NOTIFY_EVERY_S = 0.25


@contextlib.contextmanager
def notifying(controller: Controller) -> Iterator[Watcher]:
    """Ready means ticking and taking orders: a robot that is asleep must not make the start time out."""
    address = os.environ.get("NOTIFY_SOCKET", "")
    told_s = -math.inf

    def tell(text: str) -> None:
        if address:
            with contextlib.suppress(OSError):  # the next one says it all again
                line.sendto(text.encode(), "\0" + address[1:] if address[0] == "@" else address)

    def watch(inputs: Inputs, outputs: Outputs) -> None:
        nonlocal told_s
        if address and inputs.now_s - told_s >= NOTIFY_EVERY_S:
            told_s, cause = inputs.now_s, controller.warning or controller.fault or controller.waiting
            tell(f"READY=1\nWATCHDOG=1\nSTATUS={controller.state}{f': {printable(cause)}' if cause else ''}")

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
        line.setblocking(False)
        try:
            yield watch
        finally:
            tell("STOPPING=1")
