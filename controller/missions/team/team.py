"""Several controllers as one. Each robot has its own state, reflex and gate, so its fault is its own."""

from collections.abc import Iterable
from typing import Any

import msgspec

from trundle.controller.command import NO_COMMAND
from trundle.controller.core.controller import Controller, Inputs, Outputs
from trundle.controller.core.mission import Progress, Senses
from trundle.controller.core.orders import (
    HALTS,
    MAY_BE_MOVING,
    AskStatus,
    Cancel,
    Order,
    Pause,
    Refused,
    Reset,
    ShutDown,
    Start,
    Stop,
)
from trundle.controller.core.states import BUSY, State
from trundle.controller.core.status import Status
from trundle.controller.core.work import Ids
from trundle.controller.missions.navigate.orders import SetPlace
from trundle.controller.missions.team.crew import Crew
from trundle.controller.missions.team.joint_work import JointWork, together
from trundle.hal.interfaces import STOP, Frame

# Who a start is for, when work is joint: the first of these that any robot is in. So one that is sent twice
# takes nobody off its dock.
_STARTED_FIRST = State.PAUSED, State.RUNNING, State.CHARGING, State.DOCKING, State.IDLE
_READY = State.IDLE, *BUSY
_WORKING = State.RUNNING, State.DOCKING, State.PAUSED, State.CHARGING


