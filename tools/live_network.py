"""The network demo's building in real time, with its robot's node open to orders."""

import contextlib
import logging
import math
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from trundle.controller.core.controller import Inputs, Outputs
from trundle.controller.core.loop import TICK_S
from trundle.controller.core.orders import ShutDown
from trundle.controller.missions.navigate.methods import JOB
from trundle.sim.network.building import Building
from trundle.sim.network.installation import Installation
from trundle.tools.config_file import parse_config
from trundle.tools.network.demo import CAMERAS
from trundle.tools.running.channel import OrderQueue, listen
from trundle.tools.running.process import background_log, on_ending_signal
from trundle.tools.running.runner import Onlooker, Runner, Watched
from trundle.tools.store.flash_sync import FlashSync
from trundle.tools.store.logbook import keeping_logbook
from trundle.tools.store.policies import factory_policy

# Only for the onlookers to read: no port is opened, and no node connects.
NODE = {
    "job": JOB,
    "flash": "demo.flash",
    "robot": {"driver": "roomba", "port": "-"},
    "network": {"name": "robot"},
}

log = logging.getLogger(__name__)


def run_live(seed: int, onlookers: Sequence[Onlooker]) -> dict[str, Any]:
    """Until Ctrl-C. It leaves no files."""
    rng, queue, policy = np.random.default_rng(seed), OrderQueue(), factory_policy(JOB)
    with contextlib.ExitStack() as stack:
        stack.enter_context(background_log())
        log.info("Surveying the building first, as fast as the computer can.")
        site = Installation(Building(CAMERAS, rng), policy, rng)
        site.survey()
        path = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="trundle-")), "demo.toml")
        config, due_s = parse_config(NODE, path), time.monotonic()

        def keep_pace(inputs: Inputs, outputs: Outputs) -> None:
            nonlocal due_s
            site.tick_agents()
            due_s = max(due_s + TICK_S, now_s := time.monotonic())
            time.sleep(due_s - now_s)

        stack.enter_context(on_ending_signal(lambda name: queue.append((ShutDown(name), None))))
        journal = stack.enter_context(listen(path, queue))
        watchers = [journal.after_tick, stack.enter_context(keeping_logbook(config.flash, site.robot))]
        runner = Runner(
            site.loop, queue, math.inf, watchers, FlashSync(config.flash, JOB, lambda: policy, math.inf)
        )
        watched = Watched(path, config, site.robot, None, runner.status)
        watchers += [*(stack.enter_context(onlooker(watched)) for onlooker in onlookers), keep_pace]
        runner.serve()
        return runner.report()
