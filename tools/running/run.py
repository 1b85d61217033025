"""`trundle run`: wires a config into a controller, its devices, and all that watches its ticks."""

import contextlib
import gc
import itertools
import logging
import math
import os
import secrets
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from trundle.controller.core.controller import Controller, Inputs, Outputs
from trundle.controller.core.loop import Loop, TeamLoop
from trundle.controller.core.orders import MAY_BE_MOVING, Order, ShutDown
from trundle.controller.core.states import BUSY, State
from trundle.hal.clock import MonotonicClock
from trundle.hal.errors import BadInput
from trundle.hal.guardian import FREEZE_S
from trundle.hal.interfaces import Camera, Clock
from trundle.hal.network import Network
from trundle.sim.clock import VirtualClock
from trundle.tools.assembly import Ending, make_controller
from trundle.tools.config import Config
from trundle.tools.config_file import parse_config, read_toml
from trundle.tools.missions import Watcher, wiring
from trundle.tools.recording.recorder import WRITE_EVERY_TICKS, Recorder, Tape
from trundle.tools.running.channel import OrderQueue, claim, listen
from trundle.tools.running.devices import open_camera, open_devices, open_team, require_simulated
from trundle.tools.running.process import background_log, on_ending_signal, return_freed_memory
from trundle.tools.running.runner import Onlooker, Runner, Watched
from trundle.tools.running.systemd import notifying
from trundle.tools.store.flash_sync import FlashSync
from trundle.tools.store.logbook import keeping_logbook
from trundle.tools.store.simulated import (
    has_simulated_robot,
    image_to_simulate_on,
    refresh_copy,
    site_for_run,
)

SWITCH_THREADS_S = 0.0005  # the tick waits this long for a busy thread, after each of its system calls

log = logging.getLogger(__name__)


def run(
    config_path: Path,
    work: Sequence[Order],
    for_s: float = math.inf,
    tape: Tape | None = None,
    onlookers: Sequence[Onlooker] = (),
    *,
    virtual_time: bool = False,
) -> Ending:
    """With `work`, do it and return. Without, obey orders until a signal or the time limit."""
    return_freed_memory()
    data = read_toml(config_path)
    config = parse_config(data, config_path)
    if virtual_time:
        require_simulated(config)
    simulated, given_flash = has_simulated_robot(config), config.flash
    if simulated:
        config = config._replace(flash=image_to_simulate_on(given_flash))
    fault_path = config.flash.with_suffix(".fault.mcap")
    if tape and os.path.realpath(tape.path) in map(
        os.path.realpath, (config_path, given_flash, config.flash, fault_path)
    ):
        raise BadInput(f"{tape.path} has another use in this run. Record to another file.")
    queue: OrderQueue = OrderQueue()
    with contextlib.ExitStack() as stack:
        stack.enter_context(background_log())
        stack.enter_context(on_ending_signal(lambda name: queue.append((ShutDown(name), None))))
        journal = stack.enter_context(listen(config_path, queue))
        for path in (config.flash, fault_path, *([tape.path] if tape else [])):
            stack.enter_context(claim(path))
        if config.flash != given_flash:
            refresh_copy(given_flash, config.flash)
        factory = partial(wiring(config.job).factory_policy, config)
        flash = FlashSync(config.flash, config.job, factory, config.learning.save_every_s)
        seed = secrets.randbits(128)
        site = site_for_run(flash.site, simulated=simulated)
        controller = make_controller(config, flash.policy, site, seed)
        recorded = {key: value for key, value in data.items() if key != "mqtt"}  # no replay needs a login
        recorder = Recorder(
            controller, recorded, site, flash.policy, seed, fault_path, tape, virtual_time=virtual_time
        )
        watchers = [
            recorder.after_tick,
            journal.after_tick,
            _keeping(controller, flash, recorder),
            _state_log(controller, fault_path, busy_only=bool(work)),
            stack.enter_context(notifying(controller)),
            stack.enter_context(keeping_logbook(config.flash, controller)),
            stack.enter_context(wiring(config.job).watching(config, controller.mission)),
        ]
        if virtual_time:
            watchers.append(_waiting_for_files(flash, recorder))
        try:
            clock = VirtualClock() if virtual_time else MonotonicClock()
            with _looping(config, controller, clock) as (loop, camera):
                runner = Runner(loop, queue, for_s, watchers, flash)
                watched = Watched(config_path, config, controller, camera, runner.status)
                watchers += [stack.enter_context(onlooker(watched)) for onlooker in onlookers]
                crash = _drive(runner, work)
            if crash:  # only now, with the robot stopped
                recorder.crashed(loop.failed_tick, crash)
                controller.fault = controller.fault or f"Internal error: {crash!r}. Please report it."
            recorder.begin()
        finally:
            unsaved = flash.close(controller.mission), recorder.close()
    left = recorder.fault_file
    problems = [
        controller.fault or runner.undone,
        MAY_BE_MOVING if controller.standstill.in_doubt and not crash else None,
        _see(left) if left and controller.fault else None,
        *unsaved,
    ]
    report = runner.report() | {"fault_recording": left and str(left)}
    try:
        report |= wiring(config.job).closing_report(config, controller.mission)
    except BadInput as error:
        problems.append(str(error))
    return Ending(report, " ".join(filter(None, problems)) or None)