class Team(Controller):
    mission: Crew

    def __init__(self, crew: Crew) -> None:
        ids = Ids()
        super().__init__(crew, crew.robots[0].limits, has_camera=True, has_robot=False, ids=ids)
        self._joint, self._shares = JointWork(self._ledger), crew.shares_work
        self.controllers = {
            it.name: Controller(crew.members[it.name], it.limits, has_camera=True, ids=ids)
            for it in crew.robots
        }
        self._state, self._booted = State.BOOTING, False
        self._late_frame: Frame | None = None
        self._failures: dict[str, tuple[str | None, str]] = {}  # since the team last set off

    @property
    def state(self) -> State:
        return self._state

    @property
    def stopped(self) -> bool:
        """A robot that is silent counts, if it was shown to stand and has not been driven since."""
        silent = State.BOOTING, State.FAULT
        return all(
            it.stopped or (it.state in silent and not it.standstill.in_doubt)
            for it in self.controllers.values()
        )

    @property
    def open_work(self) -> dict[int, str]:
        if self._shares:
            return self._ledger.open
        works = self._ledger.open, *(it.open_work for it in self.controllers.values())
        return dict(sorted(pair for it in works for pair in it.items()))

    def named(self, robot: str | None) -> Controller:
        return self.controllers.get(robot or "", self)

    @property
    def warning(self) -> str | None:
        names = [name for name, it in self.controllers.items() if it.warning]
        return f"{' and '.join(names)}: {MAY_BE_MOVING}" if names else None

    def tick(self, inputs: Inputs) -> Outputs:
        crew, now_s, frame = self.mission, inputs.now_s, inputs.frame
        self._now_s = now_s
        senses = Senses(now_s, STOP, None, frame and frame._replace(sighting=None), self._reflex)
        crew.sense(senses)
        refusals: list[str | None] = [None] * len(inputs.orders)
        work: list[int | None] = [None] * len(inputs.orders)
        routed = self._route(inputs, refusals)
        outputs = []
        frames, self._late_frame = [frame] * crew.at_once + [self._late_frame] * len(crew.robots), frame
        for robot, heard, shown in zip(crew.robots, inputs.robots, frames, strict=False):
            own_frame, own = shown and crew.frame_for(robot.marker, shown), routed.get(robot.name, {})
            controller, errors = self.controllers[robot.name], [*inputs.errors, *heard.errors]
            excused = bool(own) and _is_excused(own.values(), controller.state)
            output = crew.tick_robot(
                robot.name, controller, Inputs(now_s, [*own.values()], heard.reading, own_frame, errors)
            )
            for at, refusal, given in zip(own, output.refusals, output.work, strict=True):
                if refusal and not refusals[at]:
                    refusals[at] = self._refusal(inputs.orders[at], robot.name, refusal)
                if given and (self._shares or sum(at in it for it in routed.values()) > 1):
                    given = self._joint.join(inputs.orders[at].verb(), robot.name, given)
                work[at] = work[at] or given
            if output.events:
                counted = self._joint.note(output.events, excused=excused)
                output = output._replace(events=counted) if self._shares else output
            outputs.append(output)
        save = crew.step(senses).save or any(it.progress.save for it in outputs)
        self._sum_up(outputs)
        credit, blame = sum(it.progress.credit for it in outputs), any(it.progress.blame for it in outputs)
        progress = Progress(NO_COMMAND, credit=credit, blame=blame, save=save)
        self._joint.close()
        own_events = [] if self._shares else [event for it in outputs for event in it.events]
        self._ledger.recent.extend(own_events)
        events = self._ledger.take_events() + own_events
        return Outputs(STOP, progress, refusals, work, events, drives=[it.drive for it in outputs])

    def check(self, order: Order) -> None:
        for name in self._recipients(order):
            controller = self.controllers[name]
            try:
                if controller.fault:
                    raise Refused(controller.fault)
                controller.check(order)
            except Refused as refusal:
                raise Refused(self._refusal(order, name, str(refusal))) from refusal

    def trip(self, cause: str) -> None:
        for controller in self.controllers.values():
            controller.trip(cause)

    def status(self) -> Status:
        own, robots = super().status(), {name: self._status_of(name) for name in self.controllers}
        docks = [it["docked"] for it in robots.values() if it["docked"] is not None] if self._shares else []
        return msgspec.structs.replace(
            own,
            docked=all(docks) if docks else None,
            mission=msgspec.structs.replace(own.mission, robots=robots),
        )

    def _status_of(self, robot: str) -> dict[str, Any]:
        """Of joint work, it has the ids that orders were answered with, and not those of its own parts."""
        status = self.controllers[robot].status()
        if self._shares:
            works = self._joint.works_of(robot)
            verbs, events = [self._ledger.open[it] for it in works], [*self._ledger.recent]
            status = msgspec.structs.replace(status, open_work=works, open_verbs=verbs, events=events)
        return status.flat()

    def _refusal(self, order: Order, robot: str, why: str) -> str:
        return f"{robot}: {why}" if order.robot or self._shares else why

    def _route(self, inputs: Inputs, refusals: list[str | None]) -> dict[str, dict[int, Order]]:
        """Each robot's orders, by their places among all."""
        routed: dict[str, dict[int, Order]] = {}
        for at, order in enumerate(inputs.orders):
            try:
                if self._shares and order.trigger and not order.robot:  # all of them, or none
                    self.check(order)
                names = self._recipients(order)
                if isinstance(order, Cancel) and order.work in self._ledger.open:
                    order = Stop(order.source)
                for name in names:
                    routed.setdefault(name, {})[at] = order
            except Refused as refusal:
                refusals[at] = str(refusal)
        return routed

    def _recipients(self, order: Order) -> list[str]:
        """Raises Refused, but never for a stop: with a mistyped name, that stops all."""
        everyone = self.controllers
        if isinstance(order, Cancel):
            return self._robots_of(order.work)
        if order.robot in everyone:
            return [str(order.robot)]
        if isinstance(order, (*HALTS, ShutDown)):
            return [*everyone]
        if order.robot:
            raise Refused(f"Unknown robot {order.robot[:32]!r}. Choose from: {', '.join(everyone)}.")
        if isinstance(order, (Reset, AskStatus)) or len(everyone) == 1:
            return [*everyone]
        if self._shares and isinstance(order, Start):
            return next(filter(None, map(self._robots_in, _STARTED_FIRST)), [*everyone])
        if self._shares and order.trigger:
            return self._robots_in(*_READY) or [*everyone]
        if isinstance(order, Start):
            return self._robots_in(*BUSY) or [*everyone][:1]
        if order.trigger or (isinstance(order, SetPlace) and not order.point):
            raise Refused(f"Say which robot this {order.verb()} is for: {', '.join(everyone)}.")
        # What concerns them all is done by any one that can.
        return (self._robots_in(*_READY) or [*everyone])[:1]

    def _robots_in(self, *states: State) -> list[str]:
        return [name for name, it in self.controllers.items() if it.state in states]

    def _robots_of(self, work: int) -> list[str]:
        if work not in self.open_work:
            raise Refused(f"Work {work} is not under way, so there is nothing to cancel.")
        if work in self._ledger.open:
            return self._joint.robots_of(work)
        return [name for name, it in self.controllers.items() if work in it.open_work]

    def _sum_up(self, outputs: list[Outputs]) -> None:
        everyone, was_busy = self.controllers.items(), self._state in BUSY
        states = {it.state for _, it in everyone}
        self._booted |= State.BOOTING not in states
        # At first it waits for every robot. Later, one that has gone quiet does not hold up the rest.
        resting = (State.IDLE, State.BOOTING) if self._booted else (State.BOOTING, State.IDLE)
        self._state = next(it for it in (*_WORKING, *resting, State.FAULT, State.SHUT_DOWN) if it in states)
        if self._state in BUSY and not was_busy:
            self._failures = {}
        for (name, it), output in zip(everyone, outputs, strict=True):
            if output.events and it.failure and it.state not in BUSY:
                self._failures[name] = it.failure_code, it.failure
            elif self._shares and it.state in BUSY:  # it has joined again
                self._failures.pop(name, None)
        self.failure = together({name: why for name, (_, why) in self._failures.items()})
        self.failure_code = next((code for code, _ in self._failures.values()), None)
        self.fault = together({name: it.fault for name, it in everyone if it.fault})
        self.waiting = together({name: it.waiting for name, it in everyone if it.waiting})
        self.standstill.in_doubt = any(it.standstill.in_doubt for _, it in everyone)


def _is_excused(orders: Iterable[Order], state: State) -> bool:
    """They may end its part, as a pause does while it charges, but are not meant to end the work."""
    return all(
        it.robot or isinstance(it, AskStatus) or (isinstance(it, Pause) and state is State.CHARGING)
        for it in orders
    )
