"""What the sweeper achieves, by the true floor. docs/figures/sweep.md has the measurements."""

import numpy as np
import pytest
from PIL import Image

from trundle.controller.world.floor_grid import CELL_M as CHART_CELL_M
from trundle.controller.world.floor_grid import WRAP
from trundle.sim.room.floor import CELL_M, new_floor
from trundle.sim.sweep.evaluation import Exam, evaluate, summarise
from trundle.sim.sweep.stage import Stage
from trundle.tools.store.policies import factory_policy


def judge(stage, episodes, baseline=None, runtime=False):
    return summarise(
        evaluate(Exam(factory_policy(f"sweep-{stage.robot}"), stage, episodes, 3, baseline), runtime)
    )


@pytest.mark.parametrize(
    ("robot", "odometry", "share"),
    [("ranger", "exact", 0.3), ("ranger", "wheels", 0.5), ("roomba", "wheels", 0.6)],
)
def test_it_stops_by_itself_on_a_swept_floor_long_before_bounce(robot, odometry, share):
    stage = Stage(robot, odometry, side_m=6.0)
    own, bounce = judge(stage, 5), judge(stage, 5, "bounce")
    assert (own["finished"], bounce["finished"]) == (5, 0)
    assert own["coverage"] >= 0.95
    assert own["estimated_coverage"] == pytest.approx(own["coverage"], abs=0.04)
    mark = "90" if robot == "roomba" else "95"
    assert own["seconds_to"][mark] < share * bounce["seconds_to"][mark]


@pytest.mark.parametrize("baseline", [None, "bounce"])
def test_no_method_falls_down_the_stairs(baseline):
    report = judge(Stage("roomba", "wheels", side_m=3.0, stairs=True), 20, baseline)
    assert (report["falls"], report["trespasses"]) == (0, 0)


def test_a_home_longer_than_the_robots_map_is_swept_and_ends():
    long_m = 1.2 * (WRAP + 1) * CHART_CELL_M
    corridor = new_floor(np.zeros((round(long_m / CELL_M), round(1.4 / CELL_M)), np.uint8))
    report = judge(Stage(floor=corridor), 2)
    assert report["coverage_p10"] > 0.95
    assert report["finished"] == 2


def test_the_runtime_and_the_compiled_level_agree():
    stage = Stage(side_m=2.0)
    compiled, runtime = judge(stage, 1), judge(stage, 1, runtime=True)
    assert runtime["coverage"] == pytest.approx(compiled["coverage"], abs=0.002)
    assert runtime["steps"] == pytest.approx(compiled["steps"], rel=0.01)


def test_training_is_seeded_and_beats_an_empty_table(cli):
    def train(name, episodes):
        assert cli("train", "sweep", "--out", name, "--episodes", episodes, "--room", 5).code == 0
        return cli("inspect", name, "--json").json["table_sha256"]

    def steps(name):
        return cli("eval", "sweep", "--policy", name, "--room", 5, "--episodes", 12, "--json").json["steps"]

    assert train("a.policy", 3) == train("b.policy", 3) != train("empty.policy", 0)
    train("trained.policy", 80)
    assert steps("trained.policy") < steps("empty.policy")


def test_the_demo_sweeps_and_draws(cli):
    report = cli("demo", "sweep", "--json").json
    assert report["coverage"] > 0.9
    assert len(Image.open(report["picture"]).getcolors(1 << 16)) > 4


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("eval", "--policy", "bounse"), "'bounce'"),
        (("eval", "--stairs"), "cliff sensors"),
        (("eval", "--map", "missing.yaml"), "missing.yaml"),
        (("eval", "--map", "a.yaml", "--room", 3), "--room"),
        (("train", "--out", "a.policy", "--method", "lcr"), "'lcrs'"),
        (("train", "--out", "a.policy", "--set", "theta=0.5"), "theta"),
        (("train", "--out", "a.policy", "--method", "lcrs", "--set", "theta=50"), "theta"),
    ],
)
def test_bad_choices_are_refused(cli, arguments, words):
    cli(arguments[0], "sweep", *arguments[1:]).assert_refused(words)
