"""What the `robot` fixture gives a test. docs/hardware-tests.md is its reference."""

import dataclasses
from collections.abc import Callable
from typing import Any, NoReturn

import pytest

from trundle.controller.command import NO_COMMAND, Command
from trundle.controller.core.controller import Controller
from trundle.controller.core.loop import TICK_S, Loop
from trundle.controller.core.orders import Order, Reset, Start, Stop
from trundle.controller.core.states import State
from trundle.hal.interfaces import STOP, Drive, Frame, Robot, RobotReading
from trundle.tools.hil.backends import Devices
from trundle.tools.hil.cables import LONGEST_CUT_S, Cable, RealCable
from trundle.tools.hil.catalogue import Backend
from trundle.tools.hil.puppet import Puppet
from trundle.tools.hil.report import NOT_APPLICABLE, Measurement
from trundle.tools.hil.witnesses import Mark, Moved, Witnesses

MAX_SPEED_M_S, MAX_TURN_RAD_S = 0.12, 0.8  # on every backend, so that a test means the same on each
MAX_COMMAND_S = 10.0
MAX_STALL_S = 1.0  # so that a silent device is a fault while a command lasts
BOOT_LIMIT_S = 12.0  # long enough for a driver to say what is wrong
COAST_S = 0.6  # for the wheels to run down, and for a camera to show it
SOURCE = "the test"


class _Muffled:
    """A robot whose readings can be withheld, on any backend."""

    def __init__(self, robot: Robot) -> None:
        self.withheld = False
        self._robot = robot
        self.drive, self.close = robot.drive, robot.close

    def poll(self, now_s: float) -> RobotReading | None:
        reading = self._robot.poll(now_s)
        return None if self.withheld else reading


