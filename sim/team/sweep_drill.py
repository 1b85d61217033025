"""Several sweepers through the real runtime in virtual time, and the judge who watches the true bodies."""

import math
from collections.abc import Sequence

from numpy.random import Generator

from trundle.controller.command import Limits
from trundle.controller.core.controller import Outputs
from trundle.controller.core.loop import TeamLoop
from trundle.controller.core.orders import Order
from trundle.controller.core.states import BUSY, State
from trundle.controller.core.work import Event
from trundle.controller.missions.team.crew import RobotEntry
from trundle.controller.missions.team.sweeping.crew import SweepingCrew
from trundle.controller.missions.team.team import Team
from trundle.controller.robot_spec import new_spec
from trundle.controller.store.policy import Policy
from trundle.sim.body import RADIUS_M
from trundle.sim.clock import VirtualClock
from trundle.sim.hal import SimRobot
from trundle.sim.room.floor import Floor
from trundle.sim.sweep.overhead import Overhead
from trundle.sim.team.hall import Hall

LIMIT_S = 3600.0


class SweepDrill:
    """Each robot is named as its marker."""

    def __init__(
        self,
        policy: Policy,
        floor: Floor,
        overhead: Overhead,
        names: Sequence[str],
        rng: Generator,
    ) -> None:
        self.hall = hall = Hall(floor, overhead, {it: new_spec("roomba", "camera") for it in names}, rng)
        entries = [RobotEntry(it, it, Limits()) for it in names]
        self.crew = SweepingCrew(policy, {}, entries, [new_spec("roomba", "camera") for _ in names], rng)
        self.team = Team(self.crew)
        self.robots = {it: SimRobot(hall.simulators[it]) for it in names}
        self.loop = TeamLoop(self.team, self.robots, hall, VirtualClock())
        self.gap_m = math.inf  # the least between two bodies
        self.events: list[Event] = []
        while self.team.state is State.BOOTING:
            self.step()

    @property
    def now_s(self) -> float:
        return self.loop.clock.now_s()

    @property
    def gap_now_m(self) -> float:
        return self.hall.nearest_m() - 2 * RADIUS_M

    def step(self, *orders: Order) -> Outputs:
        outputs = self.loop.step(orders)[1]
        self.events += outputs.events
        self.gap_m = min(self.gap_m, self.gap_now_m)
        return outputs

    def finish(self, limit_s: float = LIMIT_S) -> None:
        until_s = self.now_s + limit_s
        while self.team.state in BUSY and self.now_s < until_s:
            self.step()
