"""One line at the foot of the terminal that says what a run is doing. Another thread writes it."""

import contextlib
import io
import math
import os
import queue
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any, TextIO

from rich.cells import set_cell_size

from trundle.controller.core.controller import Inputs, Outputs
from trundle.tools.missions import Watcher
from trundle.tools.running.link_health import LinkHealth
from trundle.tools.running.runner import Onlooker, Watched
from trundle.tools.text import printable

EVERY_S = 0.25
ERASE = "\r\x1b[K"
COLOURS = {"running": 32, "docking": 36, "charging": 36, "paused": 33, "booting": 33, "fault": 31}
FIGURES = {
    "position_px": "at {0[0]:.0f},{0[1]:.0f}",
    "in_control": "steered by {}",
    "activity": "{}",
    "progress": "{:.0%} done",
    "driven_m": "{:.0f} m driven",
    "battery": "battery {:.0%}",
    "arrivals": "{} arrived",
    "updates": "{:,} updates",
}


def describe(status: dict[str, Any], links: dict[str, dict[str, Any]]) -> str:
    """The most pressing first, since a narrow terminal cuts off the rest."""
    parts = [
        status["state"],
        status["warning"],
        status["fault"] or status["waiting"],
        status["flash_error"],
        *(f"no word from the {name}" for name, link in links.items() if not link["fresh"]),
        *(form.format(status[key]) for key, form in FIGURES.items() if status.get(key) is not None),
        *(f"{name} {link['rate_hz']:.0f} Hz" for name, link in links.items() if link["fresh"]),
        status["overruns"] and f"{status['overruns']} overruns",
    ]
    return printable(" | ".join(filter(None, parts)))


@contextlib.contextmanager
def status_line() -> Iterator[Onlooker]:
    """Meanwhile, whatever else is written to stderr appears above the line."""
    terminal = _Terminal(sys.stderr)

    @contextlib.contextmanager
    def onlooker(run: Watched) -> Iterator[Watcher]:
        links, shown_s = LinkHealth(run.config), -math.inf
        lines: queue.SimpleQueue[str] = queue.SimpleQueue()

        def watch(inputs: Inputs, outputs: Outputs) -> None:
            nonlocal shown_s
            links.note(inputs)
            if time.monotonic() - shown_s >= EVERY_S and lines.empty():  # not while the terminal is paused
                shown_s = time.monotonic()
                lines.put(describe(run.status(), links.report(inputs.now_s)))

        def write() -> None:
            with contextlib.suppress(OSError):  # the terminal has gone
                for line in iter(lines.get, ""):
                    terminal.show(line)
                terminal.show("")

        writer = threading.Thread(target=write, name="status line", daemon=True)
        writer.start()
        try:
            yield watch
        finally:
            lines.put("")
            writer.join(1.0)  # the terminal may be paused, and the run has yet to save

    with contextlib.redirect_stderr(terminal):
        yield onlooker


class _Terminal(io.TextIOBase):
    def __init__(self, stream: TextIO) -> None:
        self._stream, self._lock, self._shown = stream, threading.Lock(), False

    def write(self, text: str) -> int:
        self._replace_line(text, stays=True)
        return len(text)

    def show(self, line: str) -> None:
        if self._in_background():
            return
        columns = os.get_terminal_size(self._stream.fileno()).columns or 80
        state, space, rest = set_cell_size(line, columns - 1).rstrip().partition(" ")
        if state in COLOURS and not os.environ.get("NO_COLOR"):
            state = f"\x1b[1;{COLOURS[state]}m{state}\x1b[0m"
        self._replace_line(state + space + rest, stays=not line)

    def _replace_line(self, text: str, *, stays: bool) -> None:
        with self._lock:
            self._stream.write(ERASE * self._shown + text)
            self._stream.flush()
            self._shown = not stays

    def _in_background(self) -> bool:
        """The line would then be written over the shell's prompt."""
        try:
            return os.tcgetpgrp(self._stream.fileno()) != os.getpgrp()
        except OSError:  # a terminal, but not the one that controls this process
            return False
