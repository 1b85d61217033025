"""train, eval and demo, and the figures that they must reach, on fewer episodes than the benchmark."""

import csv
import json
import math
from pathlib import Path

import numpy as np
import pytest

from trundle.controller.learning import paper
from trundle.controller.missions.navigate.methods import blank_policy
from trundle.sim.camera.lens import project, tilted, unified, unproject
from trundle.sim.camera.world import idealised, reference
from trundle.sim.navigate import training
from trundle.sim.navigate.tasks import ANY_TARGET, PAPER_MISSIONS, mission_task
from trundle.tools.store.policies import factory_policy

PINHOLE = {
    "width": 640,
    "height": 480,
    "centre": [320, 240],
    "inner_radius": 0,
    "outer_radius": 400,
    "mirrored": False,
    "table": [[radius, math.degrees(math.atan(radius / 600))] for radius in range(0, 401, 20)],
}


def evaluate(cli, *arguments):
    return cli("eval", "navigate", "--json", *arguments).json


def test_the_factory_policy_always_arrives_and_keeps_up_with_pursuit(cli):
    factory, pursuit = (
        evaluate(cli, "--episodes", 3000),
        evaluate(cli, "--episodes", 3000, "--policy", "pursuit"),
    )
    assert (factory["success"], factory["collisions"], factory["exits"]) == (1, 0, 0)
    assert factory["time_ratio"] <= min(1.2, pursuit["time_ratio"] + 0.003)


def test_the_runtime_level_agrees_with_the_compiled_one(cli):
    runtime, compiled = evaluate(cli, "--episodes", 40, "--runtime"), evaluate(cli, "--episodes", 40)
    assert runtime["success"] == 1
    assert runtime["time_ratio"] == pytest.approx(compiled["time_ratio"], abs=0.03)


@pytest.mark.parametrize(("method", "online"), [("default", False), ("default", True), ("paper", False)])
def test_compiled_and_interpreted_kernels_learn_the_same_table(monkeypatch, method, online):
    start = factory_policy("navigate") if online else blank_policy(method)
    fast = training.train(start, reference(), 6, 0, online=online)
    monkeypatch.setattr(training, "compiled", lambda kernel: kernel)
    monkeypatch.setattr(training, "lower", lambda value: value)
    slow = training.train(start, reference(), 6, 0, online=online)
    assert fast.policy.updates == slow.policy.updates > start.updates
    np.testing.assert_allclose(fast.policy.table, slow.policy.table, atol=1e-4)


def test_the_default_method_learns_what_an_untrained_table_behind_the_same_filter_cannot_do(cli):
    cli("train", "navigate", "--out", "none.policy", "--episodes", 0)
    untrained = evaluate(cli, "--policy", "none.policy", "--episodes", 100)
    assert (untrained["collisions"], untrained["exits"]) == (0, 0)
    assert untrained["success"] < 0.3
    for seed in range(3):
        cli("train", "navigate", "--out", "p.policy", "--episodes", 2000, "--seed", seed)
        learned = evaluate(cli, "--policy", "p.policy", "--episodes", 500)
        assert learned["success"] >= 0.99
        assert learned["time_ratio"] <= 1.6


def test_the_papers_method_has_its_size_and_nearly_its_success(cli):
    report = cli("train", "navigate", "--method", "paper", "--out", "p.policy", "--json").json
    assert report["episodes"] == 16_744
    assert report["success_while_learning"] > 0.94
    stored = cli("inspect", "p.policy", "--json").json
    assert (stored["states"], stored["actions"]) == (7680, 14)
    assert [stored["settings"][key] for key in ("alpha", "gamma", "lambda")] == [0.5, 0.95, 0.2]
    assert evaluate(cli, "--policy", "p.policy", "--target", "420,160", "--episodes", 200)["success"] > 0.85


def test_each_of_the_papers_missions_starts_in_its_own_states():
    world, rng, possible = idealised(reference()), np.random.default_rng(0), 0
    assert len(set(PAPER_MISSIONS)) == 1120
    for mission in PAPER_MISSIONS[::23]:
        found, task = mission_task(world, mission, ANY_TARGET, rng)
        if found:
            distance, zone, _, camera, sector = np.unravel_index(
                paper.encode(world.fov, *task)[0], paper.SHAPE
            )
            assert (distance, zone, camera, sector) == mission
            possible += 1
    assert possible > 35


