"""`trundle/Navigate-v0`."""

from pathlib import Path
from typing import Any

import numpy as np

from trundle.controller.learning import steering
from trundle.controller.learning.actions import ALLOWED
from trundle.controller.locate.camera.pose_estimate import new_eye
from trundle.controller.missions.navigate import methods
from trundle.hal.errors import BadInput
from trundle.sim.bound import Bound
from trundle.sim.camera.world import FRAME_S
from trundle.sim.compiler import lower
from trundle.sim.navigate.episodes import new_bench
from trundle.sim.navigate.scoring import OUTCOME_NAMES, SUCCESS, TIME_OUT
from trundle.sim.navigate.stepping import BEGIN, UNDER_WAY, run_choice
from trundle.tools.gym.table_env import Step, TableEnv
from trundle.tools.navigate.practice import Stage
from trundle.tools.store.policies import factory_policy

# By state, whose last part is the top speed level that the hazard filter allows.
_MASKS = list(ALLOWED.astype(np.int8)[np.unravel_index(np.arange(steering.STATES), steering.SHAPE)[-1]])


class NavigateEnv(TableEnv):
    """One trip to a random target. A step lasts until the state changes, and a second at most."""

    def __init__(
        self, lens: str | Path | None = None, height_m: float | None = None, render_mode: str | None = None
    ) -> None:
        if height_m is not None and not 0.5 <= height_m <= 6.0:
            raise BadInput(f"height_m is {height_m}, and must be from 0.5 to 6.")
        stage = Stage(Path(lens) if lens else None, height_m)
        super().__init__(methods.blank_policy("default"), stage.describe(), render_mode)
        self._stage_world = stage.world("default")
        self._factory = factory_policy(methods.JOB)
        self._rng: np.random.Generator | None = None
        self._state = self._frame = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        if self._rng is not self.np_random:  # until the next seed, it keeps what it has learned of its camera
            self._rng = self.np_random
            pilot = methods.new_pilot(self._factory, "frozen", new_eye(self._stage_world.fov))
            self._run = Bound(
                run_choice, lower(pilot), lower(self._stage_world), lower(new_bench()), self._rng
            )
        state, *_, info = self._advance(BEGIN)
        return state, info

    def step(self, action: int) -> Step:
        return self._advance(self._choice(action))

    def _advance(self, choice: int) -> Step:
        state, reward, self._frame, outcome = self._run(choice, self._frame)
        over = outcome != UNDER_WAY
        self._state = self._state if over else state
        mask = _MASKS[self._state]
        self._allowed = None if over else mask
        info = {"action_mask": mask.copy(), "seconds": self._frame * FRAME_S}
        if over:
            info |= {"is_success": outcome == SUCCESS, "outcome": OUTCOME_NAMES[outcome]}
        return self._state, reward, over and outcome != TIME_OUT, outcome == TIME_OUT, info
