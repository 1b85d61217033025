"""SARSA(lambda) with replacing traces, over choices that last for any length of time.

    Q(s,a) += step * (reward + gamma^duration * Q(s',a') - Q(s,a)) * e(s,a)

Traces are a short list and not a second table, so an update costs the same for any size of table.
Cells are read through np.float64 because compiled code would otherwise compute in 32 bits.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

MAX_TRACES = 32
FAINTEST_TRACE = 0.01
MAX_VISITS = 2**32 - 1
NO_STATE = -1


@dataclass(slots=True)
class Rule:
    alpha: float
    gamma: float
    lam: float
    epsilon: float
    alpha_decay: float = 0.0  # the step is alpha * visits^-alpha_decay
    row_alpha: float = 0.0  # moves every action of a state alike, so that unused ones cannot go stale
    bootstrap_best: bool = False  # value the next state by its best action, not by the one taken
    mirror: bool = False  # share each update with the left-right mirror image


@dataclass(slots=True)
class Memory:
    """The choice that still waits for its reward, and running totals."""

    state: int = NO_STATE
    choice: int = 0
    was_best: bool = True
    traces: int = 0
    updates: int = 0
    largest_change: float = 0.0
    reward: float = 0.0  # of the last choice that ended, for a learner outside
    duration: float = 0.0


class Learner(NamedTuple):
    q: NDArray[np.float32]
    visits: NDArray[np.uint32]
    mirror_states: NDArray[np.int64]
    mirror_choices: NDArray[np.int64]
    trace_cells: NDArray[np.uint32]  # rows of (state, choice); unsigned, an index needs no check for its sign
    trace_weights: NDArray[np.float64]  # rows of (eligibility, step size)
    rule: Rule
    memory: Memory


def new_learner(
    q: NDArray[np.float32],
    visits: NDArray[np.uint32],
    rule: Rule,
    mirror_states: NDArray[np.int64],
    mirror_choices: NDArray[np.int64],
) -> Learner:
    """A learner that changes `q` and `visits` in place."""
    cells = np.zeros((MAX_TRACES, 2), np.uint32)
    weights = np.zeros((MAX_TRACES, 2), np.float64)
    return Learner(q, visits, mirror_states, mirror_choices, cells, weights, rule, Memory())


def best_choice(q: NDArray[np.float32], state: int, allowed: NDArray[np.bool_], rng: Generator) -> int:
    """The allowed choice of highest value. Ties are drawn by lot."""
    best, best_value, ties, values = 0, -np.inf, 0, q[state]
    for choice in range(len(allowed)):
        if allowed[choice] and values[choice] >= best_value:
            ties = ties + 1 if values[choice] == best_value else 1
            if ties == 1 or rng.random() * ties < 1.0:
                best, best_value = choice, values[choice]
    return best


def random_choice(allowed: NDArray[np.bool_], rng: Generator) -> int:
    while True:
        choice = int(rng.random() * len(allowed))
        if allowed[choice]:
            return choice


def advance(learner: Learner, reward: float, duration: float, state: int, choice: int, best: int) -> None:
    """Learn from the choice that has just ended in `state`, and remember that `choice` comes next."""
    rule, memory = learner.rule, learner.memory
    if memory.state != NO_STATE:
        next_value = np.float64(learner.q[state, best if rule.bootstrap_best else choice])
        _update(learner, reward, duration, next_value)
    memory.state, memory.choice, memory.was_best = state, choice, choice == best
    if rule.bootstrap_best and choice != best:
        memory.traces = 0  # what follows an experiment says nothing about the choices before it


def finish(learner: Learner, reward: float, duration: float) -> None:
    """Learn from the choice that ended the episode."""
    if learner.memory.state != NO_STATE:
        _update(learner, reward, duration, 0.0)
    forget(learner)


def forget(learner: Learner) -> None:
    """Drop the choice under way: something other than the policy cut it short."""
    learner.memory.state = NO_STATE
    learner.memory.traces = 0


def _update(learner: Learner, reward: float, duration: float, next_value: float) -> None:
    q, rule, memory = learner.q, learner.rule, learner.memory
    memory.reward, memory.duration = reward, duration
    if rule.alpha == 0.0:
        return
    state, choice = memory.state, memory.choice
    discount = rule.gamma if duration == 1.0 else rule.gamma**duration  # a power costs a third of an update
    error = reward + discount * next_value - np.float64(q[state, choice])
    if rule.row_alpha > 0.0 and memory.was_best:
        for other in range(q.shape[1]):
            q[state, other] = np.float64(q[state, other]) + rule.row_alpha * error
    _replace_trace(learner, state, choice)
    _spread(learner, error, discount * rule.lam)
    memory.updates += 1
    memory.largest_change = max(memory.largest_change, abs(rule.alpha * error))


def _replace_trace(learner: Learner, state: int, choice: int) -> None:
    rule, memory, cells = learner.rule, learner.memory, learner.trace_cells
    visits = min(int(learner.visits[state, choice]) + 1, MAX_VISITS)
    learner.visits[state, choice] = visits
    if rule.mirror:
        learner.visits[learner.mirror_states[state], learner.mirror_choices[choice]] = visits
    at = 0
    while at < memory.traces and not (cells[at, 0] == state and cells[at, 1] == choice):
        at += 1
    if at == MAX_TRACES:
        at = int(np.argmin(learner.trace_weights[:, 0]))
    memory.traces = max(memory.traces, at + 1)
    cells[at, 0], cells[at, 1] = state, choice
    learner.trace_weights[at, 0] = 1.0
    learner.trace_weights[at, 1] = rule.alpha * (
        float(visits) ** -rule.alpha_decay if rule.alpha_decay else 1.0
    )


def _spread(learner: Learner, error: float, fade: float) -> None:
    """Give each traced cell its share of the error, then fade the traces and drop the faint ones."""
    q, cells, weights = learner.q, learner.trace_cells, learner.trace_weights
    kept = 0
    for at in range(learner.memory.traces):
        state, choice, eligibility, step = cells[at, 0], cells[at, 1], weights[at, 0], weights[at, 1]
        value = np.float64(q[state, choice]) + step * eligibility * error
        q[state, choice] = value
        if learner.rule.mirror:
            q[learner.mirror_states[state], learner.mirror_choices[choice]] = value
        if eligibility * fade >= FAINTEST_TRACE:
            cells[kept, 0], cells[kept, 1] = state, choice
            weights[kept, 0], weights[kept, 1] = eligibility * fade, step
            kept += 1
    learner.memory.traces = kept
