"""The mission of a Vision Agent: one camera's navigating, driving the robot whenever it holds the lease."""

import math
from collections import deque
from collections.abc import Sequence
from typing import Any

import msgspec
from numpy.random import Generator

from trundle.controller.command import NO_COMMAND, Limits
from trundle.controller.core.mission import Mission, Progress, Senses
from trundle.controller.core.orders import HALTS, Order, Pause, Refused
from trundle.controller.failure import Code, Failure
from trundle.controller.geometry import clip
from trundle.controller.missions.navigate.mission import (
    ARRIVALS_TO_CONFIRM,
    UNCONFIRMED,
    Navigate,
)
from trundle.controller.missions.navigate.orders import PlaceOrder
from trundle.controller.missions.navigate.scene import NavigateStatus
from trundle.controller.missions.network.assignment import Assignment
from trundle.controller.missions.network.doors import DoorCosts, Doors
from trundle.controller.missions.network.messages import (
    EVERYONE,
    ONE_CAMERA_ONLY,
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
from trundle.controller.missions.network.sharing import Sharing
from trundle.controller.reflex.reflex import Reflex
from trundle.controller.store.policy import Policy
from trundle.hal.interfaces import STOP, Drive, RobotReading, Sighting

DOORS_KEY = "doors"
HELLO_EVERY_S, SEEN_EVERY_S, STEER_EVERY_S = 0.5, 0.099, 0.039  # just short of whole ticks
WAYLESS_S = 1.0  # that it keeps the lease without a way to drive
BEACON_HOLDS_S = 0.6


class AgentStatus(NavigateStatus, frozen=True):
    agent: str
    connected: bool
    neighbours: list[str]


class Agent(Mission):
    name, orders = Navigate.name, Navigate.orders

    def __init__(
        self, name: str, navigate: Navigate, site: dict[str, Any], rng: Generator, *, untrained: bool
    ) -> None:
        """An `untrained` agent has learned nothing on this robot, and copies a neighbour's table."""
        self.camera, self.navigate = name, navigate
        self.doors = Doors(site.get(DOORS_KEY), rng)
        self.sharing = Sharing(name, untrained=untrained)
        self._beacon: Beacon | None = None
        self._senses = Senses(-math.inf, STOP, None, None, Reflex(Limits()))
        self._sighting: Sighting | None = None
        self._door_costs: DoorCosts | None = None  # complete
        self._next_door_costs: DoorCosts | None = None
        self._costed: Any = None  # what the newest door costs were made from
        self._assignment: Assignment | None = None
        self._next_assignment: Assignment | None = None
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
        if beacon and self._assignment and self.connected:
            return next((it for it in (beacon.offer, beacon.lease) if it and it.agent == self.camera), None)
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
        orders: list[Order] = []
        for message in messages:
            if isinstance(message, Tell):
                if message.number not in self._told:
                    self._told.append(message.number)
                    orders.append(message.order)
            elif isinstance(message, Beacon):
                if not self._beacon or message.run != self._beacon.run or message.at_s > self._beacon.at_s:
                    if message.touch and self._beacon and message.touch != self._beacon.touch:
                        self.navigate.note_touch(message.touch[1])
                    self._beacon, self._beacon_s = message, now_s
            elif isinstance(message, Seen):
                if message.agent != self.camera and self.navigate.watch.size_px:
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
            self.navigate.watch.check.lose_track()
        self.navigate.sense(self._senses)
        if self.navigate.watch.sighting:
            self._sighting, self._sighted_s = self.navigate.watch.sighting, now_s
        elif now_s - self._sighted_s > self.navigate.site.eye.estimate.gap_s:
            self._sighting = None
        if self.navigate.watch.size_px:
            self.doors.follow(self.navigate.site)
            if beacon:
                self.doors.see(self.navigate.site, beacon.mark, self._sighting and self._sighting[:2])
            self._think()

    def check(self, order: Order) -> None:
        if order.trigger:
            raise Refused(
                f"Give {order.verb()} to the robot's node. A camera's node can only stop or pause it."
            )
        if isinstance(order, PlaceOrder):
            raise Refused(ONE_CAMERA_ONLY)
        self.navigate.check(order)

    def accept(self, order: Order) -> None:
        self.navigate.accept(order)

    def step(self, senses: Senses) -> Progress:
        lease, assignment, beacon = self.granted, self._assignment, self._beacon
        if not (lease and assignment and beacon):
            handed_on = self._steer is not None and beacon is not None and beacon.lease is not None
            self.abandon()
            return Progress(NO_COMMAND, finished=True, credit=handed_on / ARRIVALS_TO_CONFIRM)
        self._lease = lease
        if self._steer and (self._steer.done or self._steer.failure):
            return Progress(NO_COMMAND)  # it is repeated until the robot's node ends the task
        progress = assignment.drive(self._senses)
        if progress is None or (self._steer is None and self.navigate.watch.sighting is None):
            # Without a way it stands still, and then lets the lease lapse: another agent may have one.
            waits = self._steer and senses.now_s - self._drove_s < WAYLESS_S
            self._steer = self._say(lease, assignment, Progress(NO_COMMAND)) if waits else None
            return Progress(NO_COMMAND)
        if assignment.dead_door is not None:
            self.doors.drop(assignment.dead_door)
        self._steer, self._drove_s = self._say(lease, assignment, progress), senses.now_s
        return progress._replace(command=NO_COMMAND, finished=False, failure=None, fault=None, ended=None)

    def speak(self, orders: Sequence[Order], *, able: bool, stopped: bool) -> list[Letter]:
        now_s, letters = self._senses.now_s, self.sharing.letters()
        for order in orders:
            if isinstance(order, HALTS):
                stopping = self._halt is not None and self.halting and not self._halt[1].pause
                self._halt = REPEATS, Halt(self.camera, isinstance(order, Pause) and not stopping)
                self._halted_task = self._beacon.task if self._beacon else None
        if self._halt and self.halting:
            self._halt = self._halt[0] - 1, self._halt[1]
            letters.append((ROBOT, self._halt[1]))
        if not able or self._door_costs is None:
            return letters
        if (
            self._steer
            and self._beacon
            and self._lease
            and (self.navigate.watch.sighting or now_s - self._steer_s >= STEER_EVERY_S)
        ):
            self._sequence, self._steer_s = self._sequence + 1, now_s
            echo = {"run": self._beacon.run, "echo_s": self._beacon.at_s, "sequence": self._sequence}
            letters.append((ROBOT, msgspec.structs.replace(self._steer, lease=self._lease, **echo)))
        if self._sighting and now_s - self._seen_s >= SEEN_EVERY_S:
            self._seen_s = now_s
            letters.append((EVERYONE, self._seen(self._sighting)))
        if hello := self._hello_if_due(self._door_costs):
            letters.append((ROBOT, hello))
        return letters

    def interrupt(self) -> None:
        self.abandon()

    def abandon(self) -> None:
        self.navigate.abandon()
        self._lease = self._steer = None
        if self._assignment:
            self._assignment.rest()

    def adopt(self, policy: Policy) -> None:
        self.navigate.adopt(policy)
        self.sharing.adopted(policy)

    @property
    def updates(self) -> int:
        return self.navigate.updates

    def snapshot(self) -> tuple[Policy, dict[str, Any]]:
        policy, site = self.navigate.snapshot()
        return policy, site | {DOORS_KEY: self.doors.store()}

    def status(self) -> AgentStatus:
        neighbours = sorted({door.neighbour for door in self.doors.doors})
        shared = msgspec.structs.asdict(self.navigate.status())
        return AgentStatus(**shared, agent=self.camera, connected=self.connected, neighbours=neighbours)

    def believed_pose(self) -> tuple[float, float, float] | None:
        return self.navigate.believed_pose()

    def scene(self) -> dict[str, Any]:
        return self.navigate.scene()

    def _think(self) -> None:
        """Keep the door costs and the assignment up to date. Each old one serves until the next is whole."""
        site, beacon = self.navigate.site, self._beacon
        made_from = self.doors.doors, site.commissioned, site.blind_spots, site.drawn, site.generation
        if made_from != self._costed:
            self.unsaved |= self._costed is not None
            self._costed, self._next_door_costs = made_from, DoorCosts(site, self.doors.doors)
        if self._next_door_costs and self._next_door_costs.advance():
            self._door_costs, self._next_door_costs = self._next_door_costs, None
        task = self._task
        if self._assignment and self._assignment.task != task:
            self.abandon()
            self._assignment = None
        if not (task and beacon and self._door_costs and (self._sighting or task.camera == self.camera)):
            self._next_assignment = None
            return
        newest = self._next_assignment or self._assignment
        exits = beacon.exits.get(self.camera, newest.exits if newest else [])
        stale = (
            newest
            and not newest.surveys
            and (newest.door_costs is not self._door_costs or newest.exits != exits)
        )
        if newest is None or newest.task != task or stale:
            self._next_assignment = Assignment(self.camera, task, self.navigate, self._door_costs, exits)
        elif self._next_assignment and self._next_assignment.think():
            self._next_assignment.succeed(self._assignment)
            self._assignment, self._next_assignment = self._next_assignment, None

    def _say(self, lease: Lease, assignment: Assignment, progress: Progress) -> Steer:
        drive, failure = (
            progress.command.drive,
            Failure(Code.FAULT, progress.fault) if progress.fault else progress.failure,
        )
        return Steer(
            lease,
            0,
            0.0,
            0,
            assignment.task.number,
            float(drive.speed_m_s),
            float(drive.turn_rad_s),
            drive.trim,
            progress.waiting,
            progress.finished,
            failure.sentence if failure else None,
            failure.code if failure else Code.NETWORK,
        )

    def _seen(self, sighting: Sighting) -> Seen:
        driving = self._steer is not None
        fit = not self.navigate.site.needs_confirming and (
            driving or not self.sharing.copying(self._senses.now_s)
        )
        bid = self._assignment.bid(sighting[:2], driving=driving) if self._assignment and fit else None
        pose = float(sighting.x_px), float(sighting.y_px), float(sighting.heading_rad)
        return Seen(
            self.camera, self.doors.site_number, self.doors.marks, self.navigate.table_updates, pose, bid
        )

    def _hello_if_due(self, door_costs: DoorCosts) -> Hello | None:
        assignment, now_s = self._assignment or self._next_assignment, self._senses.now_s
        answered = assignment if assignment and assignment.to_target is not None else None
        task = answered.task.number if answered else None
        if self._hello and now_s - self._hello_s < HELLO_EVERY_S and task in (None, self._hello.task):
            return None
        waiting = UNCONFIRMED if self.navigate.site.needs_confirming else None
        self._hello_s, self._hello = (
            now_s,
            Hello(
                self.camera,
                {} if waiting else door_costs.between,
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