@pytest.mark.parametrize("robot", [(), ("--pull", 1), ("--lag", 0.3)], ids=str)
def test_online_learning_keeps_a_good_table_good(cli, robot):
    factory = Path(training.__file__).parents[2] / "tools" / "factory" / "navigate.policy"
    cli("train", "navigate", "--from", factory, "--online", "--episodes", 2000, "--out", "p.policy", *robot)
    before, after = evaluate(cli, *robot), evaluate(cli, "--policy", "p.policy", *robot)
    assert after["success"] >= 0.999
    assert after["time_ratio"] <= 1.03 * before["time_ratio"]


def test_a_seed_repeats_and_settings_are_recorded(cli):
    arguments = "train", "navigate", "--episodes", 300, "--set", "lambda=.5", "--set", "lem=false", "--out"
    report = cli(*arguments, "a.policy", "--json", "--plot", "curve.png").json
    assert report["steps"] > report["updates"] > 0
    assert report["curve"][-1]["episode"] == 300
    assert Path("curve.png").read_bytes().startswith(b"\x89PNG")
    cli(*arguments, "b.policy"), cli(*arguments, "c.policy", "--seed", 1)
    assert Path("a.policy").read_bytes() == Path("b.policy").read_bytes() != Path("c.policy").read_bytes()
    assert cli("inspect", "a.policy", "--json").json["settings"]["lambda"] == 0.5


@pytest.mark.parametrize("level", [(), ("--runtime",)], ids=str)
def test_the_trace_is_a_path_that_the_robot_could_drive(cli, level):
    evaluate(cli, "--episodes", 1, "--trace", "t.csv", *level)
    header, *rows = csv.reader(Path("t.csv").read_text().splitlines())
    assert header == ["x_m", "y_m", "heading_rad"]
    steps_m = np.hypot(*np.diff(np.array(rows, float)[:, :2], axis=0).T)
    assert 0.007 < steps_m.max() <= 0.4 * 0.05 + 1e-4


@pytest.mark.parametrize("slant", [(), ("--tilt", 40)], ids=str)
def test_an_unseen_lens_needs_no_training(cli, slant):
    Path("lens.json").write_text("\ufeff" + json.dumps(PINHOLE, indent=1).replace("\n", "\r\n"))
    world = "--lens", "lens.json", "--height", 2.5, "--episodes", 500, *slant
    factory, pursuit = evaluate(cli, *world), evaluate(cli, *world, "--policy", "pursuit")
    assert factory["success"] == 1
    assert factory["time_ratio"] <= 1.05 * pursuit["time_ratio"]


def test_lenses_project_as_their_models_say():
    world = reference()
    assert project(world.lens, world.fov, 1.5 * math.tan(math.radians(75)), 0) == pytest.approx(
        (560, 240), abs=0.05
    )
    slanted = tilted(unified(0.0, 400, 30.0, 2.0), 35)
    assert unproject(slanted, world.fov, 320, 240) == pytest.approx(
        (0, 2 * math.tan(math.radians(35))), abs=1e-4
    )
    assert project(slanted, world.fov, *unproject(slanted, world.fov, 100, 400)) == pytest.approx(
        (100, 400), abs=0.01
    )


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("train navigate --out p.policy --set alhpa=1", "Did you mean 'alpha'"),
        ("train navigate --out p.policy --set alpha=nan", "alpha"),
        ("train navigate --out p.policy --set alpha", "KEY=VALUE"),
        ("train navigate --out p.policy --method papr", "Did you mean 'paper'"),
        ("train navigate --out nowhere/p.policy", "folder"),
        ("train navigate --out p.policy --episodes 99999999999", "--episodes"),
        ("eval navigate --policy persuit", "Did you mean 'pursuit'"),
        ("eval navigate --target 320,240", "outside the view"),
        ("eval navigate --target=", "not a point"),
        ("demo --json sweep", "after the job's name"),
        ("eval navigate --height nan", "--height"),
        ("eval navigate --tilt 30", "blind disc"),
        ("eval navigate --lens missing.json", "missing.json"),
        ("eval navigate --lens lens.json", "must rise"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(cli, arguments, said):
    Path("lens.json").write_text(json.dumps(PINHOLE | {"table": [[0, 0], [100, 20], [200, 10]]}))
    cli(*arguments.split()).assert_refused(said)
    assert [path.name for path in Path().iterdir()] == ["lens.json"]


def test_the_demo_arrives_and_draws(cli):
    report = cli("demo", "navigate", "--json").json
    assert report["success"] == 1
    assert Path(report["picture"]).read_bytes().startswith(b"\x89PNG")
