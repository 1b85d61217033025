"""The mission of the robot's node: it holds the targets, grants the leases, and obeys the holder."""

import math
from collections import deque
from collections.abc import Sequence
from typing import Any

import msgspec
from numpy.random import Generator

from trundle.controller.behaviours.camera.going_round import MOST_TOUCHES, is_passable
from trundle.controller.behaviours.dock import Docking
from trundle.controller.command import NO_COMMAND, Command, Limits
from trundle.controller.core.mission import Mission, Progress, Senses
from trundle.controller.core.orders import Order, Pause, Refused, Start, Stop
from trundle.controller.core.status import MissionStatus
from trundle.controller.failure import Code, Failure, GaveUp, Unreachable
from trundle.controller.missions.navigate.methods import JOB
from trundle.controller.missions.navigate.orders import (
    ORDERS,
    Commission,
    Confirm,
    KeepOut,
    Patrol,
    PlaceOrder,
    SiteOrder,
    Survey,
)
from trundle.controller.missions.network.agenda import Agenda
from trundle.controller.missions.network.itinerary import Itinerary
from trundle.controller.missions.network.leases import Leases
from trundle.controller.missions.network.messages import (
    EVERYONE,
    ONE_CAMERA_ONLY,
    REPEATS,
    Beacon,
    Halt,
    Hello,
    Letter,
    Message,
    Seen,
    Steer,
    Task,
    Tell,
    agent_address,
)
from trundle.controller.missions.network.roster import Roster
from trundle.controller.missions.orders import Dock, Goto
from trundle.controller.reflex.contact import Contact
from trundle.controller.store.policy import Policy
from trundle.hal.interfaces import STOP, Drive
from trundle.hal.wheels import Trim

BEACON_EVERY_S = 0.099
MARK_M = 0.25  # of driving, between two named spots
MEETING_S = 8.0  # for agents to connect, after the robot's node has started
PATIENCE_S = 8.0  # with nobody in control
TOUCH_FRESH_S = 0.5  # after that the robot has backed too far for a camera to place it
CRAMPED_S = 2.0  # for an agent with more room to bid
MOST_HAND_OVERS = 20  # from the same agent, for one target


class DispatcherStatus(MissionStatus, frozen=True):
    agents: list[str]
    seen_by: list[str]
    in_control: str | None
    targets: list[str]
    arrivals: int
    skipped: list[str]
    hand_overs: int


