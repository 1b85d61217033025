"""The job of a Vision Agent: one camera's navigate job, driving the robot whenever it holds the lease."""

import math
from collections import deque
from collections.abc import Sequence
from typing import Any

import msgspec
from numpy.random import Generator

from trundle.controller.gate import NO_COMMAND, Limits
from trundle.controller.geometry import clip
from trundle.controller.job import Progress, Senses
from trundle.controller.navigate.job import ARRIVALS_TO_CONFIRM, UNCONFIRMED, Navigate
from trundle.controller.network.doors import Chart, Doors
from trundle.controller.network.errand import Errand
from trundle.controller.network.messages import (
    EVERYONE,
    REPEATS,
    ROBOT,
    Beacon,
    Halt,
    Hello,
    Lease,
    Letter,
    Message,
    Seen,
    Steer,
    Task,
    Tell,
)
from trundle.controller.network.sharing import Sharing
from trundle.controller.orders import SITE_VERBS, Order, Refused
from trundle.controller.reflex.reflex import Reflex
from trundle.controller.store.policy import Policy
from trundle.hal.interfaces import STOP, Drive, RobotReading, Sighting

DOORS_KEY = "doors"
HELLO_EVERY_S, SEEN_EVERY_S, STEER_EVERY_S = 0.5, 0.099, 0.039  # just short of whole ticks
WAYLESS_S = 1.0  # that it keeps the lease without a way to drive
BEACON_HOLDS_S = 0.6


