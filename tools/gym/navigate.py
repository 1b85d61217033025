"""`trundle/Navigate-v0`."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trundle.controller.learning import steering
from trundle.controller.learning.actions import ALLOWED
from trundle.controller.locate.camera.pose_estimate import new_eye
from trundle.controller.missions.navigate import methods
from trundle.hal.errors import BadInput
from trundle.sim.bound import Bound
from trundle.sim.camera.world import FRAME_S
from trundle.sim.camera.world import varied as varied_world
from trundle.sim.compiler import lower
from trundle.sim.navigate.episodes import new_bench
from trundle.sim.navigate.scoring import OUTCOME_NAMES, SUCCESS, TIME_OUT
from trundle.sim.navigate.stepping import BEGIN, UNDER_WAY, run_choice
from trundle.sim.navigate.training import BATCH
from trundle.tools.gym.table_env import Step, TableEnv
from trundle.tools.navigate.practice import Stage
from trundle.tools.store.policies import factory_policy

# By state, whose last part is the top speed level that the hazard filter allows.
_MASKS = list(ALLOWED.astype(np.int8)[np.unravel_index(np.arange(steering.STATES), steering.SHAPE)[-1]])
_RANGES = {"height_m": (0.5, 6.0), "tilt_deg": (0.0, 70.0), "pull_rad_m": (-2.0, 2.0), "lag_s": (0.0, 1.0)}


class NavigateEnv(TableEnv):
    """One trip to a random target. A step lasts until the state changes, and a second at most."""

    def __init__(
        self,
        lens: str | Path | None = None,
        height_m: float | None = None,
        render_mode: str | None = None,
        *,
        tilt_deg: float = 0.0,
        pull_rad_m: float = 0.0,
        lag_s: float | None = None,
        varied: bool = False,
    ) -> None:
        stage = Stage(Path(lens) if lens else None, height_m, tilt_deg, pull_rad_m, lag_s)
        for name, (least, most) in _RANGES.items():
            if (value := getattr(stage, name)) is not None and not least <= value <= most:
                raise BadInput(f"{name} is {value}, and must be from {least:g} to {most:g}.")
        if varied and stage != Stage():
            raise BadInput("varied draws its own worlds. Leave out the other arguments.")
        about = {"varied": True} if varied else stage.describe()
        super().__init__(methods.blank_policy("default"), about, render_mode)
        self._camera, self._varied = stage.world("default"), varied
        self._factory = factory_policy(methods.JOB)
        self._rng: np.random.Generator | None = None
        self._state = self._frame = self._episodes = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        # Until the next seed or camera, it keeps what it has learned of this one.
        if self._rng is not self.np_random or (self._varied and self._episodes == BATCH):
            self._rng, self._episodes = self.np_random, 0
            self._camera = varied_world(self._rng) if self._varied else self._camera
            pilot = methods.new_pilot(self._factory, "frozen", new_eye(self._camera.fov))
            self._bench = lower(new_bench())
            self._run = Bound(run_choice, lower(pilot), lower(self._camera), self._bench, self._rng)
        self._episodes += 1
        state, *_, info = self._advance(BEGIN)
        return state, info

    def step(self, action: int) -> Step:
        return self._advance(self._choice(action))

    def _draw(self) -> NDArray[np.uint8]:
        from trundle.tools.gym.drawing import draw_trip

        target_px = float(self._bench.score.target_x_px), float(self._bench.score.target_y_px)
        return draw_trip(self._camera, self._bench.path[: self._frame + 1], target_px)

    def _advance(self, choice: int) -> Step:
        state, reward, self._frame, outcome, bearing_rad, remaining_m, tolerance_m = self._run(
            choice, self._frame
        )
        over = outcome != UNDER_WAY
        self._state = self._state if over else state
        mask = _MASKS[self._state]
        self._allowed = None if over else mask
        info = {
            "action_mask": mask.copy(),
            "seconds": self._frame * FRAME_S,
            "bearing_rad": bearing_rad,
            "remaining_m": remaining_m,
            "tolerance_m": tolerance_m,
        }
        if over:
            info |= {"is_success": outcome == SUCCESS, "outcome": OUTCOME_NAMES[outcome]}
        return self._state, reward, over and outcome != TIME_OUT, outcome == TIME_OUT, info
