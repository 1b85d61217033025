"""LCRS, after Ohsaka, Kitakoshi and Suzuki, and its three reduced forms.

A column of the table is a macro-action. The first three are the single actions. Each of the others is a
tree in the pool, and has a value only in the row of its root's state.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from trundle.controller.learning.sarsa import NO_STATE, Learner, advance, forget

FORWARD, TURN_LEFT, TURN_RIGHT, SINGLES = 0, 1, 2, 3
RANGE_STATES = 27
POOL = 100  # the slides' N
DEPTH = 4  # C1
CHILDREN = 4  # C2
NODES = 16
STATE, ACTION, PARENT, LEVEL = 0, 1, 2, 3  # a node; level 0 marks an unused one, and 1 the root


@dataclass(slots=True)
class TreeSettings:
    swept_bit: bool = True
    macros: bool = True
    theta: float = 1.0
    tau: float = 0.5
    graft_rate: float = 0.002
    surprise: float = 1.0  # beta1
    step_m: float = 0.3
    near_m: float = 0.3
    mid_m: float = 0.89


@dataclass(slots=True)
class Cursor:
    """The macro-action under way."""

    node: int = 0
    reward: float = 0.0
    duration: int = 0


class Trees(NamedTuple):
    pool: NDArray[np.int16]
    draft: NDArray[np.int16]  # one tree
    weights: NDArray[np.float64]  # for each column
    settings: TreeSettings
    cursor: Cursor


def new_trees(pool: NDArray[np.int16], settings: TreeSettings) -> Trees:
    return Trees(pool, np.zeros((NODES, 4), np.int16), np.zeros(SINGLES + POOL), settings, Cursor())


def is_sound(pool: NDArray[np.int16], states: int) -> bool:
    """Whether a stored pool can be followed without reading outside the table."""
    return bool(((pool >= 0) & (pool < (states, SINGLES, NODES, DEPTH + 1))).all())


def encode(settings: TreeSettings, left_m: float, front_m: float, right_m: float, swept_share: float) -> int:
    state = 0
    for range_m in (left_m, front_m, right_m):
        state = 3 * state + int(range_m >= settings.near_m) + int(range_m >= settings.mid_m)
    return state + RANGE_STATES * int(settings.swept_bit and swept_share >= settings.theta)


def act(trees: Trees, learner: Learner, state: int, fresh_share: float, rng: Generator) -> int:
    """The next action. `fresh_share` is what the last one swept, out of the most that a step can."""
    settings, cursor, memory = trees.settings, trees.cursor, learner.memory
    ended_state, ended = memory.state, memory.choice
    if ended_state != NO_STATE:
        cursor.reward += learner.rule.gamma**cursor.duration * min(1.0, 2.0 * fresh_share - 1.0)
        cursor.duration += 1
        child = _child(trees.pool[ended - SINGLES], cursor.node, state) if ended >= SINGLES else 0
        if child > 0:
            cursor.node = child
            return int(trees.pool[ended - SINGLES, child, ACTION])
    choice = _boltzmann(trees, learner.q, state, rng)
    before = np.float64(learner.q[max(ended_state, 0), ended])
    advance(learner, cursor.reward, float(cursor.duration), state, choice, choice)
    if settings.macros and ended_state != NO_STATE and rng.random() < settings.graft_rate:
        error = np.float64(learner.q[ended_state, ended]) - before
        if error > settings.surprise * learner.rule.alpha:
            _graft(trees, learner, ended_state, ended, state, choice)
    cursor.node, cursor.reward, cursor.duration = 0, 0.0, 0
    return choice if choice < SINGLES else int(trees.pool[choice - SINGLES, 0, ACTION])


def drop_macro(trees: Trees, learner: Learner) -> None:
    forget(learner)
    trees.cursor.node = 0


def _child(tree: NDArray[np.int16], node: int, state: int) -> int:
    for at in range(node + 1, NODES):
        if tree[at, LEVEL] == 0:
            break
        if tree[at, PARENT] == node and tree[at, STATE] == state:
            return at
    return 0


def _boltzmann(trees: Trees, q: NDArray[np.float32], state: int, rng: Generator) -> int:
    pool, weights, columns = trees.pool, trees.weights, q.shape[1]
    highest = -math.inf
    for choice in range(columns):
        at = choice - SINGLES
        fits = at < 0 or (pool[at, 0, STATE] == state and pool[at, 0, LEVEL] > 0)
        weights[choice] = q[state, choice] if fits else -math.inf
        highest = max(highest, weights[choice])
    total = 0.0
    for choice in range(columns):
        if weights[choice] > -math.inf:
            total += math.exp((weights[choice] - highest) / trees.settings.tau)
        weights[choice] = total
    lot, choice = rng.random() * total, 0
    while weights[choice] <= lot and choice < columns - 1:
        choice += 1
    return choice


def _graft(trees: Trees, learner: Learner, root_state: int, ended: int, state: int, choice: int) -> None:
    """A new tree: the one that has just ended, with the one chosen next under the node where it ended."""
    pool, draft, node = trees.pool, trees.draft, trees.cursor.node
    draft[:] = 0
    size = _append(trees, 0, 0, 0, root_state, ended)
    children = 0
    for at in range(1, size):
        children += int(draft[at, PARENT] == node)
    if children >= CHILDREN or _append(trees, size, node, int(draft[node, LEVEL]), state, choice) == size:
        return
    for at in range(POOL):
        if _equals_draft(trees, at):
            return
    slot = _weakest(pool, learner.q, choice)
    value = learner.q[root_state, ended]
    learner.q[:, SINGLES + slot], learner.visits[:, SINGLES + slot] = 0.0, 0
    learner.q[root_state, SINGLES + slot] = value
    for at in range(NODES):
        for field in range(4):
            pool[slot, at, field] = draft[at, field]


def _append(trees: Trees, size: int, parent: int, level: int, state: int, choice: int) -> int:
    """Copy a macro-action into the draft, as far as depth and room allow. Returns the draft's new size."""
    draft = trees.draft
    if level >= DEPTH or size == NODES:
        return size
    root, source = size, trees.pool[max(0, choice - SINGLES)]
    draft[root, STATE], draft[root, PARENT], draft[root, LEVEL] = state, parent, level + 1
    draft[root, ACTION] = choice if choice < SINGLES else source[0, ACTION]
    size += 1
    for at in range(1, NODES if choice >= SINGLES else 1):
        if source[at, LEVEL] > 0 and source[at, LEVEL] + level <= DEPTH and size < NODES:
            kept_before = 0  # its parent's place among the nodes that were shallow enough
            for earlier in range(source[at, PARENT]):
                kept_before += int(source[earlier, LEVEL] + level <= DEPTH)
            draft[size, STATE], draft[size, ACTION] = source[at, STATE], source[at, ACTION]
            draft[size, PARENT], draft[size, LEVEL] = root + kept_before, source[at, LEVEL] + level
            size += 1
    return size


def _equals_draft(trees: Trees, slot: int) -> bool:
    for at in range(NODES):
        for field in range(4):
            if trees.pool[slot, at, field] != trees.draft[at, field]:
                return False
    return True


def _weakest(pool: NDArray[np.int16], q: NDArray[np.float32], spared: int) -> int:
    """An empty slot, or the tree that does least beside the best single action of its state."""
    weakest, least = 0, math.inf
    for slot in range(POOL):
        if pool[slot, 0, LEVEL] == 0:
            return slot
        state = pool[slot, 0, STATE]
        lead = float(q[state, SINGLES + slot] - max(q[state, 0], q[state, 1], q[state, 2]))
        if lead < least and SINGLES + slot != spared:
            weakest, least = slot, lead
    return weakest
