"""Worn robots through the runtime: their trips, over the least time that each such robot needs."""

import cmath
import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

import numpy as np

from trundle.controller.core.loop import TICK_S
from trundle.controller.learning.settings import Use
from trundle.hal.interfaces import Drive
from trundle.sim.camera.world import varied
from trundle.sim.motors import Motors
from trundle.sim.navigate.runtime_level import Drill
from trundle.sim.navigate.scoring import SUCCESS
from trundle.sim.navigate.tasks import ANY_TARGET, uniform_task
from trundle.sim.wear import Wear, random_wear
from trundle.tools.benchmarks import Figures
from trundle.tools.navigate.life import LIMITS, Life
from trundle.tools.running.forks import FORK
from trundle.tools.store.policies import factory_policy

STREAM = 16  # of random numbers; 15 was used for tuning
NEAR_M = 0.06  # a trip is timed until the robot last came this near
TROUBLES = {
    "None": Wear(),
    "A wheel gives half": Wear(share=0.5),
    "A wheel tops out at 0.18 m/s": Wear(top_m_s=0.18),
    "A tenth of each turn on the spot": Wear(spot_share=0.1),
    "A wheel cannot reverse": Wear(one_way=True),
    "Random troubles": None,
}


def measure(quick: bool) -> Iterator[Figures]:
    seeds, block, rows = range(1 if quick else 10), 1 if quick else 10, []
    with ProcessPoolExecutor(mp_context=FORK) as pool:
        for trouble in [*TROUBLES][: 2 if quick else None]:
            ratios = np.array(list(pool.map(partial(_lives, trouble, block), seeds)))
            first, _, late, _, repaired, off, pursuit = np.median(np.median(ratios, axis=2), axis=0)
            arrived = f"{np.isfinite(ratios[:, :3]).sum()} of {ratios[:, :3].size}"
            rows.append([trouble, arrived, *(f"{it:.2f}" for it in (first, late, repaired, off, pursuit))])
    columns = "Trouble", "Arrived", "Trips 1-10", "21-30", "11-20 after a repair", "Learning off", "pursuit"
    yield Figures(f"Time over the least that the robot needs, medians of {len(seeds)} seeds", columns, rows)
    yield sound_robots(*((1, 1) if quick else (100, 50)))


def sound_robots(cameras: int, trips: int) -> Figures:
    with ProcessPoolExecutor(mp_context=FORK) as pool:
        counts = np.sum(list(pool.map(partial(_sound, trips), range(cameras))), axis=0)
    row = [
        cameras * trips,
        f"{counts[0]:.0f}",
        f"{counts[1]:.0f}",
        f"{counts[2]:.0f}",
        f"{counts[3] / counts[4]:.3f}",
    ]
    columns = "Trips", "Arrived", "With learning off", "Ended adapted", "Time over that with learning off"
    return Figures(f"Sound robots, under {cameras} random cameras", columns, [row])


def _sound(trips: int, seed: int) -> list[float]:
    """It is carried to each start, and its marker is hidden for half a second in every seven."""
    lives = []
    for use in ("online", "frozen"):
        task_rng, rng = np.random.default_rng([STREAM, seed, 2]).spawn(2)
        world = varied(task_rng)
        drill = Drill(factory_policy("navigate"), world, rng, use=use)
        drill.simulator.hidden = partial(lambda clock: clock.now_s() % 7 > 6.5, drill.loop.clock)
        life = []
        for _ in range(trips + 1):
            ticks = len(drill.episode(uniform_task(world, ANY_TARGET, task_rng)))
            life.append((drill.score.outcome == SUCCESS, drill.job.status().adapted, ticks))
        lives.append(np.array(life[1:]))  # the first includes commissioning
    on, off = lives
    both = on[:, 0] * off[:, 0]
    return [on[:, 0].sum(), off[:, 0].sum(), on[:, 1].sum(), both @ on[:, 2], both @ off[:, 2]]


