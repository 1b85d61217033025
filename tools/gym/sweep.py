"""`trundle/Sweep-v0`."""

import math
from pathlib import Path
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from trundle.controller.missions.sweep import methods
from trundle.controller.robot_spec import OdometryName, RobotName
from trundle.hal.errors import BadInput
from trundle.sim.compiler import compiled, lower
from trundle.sim.sweep.compiled_clean import CompiledClean, one_pass_memory
from trundle.sim.sweep.episodes import TRACE_STEPS
from trundle.sim.sweep.evaluation import step_limit
from trundle.sim.sweep.stepping import answer
from trundle.tools.gym.table_env import Step, TableEnv
from trundle.tools.strict import suggest
from trundle.tools.sweep.practice import Choices


class SweepEnv(TableEnv):
    """One pass over a floor. A step is a lane or a trip to unswept floor, with any edge that it meets."""

    def __init__(
        self,
        robot: RobotName = "ranger",
        odometry: OdometryName = "exact",
        map: str | Path | None = None,
        room_m: float | None = None,
        render_mode: str | None = None,
    ) -> None:
        for name, known in ((robot, get_args(RobotName)), (odometry, get_args(OdometryName))):
            if name not in known:
                raise BadInput(f"{name!r} is unknown. {suggest(str(name), known)}")
        if room_m is not None and not 1.5 <= room_m <= 40.0:
            raise BadInput(f"room_m is {room_m}, and must be from 1.5 to 40.")
        choices = Choices(robot, odometry, Path(map) if map else None, room_m)
        super().__init__(methods.blank_policy("default"), choices.describe(), render_mode)
        self._stage = choices.stage()[0]
        self._state = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        rng, stage = self.np_random, self._stage
        self._floor_world = lower(stage.world(stage.draw_floor(rng), rng))
        self._sweeper = lower(methods.new_sweeper(self._blank, "frozen", stage.spec(), passes=1))
        self._sweeper.plan.asks = True
        self._most_steps = step_limit(self._floor_world)
        self._trace = np.zeros((round(self._most_steps / TRACE_STEPS) + 1 if self.render_mode else 0, 3))
        limits, memory = (math.inf, self._most_steps), one_pass_memory(stage.spec())
        self._clean = CompiledClean(self._sweeper, self._floor_world, (rng, rng), memory, limits, self._trace)
        state, _, terminated, truncated, info = self._advance()
        if terminated or truncated:
            raise BadInput("The robot had no choice to make on this floor. Give it a larger one.")
        return state, info

    def step(self, action: int) -> Step:
        choice = self._choice(action)
        compiled(answer)(self._sweeper, choice)
        return self._advance()

    def _draw(self) -> NDArray[np.uint8]:
        from trundle.tools.sweep.pictures import truth_picture

        score = self._floor_world.score
        caption = f"{score.swept / score.cells:.0%} in {score.seconds:.0f} s"
        return np.array(truth_picture(self._floor_world, self._trace[: max(1, score.traced)], caption))

    def _advance(self) -> Step:
        sweeper, world = self._sweeper, self._floor_world
        self._clean.run()
        plan, memory, score = sweeper.plan, sweeper.tables.learner.memory, world.score
        terminated = bool(self._clean.done or score.fell)
        over = terminated or not plan.asking
        account = sweeper.tables.account
        reward, duration = (
            (memory.reward, memory.duration) if plan.asking else (account.reward, account.steps)
        )
        self._state = self._state if over else int(memory.state)
        self._allowed = None if over else sweeper.tables.allowed
        info = {
            "action_mask": sweeper.tables.allowed.astype(np.int8),
            "unswept_m": sweeper.tables.unswept_m.copy(),
            "duration": float(duration),
            "coverage": float(score.swept / score.cells),
            "steps": float(score.steps),
            "seconds": float(score.seconds),
        }
        return self._state, float(reward), terminated, over and not terminated, info
