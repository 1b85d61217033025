"""Starts and ends the dashboard's process. Nothing of the web server is imported into the controller."""

import contextlib
import fcntl
import importlib.util
import logging
import os
import re
import secrets
import socket
import struct
import subprocess
import sys
import threading
from collections.abc import Iterator
from multiprocessing import Pipe

from trundle.hal.errors import BadInput
from trundle.tools.client import TOKEN_VARIABLE
from trundle.tools.dashboard.feed import Feed
from trundle.tools.dashboard.last_order import LastOrder, new_descriptor
from trundle.tools.dashboard.messages import LONGEST_FAREWELL_S, Setup
from trundle.tools.missions import Watcher
from trundle.tools.running.runner import Onlooker, Watched

COMMAND = (sys.executable, "-P", "-m", "trundle.tools.dashboard.server")
LOOPBACK, EVERY_ADDRESS = "127.0.0.1", "0.0.0.0"
USUAL_PORT = 8420
SIOCGIFADDR = 0x8915

log = logging.getLogger(__name__)


@contextlib.contextmanager
def reserve(lan: bool, port: int | None) -> Iterator[Onlooker]:
    """Takes the port now. The server starts with the run."""
    if not all(map(importlib.util.find_spec, ("starlette", "uvicorn"))):
        raise BadInput("The dashboard needs a web server. Install Trundle with its `dashboard` extra.")
    chosen = os.environ.get(TOKEN_VARIABLE)
    if chosen and not re.fullmatch(r"[\w-]{16,128}", chosen, re.ASCII):
        raise BadInput(f"{TOKEN_VARIABLE} must be 16 to 128 letters, digits, - or _. Change it, or unset it.")
    token = chosen or secrets.token_hex(12)

    @contextlib.contextmanager
    def onlooker(run: Watched) -> Iterator[Watcher]:
        bound_port = listener.getsockname()[1]
        has_table = not (run.config.network and run.config.camera is None)
        verbs = tuple(it.verb() for it in run.controller.mission.orders)
        setup = Setup(run.config_path, run.config.flash, run.config.job, token, lan, has_table, verbs)
        with _serving(listener, setup, run) as feed:
            for host in _own_addresses() if lan else [LOOPBACK]:
                # A token that outlasts the run is kept out of the logs.
                ending = f" (the token is {TOKEN_VARIABLE})" if chosen else f"#token={token}"
                log.info("Dashboard: http://%s:%d/%s", host, bound_port, ending, extra={"secret": True})
            yield feed.after_tick

    with _listen(EVERY_ADDRESS if lan else LOOPBACK, port) as listener:
        yield onlooker


def _listen(host: str, port: int | None) -> socket.socket:
    if port is None:
        with contextlib.suppress(OSError):  # a second robot on this computer takes any free port
            return socket.create_server((host, USUAL_PORT))
    try:
        return socket.create_server((host, port or 0))
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise BadInput(f"The dashboard cannot have port {port}: {cause}. Choose another.") from error


@contextlib.contextmanager
def _serving(listener: socket.socket, setup: Setup, run: Watched) -> Iterator[Feed]:
    """The server ends when the pipe closes, so it cannot outlive a controller that is killed."""
    theirs, ours = Pipe(duplex=False)
    with theirs, listener, open(new_descriptor()) as shared:
        descriptors = theirs.fileno(), listener.fileno(), shared.fileno()
        feed = Feed(run, LastOrder(shared.fileno()))
        server = subprocess.Popen(
            [*COMMAND, *map(str, descriptors)],
            pass_fds=descriptors,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # out of reach of Ctrl-C
        )
        ours.send(setup)
    sender = threading.Thread(target=feed.send_until_closed, args=(ours,), name="dashboard", daemon=True)
    sender.start()
    with ours, server:
        try:
            yield feed
        finally:
            feed.close()
            with contextlib.suppress(subprocess.TimeoutExpired):
                server.wait(LONGEST_FAREWELL_S + 0.5)
            server.kill()
            sender.join()


def _own_addresses() -> list[str]:
    found = []
    with socket.socket() as asker:
        for _, name in socket.if_nameindex():
            with contextlib.suppress(OSError):  # it has no address
                answer = fcntl.ioctl(asker, SIOCGIFADDR, struct.pack("256s", name.encode()))
                found.append(socket.inet_ntoa(answer[20:24]))
    return found or [LOOPBACK]
