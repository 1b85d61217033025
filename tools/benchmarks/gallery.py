"""The whole contract, as its users run it, against boards with planted bugs on pseudo-terminals."""

import contextlib
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from trundle.sim.emulators.gallery import BUGS, COUNTS_PER_M, WHEEL_BASE_M, GalleryBoard
from trundle.sim.emulators.link import LinkBoardEmulator, RobotSpec
from trundle.sim.emulators.terminal import Terminal
from trundle.sim.emulators.wire import Emulator
from trundle.sim.simulator import Simulator
from trundle.tools.benchmarks import Figures

AT_ONCE = 9  # they mostly sleep
CONFIG = f"""job = "sweep"
flash = "unused.flash"
[robot]
driver = "link"
port = "board"
wheel_base_m = {WHEEL_BASE_M}
counts_per_m = {COUNTS_PER_M}
"""


def measure(quick: bool) -> Iterator[Figures]:
    firmware = LinkBoardEmulator(RobotSpec(WHEEL_BASE_M, COUNTS_PER_M), Simulator(np.random.default_rng(0)))
    boards: list[tuple[str, Emulator]] = [("none", GalleryBoard()), ("none: our firmware", firmware)]
    boards += [(bug, GalleryBoard(bug)) for bug in list(BUGS)[: 1 if quick else None]]
    rows = []
    for first in range(0, len(boards), AT_ONCE):
        rows += run_contract(dict(boards[first : first + AT_ONCE]), *(["-k", "expire"] if quick else []))
    yield Figures(
        "The contract, under --trundle-hardware",
        ["Planted bug", "Its clause", "Exit code", "Verdict", "Clauses that fail"],
        [[bug, BUGS.get(bug, "-"), code, it["verdict"], _failures(it)] for bug, code, it in rows],
    )


def run_contract(boards: dict[str, Emulator], *options: str) -> list[tuple[str, int, dict[str, Any]]]:
    """In real time, all at once. Returns each one's name, exit code and report."""
    command = [sys.executable, "-m", "pytest", "--pyargs", "trundle.tools.hil.contract", *options]
    command += ["--trundle-hardware=robot.toml", "--trundle-report=report.json"]
    with contextlib.ExitStack() as stack:
        terminals, runs = [], []
        for name, board in boards.items():
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="trundle-")))
            (folder / "robot.toml").write_text(CONFIG)
            terminals.append(stack.enter_context(contextlib.closing(Terminal(board, folder / "board"))))
            process = stack.enter_context(subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL))
            stack.callback(process.kill)
            runs.append((name, process, folder / "report.json"))
        while any(process.poll() is None for _, process, _ in runs):
            for terminal in terminals:
                terminal.serve(time.monotonic())
            time.sleep(0.004)
        return [(name, it.returncode, json.loads(path.read_text())["backends"][0]) for name, it, path in runs]


def _failures(report: dict[str, Any]) -> str:
    failed = [it for it in report["tests"] if it["outcome"] in ("failed", "error")]
    return ", ".join(dict.fromkeys((it["clause"] or it["test"]).partition(":")[0] for it in failed)) or "-"
