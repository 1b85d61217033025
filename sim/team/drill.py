"""A team through the real runtime in virtual time, and the judge who watches the true bodies."""

import cmath
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from trundle.controller.command import Limits
from trundle.controller.core.controller import Outputs
from trundle.controller.core.loop import TeamLoop
from trundle.controller.core.orders import Order, Stop
from trundle.controller.core.states import BUSY
from trundle.controller.core.work import DONE, Event
from trundle.controller.locate.camera.view import TOLERANCE_UNITS, clearance_px
from trundle.controller.missions.orders import Goto
from trundle.controller.missions.team.crew import RobotEntry
from trundle.controller.missions.team.navigating.crew import NavigatingCrew
from trundle.controller.missions.team.team import Team
from trundle.controller.store.policy import Policy
from trundle.controller.world.camera.site import Mounting
from trundle.sim.camera.lens import unproject
from trundle.sim.camera.world import CameraWorld
from trundle.sim.clock import VirtualClock
from trundle.sim.hal import SimRobot
from trundle.sim.motors import Motors
from trundle.sim.team.arena import Arena

SOURCE = "the drill"
RADIUS_M = 0.15  # of the true bodies
SPOTS_APART_M, SPOT_WALL_M, SPOT_UNITS = 0.5, 0.27, 12.0
LAYOUTS, DRAWS = 100, 1000  # tries at placing them all, and spots drawn in each
REST_S, LIMIT_S = 0.5, 180.0  # before a round, and for it

Wall = tuple[complex, complex]  # two opposite corners


def doorway(width_m: float, at_m: float = 0.0) -> list[Wall]:
    """A wall across the middle of the floor, with one gap."""
    return [(complex(-0.05, at_m + side * width_m / 2), complex(0.05, side * 6.0)) for side in (1, -1)]


def circle(names: Sequence[str], across_m: float) -> dict[str, complex]:
    return {name: cmath.rect(across_m / 2, math.tau * at / len(names)) for at, name in enumerate(names)}


def wall_gap_m(walls: Sequence[Wall], point_m: complex) -> float:
    def outside(value: float, one: float, other: float) -> float:
        return max(min(one, other) - value, value - max(one, other), 0.0)

    x_m, y_m = point_m.real, point_m.imag
    gaps_m = (math.hypot(outside(x_m, a.real, b.real), outside(y_m, a.imag, b.imag)) for a, b in walls)
    return min(gaps_m, default=math.inf)


class Round(NamedTuple):
    trips_s: dict[str, float]  # of the robots that said they had arrived, and truly had
    gap_m: float  # the least between two bodies: below 0 is a contact
    wall_gap_m: float


class TeamDrill:
    """Each robot is named as its marker."""

    def __init__(
        self,
        policy: Policy,
        world: CameraWorld,
        names: Sequence[str],
        rng: Generator,
        *,
        walls: Sequence[Wall] = (),
        obstacles: Sequence[str] = (),
        motors: Mapping[str, Motors] | None = None,
    ) -> None:
        self.names, self.walls, self._rng = names, walls, rng
        self.arena = arena = Arena(world, [*names, *obstacles], rng, motors)
        keep_outs = [[arena.pixel_of(it) for it in _outline(*wall)] for wall in walls]
        mounting = Mounting(Mounting.of(world.fov).ring, keep_outs, RADIUS_M)
        entries = [RobotEntry(it, it, Limits()) for it in names]
        self.crew = NavigatingCrew(
            policy, {}, mounting, entries, dict.fromkeys(obstacles, RADIUS_M), rng, "online"
        )
        self.team = Team(self.crew)
        self.robots = {it: SimRobot(arena.simulators[it]) for it in names}
        self.loop = TeamLoop(self.team, self.robots, arena, VirtualClock())
        self.gap_m = self.wall_gap_m = math.inf
        self.events: dict[int, tuple[float, Event]] = {}
        self.paths_m: dict[str, list[complex]] | None = None  # to be kept, if given
        for marker, at_m in zip(arena.simulators, self.random_spots(len(arena.simulators)), strict=True):
            arena.put(marker, at_m, rng.uniform(-math.pi, math.pi))

    @property
    def now_s(self) -> float:
        return self.loop.clock.now_s()

    def random_spots(self, count: int) -> list[complex]:
        """Anywhere in view that bodies fit, the doorway included."""
        view, lens = self.arena.world[:2]
        for _ in range(LAYOUTS):  # on a small floor, the first spots can leave no room for the last
            spots: list[complex] = []
            for _ in range(DRAWS):
                pixel = self._rng.uniform(0, view.width_px), self._rng.uniform(0, view.height_px)
                at_m = complex(*unproject(lens, view, *pixel))
                clear = clearance_px(view, *pixel) > SPOT_UNITS * view.unit_px
                if clear and wall_gap_m(self.walls, at_m) > SPOT_WALL_M:
                    spots += [at_m] * all(abs(at_m - it) > SPOTS_APART_M for it in spots)
                if len(spots) == count:
                    return spots
        raise ValueError(f"the floor in view has no room for {count} robots")

    def step(self, *orders: Order) -> Outputs:
        outputs, arena = self.loop.step(orders)[1], self.arena
        self.events |= {it.work: (self.now_s, it) for it in outputs.events}
        self.gap_m = min(self.gap_m, arena.nearest_m() - 2 * RADIUS_M)
        if self.walls and self.loop.ticks % 2:
            gap_m = min(wall_gap_m(self.walls, arena.at_m(it)) for it in self.names)
            self.wall_gap_m = min(self.wall_gap_m, gap_m - RADIUS_M)
        for name, path_m in (self.paths_m or {}).items():
            path_m.append(arena.at_m(name))
        return outputs

    def wait(self, seconds: float) -> None:
        until_s = self.now_s + seconds
        while self.now_s < until_s:
            self.step()

    def finish(self, limit_s: float = LIMIT_S) -> None:
        until_s = self.now_s + limit_s
        while self.team.state in BUSY and self.now_s < until_s:
            self.step()

    def goto(self, name: str, target_m: complex, heading_deg: float | None = None) -> Goto:
        return Goto(SOURCE, self.arena.pixel_of(target_m), heading_deg=heading_deg, robot=name)

    def has_reached(self, name: str, target_m: complex) -> bool:
        off_px = math.dist(self.arena.pixel_of(target_m), self.arena.pixel_of(self.arena.at_m(name)))
        return off_px <= TOLERANCE_UNITS * self.arena.world.fov.unit_px

    def round(self, targets_m: Mapping[str, complex]) -> Round:
        """All set off at once."""
        self.wait(REST_S)
        self.gap_m = self.wall_gap_m = math.inf
        works, began_s = self.step(*(self.goto(*it) for it in targets_m.items())).work, self.now_s
        self.finish()
        self.step(Stop(SOURCE))
        trips_s = {}
        for (name, target_m), work in zip(targets_m.items(), works, strict=True):
            if work and self.events[work][1].outcome == DONE and self.has_reached(name, target_m):
                trips_s[name] = self.events[work][0] - began_s
        return Round(trips_s, self.gap_m, self.wall_gap_m)

    def random_targets(self) -> dict[str, complex]:
        return dict(zip(self.names, self.random_spots(len(self.names)), strict=True))


def _outline(one: complex, other: complex) -> list[complex]:
    """With corners along the way, since a lens bends a straight wall."""
    along = np.linspace(0.0, 1.0, 6) ** 2 * (other.imag - one.imag) + one.imag
    return [*(complex(one.real, it) for it in along), *(complex(other.real, it) for it in along[::-1])]
