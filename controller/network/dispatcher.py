"""The job of the robot's node: it holds the targets, grants the leases, and obeys the holder."""

import math
from collections import deque
from collections.abc import Sequence
from typing import Any

from numpy.random import Generator

from trundle.controller.gate import NO_COMMAND, Command, Limits
from trundle.controller.job import Progress, Senses, dropped
from trundle.controller.navigate.job import MAX_TARGETS
from trundle.controller.navigate.journey import GaveUp, Unreachable
from trundle.controller.navigate.methods import JOB
from trundle.controller.network.agenda import Agenda
from trundle.controller.network.itinerary import Itinerary
from trundle.controller.network.leases import Leases
from trundle.controller.network.messages import (
    EVERYONE,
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
from trundle.controller.network.roster import Roster
from trundle.controller.orders import SITE_VERBS, Order, Refused
from trundle.controller.store.policy import Policy
from trundle.hal.interfaces import STOP, Drive
from trundle.hal.wheels import Trim

BEACON_EVERY_S = 0.099
MARK_M = 0.25  # of driving, between two named spots
MEETING_S = 8.0  # for agents to connect, after the robot's node has started
PATIENCE_S = 8.0  # with nobody in control
CRAMPED_S = 2.0  # for an agent with more room to bid
MOST_HAND_OVERS = 20  # from the same agent, for one target


class Dispatcher:
    by_touch = False
    updates = 0  # the agents learn; this node only keeps an image like any other

    def __init__(self, policy: Policy, site: dict[str, Any], limits: Limits, rng: Generator) -> None:
        self._policy, self._site, self._limits = policy, site, (limits.speed_m_s, limits.turn_rad_s)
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
        orders = []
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
                orders.append(Order("pause" if message.pause else "stop", f"the agent {message.agent}"))
        return orders

    def speak(self, orders: Sequence[Order], *, able: bool, stopped: bool) -> list[Letter]:
        if self._now_s - self._beacon_s < BEACON_EVERY_S:
            return [self._tells.popleft()] if self._tells else []
        self._beacon_s = self._now_s
        self._roster.expire(self._now_s)
        exits = {name: self._itinerary.exits(name) for name in self._roster.seen} if self._itinerary else {}
        robot = self._run, self._now_s, self._mark, self._applied[:2], self._limits, self._wheels_m
        work = self._task, self.leases.lease, self.leases.offer, exits
        return [(EVERYONE, Beacon(*robot, *work, docking=self._applied.dock, stopped=stopped))]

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
        self.leases.lapse(senses.now_s)

    def check(self, order: Order) -> None:
        if order.verb == "start" and self._agenda.empty:
            raise Refused("There is no target to drive to. Give one with goto CAMERA:X,Y, or send survey.")
        if order.verb in ("start", "survey"):
            return
        if order.verb == "goto" and not (order.camera and order.point_px):
            raise Refused("In a network, a target names its camera, such as hall:120,80.")
        if not order.camera:
            raise Refused(f"Give {order.verb} to the camera's own node.")
        if order.camera not in self._roster.agents and (self._has_met_all or order.verb != "goto"):
            raise Refused(self._roster.why_absent(order.camera))
        if order.verb == "goto" and len(self._agenda.targets) >= MAX_TARGETS:
            raise Refused(f"{MAX_TARGETS} targets are waiting already. Send it later.")

    def accept(self, order: Order) -> None:
        if order.verb == "goto" and order.camera and order.point_px:
            self._agenda.targets.append((order.camera, order.point_px))
        elif order.verb in SITE_VERBS and order.camera:
            told = Order(order.verb, "the robot's node", polygons_px=order.polygons_px)
            self._tells.extend([(agent_address(order.camera), Tell(self._new_number(), told))] * REPEATS)
        elif order.verb == "survey":
            self._agenda.surveying = True

    def step(self, senses: Senses) -> Progress:
        try:
            return self._work_on(senses.now_s)
        except GaveUp as failure:
            agenda = self._agenda
            if isinstance(failure, Unreachable) and self.queued and not agenda.surveying:
                agenda.skip(str(failure))
                self.interrupt()
                return Progress(NO_COMMAND)
            why = " ".join([*agenda.skipped, str(failure), dropped(self.queued)]).strip()
            self.abandon()
            return Progress(NO_COMMAND, finished=True, failure=why)

    @property
    def queued(self) -> int:
        return max(0, len(self._agenda.targets) - (not self._agenda.surveying))

    def interrupt(self) -> None:
        self.leases.revoke()
        self._task = self._steer = self._itinerary = self._planning = None
        self._turns = {}

    def abandon(self) -> None:
        self.interrupt()
        self._agenda = Agenda()

    def adopt(self, policy: Policy) -> None:
        self._policy = policy

    def snapshot(self) -> tuple[Policy, dict[str, Any]]:
        return self._policy, self._site

    def status(self) -> dict[str, Any]:
        return {
            "job": JOB,
            "agents": sorted(self._roster.agents),
            "seen_by": sorted(self._roster.seen),
            "in_control": self.leases.lease and self.leases.lease.agent,
            "targets": [f"{camera}:{x_px:g},{y_px:g}" for camera, (x_px, y_px) in self._agenda.targets],
            "arrivals": self._arrivals,
            "skipped": list(self._agenda.skipped),
            "hand_overs": self._hand_overs,
        }

    def scene(self) -> dict[str, Any]:
        cameras = self._roster.scenes()
        for name, scene in cameras.items():
            scene["targets_px"] = [point for camera, point in self._agenda.targets if camera == name]
        return {"cameras": cameras}

    @property
    def _has_met_all(self) -> bool:
        return self._now_s - self._began_s > MEETING_S

    def _new_number(self) -> int:
        self._numbers += 1
        return self._numbers

    def _work_on(self, now_s: float) -> Progress:
        agenda = self._agenda
        if clash := self._roster.clash:
            raise GaveUp(clash)
        if self._task is None:
            absent = agenda.surveying or (agenda.targets and agenda.targets[0][0] not in self._roster.agents)
            if absent and not self._has_met_all:
                return Progress(NO_COMMAND, waiting="The cameras are still connecting.")
            work = agenda.next(self._roster)
            if work is None:
                skipped, agenda.skipped = agenda.skipped, []
                return Progress(NO_COMMAND, finished=True, failure=" ".join(skipped) or None)
            self._task, self._controlled_s = Task(self._new_number(), *work), now_s
        task = self._task
        self._plan(task)
        self._grant(task, now_s)
        steer = self._steer if self.leases.lease else None
        if steer is None:
            return self._without_holder(task, now_s)
        self._controlled_s = now_s
        if steer.failure and steer.unfit:
            return Progress(NO_COMMAND, fault=f"{steer.lease.agent}: {steer.failure}")
        if steer.failure:
            raise (Unreachable if steer.unreachable else GaveUp)(f"{steer.lease.agent}: {steer.failure}")
        if max(self._turns.values(), default=0) > MOST_HAND_OVERS:
            raise GaveUp("The cameras keep handing the robot back and forth. Send survey.")
        if steer.done:
            self._arrivals += task.point_px is not None
            agenda.complete(task)
            self.interrupt()
            return Progress(NO_COMMAND)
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
            raise GaveUp(self._roster.why_absent(task.camera))
        if agents[task.camera].task == task.number and agents[task.camera].problem:
            raise Unreachable(f"{task.camera}: {agents[task.camera].problem}")
        for name in (task.camera, *seen):
            if name in agents and agents[name].waiting:
                self._controlled_s = now_s
                return Progress(NO_COMMAND, waiting=f"{name}: {agents[name].waiting}")
        if now_s - self._controlled_s <= PATIENCE_S:
            return Progress(NO_COMMAND)
        if not seen:
            raise GaveUp("No camera sees the robot. Check the light, and that the agents are running.")
        if task.point_px is None:
            self._agenda.put_off(task.camera)
            self.interrupt()
            return Progress(NO_COMMAND)
        raise GaveUp(
            f"There is no route from {', '.join(sorted(seen))} to {task.camera}. "
            "Check that the agents between them are running, and send survey."
        )
