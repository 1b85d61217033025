"""Runs a peer in a process of its own, under whichever interpreter has it."""

import functools
import json
import os
import subprocess
import sys
from typing import NamedTuple

from trundle.controller.core.loop import TICK_S
from trundle.hal.errors import BadInput
from trundle.sim.room.layouts import SIDE_M
from trundle.tools.benchmarks import caching_environment
from trundle.tools.benchmarks.peers import theirs

PYTHON_VARIABLE = "TRUNDLE_PEERS_PYTHON"
TICKS = 1000
QUICK_SHARE = 0.05


class Peer(NamedTuple):
    name: str
    package: str
    amount: int  # of updates, steps or ticks
    conditions: tuple[tuple[str, float], ...] = ()


SWIFTSARSA = Peer("SwiftSarsa", "swiftsarsa", 300_000)
MUSHROOM_RL = Peer("MushroomRL", "mushroom_rl", 10_000)
IR_SIM = Peer("IR-SIM", "irsim", 2000, (("side_m", SIDE_M), ("period_s", TICK_S)))
DONKEYCAR = Peer("donkeycar", "donkeycar", TICKS, (("period_s", TICK_S),))


@functools.cache
def ask(peer: Peer, quick: bool) -> tuple[str, theirs.Figures]:
    """Its name and version, and its figures. There are none if it is not installed."""
    for python in filter(None, (sys.executable, os.environ.get(PYTHON_VARIABLE))):
        if _run(python, peer, 1):  # which also caches its bytecode
            figures = _run(python, peer, round(peer.amount * (QUICK_SHARE if quick else 1)))
            return f"{peer.name} {figures['version']}", figures
    return f"{peer.name}: not installed", {}


def beside(rate: float, peer: Peer, quick: bool) -> tuple[str, str, str]:
    """The peer, its rate, and how many times that `rate` is."""
    name, figures = ask(peer, quick)
    if not figures:
        return name, "-", "-"
    return name, f"{figures['rate']:,.0f}", f"{rate / figures['rate']:,.1f}x"


def _run(python: str, peer: Peer, count: int) -> theirs.Figures:
    command = [python, "-P", theirs.__file__, peer.package, json.dumps(dict(peer.conditions, count=count))]
    try:
        done = subprocess.run(command, env=caching_environment(), capture_output=True, text=True, check=True)
    except OSError as error:
        raise BadInput(f"{python}: {error.strerror}. Set {PYTHON_VARIABLE} to a Python.") from error
    except subprocess.CalledProcessError as error:
        cause = error.stderr.strip().rpartition("\n")[2]
        raise BadInput(f"{peer.name} failed under {python}: {cause}. Install it again.") from error
    return dict(json.loads(done.stdout))
