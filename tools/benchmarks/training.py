"""How long training and long evaluations take, from launch to exit."""

import json
import re
from collections.abc import Iterator
from statistics import median

from trundle.tools.benchmarks import Figures
from trundle.tools.benchmarks.speed.shell import Shell, scratch_shell
from trundle.tools.store.policies import factory_policy, read_policy

PAPER = "train navigate --method paper --out p.policy --json"
EVALUATION = "eval navigate --episodes 100000"
RECIPES = {  # as the docs give them
    "navigate": "train navigate --varied --episodes 500000 --set lambda=0.6 --set epsilon=0.2",
    "sweep-ranger": "train sweep",
    "sweep-roomba": "train sweep --robot roomba --odometry wheels",
}
REBUILD_TARGET_S = 120


def measure(quick: bool) -> Iterator[Figures]:
    repeats = 1 if quick else 3
    with scratch_shell() as shell:
        rows = [*_paper(shell, repeats), *([] if quick else [_two_cores(shell, repeats)])]
        yield Figures(f"Training, median of {repeats}", ("Work", "Seconds", "Target"), rows)
        if not quick:
            columns = "Policy", "Seconds", "Target", "The shipped table, bit for bit"
            yield Figures("Rebuilding, once compiled", columns, [_rebuild(shell, name) for name in RECIPES])


def _paper(shell: Shell, repeats: int) -> Iterator[tuple[str, str, str]]:
    cold, *warm = (shell.run(PAPER, NUMBA_CACHE_DIR=str(shell.folder / "cache")) for _ in range(1 + repeats))
    yield "The paper's 16,744 episodes: cold, once", f"{cold.seconds:.1f}", "20"
    yield "The same, with a warm cache", f"{median(run.seconds for run in warm):.2f}", "3"
    yield "The same, training alone", f"{median(json.loads(run.out)['seconds'] for run in warm):.2f}", "1"


def _two_cores(shell: Shell, repeats: int) -> tuple[str, str, str]:
    shell.run("eval navigate --episodes 1")  # compiles
    one, two = ([shell.run(EVALUATION, cores) for _ in range(repeats)] for cores in (1, 2))
    one_s, two_s = (median(run.seconds for run in runs) for runs in (one, two))
    results = "the same results" if len({run.out for run in one + two}) == 1 else "DIFFERENT results"
    return (
        f"`{EVALUATION}`: one core, two",
        f"{one_s:.1f}, {two_s:.1f}: {one_s / two_s:.2f}x, {results}",
        "1.8x",
    )


def _rebuild(shell: Shell, name: str) -> tuple[str, str, int, str]:
    command = f"{RECIPES[name]} --out {name}.policy"
    shell.run(re.sub(r" --episodes \d+", "", command) + " --episodes 1")  # compiles
    seconds = shell.run(command).seconds
    same = read_policy(shell.folder / f"{name}.policy").table_sha256() == factory_policy(name).table_sha256()
    return name, f"{seconds:.0f}", REBUILD_TARGET_S, "yes" if same else "no"