class RobotUnderTest:
    """The real state machine and gate, on the backend's devices. They tick only inside these methods.

    A fault fails the test, unless the test waits for it.
    """

    def __init__(self, backend: Backend, devices: Devices) -> None:
        self._bench = bench = devices.bench
        self.backend, self.config = backend, bench.config
        self.guarded = bench.real_time and backend.kind != "simulated"  # something stops it in a freeze
        self.measurements: list[Measurement] = []  # for the report
        self.applied = STOP  # what the gate let through on the last tick
        given = bench.config.limits
        self.limits = dataclasses.replace(
            given,
            speed_m_s=given.speed_m_s if backend.off_floor else min(MAX_SPEED_M_S, given.speed_m_s),
            turn_rad_s=given.turn_rad_s if backend.off_floor else min(MAX_TURN_RAD_S, given.turn_rad_s),
            stall_s=min(MAX_STALL_S, given.stall_s),
        )
        self._puppet, self._witnesses = Puppet(off_floor=backend.off_floor), Witnesses(bench)
        self._started: Mark | None = None  # the last command
        self._robot = _Muffled(devices.robot)
        self._controller = Controller(self._puppet, self.limits, has_camera=devices.camera is not None)
        self._loop = Loop(self._controller, self._robot, devices.camera, bench.clock)
        self._fault_expected = self._booted = False

    @property
    def state(self) -> State:
        return self._controller.state

    @property
    def now_s(self) -> float:
        return self._bench.clock.now_s()

    @property
    def reading(self) -> RobotReading:
        return self._witnesses.reading

    @property
    def frame(self) -> Frame | None:
        return self._witnesses.frame

    def drive(
        self, speed_m_s: float = 0.0, turn_rad_s: float = 0.0, *, for_s: float, brushes: bool = False
    ) -> Moved:
        """Move for that long, come to rest, and say how far it went."""
        start = self.mark()
        self.start(speed_m_s, turn_rad_s, for_s=for_s, brushes=brushes)
        self.wait(for_s)
        self.stop()
        self.wait(COAST_S)
        return self.moved_since(start)

    def start(
        self, speed_m_s: float = 0.0, turn_rad_s: float = 0.0, *, for_s: float, brushes: bool = False
    ) -> None:
        """Give a command that expires after that long, and return at once."""
        __tracebackhide__ = True
        if not 0 <= for_s <= MAX_COMMAND_S:
            self._fail(f"for_s must be from 0 to {MAX_COMMAND_S:g}, and is {for_s}.")
        self._tick()  # after a pause in the test, devices are greeted again
        self.wait_until(lambda: self.state is not State.BOOTING, BOOT_LIMIT_S, "the devices")
        if self.reading.docked:
            self._fail("The robot is on its dock. Put it on open floor.")
        self._started = self.mark()
        self._puppet.command = Command(Drive(speed_m_s, turn_rad_s, brushes), SOURCE, self.now_s + for_s)
        if refusal := self._tick(Start):
            self._fail(refusal)

    def stop(self) -> None:
        self._tick(Stop)

    def wait(self, seconds: float) -> None:
        end_s = self.now_s + seconds
        while self.now_s < end_s:
            self._tick()

    def wait_until(self, condition: Callable[[], object], within_s: float, what: str = "it") -> float:
        """Returns the seconds that it took."""
        __tracebackhide__ = True
        began_s = self.now_s
        while not condition():
            if self.now_s - began_s > within_s:
                self._fail(f"Waited {within_s:g} s for {what}, in vain. The state is {self.state}.")
            self._tick()
        return self.now_s - began_s

    def allow_faults(self) -> None:
        """Until the next `reset`."""
        self._fault_expected = True

    def wait_for_fault(self, within_s: float) -> str:
        self.allow_faults()
        self.wait_until(lambda: self._controller.fault, within_s, "a fault")
        return str(self._controller.fault)

    def reset(self) -> None:
        """Clear any fault, and wait until the robot is idle and its devices have been heard for a while."""
        self._robot.withheld, self._fault_expected = False, self._booted
        began_s = idle_from_s = self.now_s
        self.stop()
        cause = "A device is silent."
        while self.now_s - idle_from_s < COAST_S:
            cause = self._controller.fault or cause
            if self.now_s - began_s > BOOT_LIMIT_S:
                self._fail(f"The robot is not ready after {BOOT_LIMIT_S:g} s. {cause}")
            self._tick(Reset if self._controller.fault else None)
            if self.state is not State.IDLE:
                idle_from_s = self.now_s
        self._fault_expected, self._booted = False, True

    def mark(self) -> Mark:
        return self._witnesses.mark()

    def moved_since(self, start: Mark) -> Moved:
        __tracebackhide__ = True
        if not (moved := self._witnesses.since(start)):
            self._fail("Nothing can tell how the robot moves. Put it in the camera's view.")
        return moved

    def assert_stopped(self) -> None:
        __tracebackhide__ = True
        self.wait(COAST_S)
        start = self.mark()
        self.wait(COAST_S)
        moved = self.moved_since(start)
        if self.applied.speed_m_s or self.applied.turn_rad_s or not moved.still:
            self._fail(f"The robot has not stopped: {dict(moved)}.")
        cable = self._bench.cables.get("robot")
        if self.applied.brushes or (cable and cable.brushing):
            self._fail("The brushes have not stopped.")

    def withhold_readings(self) -> None:
        """Until the next `reset`, the controller hears nothing from the robot, and can still command it."""
        self._robot.withheld = True

    def freeze(self, seconds: float, *, noticed: bool = True) -> None:
        """The controller does nothing at all. Drivers that notice it drop what arrived meanwhile."""
        self._bench.clock.sleep_until(self.now_s + seconds)
        for port in () if noticed else self._bench.ports:
            port.beat()

    def abandon(self, seconds: float) -> None:
        """As if the computer had lost its power: not even the guardian tells the robot to stop."""
        __tracebackhide__ = True
        if self.applied.speed_m_s or not 0 <= seconds <= LONGEST_CUT_S:
            self._fail(f"A robot may be abandoned only on the spot, for at most {LONGEST_CUT_S:g} s.")
        end_s, unguarded = self.now_s + seconds, True
        while self.now_s < end_s:
            self.freeze(TICK_S)
            for port in self._bench.ports:
                unguarded &= port.beat()
        if not unguarded:
            pytest.skip("this computer is too busy to keep the guardian quiet")

    def cable(self, device: str = "robot") -> Cable:
        """Skips the test where that device has no port."""
        __tracebackhide__ = True
        if device not in self.config._fields:
            self._fail(f'A cable leads to a table of the config, such as "robot", and not to {device!r}.')
        if getattr(self.config, device) is None:
            pytest.skip(f"{NOT_APPLICABLE}: it has no {device}")
        if device not in self._bench.cables:
            pytest.skip(f"{NOT_APPLICABLE}: the {device} is not on a port")
        return self._bench.cables[device]

    def feel(self, **surroundings: Any) -> None:
        """Set these fields of the Surroundings, and free the rest. Skips the test unless it is emulated."""
        if self._bench.world is None:
            pytest.skip("needs an emulated robot")
        self._bench.world.felt = surroundings

    def finish(self) -> None:
        """The teardown: whatever the test did, the robot must be seen to stop."""
        self._puppet.command = NO_COMMAND
        for cable in self._bench.cables.values():
            cable.mend()
        self.reset()
        self.assert_stopped()

    def _tick(self, order: type[Order] | None = None) -> str | None:
        __tracebackhide__ = True
        was_running = self.state is State.RUNNING
        inputs, outputs = self._loop.step([order(SOURCE)] if order else [])
        self.applied = outputs.drive
        self._witnesses.hear(inputs.robot, inputs.frame)
        if isinstance(cable := self._bench.cables.get("robot"), RealCable):
            cable.travelling = bool(self.applied.speed_m_s) and not self.backend.off_floor
        if self.backend.off_floor and self._started and self._witnesses.seen_to_move_since(self._started):
            self._started = None  # so that the teardown can stop it
            pytest.exit("The camera sees the robot move, so its wheels are not off the floor. Raise it.", 1)
        if (
            was_running and inputs.robot and inputs.robot.button
        ):  # or the test's next command would overrule it
            self._fail("Stopped by the robot's button.")
        if self._controller.fault and not self._fault_expected:
            self._fail(self._controller.fault)
        return outputs.refusals[-1] if order else None

    def _fail(self, message: str) -> NoReturn:
        __tracebackhide__ = True
        pytest.fail(f"{self.backend.name}: {message}")
