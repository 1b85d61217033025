"""How long commands take, from launch to exit."""

import shutil
from collections.abc import Iterator
from statistics import median

from trundle.tools.benchmarks import Figures
from trundle.tools.benchmarks.speed.shell import Ran, scratch_shell
from trundle.tools.store.policies import FACTORY

TARGETS_S = {
    "--help": 0.3,
    "flash f.policy r.flash": 0.3,
    "inspect r.flash": 0.3,
    "demo": 10,
    "demo sweep": 10,
    "demo network": 10,
}
COMPILING = ("eval sweep", "eval navigate")
COMPILING_TARGET_S = 10


def measure(quick: bool) -> Iterator[Figures]:
    repeats = 1 if quick else 3
    with scratch_shell() as shell:
        shutil.copy(FACTORY / "navigate.policy", shell.folder / "f.policy")
        rows = [
            _row(f"`{command}`", [shell.run(command) for _ in range(repeats)], target_s)
            for command, target_s in TARGETS_S.items()
        ]
        for command in () if quick else COMPILING:
            cold, warm = (shell.run(command, NUMBA_CACHE_DIR=str(shell.folder / "cache")) for _ in range(2))
            rows.append(_row(f"The first `{command}`, once", [cold], COMPILING_TARGET_S))
            rows.append(_row("The second", [warm], "-"))
    yield Figures(f"Commands, median of {repeats}", ("Work", "Seconds", "Of a processor", "Target"), rows)


def _row(work: str, runs: list[Ran], target_s: object) -> list[object]:
    seconds, processor_s = median(it.seconds for it in runs), median(it.processor_s for it in runs)
    return [work, f"{seconds:.2f}", f"{processor_s:.2f}", target_s]
