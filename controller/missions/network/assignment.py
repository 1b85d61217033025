"""One agent's part in one task: what it would cost, and then the driving."""

import math

from trundle.controller.behaviours.camera.journey import why_unreachable
from trundle.controller.command import NO_COMMAND
from trundle.controller.core.mission import Progress, Senses
from trundle.controller.failure import Code, Failure
from trundle.controller.locate.camera.calibration import Point
from trundle.controller.missions.navigate.mission import Navigate
from trundle.controller.missions.network.doors import Approaches, DoorCosts, roomy
from trundle.controller.missions.network.messages import Bid, Exit, Task
from trundle.controller.missions.network.tour import Tour
from trundle.controller.world.camera.cost_field import PAIRS_PER_TICK, CostField

HURRIED_PAIRS_PER_TICK = 9 * PAIRS_PER_TICK  # a bid takes a whole field, and the robot waits for it
REBID_UNITS = 1.5
CRAMPED_UNITS = 1.0
DEARER_M = 1.0
AT_DOOR_S = 6.0  # for the neighbour to take over


class Assignment:
    def __init__(
        self, name: str, task: Task, navigate: Navigate, door_costs: DoorCosts, exits: list[Exit]
    ) -> None:
        self.task, self.door_costs, self.exits = task, door_costs, exits
        self._navigate, site = navigate, navigate.site
        self._ends_here = task.camera == name
        self.problem = why_unreachable(site, task.point_px) if self._ends_here and task.point_px else None
        self.to_target: dict[int, float] | None = None
        self.dead_door: int | None = None  # at which nobody took over
        self._tour: Tour | None = None
        self._approaches: Approaches | None = None  # to the target
        # Each goal with the metres after it, and who drives those. The target's own agent may use a door
        # too: a wall can cut its view in two.
        self._goals: list[tuple[Point, float, str | None]] = [
            (door_costs.at_px[it.door], it.beyond_m, it.to) for it in exits if it.door in door_costs.at_px
        ]
        if self._ends_here and task.point_px and not self.problem:
            self._goals.append((task.point_px, 0.0, None))
            field = CostField(site.eye, site.obstacles(), [(task.point_px, 0.0)])
            self._approaches = Approaches(field, door_costs.at_px)
        elif self._ends_here:
            self.to_target = {} if self.problem else dict.fromkeys(door_costs.at_px, 0.0)
        self._field = CostField(site.eye, site.obstacles(), [goal[:2] for goal in self._goals])
        self._goal: int | None = None  # while driving
        self._stops: list[Point] | None = None  # of a survey
        self._at_door_s: float | None = None
        self._bid: Bid | None = None
        self._bid_at_px: Point | None = None

    @property
    def surveys(self) -> bool:
        return self._ends_here and self.task.point_px is None

    def think(self) -> bool:
        """True once it is ready to bid and drive."""
        if self._approaches is None:
            return self._field.advance(HURRIED_PAIRS_PER_TICK)
        if self._approaches.advance(HURRIED_PAIRS_PER_TICK):
            self.to_target, self._approaches = self._approaches.costs_m, None
        return False

    def succeed(self, old: "Assignment | None") -> None:
        """Drive on without a break, if the old goal is still one of ours at about the same cost."""
        if old and old._goal is not None:
            point_px, beyond_m, heir = old._goals[old._goal]
            for index, goal in enumerate(self._goals):
                if (goal[0], goal[2]) == (point_px, heir) and goal[1] <= beyond_m + DEARER_M:
                    self._goal, self._at_door_s = index, old._at_door_s

    def bid(self, at_px: Point, *, driving: bool) -> Bid | None:
        """None if it cannot take the robot on from there."""
        site = self._navigate.site
        if driving and (self.surveys or self._goal is not None):  # nobody weighs a holder's cost
            return Bid(self.task.number, 0.0, None if self.surveys else self._goals[self._goal or 0][2])
        if self._bid_at_px is None or math.dist(self._bid_at_px, at_px) > REBID_UNITS * site.eye.fov.unit_px:
            self._bid_at_px, self._bid, room_px = at_px, None, site.room_px(at_px)
            if room_px > -math.inf if site.commissioned else roomy(site, at_px, share=0.8):
                cramped = room_px < CRAMPED_UNITS * site.eye.fov.unit_px
                if self.surveys:
                    self._bid = Bid(self.task.number, 0.0, None, cramped)
                elif way := self._field.way_from(at_px):
                    self._bid = Bid(self.task.number, round(way.cost_m, 2), self._goals[way.goal][2], cramped)
        return self._bid

    def rest(self) -> None:
        self._goal = self._at_door_s = None

    def drive(self, senses: Senses) -> Progress | None:
        """None until it knows where to go. Finishing without a failure completes the whole task."""
        navigate = self._navigate
        if self.surveys:
            return self._survey(senses)
        if self._goal is None:
            way = navigate.watch.sighting and self._field.way_from(navigate.watch.sighting[:2])
            if not way:
                return None
            self._goal = way.goal
            # Our own field has every goal, and from elsewhere on the way it may lead to another.
            navigate.head_for(self._goals[way.goal][0], self._field if len(self._goals) == 1 else None)
        heir = self._goals[self._goal][2]
        if self._at_door_s is not None:
            if senses.now_s - self._at_door_s < AT_DOOR_S:
                return Progress(NO_COMMAND)
            goal_px = self._goals[self._goal][0]
            self.dead_door = next(
                (door for door, at_px in self.door_costs.at_px.items() if at_px == goal_px), None
            )
            why = f"{heir} does not take over where the two views overlapped. Send survey."
            return Progress(NO_COMMAND, finished=True, failure=Failure(Code.NETWORK, why))
        progress = navigate.step(senses)
        if heir and progress.failure and progress.failure.code == Code.UNREACHABLE:  # a door, not the target
            return progress._replace(failure=progress.failure._replace(code=Code.NETWORK))
        if progress.finished and heir and not progress.failure:
            self._at_door_s = senses.now_s
            return progress._replace(finished=False)
        return progress

    def _survey(self, senses: Senses) -> Progress | None:
        navigate = self._navigate
        if not navigate.site.commissioned:
            self._tour = self._stops = self._goal = None
            return navigate.step(senses)  # which needs no target until the site is commissioned
        if self._stops is None:
            self._tour = self._tour or Tour(navigate.site)
            if not self._tour.advance():
                return Progress(NO_COMMAND)
            if navigate.watch.sighting is None:
                return None
            self._stops, self._tour = self._tour.stops(navigate.watch.sighting[:2]), None
            return Progress(NO_COMMAND)
        if not self._stops:
            return Progress(NO_COMMAND, finished=True)
        if self._goal is None:
            self._goal = 0
            navigate.head_for(self._stops[0])
        progress = navigate.step(senses)
        if not progress.finished or (progress.failure and progress.failure.code != Code.UNREACHABLE):
            return progress
        # A stop that cannot be reached is left out: the view may take in more than this room.
        self._stops, self._goal = self._stops[1:], None
        return progress._replace(finished=False, failure=None, blame=False)
