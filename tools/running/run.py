"""`trundle run`: wires a config into a controller, its devices, and all that watches its ticks."""

import contextlib
import gc
import logging
import math
import os
import secrets
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from trundle.controller.core import Controller, Inputs, Outputs
from trundle.controller.orders import MAY_BE_MOVING, Order
from trundle.controller.states import BUSY, State
from trundle.hal.errors import BadInput
from trundle.hal.interfaces import Camera, Robot
from trundle.hal.network import Network
from trundle.tools.config import Config, parse_config, read_toml
from trundle.tools.drivers.registry import SIM
from trundle.tools.jobs import kit
from trundle.tools.recording.recorder import Recorder, Tape
from trundle.tools.running.channel import OrderQueue, claim, listen
from trundle.tools.running.devices import open_camera, open_devices
from trundle.tools.running.process import background_log, on_ending_signal, return_freed_memory
from trundle.tools.running.runner import Onlooker, Runner, Watched, Watcher
from trundle.tools.running.systemd import notifying
from trundle.tools.running.wiring import Ending, make_controller
from trundle.tools.store.keeper import Keeper
from trundle.tools.store.policies import factory_policy
from trundle.tools.store.simulated import image_to_simulate_on, refresh_copy, site_for_run

SWITCH_THREADS_S = 0.0005  # the tick waits this long for a busy thread, after each of its system calls

log = logging.getLogger(__name__)


def run(
    config_path: Path,
    work: Sequence[Order],
    for_s: float = math.inf,
    tape: Tape | None = None,
    onlookers: Sequence[Onlooker] = (),
) -> Ending:
    """With `work`, do it and return. Without, obey orders until a signal or the time limit."""
    return_freed_memory()
    data = read_toml(config_path)
    config = parse_config(data, config_path)
    simulated, given_flash = config.robot.driver == SIM, config.flash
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
        stack.enter_context(on_ending_signal(lambda name: queue.append((Order("shut_down", name), None))))
        stack.enter_context(listen(config_path, queue))
        for path in (config.flash, fault_path, *([tape.path] if tape else [])):
            stack.enter_context(claim(path))
        if config.flash != given_flash:
            refresh_copy(given_flash, config.flash)
        keeper, seed = _keeper(config), secrets.randbits(128)
        site = site_for_run(keeper.site, simulated=simulated)
        controller = make_controller(config, keeper.policy, site, seed)
        recorder = Recorder(controller, data, site, keeper.policy, seed, fault_path, tape)
        watchers = [
            recorder.after_tick,
            _keeping(controller, keeper, recorder),
            _state_log(controller, fault_path, busy_only=bool(work)),
            stack.enter_context(notifying(controller)),
        ]
        try:
            with _network(config) as network, _devices(config) as (robot, camera):
                runner = Runner(controller, robot, camera, queue, for_s, watchers, keeper, network)
                watched = Watched(config_path, config, controller, camera, runner.status)
                watchers += [stack.enter_context(onlooker(watched)) for onlooker in onlookers]
                crash = _drive(runner, work)
            if crash:  # only now, with the robot stopped
                recorder.crashed(runner.failed_tick, crash)
                controller.fault = controller.fault or f"Internal error: {crash!r}. Please report it."
            recorder.begin()
        finally:
            unsaved = keeper.close(controller.job), recorder.close()
    left = recorder.fault_file
    problems = [
        controller.fault or runner.undone,
        MAY_BE_MOVING if controller.standstill.in_doubt and not crash else None,
        _see(left) if left and controller.fault else None,
        *unsaved,
    ]
    report = runner.report() | {"fault_recording": left and str(left)}
    try:
        if closing_report := getattr(kit(config.job), "closing_report", None):
            report |= closing_report(config, controller.job)
    except BadInput as error:
        problems.append(str(error))
    return Ending(report, " ".join(filter(None, problems)) or None)


def _network(config: Config) -> contextlib.AbstractContextManager[Network | None]:
    if config.network is None:
        return contextlib.nullcontext()
    from trundle.tools.network.nodes import open_network

    return open_network(config)


@contextlib.contextmanager
def _devices(config: Config) -> Iterator[tuple[Robot | None, Camera | None]]:
    """A camera's node in a network has no robot."""
    if config.network and config.camera:
        with open_camera(config.camera) as camera:
            yield None, camera
    else:
        with open_devices(config, np.random.default_rng()) as devices:
            yield devices


def _keeper(config: Config) -> Keeper:
    factory_name = kit(config.job).factory_name(config)
    return Keeper(
        config.flash, config.job, lambda: factory_policy(factory_name), config.learning.save_every_s
    )


def _drive(runner: Runner, work: Sequence[Order]) -> Exception | None:
    gc.freeze()  # a full collection of everything imported would cost several ticks on a Pi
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


def _keeping(controller: Controller, keeper: Keeper, recorder: Recorder) -> Watcher:
    def watch(inputs: Inputs, outputs: Outputs) -> None:
        if keeper.in_use:  # the run can no longer be refused, so files may change
            recorder.begin()
        at_rest = controller.state not in BUSY
        if policy := keeper.after_tick(controller.job, outputs.progress, inputs.now_s, at_rest=at_rest):
            recorder.adopted(policy)

    return watch


def _see(fault_path: Path) -> str:
    return f"The last seconds are in {fault_path}."


def _state_log(controller: Controller, fault_path: Path, *, busy_only: bool) -> Watcher:
    """A run with work ends at rest, and its last line then says why. So it logs only the busy states."""
    logged, waiting, warning = controller.state, None, None

    def watch(inputs: Inputs, outputs: Outputs) -> None:
        nonlocal logged, waiting, warning
        state = controller.state
        if state is not logged and state is not State.SHUT_DOWN and (state in BUSY or not busy_only):
            failure = controller.failure if logged in BUSY else None
            cause = f"{controller.fault} {_see(fault_path)}" if controller.fault else failure
            log.info("%s%s", state, f": {cause}" if cause else "")
        if controller.waiting not in (waiting, None):
            log.info("waiting: %s", controller.waiting)
        if controller.warning not in (warning, None) and not busy_only:
            log.warning("%s", controller.warning)
        logged, waiting, warning = state, controller.waiting, controller.warning

    return watch
