"""The default sweeper's table. A state is how much each of six lanes has left to sweep."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from trundle.controller.learning.referee import Referee, good_table_drives, report
from trundle.controller.learning.sarsa import Learner, advance, best_choice, forget, random_choice

AHEAD, LEFT, RIGHT, BACK, U_LEFT, U_RIGHT, GO_NEAR, GO_WIDE = 0, 1, 2, 3, 4, 5, 6, 7
ACTIONS = ("ahead", "left", "right", "back", "u-turn left", "u-turn right", "go to any", "go to a wide patch")
LANE_ACTIONS = 6
PROBE_M = 0.1
PROBES = 16
GAINS_M = (0.09, 0.4, 1.1)  # the classes of a lane's unswept length
LEVELS = len(GAINS_M) + 1
STATES = LEVELS**LANE_ACTIONS
LAYOUT = (ACTIONS, GAINS_M, PROBE_M, PROBES)
MIRROR_ACTIONS = np.array([AHEAD, RIGHT, LEFT, BACK, U_RIGHT, U_LEFT, GO_NEAR, GO_WIDE], np.int64)
MIRROR_STATES: NDArray[np.int64] = (
    np.arange(STATES).reshape((LEVELS,) * LANE_ACTIONS).transpose(MIRROR_ACTIONS[:LANE_ACTIONS]).flatten()
)
STINT = 25  # choices that the referee counts as one episode


@dataclass(slots=True)
class Account:
    """What the choice under way has earned."""

    refereed: bool = False
    outline_weight: float = 0.0
    reward: float = 0.0
    steps: float = 0.0
    stint_choices: int = 0
    stint_reward: float = 0.0


def consult_table(
    account: Account,
    learner: Learner,
    referee: Referee,
    state: int,
    allowed: NDArray[np.bool_],
    rng: Generator,
) -> int:
    """Learn from the last choice, and make the next."""
    reward, steps = account.reward, account.steps
    account.reward, account.steps = 0.0, 0.0
    if account.refereed:
        account.stint_choices += 1
        account.stint_reward += reward
        if account.stint_choices == STINT:
            report(referee, learner.q, -account.stint_reward)
            account.stint_choices, account.stint_reward = 0, 0.0
        if good_table_drives(referee):
            forget(learner)
            return best_choice(referee.good_q, state, allowed, rng)
    best = best_choice(learner.q, state, allowed, rng)
    choice = random_choice(allowed, rng) if rng.random() < learner.rule.epsilon else best
    advance(learner, reward, steps, state, choice, best)
    return choice
