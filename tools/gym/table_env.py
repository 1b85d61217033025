"""What the environments share: an observation is a row of the job's table, and an action is a column."""

import dataclasses
import operator
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import ArrayLike, NDArray

from trundle.controller.learning.referee import new_referee
from trundle.controller.learning.sarsa import MAX_VISITS, random_choice
from trundle.controller.store.policy import Policy
from trundle.hal.errors import BadInput
from trundle.tools.store.policies import read_policy, write_policy

Step = tuple[int, float, bool, bool, dict[str, Any]]


class TableEnv(gymnasium.Env[int, int]):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 8}  # noqa: RUF012 - as Gymnasium declares it

    def __init__(self, blank: Policy, world: dict[str, Any], render_mode: str | None) -> None:
        """`world` describes it, for the policies that are saved."""
        if render_mode not in (None, "rgb_array"):
            raise BadInput(f'It cannot be drawn as {render_mode!r}. Use render_mode="rgb_array".')
        self.render_mode = render_mode
        self._blank, self._world = blank, world
        self._states, self._actions = blank.table.shape
        self.observation_space = gymnasium.spaces.Discrete(self._states)  # type: ignore[assignment]
        self.action_space = gymnasium.spaces.Discrete(self._actions)  # type: ignore[assignment]
        self._allowed: NDArray[Any] | None = None  # None between episodes

    def render(self) -> Any:
        return self._draw() if self.render_mode else None

    def _draw(self) -> NDArray[np.uint8]:
        raise NotImplementedError

    def load_table(self, path: str | Path) -> NDArray[np.float32]:
        """The table of a policy file, to go on from."""
        policy = read_policy(Path(path), self._blank.job)
        if policy.method != self._blank.method:
            raise BadInput(f"{path} has the {policy.method!r} method's states. Use a default policy.")
        return policy.table

    def save_policy(self, path: str | Path, table: ArrayLike, visits: ArrayLike | None = None) -> None:
        """Write a table of action values as a policy that `trundle flash` takes.

        With `visits`, the number of updates of each cell, a cell that never had one ranks last in its row.
        """
        policy = self._blank.copy()
        values = self._checked("table", table, -1e30, 1e30)
        if visits is not None:
            policy.sections["visits"][:] = counts = self._checked("visits", visits, 0, MAX_VISITS)
            # Rewards are mostly negative, so a cell left at 0 would otherwise look best of all.
            worst = np.where(counts > 0, values, np.inf).min(axis=1, keepdims=True)
            values = np.where((counts > 0) | np.isinf(worst), values, worst - 1.0)
        policy.table[:] = values
        policy.sections["good_table"], policy.sections["costs"] = new_referee(policy.table)
        training, updates = {"through": "Gymnasium", "world": self._world}, policy.sections["visits"].sum()
        write_policy(Path(path), dataclasses.replace(policy, training=training, updates=int(updates)))

    def _checked(self, name: str, cells: ArrayLike, least: float, most: float) -> NDArray[np.float64]:
        array = np.asarray(cells, np.float64)
        if array.shape != self._blank.table.shape:
            raise BadInput(f"`{name}` has the shape {array.shape}, and must have {self._blank.table.shape}.")
        if not ((least <= array) & (array <= most)).all():
            raise BadInput(f"`{name}` must hold numbers from {least:g} to {most:g}, and no NaN.")
        return array

    def _choice(self, action: int) -> int:
        """Compiled code checks no index, so this does."""
        if self._allowed is None:
            raise gymnasium.error.ResetNeeded("No episode is under way. Call reset().")
        choice = operator.index(action)
        if not 0 <= choice < self._actions:
            raise ValueError(f"Action {choice} is not one of 0 to {self._actions - 1}.")
        # Chance is no better than the best allowed action, so a learner that ignores the mask learns it.
        return choice if self._allowed[choice] else random_choice(self._allowed, self.np_random)
