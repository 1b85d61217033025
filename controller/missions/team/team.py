"""Several controllers as one. Each robot has its own state, reflex and gate, so its fault is its own."""

import math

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
    Refused,
    Reset,
    ShutDown,
    Start,
)
from trundle.controller.core.states import BUSY, State
from trundle.controller.core.status import Status
from trundle.controller.core.work import Ids
from trundle.controller.missions.navigate.orders import SetPlace
from trundle.controller.missions.team.crew import AT_ONCE, Crew
from trundle.hal.interfaces import STOP, Drive, Frame

RUNAWAY_SHARE = 1.2  # of its commanded speed, that an unseen robot may truly be doing


class Team(Controller):
    mission: Crew

    def __init__(self, crew: Crew) -> None:
        super().__init__(crew, crew.robots[0].limits, has_camera=True, has_robot=False)
        ids = Ids()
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
        return dict(sorted(pair for it in self.controllers.values() for pair in it.open_work.items()))

    def named(self, robot: str | None) -> Controller:
        return self.controllers.get(robot or "", self)

    @property
    def warning(self) -> str | None:
        names = [name for name, it in self.controllers.items() if it.warning]
        return f"{' and '.join(names)}: {MAY_BE_MOVING}" if names else None

    def tick(self, inputs: Inputs) -> Outputs:
        crew, now_s, frame = self.mission, inputs.now_s, inputs.frame
        elapsed_s, self._now_s = now_s - self._now_s if self._now_s > -math.inf else 0.0, now_s
        senses = Senses(now_s, STOP, None, frame and frame._replace(sighting=None), self._reflex)
        crew.sense(senses)
        refusals: list[str | None] = [None] * len(inputs.orders)
        work: list[int | None] = [None] * len(inputs.orders)
        routed = self._route(inputs, refusals)
        outputs = []
        frames, self._late_frame = [frame] * AT_ONCE + [self._late_frame] * len(crew.robots), frame
        for robot, heard, shown in zip(crew.robots, inputs.robots, frames, strict=False):
            own_frame, own = shown and crew.frame_for(robot.marker, shown), routed.get(robot.name, {})
            errors = [*inputs.errors, *heard.errors]
            output = self._tick_one(
                robot.name, Inputs(now_s, [*own.values()], heard.reading, own_frame, errors)
            )
            self._note_travel(robot.name, output.drive, elapsed_s)
            for at, refusal, given in zip(own, output.refusals, output.work, strict=True):
                refusals[at] = refusals[at] or (refusal and _about(inputs.orders[at].robot, refusal))
                work[at] = work[at] or given
            outputs.append(output)
        save = crew.step(senses).save or any(it.progress.save for it in outputs)
        self._sum_up(outputs)
        credit, blame = sum(it.progress.credit for it in outputs), any(it.progress.blame for it in outputs)
        progress = Progress(NO_COMMAND, credit=credit, blame=blame, save=save)
        events = [event for it in outputs for event in it.events]
        self._ledger.recent.extend(events)
        return Outputs(STOP, progress, refusals, work, events, drives=[it.drive for it in outputs])

    def check(self, order: Order) -> None:
        for name in self._recipients(order):
            controller = self.controllers[name]
            try:
                if controller.fault:
                    raise Refused(controller.fault)
                controller.check(order)
            except Refused as refusal:
                raise Refused(_about(order.robot, str(refusal))) from refusal

    def trip(self, cause: str) -> None:
        for controller in self.controllers.values():
            controller.trip(cause)

    def status(self) -> Status:
        robots = {name: it.status().flat() for name, it in self.controllers.items()}
        own = super().status()
        return msgspec.structs.replace(
            own, mission=msgspec.structs.replace(self.mission.status(), robots=robots)
        )

    def _route(self, inputs: Inputs, refusals: list[str | None]) -> dict[str, dict[int, Order]]:
        """Each robot's orders, by their places among all."""
        routed: dict[str, dict[int, Order]] = {}
        for at, order in enumerate(inputs.orders):
            try:
                for name in self._recipients(order):
                    routed.setdefault(name, {})[at] = order
            except Refused as refusal:
                refusals[at] = str(refusal)
        return routed

    def _recipients(self, order: Order) -> list[str]:
        """Raises Refused, but never for a stop: with a mistyped name, that stops all."""
        everyone = self.controllers
        if isinstance(order, Cancel):
            return [name for name, it in everyone.items() if order.work in it.open_work] or [*everyone][:1]
        if order.robot in everyone:
            return [str(order.robot)]
        if isinstance(order, (*HALTS, ShutDown)):
            return [*everyone]
        if order.robot:
            raise Refused(f"Unknown robot {order.robot[:32]!r}. Choose from: {', '.join(everyone)}.")
        if isinstance(order, (Reset, AskStatus)) or len(everyone) == 1:
            return [*everyone]
        if isinstance(order, Start):
            return [name for name, it in everyone.items() if it.state in BUSY] or [*everyone][:1]
        if order.trigger or (isinstance(order, SetPlace) and not order.point):
            raise Refused(f"Say which robot this {order.verb()} is for: {', '.join(everyone)}.")
        # What concerns them all is done by any one that can.
        return [min(everyone, key=lambda it: everyone[it].state not in (State.IDLE, *BUSY))]

    def _tick_one(self, name: str, inputs: Inputs) -> Outputs:
        crew, controller = self.mission, self.controllers[name]
        member, common = crew.members[name], crew.watch.site
        # Sites are made anew for another size of picture, each from its own store.
        shares = member.watch.size_px == crew.watch.size_px
        if shares:
            member.take_from(common, steers=inputs.frame is not None)
        outputs = controller.tick(inputs)
        if shares:
            doubts = member.site.unconfirmed is not common.unconfirmed and member.site.needs_confirming
            member.give_to(common, camera_stands=doubts and crew.camera_stands(inputs.now_s))
        member.settle(running=controller.state is State.RUNNING)
        return outputs

    def _note_travel(self, name: str, drive: Drive, elapsed_s: float) -> None:
        """A robot that has lost its link may go on with its last command."""
        controller, traveller = self.controllers[name], self.mission.members[name].traveller
        speed_m_s = abs(drive.speed_m_s)
        if controller.fault and controller.standstill.in_doubt and traveller.is_hidden(self._now_s):
            speed_m_s = controller.limits.speed_m_s
        traveller.may_have_gone(self._now_s, RUNAWAY_SHARE * speed_m_s * elapsed_s)

    def _sum_up(self, outputs: list[Outputs]) -> None:
        everyone, was_busy = self.controllers.items(), self._state in BUSY
        states = {it.state for _, it in everyone}
        self._booted |= State.BOOTING not in states
        # At first it waits for every robot. Later, one that has gone quiet does not hold up the rest.
        resting = (State.IDLE, State.BOOTING) if self._booted else (State.BOOTING, State.IDLE)
        self._state = next(
            it for it in (State.RUNNING, State.PAUSED, *resting, State.FAULT, State.SHUT_DOWN) if it in states
        )
        if self._state in BUSY and not was_busy:
            self._failures = {}
        for (name, it), output in zip(everyone, outputs, strict=True):
            if output.events and it.failure and it.state not in BUSY:
                self._failures[name] = it.failure_code, _about(name, it.failure)
        self.failure = " ".join(why for _, why in self._failures.values()) or None
        self.failure_code = next((code for code, _ in self._failures.values()), None)
        self.fault = _together({name: it.fault for name, it in everyone if it.fault})
        self.waiting = _together({name: it.waiting for name, it in everyone if it.waiting})
        self.standstill.in_doubt = any(it.standstill.in_doubt for _, it in everyone)


def _about(robot: str | None, sentence: str) -> str:
    return f"{robot}: {sentence}" if robot else sentence


def _together(sentences: dict[str, str]) -> str | None:
    """Each sentence once, after the robots that it is about."""
    names: dict[str, list[str]] = {}
    for name, sentence in sentences.items():
        names.setdefault(sentence, []).append(name)
    return " ".join(_about(", ".join(them), sentence) for sentence, them in names.items()) or None
