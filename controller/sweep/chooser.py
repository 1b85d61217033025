"""Choosing the next macro-action: by the table, which learns from the last one, or by a fixed rule."""

from numpy.random import Generator

from trundle.controller.learning.referee import good_table_drives, report
from trundle.controller.learning.sarsa import advance, best_choice, forget, random_choice
from trundle.controller.sweep.lanes import (
    AHEAD,
    BACK,
    GO_NEAR,
    GO_WIDE,
    LANE_ACTIONS,
    LEFT,
    LEVELS,
    RIGHT,
    gain_class,
    lay_lane,
)
from trundle.controller.sweep.parts import NEAREST, SPIRAL, Sweeper

PATIENCE = 2  # fruitless choices before it must go somewhere else
STINT = 25  # choices that the referee counts as one episode


def choose(sweeper: Sweeper, rng: Generator) -> int:
    state, allowed = _observe(sweeper), sweeper.allowed
    if sweeper.style.driver == NEAREST:
        return AHEAD if allowed[AHEAD] else GO_NEAR
    if sweeper.style.driver == SPIRAL:
        for action in (AHEAD, LEFT, RIGHT, BACK):
            if allowed[action]:
                return action
        return GO_NEAR
    return _consult_table(sweeper, state, rng)


def _observe(sweeper: Sweeper) -> int:
    """The state. It also sets which actions are allowed: no lane with nothing to sweep."""
    plan, locator, allowed = sweeper.plan, sweeper.locator, sweeper.allowed
    manner, state, richest = sweeper.manner, 0, 0
    for action in range(LANE_ACTIONS):
        level = 0
        if plan.fruitless < PATIENCE and not (plan.blocked and action == AHEAD):
            lay_lane(sweeper.probe, locator.pose, locator.belief.axis_rad, manner.spacing_m, action)
            level = gain_class(sweeper.chart, sweeper.probe, sweeper.build.width_m)
        state, richest = state * LEVELS + level, max(richest, level)
        allowed[action] = level > 0
    allowed[GO_NEAR] = richest <= 1
    allowed[GO_WIDE] = richest <= 1 and plan.wide_left
    return state


def _consult_table(sweeper: Sweeper, state: int, rng: Generator) -> int:
    plan, learner, referee, allowed = sweeper.plan, sweeper.learner, sweeper.referee, sweeper.allowed
    reward, steps = plan.reward, plan.steps
    plan.reward, plan.steps = 0.0, 0.0
    if sweeper.style.refereed:
        plan.stint_choices += 1
        plan.stint_reward += reward
        if plan.stint_choices == STINT:
            report(referee, learner.q, -plan.stint_reward)
            plan.stint_choices, plan.stint_reward = 0, 0.0
        if good_table_drives(referee):
            forget(learner)
            return best_choice(referee.good_q, state, allowed, rng)
    best = best_choice(learner.q, state, allowed, rng)
    choice = random_choice(allowed, rng) if rng.random() < learner.rule.epsilon else best
    advance(learner, reward, steps, state, choice, best)
    return choice
