"""The local socket on which a running controller takes orders: a line of JSON each way."""

import contextlib
import fcntl
import hashlib
import os
import socket
import socketserver
import stat
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from pathlib import Path

import msgspec

from trundle.controller.orders import Answer, Order
from trundle.hal.errors import BadInput
from trundle.tools.files import naming

MAX_ORDER_BYTES = 4096
PATIENCE_S = 2.0
ORDER_TTL_S = 1.0  # less than the patience: once a sender has given up, its order cannot start the robot

# Orders from every source, each with the place for its answer if anyone waits for one.
OrderQueue = deque[tuple[Order, Future[Answer] | None]]


class NoAnswer(Exception):
    """The order may not have been carried out."""


def to_json(content: object) -> bytes:
    """A job's status and scene may hold NumPy's numbers and arrays."""
    return msgspec.json.encode(content, enc_hook=lambda array: array.tolist())


def socket_path(config_path: Path) -> Path:
    """Named after the config's path, not its contents, so that stop works while it is being edited."""
    return _private_file(config_path, ".sock")


@contextlib.contextmanager
def claim(path: Path) -> Iterator[None]:
    """Be the only controller that uses this config or image. The claim ends with the process."""
    lock_path = _private_file(path, ".lock")
    with contextlib.ExitStack() as stack:
        with naming(lock_path):
            lock = stack.enter_context(lock_path.open("w"))
            folder = os.open(lock_path.parent, os.O_RDONLY)
        stack.callback(os.close, folder)
        fcntl.flock(folder, fcntl.LOCK_SH)  # systemd clears old files out of /tmp, but not of a locked folder
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise BadInput(
                f"{path} is busy: another trundle run is using it. Stop that one first."
            ) from error
        yield


@contextlib.contextmanager
def listen(config_path: Path, queue: OrderQueue) -> Iterator[None]:
    class Handler(socketserver.StreamRequestHandler):
        timeout = PATIENCE_S

        def handle(self) -> None:
            with contextlib.suppress(OSError):  # the sender has gone, or the tick has
                answer = _answer(self.rfile.readline(MAX_ORDER_BYTES), queue)
                self.wfile.write(to_json(answer) + b"\n")

    class Server(socketserver.ThreadingUnixStreamServer):
        daemon_threads = True
        request_queue_size = 128  # a full backlog would turn a stop away

    path = socket_path(config_path)
    with claim(config_path):
        path.unlink(missing_ok=True)  # left by a controller that was killed
        with naming(path):
            server = Server(str(path), Handler)
        with server:
            path.chmod(0o600)
            threading.Thread(target=server.serve_forever, args=(0.1,), name="orders", daemon=True).start()
            try:
                yield
            finally:
                path.unlink(missing_ok=True)
                server.shutdown()


def send(config_path: Path, order: Order) -> Answer:
    """Returns once a tick has carried the order out, and has told the motors."""
    order = msgspec.structs.replace(order, expires_s=time.monotonic() + ORDER_TTL_S)
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(PATIENCE_S)
        try:
            connection.connect(str(socket_path(config_path)))
            connection.sendall(msgspec.json.encode(order) + b"\n")
            return msgspec.json.decode(connection.makefile("rb").readline(), type=Answer)
        except (FileNotFoundError, ConnectionRefusedError) as error:
            raise NoAnswer(
                f"No controller of yours is running {config_path}. Start one with trundle run."
            ) from error
        except (OSError, msgspec.DecodeError) as error:
            raise NoAnswer(
                f"The controller of {config_path} did not confirm the order. Check on the robot."
            ) from error


def _answer(line: bytes, queue: OrderQueue) -> Answer:
    try:
        order = msgspec.json.decode(line, type=Order)
    except (ValueError, RecursionError) as error:
        return Answer(f"That is not an order: {error}.", {})
    answer: Future[Answer] = Future()
    queue.append((order, answer))
    return answer.result(PATIENCE_S)


def _private_file(path: Path, suffix: str) -> Path:
    # Not TMPDIR or XDG_RUNTIME_DIR: a service and a shell see different ones, and must meet.
    folder = Path(f"/tmp/trundle-{os.getuid()}")
    with naming(folder):
        folder.mkdir(mode=0o700, exist_ok=True)
        found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise BadInput(f"{folder} is open to other users, so orders would not be private. Remove it.")
    return folder / (hashlib.sha256(os.path.realpath(bytes(path))).hexdigest()[:24] + suffix)
