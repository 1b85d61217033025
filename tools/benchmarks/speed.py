"""How long commands take, and how much memory, as a user would run them."""

import json
import os
import select
import subprocess
import sys
import tempfile
import time
import tty
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import tomli_w

from trundle.controller.core import Inputs, Outputs
from trundle.controller.navigate.methods import JOB
from trundle.sim.navigate.runtime_level import Drill
from trundle.sim.navigate.tasks import ANY_TARGET, uniform_task
from trundle.sim.navigate.world import reference
from trundle.tools.benchmarks import Table
from trundle.tools.jobs import JOBS, kit
from trundle.tools.store.policies import FACTORY, factory_policy

TRUNDLE = [sys.executable, "-m", "trundle.tools"]
PAPER = "train navigate --method paper --out p.policy --json"


class Ran(NamedTuple):
    seconds: float
    out: bytes


def measure(quick: bool) -> Iterator[Table]:
    repeats = 1 if quick else 3
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield Table(
            f"Commands, median of {repeats}", ("Work", "Seconds"), list(_commands(folder, repeats, quick))
        )
        columns = "Job", "Launch to first byte (s)", "Peak memory (MB)"
        yield Table("`run` on serial ports", columns, [_launch(folder, job) for job in JOBS])
    yield _navigate_tick(3 if quick else 100)


def _run(folder: Path, command: str, cores: int | None = None, **environment: str) -> Ran:
    pinned = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))] if cores else []
    began_s = time.perf_counter()
    done = subprocess.run(
        [*pinned, *TRUNDLE, *command.split()],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        check=True,
    )
    return Ran(time.perf_counter() - began_s, done.stdout)


def _commands(folder: Path, repeats: int, quick: bool) -> Iterator[tuple[str, str]]:
    def timed(command: str, cores: int | None = None) -> float:
        return median(_run(folder, command, cores).seconds for _ in range(repeats))

    (folder / "f.policy").write_bytes((FACTORY / f"{JOB}.policy").read_bytes())
    for command in (
        "--help",
        "flash f.policy r.flash",
        "inspect r.flash",
        "demo",
        *(() if quick else ("demo sweep", "demo network")),
    ):
        yield f"`{command}`", f"{timed(command):.2f}"
    if quick:
        return
    yield (
        "The paper's 16,744 episodes: cold",
        f"{_run(folder, PAPER, NUMBA_CACHE_DIR=str(folder / 'cache')).seconds:.1f}",
    )
    runs = [_run(folder, PAPER) for _ in range(repeats + 1)][1:]
    yield "The same, with a warm cache", f"{median(run.seconds for run in runs):.2f}"
    yield "The same, training alone", f"{median(json.loads(run.out)['seconds'] for run in runs):.2f}"
    one_s, two_s = (timed("eval navigate --episodes 100000", cores) for cores in (1, 2))
    yield (
        "`eval navigate --episodes 100000`: one core, two cores",
        f"{one_s:.1f}, {two_s:.1f} ({one_s / two_s:.2f}x)",
    )


def _launch(folder: Path, job: str) -> tuple[str, str, str]:
    config: dict[str, Any] = kit(job).EMULATED_EXAMPLE | {"flash": f"{job}.flash"}
    masters, slaves = [], []
    for section in config.keys() & {"robot", "camera"}:
        master, slave = os.openpty()
        tty.setraw(slave)
        masters.append(master)
        slaves.append(slave)
        config[section] = config[section] | {"port": os.ttyname(slave)}
    (folder / "r.toml").write_text(tomli_w.dumps(config))
    began_s = time.perf_counter()
    with subprocess.Popen(
        [*TRUNDLE, "run", "r.toml"], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as run:
        select.select(masters, [], [], 30)
        first_byte_s = time.perf_counter() - began_s
        time.sleep(3)
        status = dict(line.split(":") for line in Path(f"/proc/{run.pid}/status").read_text().splitlines())
        run.terminate()
    for descriptor in (*masters, *slaves):
        os.close(descriptor)
    return job, f"{first_byte_s:.2f}", f"{int(status['VmHWM'].split()[0]) / 1024:.0f}"


def _navigate_tick(episodes: int) -> Table:
    rng, costs_s = np.random.default_rng(0), []
    drill = Drill(factory_policy(JOB), reference(), rng, use="online")
    controller: Any = drill.controller
    tick = drill.controller.tick

    def timed(inputs: Inputs) -> Outputs:
        began_s = time.thread_time()
        outputs = tick(inputs)
        costs_s.append(time.thread_time() - began_s)
        return outputs

    controller.tick = timed
    for _ in range(episodes):
        drill.episode(uniform_task(drill.scene.world, ANY_TARGET, rng))
    row = [f"{1000 * it:.3f}" for it in np.percentile(costs_s, [50, 99, 100])]
    return Table(
        "A navigate tick with learning and without Numba: processor time (ms)",
        ("Median", "p99", "Most"),
        [row],
    )
