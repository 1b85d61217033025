"""The fixed-rate loop that joins a controller to its devices."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TypeVar

from trundle.controller.core.controller import Controller, Inputs, Outputs, RobotInputs
from trundle.controller.core.orders import Order, Start, Stop
from trundle.controller.core.states import BUSY, MOVING
from trundle.hal.errors import DeviceError
from trundle.hal.interfaces import STOP, Camera, Clock, Robot
from trundle.hal.network import Network

TICK_S = 0.02

Reading = TypeVar("Reading")


class Loop:
    def __init__(
        self,
        controller: Controller,
        robot: Robot | None,
        camera: Camera | None,
        clock: Clock,
        network: Network | None = None,
        freeze_s: float = math.inf,
    ) -> None:
        """A gap of more than `freeze_s` between two ticks of work is a fault."""
        self.failed_tick: Inputs | None = None  # on which the controller raised an exception
        self._freeze_s, self._ticked_s = freeze_s, math.inf
        self.controller = controller
        self.clock = clock
        self.ticks = 0
        self.overruns = 0
        self._robot, self._camera, self._network = robot, camera, network
        self._errors: list[str] = []
        self._due_s: float | None = None

    def step(self, orders: Sequence[Order] = ()) -> tuple[Inputs, Outputs]:
        self.wait()
        return self.tick(orders)

    def wait(self) -> None:
        """Sleep until the next tick is due. Deadlines are absolute, and missed ones are skipped."""
        now_s = self.clock.now_s()
        self._due_s = now_s if self._due_s is None else self._due_s + TICK_S
        if now_s > self._due_s:
            self.overruns += 1
            self._due_s = now_s
        self.clock.sleep_until(self._due_s)

    def tick(self, orders: Sequence[Order] = ()) -> tuple[Inputs, Outputs]:
        """Read, decide and drive. The motors are told to stop before any exception leaves.

        A press of the robot's button becomes an order ahead of the given ones.
        """
        now_s, outputs = self.clock.now_s(), None
        try:
            self.failed_tick = inputs = self._read(now_s, orders)
            outputs, self.failed_tick = self.controller.tick(inputs), None
        finally:
            self._drive(outputs, now_s)
        if self._network:
            for address, data in outputs.mail:
                self._network.send(address, data)
        self.ticks += 1
        return inputs, outputs

    def _read(self, now_s: float, orders: Sequence[Order]) -> Inputs:
        robot = _call(self._robot.poll, now_s, self._errors) if self._robot else None
        frame = _call(self._camera.poll, now_s, self._errors) if self._camera else None
        if robot and robot.button:
            orders = [self._button(None), *orders]
        mail = self._network.receive() if self._network else ()
        self._note_gap(now_s)
        inputs, self._errors = Inputs(now_s, orders, robot, frame, self._errors, mail), []
        return inputs

    def _drive(self, outputs: Outputs | None, now_s: float) -> None:
        if self._robot:
            _call(partial(self._robot.drive, outputs.drive if outputs else STOP), now_s, self._errors)

    def _button(self, robot: str | None) -> Order:
        busy = self.controller.named(robot).state in MOVING
        return (Stop if busy else Start)("the robot's button", robot=robot)

    def _note_gap(self, now_s: float) -> None:
        gap_s, self._ticked_s = now_s - self._ticked_s, now_s
        if gap_s > self._freeze_s and self.controller.state in BUSY:
            self._errors.insert(
                0, f"The controller froze for {gap_s:.1f} s. Check what suspended or starved it."
            )


class TeamLoop(Loop):
    """For several robots under one camera. A robot's error is its own, and the camera's is everyone's."""

    def __init__(
        self,
        controller: Controller,
        robots: Mapping[str, Robot],
        camera: Camera,
        clock: Clock,
        freeze_s: float = math.inf,
    ) -> None:
        super().__init__(controller, None, camera, clock, None, freeze_s)
        self._robots = robots
        self._own_errors: dict[str, list[str]] = {name: [] for name in robots}

    def _read(self, now_s: float, orders: Sequence[Order]) -> Inputs:
        heard = []
        for name, robot in self._robots.items():
            errors, self._own_errors[name] = self._own_errors[name], []
            reading = _call(robot.poll, now_s, errors)
            heard.append(RobotInputs(reading, errors))
            if reading and reading.button:
                orders = [self._button(name), *orders]
        return super()._read(now_s, orders)._replace(robots=heard)

    def _drive(self, outputs: Outputs | None, now_s: float) -> None:
        for at, (name, robot) in enumerate(self._robots.items()):
            _call(
                partial(robot.drive, outputs.drives[at] if outputs else STOP), now_s, self._own_errors[name]
            )


def _call(call: Callable[[float], Reading], now_s: float, errors: list[str]) -> Reading | None:
    """A device's error becomes one of the controller's next inputs."""
    try:
        return call(now_s)
    except DeviceError as error:
        errors.append(str(error))
        return None