def _lives(trouble: str, block: int, seed: int) -> list[list[float]]:
    """Three blocks of trips while worn, and two after a repair. Then two ways of not learning."""
    wear = (TROUBLES[trouble] or random_wear(np.random.default_rng([STREAM, seed])))._replace(side=seed % 2)
    robot = WornRobot(seed)
    blocks = [robot.trips(it, block) for it in [wear] * 3 + [Wear()] * 2]
    others = WornRobot(seed, "frozen"), WornRobot(seed, "frozen", "pursuit")
    return blocks + [it.trips(wear, block + block // 2)[-block:] for it in others]


class WornRobot(Life):
    """It is commissioned while it is sound."""

    def __init__(
        self, seed: int, use: Use = "online", baseline: str | None = None, *, walls: bool = False
    ) -> None:
        self._targets, rng = np.random.default_rng([STREAM, seed]).spawn(2)
        super().__init__(rng, use, baseline, walls=walls)
        self.trips(Wear(), 3)

    def trips(self, wear: Wear, count: int) -> list[float]:
        """A trip that fails is infinitely slow."""
        self.simulator.motors = Motors(wear=wear)
        return [self._trip(_least_times(wear)) for _ in range(count)]

    def _trip(self, least_s: Callable[[complex], float]) -> float:
        start_m = target_m = self.at_m
        while abs(target_m - start_m) < 1.5:
            target_m = complex(self._targets.uniform(-2.4, 2.4), self._targets.uniform(-1.6, 1.6))
        needed_s = least_s((target_m - start_m) * cmath.rect(1.0, -self.simulator.body.heading_rad))
        trip = self.go(target_m)
        away_ticks = np.flatnonzero(np.abs(np.subtract(trip.path_m, target_m)) > NEAR_M)[-1]
        return math.inf if trip.seconds == math.inf else float(away_ticks * TICK_S / needed_s)


@cache
def _least_times(wear: Wear) -> Callable[[complex], float]:
    """By value iteration on the true motors, with any command within the limits, and no lag or noise."""
    from scipy import ndimage, sparse

    motors, step_s, bearings, cell_m, cells = Motors(wear=wear), 0.1, 90, 0.03, 100
    commands = [
        Drive(v, w)
        for v in np.linspace(0, LIMITS.speed_m_s, 5)
        for w in np.linspace(-1, 1, 9) * LIMITS.turn_rad_s
    ]
    motions: Sequence[tuple[float, float]] = sorted({motors.motion(motors.channels(it)) for it in commands})
    away_m, turn = np.meshgrid(NEAR_M + cell_m * np.arange(cells), np.arange(bearings) * math.tau / bearings)
    target, steps = (away_m * np.exp(1j * turn)).ravel(), []
    for speed_m_s, turn_rad_s in motions:
        to = (target - cmath.rect(speed_m_s * step_s, turn_rad_s * step_s / 2)) * cmath.rect(
            1, -turn_rad_s * step_s
        )
        b, db = np.divmod(np.angle(to) % math.tau * bearings / math.tau, 1)
        d, dd = np.divmod(np.clip((abs(to) - NEAR_M) / cell_m, 0, cells - 1.001), 1)
        corners = [(b + i) % bearings * cells + d + j for i in (0, 1) for j in (0, 1)]
        weights = [i * j for i in (1 - db, db) for j in (1 - dd, dd)]
        index = np.tile(np.arange(target.size), 4), np.concatenate(corners).astype(int)
        steps.append(sparse.csr_array((np.concatenate(weights), index), (target.size, target.size)))
    moves, times_s = sparse.vstack(steps, "csr"), np.zeros(target.size)
    for _ in range(1000):
        before, times_s = times_s, step_s + (moves @ times_s).reshape(len(motions), -1).min(axis=0)
        times_s[::cells] = 0.0
        if np.max(times_s - before) < 0.002:
            break
    grid_s = times_s.reshape(bearings, cells)

    def least_s(target_m: complex) -> float:
        row, cell = cmath.phase(target_m) % math.tau * bearings / math.tau, (abs(target_m) - NEAR_M) / cell_m
        near = min(cell, cells - 1)
        here_s, nearer_s = ndimage.map_coordinates(
            grid_s, [[row, row], [near, near - 10]], order=1, mode="grid-wrap"
        )
        return float(here_s + (cell - near) * (here_s - nearer_s) / 10)

    return least_s
