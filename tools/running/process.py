"""What a long-running command needs of its process: signals, a log that cannot block, and lean memory."""

import contextlib
import ctypes
import logging
import os
import queue
import select
import signal
import threading
import time
from collections.abc import Callable, Iterator
from logging.handlers import QueueHandler, QueueListener

from trundle.tools.text import printable

ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
OUTPUT_PATIENCE_S, OUTPUT_CHECKS = 1.0, 5
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # of glibc's malloc.h
LARGE_BYTES = 256 * 1024  # less than a stored policy
SPARE_BYTES = 2 * 1024 * 1024  # kept, or a search would ask the kernel for its arrays on every tick


def return_freed_memory() -> None:
    """Left to itself, glibc keeps for each thread the most that its saves or checkpoints ever took."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, LARGE_BYTES)
        mallopt(_M_TRIM_THRESHOLD, SPARE_BYTES)
        mallopt(_M_ARENA_MAX, 1)


@contextlib.contextmanager
def on_ending_signal(react: Callable[[str], None]) -> Iterator[None]:
    """Call `react` with the signal's name. Nothing is raised, so Ctrl-C cannot tear a stop or a save."""
    received: list[str] = []

    def handle(number: int, frame: object) -> None:
        received.append(signal.Signals(number).name)
        react(received[-1])

    before = [(it, signal.signal(it, handle)) for it in ENDING_SIGNALS]
    try:
        yield
    finally:
        for number, handler in before:
            signal.signal(number, handler)
        if received:
            threading.Thread(target=_exit_if_output_blocks, name="last words", daemon=True).start()


def _exit_if_output_blocks() -> None:
    """Only the last lines are left to write. A process that was told to end does not wait for them."""
    for _ in range(OUTPUT_CHECKS):
        time.sleep(OUTPUT_PATIENCE_S)
        if len(select.select([], [1, 2], [], OUTPUT_PATIENCE_S)[1]) < 2:
            os._exit(1)


@contextlib.contextmanager
def background_log() -> Iterator[None]:
    """Another thread writes to stderr, since a full pipe or a paused terminal would stall the tick."""
    records: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
    handler, listener = QueueHandler(records), QueueListener(records, logging.StreamHandler())
    handler.setFormatter(_OneLine())
    logger = logging.getLogger("trundle")
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    listener.start()
    try:
        yield
    finally:
        logger.removeHandler(handler)
        listener.stop()


class _OneLine(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(record.getMessage(), secret=hasattr(record, "secret"))
