"""LCRS: its states, its update and its trees."""

import itertools
from pathlib import Path

import numpy as np
import pytest

from trundle.controller.learning import lcrs
from trundle.controller.learning.lcrs import (
    ACTION,
    FORWARD,
    LEVEL,
    PARENT,
    SINGLES,
    STATE,
    TURN_LEFT,
    TURN_RIGHT,
)
from trundle.controller.missions.sweep.methods import blank_policy, new_sweeper
from trundle.controller.robot_spec import new_spec
from trundle.tools.store.policies import read_policy


def learner_of(method="lcrs"):
    sweeper = new_sweeper(blank_policy(method), "train", new_spec("ranger", "exact"))
    return sweeper.tables.trees, sweeper.tables.learner


@pytest.mark.parametrize(
    ("method", "states"), [("lcrs", 54), ("sarsa-s", 54), ("sarsa-m", 27), ("sarsa", 27)]
)
def test_every_state_of_the_table_can_be_seen(method, states):
    trees, learner = learner_of(method)
    sights = itertools.product(*[(0.1, 0.5, np.inf)] * 3, (0.0, 1.0))
    assert (
        {lcrs.encode(trees.settings, *sight) for sight in sights}
        == set(range(states))
        == set(range(len(learner.q)))
    )


def test_theta_sets_how_much_swept_floor_counts_as_swept():
    habit = lcrs.TreeSettings(theta=0.5)
    assert [lcrs.encode(habit, 0, 0, 0, share) for share in (0.49, 0.5)] == [0, 27]


def test_a_tree_is_followed_by_state_and_updated_over_all_its_steps():
    trees, learner = learner_of()
    trees.pool[0, :3] = [(5, FORWARD, 0, 1), (6, TURN_LEFT, 0, 2), (7, TURN_RIGHT, 0, 2)]
    learner.q[5, SINGLES], learner.q[9, TURN_LEFT], rng = 20.0, 30.0, np.random.default_rng(0)
    actions = [
        lcrs.act(trees, learner, state, fresh, rng) for state, fresh in ((5, 0.0), (7, 1.0), (9, 0.25))
    ]
    assert actions == [FORWARD, TURN_RIGHT, TURN_LEFT]
    assert learner.q[5, SINGLES] == pytest.approx(0.9 * 20 + 0.1 * (1.0 + 0.9 * -0.5 + 0.81 * 30))


def test_choice_is_boltzmann():
    trees, learner = learner_of("sarsa")
    learner.rule.alpha, learner.q[0], rng = 0.0, (0.5, 0.0, -0.5), np.random.default_rng(0)
    shares = np.bincount([lcrs.act(trees, learner, 0, 0.0, rng) for _ in range(4000)]) / 4000
    assert shares == pytest.approx(np.exp([1, 0, -1]) / np.exp([1, 0, -1]).sum(), abs=0.025)


def test_a_full_pool_holds_only_distinct_well_formed_trees():
    trees, learner = learner_of()
    trees.settings.graft_rate, trees.settings.surprise, rng = 0.5, -100.0, np.random.default_rng(0)
    for _ in range(3000):
        lcrs.act(trees, learner, int(rng.integers(6)), rng.random(), rng)
    assert lcrs.is_sound(trees.pool, 54)
    assert len({tree.tobytes() for tree in trees.pool}) == lcrs.POOL
    assert trees.pool[:, :, LEVEL].max() == lcrs.DEPTH
    for tree in trees.pool:
        nodes = tree[tree[:, LEVEL] > 0][1:]
        assert (tree[nodes[:, PARENT], LEVEL] + 1 == nodes[:, LEVEL]).all()
        assert len({(node[PARENT], node[STATE]) for node in nodes}) == len(nodes)
        assert np.bincount(nodes[:, PARENT]).max() <= lcrs.CHILDREN
        assert tree[:, ACTION].max() < SINGLES


def test_lcrs_beats_plain_sarsa_in_the_slides_room_and_its_pool_reaches_the_flash(cli):
    def late_steps(method, seed):
        arguments = (
            "--method",
            method,
            "--episodes",
            60,
            "--seed",
            seed,
            "--out",
            f"{method}.policy",
            "--json",
        )
        return cli("train", "sweep", *arguments).json["late_steps_to_80"]

    assert max(late_steps("lcrs", seed) for seed in (0, 1)) < min(
        late_steps("sarsa", seed) for seed in (0, 1)
    )
    assert cli("flash", "lcrs.policy", "robot.flash").code == 0
    assert cli("export", "robot.flash", "back.policy").code == 0
    pool = read_policy(Path("back.policy")).sections["pool"]
    assert pool.any()
    assert (pool == read_policy(Path("lcrs.policy")).sections["pool"]).all()