def _network(config: Config) -> contextlib.AbstractContextManager[Network | None]:
    if config.network is None:
        return contextlib.nullcontext()
    from trundle.tools.network.nodes import open_network

    return open_network(config)


@contextlib.contextmanager
def _looping(config: Config, controller: Controller, clock: Clock) -> Iterator[tuple[Loop, Camera | None]]:
    with _network(config) as network:
        if config.robots:
            with open_team(config, np.random.default_rng()) as (robots, common):
                yield TeamLoop(controller, robots, common, clock, FREEZE_S), common
        elif config.network and config.camera:  # a camera's node has no robot
            with open_camera(config.camera) as own:
                yield Loop(controller, None, own, clock, network, FREEZE_S), own
        else:
            with open_devices(config, np.random.default_rng()) as (robot, camera):
                yield Loop(controller, robot, camera, clock, network, FREEZE_S), camera


def _drive(runner: Runner, work: Sequence[Order]) -> Exception | None:
    gc.freeze()  # a full collection of everything imported would cost several ticks on a Pi
    gc.enable()
    sys.setswitchinterval(SWITCH_THREADS_S)
    try:
        if work:
            runner.do(work)
        else:
            runner.serve()
        runner.come_to_rest()
    except BadInput:
        raise
    except Exception as error:  # noqa: BLE001 - a bug of ours: stop, and still save what was learned
        return error
    return None


def _keeping(controller: Controller, flash: FlashSync, recorder: Recorder) -> Watcher:
    def watch(inputs: Inputs, outputs: Outputs) -> None:
        if flash.in_use:  # the run can no longer be refused, so files may change
            recorder.begin()
        at_rest = controller.state not in BUSY
        if policy := flash.after_tick(controller.mission, outputs.progress, inputs.now_s, at_rest=at_rest):
            recorder.adopted(policy)

    return watch


def _waiting_for_files(flash: FlashSync, recorder: Recorder) -> Watcher:
    """Virtual time would leave the threads that write far behind."""
    ticks = itertools.count()

    def watch(inputs: Inputs, outputs: Outputs) -> None:
        if next(ticks) % WRITE_EVERY_TICKS == 0:
            flash.catch_up()
            recorder.catch_up()

    return watch


def _see(fault_path: Path) -> str:
    return f"The last seconds are in {fault_path}."


def _state_log(controller: Controller, fault_path: Path, *, busy_only: bool) -> Watcher:
    """A run with work ends at rest, and its last line then says why. So it logs only the busy states."""
    logged, waiting, warning, fault = controller.state, None, None, None

    def watch(inputs: Inputs, outputs: Outputs) -> None:
        nonlocal logged, waiting, warning, fault
        state = controller.state
        one_of_several = controller.fault not in (fault, None)  # whose fault leaves the others running
        if (
            (state is not logged or one_of_several)
            and state is not State.SHUT_DOWN
            and (state in BUSY or not busy_only)
        ):
            failure = controller.failure if logged in BUSY else None
            cause = f"{controller.fault} {_see(fault_path)}" if controller.fault else failure
            log.info("%s%s", state, f": {cause}" if cause else "")
        if controller.waiting not in (waiting, None):
            log.info("waiting: %s", controller.waiting)
        warned, warning = warning, None if busy_only else controller.warning
        if warning not in (warned, None):
            log.warning("%s", warning)
        logged, waiting, fault = state, controller.waiting, controller.fault

    return watch
