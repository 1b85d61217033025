"""The fixed-rate loop that joins a controller to its devices."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from trundle.controller.core.controller import Controller, Inputs, Outputs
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
        now_s, drive = self.clock.now_s(), STOP
        try:
            robot = self._poll(self._robot.poll, now_s) if self._robot else None
            frame = self._poll(self._camera.poll, now_s) if self._camera else None
            if robot and robot.button:
                busy = self.controller.state in MOVING
                orders = [(Stop if busy else Start)("the robot's button"), *orders]
            mail = self._network.receive() if self._network else ()
            self._note_gap(now_s)
            inputs, self._errors = Inputs(now_s, orders, robot, frame, self._errors, mail), []
            self.failed_tick = inputs
            outputs = self.controller.tick(inputs)
            drive, self.failed_tick = outputs.drive, None
        finally:
            if self._robot:
                self._poll(partial(self._robot.drive, drive), now_s)
        if self._network:
            for address, data in outputs.mail:
                self._network.send(address, data)
        self.ticks += 1
        return inputs, outputs

    def _note_gap(self, now_s: float) -> None:
        gap_s, self._ticked_s = now_s - self._ticked_s, now_s
        if gap_s > self._freeze_s and self.controller.state in BUSY:
            self._errors.insert(
                0, f"The controller froze for {gap_s:.1f} s. Check what suspended or starved it."
            )

    def _poll(self, call: Callable[[float], Reading], now_s: float) -> Reading | None:
        """A device's error becomes one of the controller's next inputs."""
        try:
            return call(now_s)
        except DeviceError as error:
            self._errors.append(str(error))
            return None