class Agent:
    by_touch = False
    queued = 0  # the robot's node holds the targets

    def __init__(
        self, name: str, navigate: Navigate, site: dict[str, Any], rng: Generator, *, untrained: bool
    ) -> None:
        """An `untrained` agent has learned nothing on this robot, and copies a neighbour's table."""
        self.name, self.navigate = name, navigate
        self.doors = Doors(site.get(DOORS_KEY), rng)
        self.sharing = Sharing(name, untrained=untrained)
        self._beacon: Beacon | None = None
        self._senses = Senses(-math.inf, STOP, None, None, Reflex(Limits()))
        self._sighting: Sighting | None = None
        self._chart: Chart | None = None  # complete
        self._charting: Chart | None = None
        self._charted: Any = None  # what the newest chart was made from
        self._errand: Errand | None = None
        self._next_errand: Errand | None = None
        self._lease: Lease | None = None  # being driven under
        self._steer: Steer | None = None
        self._hello: Hello | None = None
        self._halt: tuple[int, Halt] | None = None  # with the times that it must still be said
        self._halted_task: Task | None = None
        self._beacon_s = self._sighted_s = self._hello_s = self._seen_s = self._steer_s = -math.inf
        self._drove_s = -math.inf
        self._instance = int(rng.integers(2**48))
        self._sequence = 0
        self._told: deque[int] = deque(maxlen=64)
        self.unsaved = False

    @property
    def granted(self) -> Lease | None:
        """The lease that the robot has given or offered to this agent."""
        beacon = self._beacon
        if beacon and self._errand and self.connected:
            return next((it for it in (beacon.offer, beacon.lease) if it and it.agent == self.name), None)
        return None

    @property
    def connected(self) -> bool:
        return self._senses.now_s - self._beacon_s <= BEACON_HOLDS_S

    @property
    def robot_stopped(self) -> bool:
        return self._beacon is not None and self.connected and self._beacon.stopped

    @property
    def halting(self) -> bool:
        """A halt is repeated for as long as the robot is heard to go on with the work that it was for."""
        goes_on = self._task is not None and self._task == self._halted_task
        return self._halt is not None and (self._halt[0] > 0 or goes_on)

    @property
    def _task(self) -> Task | None:
        return self._beacon.task if self._beacon and self.connected else None

    def hear(self, messages: Sequence[Message], now_s: float) -> list[Order]:
        orders = []
        for message in messages:
            if isinstance(message, Tell):
                if message.order.verb in SITE_VERBS and message.number not in self._told:
                    self._told.append(message.number)
                    orders.append(message.order)
            elif isinstance(message, Beacon):
                if not self._beacon or message.run != self._beacon.run or message.at_s > self._beacon.at_s:
                    self._beacon, self._beacon_s = message, now_s
            elif isinstance(message, Seen):
                if message.agent != self.name and self.navigate.has_picture:
                    self.doors.hear(self.navigate.site, message)
                    self.sharing.meet(message, self.navigate, now_s)
            else:
                self.sharing.hear(message, self.navigate, now_s)
        return orders

    def sense(self, senses: Senses) -> None:
        beacon, now_s = self._beacon, senses.now_s
        heard = beacon and now_s - self._beacon_s <= BEACON_HOLDS_S
        applied = Drive(*beacon.applied, dock=beacon.docking) if beacon and heard else STOP
        if beacon and self._steer and beacon.lease == self._lease:  # our own commands are known sooner
            speed_m_s, turn_rad_s = beacon.limits
            applied = Drive(
                clip(self._steer.speed_m_s, -speed_m_s, speed_m_s),
                clip(self._steer.turn_rad_s, -turn_rad_s, turn_rad_s),
            )
        self._senses = senses._replace(
            applied=applied, robot=RobotReading(now_s, beacon.wheels_m if beacon else None)
        )
        if not self.connected:
            self.navigate.lookout.lose_track()
        self.navigate.sense(self._senses)
        if self.navigate.sighting:
            self._sighting, self._sighted_s = self.navigate.sighting, now_s
        elif now_s - self._sighted_s > self.navigate.site.eye.tracker.gap_s:
            self._sighting = None
        if self.navigate.has_picture:
            self.doors.follow(self.navigate.site)
            if beacon:
                self.doors.see(self.navigate.site, beacon.mark, self._sighting and self._sighting[:2])
            self._think()

    def check(self, order: Order) -> None:
        if order.verb in ("goto", "start", "survey"):
            raise Refused(
                f"Give {order.verb} to the robot's node. A camera's node can only stop or pause it."
            )
        self.navigate.check(order)

    def accept(self, order: Order) -> None:
        self.navigate.accept(order)

    def step(self, senses: Senses) -> Progress:
        lease, errand, beacon = self.granted, self._errand, self._beacon
        if not (lease and errand and beacon):
            handed_on = self._steer is not None and beacon is not None and beacon.lease is not None
            self.abandon()
            return Progress(NO_COMMAND, finished=True, credit=handed_on / ARRIVALS_TO_CONFIRM)
        self._lease = lease
        if self._steer and (self._steer.done or self._steer.failure):
            return Progress(NO_COMMAND)  # it is repeated until the robot's node ends the task
        progress = errand.drive(self._senses)
        if progress is None or (self._steer is None and self.navigate.sighting is None):
            # Without a way it stands still, and then lets the lease lapse: another agent may have one.
            waits = self._steer and senses.now_s - self._drove_s < WAYLESS_S
            self._steer = self._say(lease, errand, Progress(NO_COMMAND)) if waits else None
            return Progress(NO_COMMAND)
        if errand.dead_door is not None:
            self.doors.drop(errand.dead_door)
        self._steer, self._drove_s = self._say(lease, errand, progress), senses.now_s
        return progress._replace(command=NO_COMMAND, finished=False, failure=None, fault=None)

    def speak(self, orders: Sequence[Order], *, able: bool, stopped: bool) -> list[Letter]:
        now_s, letters = self._senses.now_s, self.sharing.letters()
        for order in orders:
            if order.verb in ("stop", "pause"):
                stopping = self._halt is not None and self.halting and not self._halt[1].pause
                self._halt = REPEATS, Halt(self.name, order.verb == "pause" and not stopping)
                self._halted_task = self._beacon.task if self._beacon else None
        if self._halt and self.halting:
            self._halt = self._halt[0] - 1, self._halt[1]
            letters.append((ROBOT, self._halt[1]))
        if not able or self._chart is None:
            return letters
        if (
            self._steer
            and self._beacon
            and self._lease
            and (self.navigate.sighting or now_s - self._steer_s >= STEER_EVERY_S)
        ):
            self._sequence, self._steer_s = self._sequence + 1, now_s
            echo = {"run": self._beacon.run, "echo_s": self._beacon.at_s, "sequence": self._sequence}
            letters.append((ROBOT, msgspec.structs.replace(self._steer, lease=self._lease, **echo)))
        if self._sighting and now_s - self._seen_s >= SEEN_EVERY_S:
            self._seen_s = now_s
            letters.append((EVERYONE, self._seen(self._sighting)))
        if hello := self._hello_if_due(self._chart):
            letters.append((ROBOT, hello))
        return letters

    def interrupt(self) -> None:
        self.abandon()

    def abandon(self) -> None:
        self.navigate.abandon()
        self._lease = self._steer = None
        if self._errand:
            self._errand.rest()

    def adopt(self, policy: Policy) -> None:
        self.navigate.adopt(policy)
        self.sharing.adopted(policy)

    @property
    def updates(self) -> int:
        return self.navigate.updates

    def snapshot(self) -> tuple[Policy, dict[str, Any]]:
        policy, site = self.navigate.snapshot()
        return policy, site | {DOORS_KEY: self.doors.store()}

    def status(self) -> dict[str, Any]:
        neighbours = sorted({door.neighbour for door in self.doors.doors})
        return self.navigate.status() | {
            "agent": self.name,
            "connected": self.connected,
            "neighbours": neighbours,
        }

    def scene(self) -> dict[str, Any]:
        return self.navigate.scene()

    def _think(self) -> None:
        """Keep the chart and the errand up to date. Each old one serves until its successor is complete."""
        site, beacon = self.navigate.site, self._beacon
        made_from = self.doors.doors, site.commissioned, site.blind_spots, site.drawn, site.generation
        if made_from != self._charted:
            self.unsaved |= self._charted is not None
            self._charted, self._charting = made_from, Chart(site, self.doors.doors)
        if self._charting and self._charting.advance():
            self._chart, self._charting = self._charting, None
        task = self._task
        if self._errand and self._errand.task != task:
            self.abandon()
            self._errand = None
        if not (task and beacon and self._chart and (self._sighting or task.camera == self.name)):
            self._next_errand = None
            return
        newest = self._next_errand or self._errand
        exits = beacon.exits.get(self.name, newest.exits if newest else [])
        stale = newest and not newest.surveys and (newest.chart is not self._chart or newest.exits != exits)
        if newest is None or newest.task != task or stale:
            self._next_errand = Errand(self.name, task, self.navigate, self._chart, exits)
        elif self._next_errand and self._next_errand.think():
            self._next_errand.succeed(self._errand)
            self._errand, self._next_errand = self._next_errand, None

    def _say(self, lease: Lease, errand: Errand, progress: Progress) -> Steer:
        drive, failure = progress.command.drive, progress.fault or progress.failure
        return Steer(
            lease,
            0,
            0.0,
            0,
            errand.task.number,
            float(drive.speed_m_s),
            float(drive.turn_rad_s),
            drive.trim,
            progress.waiting,
            progress.finished,
            failure,
            unfit=progress.fault is not None,
            unreachable=errand.target_unreachable,
        )

    def _seen(self, sighting: Sighting) -> Seen:
        driving = self._steer is not None
        fit = not self.navigate.site.needs_confirming and (
            driving or not self.sharing.copying(self._senses.now_s)
        )
        bid = self._errand.bid(sighting[:2], driving=driving) if self._errand and fit else None
        pose = float(sighting.x_px), float(sighting.y_px), float(sighting.heading_rad)
        return Seen(self.name, self.doors.site_number, self.doors.marks, self.navigate.experience, pose, bid)

    def _hello_if_due(self, chart: Chart) -> Hello | None:
        errand, now_s = self._errand or self._next_errand, self._senses.now_s
        answered = errand if errand and errand.to_target is not None else None
        task = answered.task.number if answered else None
        if self._hello and now_s - self._hello_s < HELLO_EVERY_S and task in (None, self._hello.task):
            return None
        waiting = UNCONFIRMED if self.navigate.site.needs_confirming else None
        self._hello_s, self._hello = (
            now_s,
            Hello(
                self.name,
                {} if waiting else chart.between,
                self._instance,
                task,
                (answered and answered.to_target) or {},
                answered.problem if answered else None,
                waiting,
                self.sharing.flashed,
                self.scene() | {"sighting": None},
            ),
        )
        return self._hello
