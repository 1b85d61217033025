"""What a long-running command needs of its process: signals, and a log that cannot block."""

import contextlib
import logging
import queue
import signal
from collections.abc import Callable, Iterator
from logging.handlers import QueueHandler, QueueListener

from trundle.tools.commands.common import printable

ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


@contextlib.contextmanager
def on_ending_signal(react: Callable[[str], None]) -> Iterator[None]:
    """Call `react` with the signal's name. Nothing is raised, so Ctrl-C cannot tear a stop or a save."""
    before = [
        (it, signal.signal(it, lambda number, _: react(signal.Signals(number).name))) for it in ENDING_SIGNALS
    ]
    try:
        yield
    finally:
        for number, handler in before:
            signal.signal(number, handler)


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
        return printable(record.getMessage())