class Dispatcher(Mission):
    """The agents learn. This node only keeps an image like any other."""

    name, orders = JOB, ORDERS

    def __init__(
        self, policy: Policy, site: dict[str, Any], limits: Limits, rng: Generator, *, goes_round: bool = True
    ) -> None:
        super().__init__(policy, site)
        self._goes_round, self._contact, self._touches = goes_round, Contact(), 0
        self._touch: tuple[int, float] | None = None
        self._touched_s = -math.inf
        self._limits = limits.speed_m_s, limits.turn_rad_s
        self._docking: Docking | None = None
        self._run = int(rng.integers(2**28))
        self.leases, self._roster, self._agenda = Leases(self._run), Roster(), Agenda()
        self._task: Task | None = None
        self._steer: Steer | None = None
        self._itinerary: Itinerary | None = None
        self._planning: Itinerary | None = None
        self._tells: deque[Letter] = deque(maxlen=64 * REPEATS)
        self._turns: dict[str, int] = {}
        self._numbers = self._run << 24  # of tasks and marks
        self._mark, self._unmarked_m = self._numbers, 0.0
        self._applied = STOP
        self._wheels_m: tuple[float, float] | None = None
        self._now_s = self._began_s = self._beacon_s = self._controlled_s = -math.inf
        self._arrivals = self._hand_overs = 0

    def hear(self, messages: Sequence[Message], now_s: float) -> list[Order]:
        orders: list[Order] = []
        for message in messages:
            if isinstance(message, Steer):
                holder = self.leases.lease
                if self._task and message.task == self._task.number and self.leases.admit(message, now_s):
                    self._steer = message
                    if holder and holder.agent != message.lease.agent:
                        self._hand_overs += 1
                        self._turns[holder.agent] = self._turns.get(holder.agent, 0) + 1
            elif isinstance(message, Hello | Seen):
                self._roster.hear(message, now_s)
            elif isinstance(message, Halt):
                orders.append((Pause if message.pause else Stop)(f"the agent {message.agent}"))
        return orders

    def speak(self, orders: Sequence[Order], *, able: bool, stopped: bool) -> list[Letter]:
        if self._now_s - self._beacon_s < BEACON_EVERY_S:
            return [self._tells.popleft()] if self._tells else []
        self._beacon_s = self._now_s
        self._roster.expire(self._now_s)
        exits = {name: self._itinerary.exits(name) for name in self._roster.seen} if self._itinerary else {}
        robot = self._run, self._now_s, self._mark, self._applied[:2], self._limits, self._wheels_m
        work = self._task, self.leases.lease, self.leases.offer, exits
        touch = self._touch if self._now_s - self._touched_s < TOUCH_FRESH_S else None
        return [(EVERYONE, Beacon(*robot, *work, self._applied.dock, stopped, touch))]

    def sense(self, senses: Senses) -> None:
        if self._began_s == -math.inf:
            self._began_s = self._now_s = senses.now_s
        self._unmarked_m += abs(senses.applied.speed_m_s) * (senses.now_s - self._now_s)
        if self._unmarked_m >= MARK_M:
            self._mark, self._unmarked_m = self._new_number(), 0.0
        if senses.robot:
            self._wheels_m = senses.robot.wheels_m
        self._now_s, self._applied = senses.now_s, senses.applied
        self._limits = senses.reflex.top_speed_m_s, self._limits[1]
        self._contact = senses.reflex.contact
        self.leases.lapse(senses.now_s)

    def check(self, order: Order) -> None:
        match order:
            case Start() if self._agenda.empty:
                raise Refused(
                    "There is no target to drive to. Give one with goto CAMERA:X,Y, or send survey."
                )
            case (
                Patrol()
                | PlaceOrder()
                | Goto(place=str())
                | Goto(heading_deg=float() | int())
                | Goto(metres=True)
            ):
                raise Refused(ONE_CAMERA_ONLY)
            case Goto(camera=None):
                raise Refused("In a network, a target names its camera, such as hall:120,80.")
            case SiteOrder(camera=None):
                raise Refused(f"Give {order.verb()} to the camera's own node.")
            case Goto(camera=str(camera)) | SiteOrder(camera=str(camera)):
                if camera not in self._roster.agents and (self._has_met_all or isinstance(order, SiteOrder)):
                    raise Refused(self._roster.why_absent(camera))
        if isinstance(order, Goto):
            self._agenda.targets.check_room()

    def accept(self, order: Order) -> None:
        match order:
            case Goto(camera=str(camera)) if order.point:
                self._agenda.targets.queue.append((camera, order.point))
            case Confirm() | Commission() | KeepOut() if order.camera:
                told = msgspec.structs.replace(
                    order, source="the robot's node", camera=None, expires_s=math.inf
                )
                self._tells.extend([(agent_address(order.camera), Tell(self._new_number(), told))] * REPEATS)
            case Survey():
                self._agenda.surveying = True
            case Dock():
                self.abandon()
                self._docking = Docking()

    def step(self, senses: Senses) -> Progress:
        if self._docking:
            return self._docking.step(senses)
        agenda, surveying = self._agenda, self._agenda.surveying
        try:
            progress = self._work_on(senses.now_s)
        except GaveUp as gave_up:
            progress = self._give_up(gave_up.failure)
        return (
            progress._replace(ended=(Survey.verb(), None)) if surveying and not agenda.surveying else progress
        )

    def goes_on_after(self, failure: Failure) -> bool:
        """Each agent that sees the robot puts a barrier there."""
        if not (self._goes_round and self._touches < MOST_TOUCHES and is_passable(failure, self._contact)):
            return False
        self._touches, self._beacon_s = self._touches + 1, -math.inf
        self._touch, self._touched_s = (self._new_number(), self._contact.bearing_rad), self._now_s
        self.interrupt()
        return True

    def fail(self, failure: Failure) -> Failure:
        targets = self._agenda.targets
        return super().fail(targets.account_for(failure, len(targets.queue) - self._is_on_a_target))

    def interrupt(self) -> None:
        self.leases.revoke()
        self._task = self._steer = self._itinerary = self._planning = None
        self._turns = {}

    def drop(self, verb: str, older: int) -> None:
        agenda, survey = self._agenda, verb == Survey.verb()
        if older == 0 and survey != self._is_on_a_target:
            self.interrupt()
        if survey:
            agenda.end_survey()
        else:
            del agenda.targets.queue[older]

    def abandon(self) -> None:
        self.interrupt()
        self._agenda, self._docking, self._touches = Agenda(), None, 0

    def status(self) -> DispatcherStatus:
        targets = self._agenda.targets
        return DispatcherStatus(
            sorted(self._roster.agents),
            sorted(self._roster.seen),
            self.leases.lease.agent if self.leases.lease else None,
            [f"{camera}:{x_px:g},{y_px:g}" for camera, (x_px, y_px) in targets.queue],
            self._arrivals,
            list(targets.skipped),
            self._hand_overs,
        )

    def scene(self) -> dict[str, Any]:
        cameras = self._roster.scenes()
        for name, scene in cameras.items():
            queue = enumerate(self._agenda.targets.queue, 1)
            scene["targets"] = [
                {"number": number, "point_px": it[1]} for number, it in queue if it[0] == name
            ]
            scene["targets_px"] = [it["point_px"] for it in scene["targets"]]
        return {"cameras": cameras}

    @property
    def _has_met_all(self) -> bool:
        return self._now_s - self._began_s > MEETING_S

    @property
    def _is_on_a_target(self) -> bool:
        return self._task.point_px is not None if self._task else not self._agenda.surveying

    def _give_up(self, failure: Failure) -> Progress:
        agenda = self._agenda
        more = len(agenda.targets.queue) > 1 or agenda.surveying
        if failure.code == Code.UNREACHABLE and self._is_on_a_target and more:
            self.interrupt()
            return agenda.targets.end_first(failure)
        return Progress(NO_COMMAND, finished=True, failure=self.fail(failure))

    def _new_number(self) -> int:
        self._numbers += 1
        return self._numbers

    def _work_on(self, now_s: float) -> Progress:
        agenda = self._agenda
        if clash := self._roster.clash:
            raise GaveUp(Code.NETWORK, clash)
        if self._task is None:
            queue = agenda.targets.queue
            absent = agenda.surveying or (queue and queue[0][0] not in self._roster.agents)
            if absent and not self._has_met_all:
                return Progress(NO_COMMAND, waiting="The cameras are still connecting.")
            work = agenda.next(self._roster)
            if work is None:
                return agenda.targets.finish(Progress(NO_COMMAND))
            self._task, self._controlled_s = Task(self._new_number(), *work), now_s
        task = self._task
        self._plan(task)
        self._grant(task, now_s)
        steer = self._steer if self.leases.lease else None
        if steer is None:
            return self._without_holder(task, now_s)
        self._controlled_s = now_s
        if steer.failure and steer.code == Code.FAULT:
            return Progress(NO_COMMAND, fault=f"{steer.lease.agent}: {steer.failure}")
        if steer.failure:
            raise GaveUp(steer.code, f"{steer.lease.agent}: {steer.failure}")
        if max(self._turns.values(), default=0) > MOST_HAND_OVERS:
            raise GaveUp(Code.NETWORK, "The cameras keep handing the robot back and forth. Send survey.")
        if steer.done:
            self._touches = 0
            self.interrupt()
            if task.point_px is None:
                agenda.surveyed(task.camera)
                return Progress(NO_COMMAND)
            self._arrivals += 1
            return agenda.targets.end_first()
        drive = Drive(steer.speed_m_s, steer.turn_rad_s, trim=Trim(*steer.trim))
        return Progress(Command(drive, steer.lease.agent, self.leases.expires_s), waiting=steer.waiting)

    def _plan(self, task: Task) -> None:
        """The old itinerary serves until the new one is complete."""
        roster = self._roster
        target, due = roster.agents.get(task.camera), roster.changed or self._itinerary is None
        if due and self._planning is None and target and target.task == task.number:
            self._planning, roster.changed = Itinerary(roster.agents, task.camera), False
        if self._planning and self._planning.advance():
            self._itinerary, self._planning = self._planning, None

    def _grant(self, task: Task, now_s: float) -> None:
        seen = self._roster.seen
        bids = {name: it.bid for name, it in seen.items() if it.bid and it.bid.task == task.number}
        holder = self.leases.lease and self.leases.lease.agent
        if holder in seen:
            heir = bids[holder].next if holder in bids else None
            if heir in bids and bids[heir].next != holder and not bids[heir].cramped:
                self.leases.offer_to(heir, now_s)
        elif bids and self.leases.offer is None:
            best = min(bids, key=lambda name: (bids[name].cramped, bids[name].cost_m))
            if not bids[best].cramped or now_s - self._controlled_s > CRAMPED_S:
                self.leases.offer_to(best, now_s)

    def _without_holder(self, task: Task, now_s: float) -> Progress:
        agents, seen = self._roster.agents, self._roster.seen
        if task.camera not in agents:
            raise GaveUp(Code.NETWORK, self._roster.why_absent(task.camera))
        if agents[task.camera].task == task.number and agents[task.camera].problem:
            raise Unreachable(f"{task.camera}: {agents[task.camera].problem}")
        for name in (task.camera, *seen):
            if name in agents and agents[name].waiting:
                self._controlled_s = now_s
                return Progress(NO_COMMAND, waiting=f"{name}: {agents[name].waiting}")
        if now_s - self._controlled_s <= PATIENCE_S:
            return Progress(NO_COMMAND)
        if not seen:
            raise GaveUp(
                Code.NETWORK, "No camera sees the robot. Check the light, and that the agents are running."
            )
        if task.point_px is None:
            self._agenda.put_off(task.camera)
            self.interrupt()
            return Progress(NO_COMMAND)
        raise GaveUp(
            Code.NETWORK,
            f"There is no route from {', '.join(sorted(seen))} to {task.camera}. "
            "Check that the agents between them are running, and send survey.",
        )
