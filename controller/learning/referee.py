"""Watches online learning, and falls back to the last good table.

Every few episodes the last good table drives in place of the learning one. Both meet the same robot in
the same week, so a worn motor is not mistaken for bad learning, as it would be against old results.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

CONTROL_EVERY = 5
JUDGE_EVERY = 50  # episodes; looking after each one would find a difference by chance
LONGEST_MATCH = 1000
CLEAR_LEAD = 2.0  # standard errors
LEARNING, GOOD = 0, 1
COUNT, SUM, SQUARES = 0, 1, 2


class Referee(NamedTuple):
    good_q: NDArray[np.float32]
    costs: NDArray[np.float64]  # for each of the two tables: COUNT, SUM and SQUARES of its episodes' costs


def new_referee(q: NDArray[np.float32]) -> Referee:
    return Referee(q.copy(), np.zeros((2, 3)))


def good_table_drives(referee: Referee) -> bool:
    played = int(referee.costs[LEARNING, COUNT] + referee.costs[GOOD, COUNT])
    return played % CONTROL_EVERY == CONTROL_EVERY - 1


def report(referee: Referee, q: NDArray[np.float32], cost: float) -> None:
    """Count one episode (a lower cost is better). A clear winner then replaces the other table."""
    costs = referee.costs
    side = GOOD if good_table_drives(referee) else LEARNING
    costs[side, COUNT] += 1.0
    costs[side, SUM] += cost
    costs[side, SQUARES] += cost * cost
    played = int(costs[LEARNING, COUNT] + costs[GOOD, COUNT])
    if played % JUDGE_EVERY != 0:
        return
    good_mean, good_variance = _mean_and_its_variance(costs, GOOD)
    mean, variance = _mean_and_its_variance(costs, LEARNING)
    lead = good_mean - mean
    if abs(lead) < CLEAR_LEAD * math.sqrt(variance + good_variance) and played < LONGEST_MATCH:
        return
    winner, loser = (q, referee.good_q) if lead > 0.0 else (referee.good_q, q)
    np.positive(winner, loser)  # a copy. A loop would take 6 ms uncompiled, and `loser[:] =` may allocate
    costs[:] = 0.0


def _mean_and_its_variance(costs: NDArray[np.float64], side: int) -> tuple[float, float]:
    count = costs[side, COUNT]
    mean = costs[side, SUM] / count
    return mean, max(0.0, costs[side, SQUARES] / count - mean * mean) / (count - 1.0)
