"""The local socket on which a running controller takes orders: a line of JSON each way."""

import contextlib
import functools
import hashlib
import operator
import os
import socket
import socketserver
import struct
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from trundle.controller.core.orders import HALTS, MAY_BE_MOVING, Answer, Order
from trundle.hal.errors import BadInput
from trundle.tools.errors import NoAnswer
from trundle.tools.missions import order_kinds
from trundle.tools.running.journal import AskEvents, Events, Journal

MAX_ORDER_BYTES = 4096
EVIDENCE_S = 2.0  # for a robot to come to rest, or a save to be written
PATIENCE_S = EVIDENCE_S + 1.0
ORDER_TTL_S = 1.0  # less than the patience: once a sender has given up, its order cannot start the robot
LATE = "The order arrived too late. Send it again."
_PEER = struct.Struct("iII")  # process, user and group

Reply = TypeVar("Reply")

# Orders from every source, each with the place for its answer if anyone waits for one.
OrderQueue = deque[tuple[Order, Future[Answer] | None]]


class _Give(msgspec.Struct, tag=True):
    order: msgspec.Raw
    given_s: float  # no later than when its sender meant it


def to_json(content: object) -> bytes:
    """A job's status and scene may hold NumPy's numbers and arrays."""
    return msgspec.json.encode(content, enc_hook=lambda array: array.tolist())


def socket_name(config_path: Path) -> str:
    """Named after the config's path, not its contents, so that stop works while it is being edited."""
    return _abstract_name(config_path, f"orders-{os.getuid()}")


@contextlib.contextmanager
def claim(path: Path) -> Iterator[None]:
    """Be the only controller that uses this config or image. The claim ends with the process."""
    with socket.socket(socket.AF_UNIX) as lock:
        try:
            lock.bind(_abstract_name(path, "lock"))
        except OSError as error:
            raise _busy(path) from error
        yield


@contextlib.contextmanager
def listen(config_path: Path, queue: OrderQueue) -> Iterator[Journal]:
    """The journal is to be shown every tick."""
    desk = _Desk(queue)

    class Handler(socketserver.StreamRequestHandler):
        timeout = PATIENCE_S

        def handle(self) -> None:
            with contextlib.suppress(OSError):  # the sender has gone, or the tick has
                answer = desk.answer(self.rfile.readline(2 * MAX_ORDER_BYTES))
                self.wfile.write(to_json(answer) + b"\n")

    class Server(socketserver.ThreadingUnixStreamServer):
        daemon_threads = True
        request_queue_size = 128  # a full backlog would turn a stop away

        def verify_request(self, request: Any, client_address: Any) -> bool:
            return _is_own_user(request)

    with claim(config_path):
        try:
            server = Server(socket_name(config_path), Handler)
        except OSError as error:
            raise _busy(config_path) from error
        with server:
            threading.Thread(target=server.serve_forever, args=(0.1,), name="orders", daemon=True).start()
            try:
                yield desk.journal
            finally:
                server.shutdown()


def send(config_path: Path, order: Order, given_s: float | None = None) -> Answer:
    """Returns once the order has had its effect. Raises NoAnswer unless there is evidence of that."""
    now_s = time.monotonic()
    sealed = msgspec.json.encode(msgspec.structs.replace(order, expires_s=now_s + ORDER_TTL_S))
    request = _Give(msgspec.Raw(sealed), now_s if given_s is None else min(now_s, given_s))
    answer = _ask(config_path, request, Answer, halt=isinstance(order, HALTS))
    if answer.doubt:
        raise NoAnswer(answer.doubt)
    return answer


def ask_events(config_path: Path, question: AskEvents) -> Events:
    return _ask(config_path, question, Events)


def _ask(config_path: Path, request: _Give | AskEvents, kind: type[Reply], *, halt: bool = False) -> Reply:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(PATIENCE_S)
        try:
            connection.connect(socket_name(config_path))
            if not _is_own_user(connection):
                raise ConnectionRefusedError
            connection.sendall(msgspec.json.encode(request) + b"\n")
            return msgspec.json.decode(connection.makefile("rb").readline(), type=kind)
        except ConnectionRefusedError as error:
            remedy = "If the robot is moving, cut its power." if halt else "Start one with trundle run."
            raise NoAnswer(f"No controller of yours is running {config_path}. {remedy}") from error
        except (OSError, msgspec.DecodeError) as error:
            what = "confirm the order" if isinstance(request, _Give) else "answer"
            remedy = MAY_BE_MOVING if halt else "Check on the robot."
            raise NoAnswer(f"The controller of {config_path} did not {what}. {remedy}") from error


class _Desk:
    def __init__(self, queue: OrderQueue) -> None:
        self.journal = Journal()
        self._queue, self._turn = queue, threading.Lock()

    def answer(self, line: bytes) -> Answer | Events:
        try:
            request = msgspec.json.decode(line, type=_Give | AskEvents)
            if isinstance(request, AskEvents):
                return self.journal.answer(request)
            order = msgspec.json.decode(
                request.order, type=functools.reduce(operator.or_, order_kinds().values())
            )
        except (ValueError, RecursionError) as error:
            return Answer(f"That is not an order: {error}.", {})
        answer: Future[Answer] = Future()
        with self._turn:
            if isinstance(order, HALTS):
                self.journal.halted_s = time.monotonic()
            elif order.trigger and request.given_s < self.journal.halted_s:  # a stop has overtaken it
                return Answer(LATE, {})
            self._queue.append((order, answer))
        return msgspec.structs.replace(answer.result(PATIENCE_S), run=self.journal.run)


def _abstract_name(path: Path, use: str) -> str:
    """Linux keeps such a socket outside the file system, where no clean-up can remove it."""
    return f"\0trundle-{use}-{hashlib.sha256(os.path.realpath(bytes(path))).hexdigest()[:32]}"


def _is_own_user(connection: socket.socket) -> bool:
    """An abstract socket has no permissions, so each end asks the kernel who the other is."""
    _, user, _ = _PEER.unpack(connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _PEER.size))
    return bool(user == os.geteuid())


def _busy(path: Path) -> BadInput:
    return BadInput(f"{path} is busy: another trundle run is using it. Stop that one first.")
