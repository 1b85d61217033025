"""One tick: orders and readings -> state machine -> job -> reflex -> motion gate.

The same inputs always give the same outputs.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from trundle.controller.gate import DOCK, NO_COMMAND, Command, Limits, gate
from trundle.controller.job import Job, Progress, Senses, dropped
from trundle.controller.orders import MAY_BE_MOVING, SITE_VERBS, Order, Refused
from trundle.controller.reflex.reflex import Reflex
from trundle.controller.standstill import Standstill
from trundle.controller.states import BUSY, State, StateMachine
from trundle.controller.vetting import Vetting, vet_frame
from trundle.hal.interfaces import STOP, Drive, Frame, RobotReading

_NO_PROGRESS = Progress(NO_COMMAND)
_SETTING_OFF = ("start", "goto", "survey")


class Inputs(NamedTuple):
    now_s: float
    orders: Sequence[Order] = ()
    robot: RobotReading | None = None
    frame: Frame | None = None
    errors: Sequence[str] = ()  # from devices
    mail: Sequence[bytes] = ()  # from other nodes of a network


class Outputs(NamedTuple):
    drive: Drive
    progress: Progress  # with the command as the job requested it
    refusals: list[str | None]  # one for each order
    mail: Sequence[tuple[str, bytes]] = ()  # each with its address
    heard: Sequence[Order] = ()  # orders that came in the mail, and were obeyed after the given ones


class Controller:
    def __init__(self, job: Job, limits: Limits, *, has_camera: bool, has_robot: bool = True) -> None:
        self.job = job
        self.limits = limits
        self.fault: str | None = None
        self.failure: str | None = None  # why the last work ended undone
        self.waiting: str | None = None  # why the job stands still
        self.standstill = Standstill()
        self._machine = StateMachine()
        self._vetting, self._reflex = Vetting(limits), Reflex(limits)
        self._now_s = -math.inf
        self._applied = STOP
        self._robot = RobotReading(-math.inf)
        self._dock_by_s = -math.inf
        devices = ("robot", limits.robot_stale_s, has_robot), ("camera", limits.camera_stale_s, has_camera)
        self._stale_s = {device: limit_s for device, limit_s, fitted in devices if fitted}
        self._heard_s = dict.fromkeys(self._stale_s, -math.inf)

    @property
    def state(self) -> State:
        return self._machine.state

    @property
    def stopped(self) -> bool:
        """The robot is not being driven, and its own fresh readings show that it stands still."""
        heard = self._now_s - self._robot.at_s <= self.limits.robot_stale_s
        return self.state not in (State.RUNNING, State.DOCKING) and heard and self.standstill.shown

    @property
    def warning(self) -> str | None:
        """For as long as a robot that was told to stop has not shown it, after time enough."""
        halted = self.state not in (State.RUNNING, State.DOCKING)
        return MAY_BE_MOVING if halted and self.standstill.overdue(self._now_s) else None

    def tick(self, inputs: Inputs) -> Outputs:
        for error in inputs.errors:
            self.trip(error)
        senses = self._sense(inputs)
        if self._robot.lifted and self.state is State.PAUSED:  # in motion, the driver says so itself
            self.trip("The robot was lifted while paused, so it no longer knows where it is. Put it down.")
        fresh = self._check_devices(inputs)
        self.job.sense(senses)
        refusals = [self._try(order, inputs.now_s) for order in inputs.orders]
        progress = self._work(senses)
        if self.state is State.RUNNING:
            command = self._reflex.restrain(progress.command, wary=progress.wary)
        else:
            command = progress.command
            self._reflex.stand()
        if any(order.verb in SITE_VERBS for order in inputs.orders):
            progress = progress._replace(save=True)
        self.waiting = progress.waiting
        self._applied = gate(command, self.state, fresh, self.limits, inputs.now_s)
        self.standstill.note_command(self._applied, inputs.now_s)
        return Outputs(self._applied, progress, refusals)

    def check(self, order: Order) -> None:
        """Raises Refused if the work of this order cannot be done."""
        self.job.check(order)
        setting_off = order.verb in _SETTING_OFF and self.state is not State.RUNNING
        if setting_off and (why := self._vetting.complaint or self._reflex.refusal()):
            raise Refused(why)

    def trip(self, cause: str) -> None:
        """Latch a fault. The first cause stays until a reset."""
        if self._machine.fire("trip"):
            self.fault = cause
            self.job.abandon()

    def status(self) -> dict[str, Any]:
        own = {"state": self.state, "fault": self.fault, "failure": self.failure, "updates": self.job.updates}
        return (
            own
            | {"waiting": self.waiting, "stopped": self.stopped, "warning": self.warning}
            | {"battery": self._robot.battery, "docked": self._robot.docked}
            | self.job.status()
        )

    def _sense(self, inputs: Inputs) -> Senses:
        self._now_s = inputs.now_s
        robot, frame = (
            inputs.robot and self._vetting.robot(inputs.robot),
            inputs.frame and vet_frame(inputs.frame),
        )
        if robot:
            self._robot = robot
            self.standstill.note_reading(robot, doubtful=self._vetting.doubts_wheels)
            if self._vetting.complaint and self.state in BUSY:
                self.trip(self._vetting.complaint)
        if frame:
            self.standstill.note_frame(frame)
        self._reflex.sense(robot, self._applied)
        return Senses(inputs.now_s, self._applied, robot, frame, self._reflex)

    def _work(self, senses: Senses) -> Progress:
        if self.state is not State.RUNNING:
            self._reflex.rest()
            return self._go_on_docking(senses.now_s) if self.state is State.DOCKING else _NO_PROGRESS
        if failure := self._reflex.react(senses.now_s, by_touch=self.job.by_touch):
            why = f"{failure} {dropped(self.job.queued)}".strip()
            self.job.abandon()
            progress = Progress(NO_COMMAND, finished=True, failure=why)
        elif self._reflex.retreating and not self.job.by_touch:
            self.job.interrupt()
            return _NO_PROGRESS
        else:
            progress = self.job.step(senses)
        if progress.fault:
            self.trip(progress.fault)
        elif progress.finished:
            self.failure = progress.failure
            if progress.dock and self._robot.docked is not None:
                self._dock(senses.now_s)
            else:
                self._machine.fire("finish")
        return progress

    def _go_on_docking(self, now_s: float) -> Progress:
        if not self._robot.docked:
            overdue = f"The dock was not reached in {self.limits.docking_s:.0f} s. Carry the robot to it."
            failure = overdue if now_s > self._dock_by_s else self._reflex.docking_complaint()
            if failure is None:
                return Progress(Command(DOCK, "docking", now_s))
            self.failure = failure
        self._machine.fire("finish")
        return _NO_PROGRESS

    def _dock(self, now_s: float) -> None:
        if self._machine.fire("dock"):
            self._dock_by_s = now_s + self.limits.docking_s
            self._reflex.begin_docking()
            self.job.abandon()

    def _check_devices(self, inputs: Inputs) -> bool:
        for device, reading in (("robot", inputs.robot), ("camera", inputs.frame)):
            if reading is not None:
                self._heard_s[device] = reading.at_s
        stale = [it for it, limit_s in self._stale_s.items() if inputs.now_s - self._heard_s[it] > limit_s]
        if not stale:
            if self.state is State.BOOTING:
                self._machine.fire("devices_ready")
        elif self.state is State.IDLE:
            self._machine.fire("devices_quiet")
        elif self.state is not State.BOOTING:
            limit_ms = round(self._stale_s[stale[0]] * 1000)
            self.trip(f"The {stale[0]} has sent nothing new for {limit_ms} ms. Check its cable and power.")
        return not stale

    def _try(self, order: Order, now_s: float) -> str | None:
        try:
            self._obey(order, now_s)
        except Refused as refusal:
            return str(refusal)
        return None

    def _obey(self, order: Order, now_s: float) -> None:
        """Orders that lead towards rest are never refused: where the robot is at rest, they do nothing."""
        if order.verb == "pause" and self.state is not State.DOCKING:  # which cannot be resumed
            if self._machine.fire("pause"):
                self.job.interrupt()
        elif order.verb in ("pause", "stop", "shut_down"):
            if self.state in BUSY:
                self.failure = f"Stopped by {order.source}."
            self._machine.fire("shut_down" if order.verb == "shut_down" else "stop")
            self.job.abandon()
        elif order.verb == "reset":
            if self._machine.fire("reset"):
                self.fault = None
                self._heard_s = dict.fromkeys(self._stale_s, -math.inf)
        elif order.verb != "status":
            self._take_work(order, now_s)

    def _take_work(self, order: Order, now_s: float) -> None:
        if now_s > order.expires_s:
            raise Refused("The order arrived too late. Send it again.")
        if self.state is State.FAULT:
            raise Refused(f"The controller has a fault: {self.fault} Then send reset.")
        if self.state is State.BOOTING:
            raise Refused("The controller is waiting for its devices. Try again in a moment.")
        if self.state is State.SHUT_DOWN:
            raise Refused("The controller is shutting down.")
        if order.verb == "dock":
            if self._robot.docked is None:
                raise Refused("This robot has no dock.")
            self.failure = None
            self._dock(now_s)
            return
        if self.state is State.DOCKING:
            raise Refused("The robot is docking. Send stop first.")
        self.check(order)
        self.job.accept(order)
        # A paused robot queues a target, and stays. The other verbs only tell the job something.
        if order.verb == "start" or (order.verb in _SETTING_OFF and self.state is State.IDLE):
            self.failure = None
            self._machine.fire("start")
