"""What a navigating robot learns at work: how it really moves, and where it cannot go."""

import json
import math

import numpy as np
import pytest

from trundle.controller.command import Limits
from trundle.controller.core.states import State
from trundle.controller.learning.guard import Guard, Judged
from trundle.controller.learning.motion_model import MotionModel
from trundle.controller.locate.camera.view import whole_picture
from trundle.controller.missions.navigate.mission import Navigate
from trundle.controller.missions.orders import Goto
from trundle.controller.world.camera.barriers import (
    MAX_BARRIERS,
    MOST_TRIPS,
    after_trip,
    standing,
    with_barrier,
)
from trundle.controller.world.camera.slow_floor import SlowFloor
from trundle.sim.camera.lens import unproject
from trundle.sim.motors import Motors
from trundle.sim.rug import Rug
from trundle.sim.wear import Wear
from trundle.tools.benchmarks import hazards
from trundle.tools.benchmarks.places import furnished
from trundle.tools.benchmarks.wear import WornRobot
from trundle.tools.navigate.like import world_like
from trundle.tools.recording import checkpoint
from trundle.tools.store.images import create_image, open_image
from trundle.tools.store.policies import factory_policy

BOX = 0j, 0.25 + 0.25j
EAST_M, WEST_M = 1.2 + 0j, -1.2 + 0j


def flash_and_restart(robot):
    site = json.loads(json.dumps(robot.mission.snapshot()[1]))
    mounting, rng = robot.mission.site.mounting, np.random.default_rng(1)
    robot.mission = robot.controller.mission = Navigate(factory_policy("navigate"), site, mounting, rng)
    for _ in range(10):
        robot.loop.step()


def test_a_weak_wheel_is_learned_kept_and_forgotten_after_a_repair():
    learning, frozen, wear = WornRobot(0), WornRobot(0, "frozen"), Wear(share=0.5)
    assert not learning.mission.status().adapted and "wear" not in learning.mission.snapshot()[1]
    assert np.median(learning.trips(wear, 5)[2:]) < 1.3 and np.median(frozen.trips(wear, 5)[2:]) > 1.5
    flash_and_restart(learning)
    assert learning.mission.status().adapted
    assert np.median(learning.trips(Wear(), 8)[-3:]) < 1.1
    assert not learning.mission.status().adapted and "wear" not in learning.mission.snapshot()[1]


def test_a_robot_that_hardly_turns_on_the_spot_arrives_and_a_checkpoint_of_it_drives_the_same():
    robot = WornRobot(1)
    robot.simulator.motors = Motors(wear=Wear(spot_share=0.1))
    controller = robot.controller
    for target_m in (EAST_M, WEST_M, EAST_M):
        robot.loop.step([Goto("the test", robot.pixel(target_m))])
        while controller.state is State.RUNNING:
            twin = checkpoint.restore(checkpoint.pack(checkpoint.capture(controller)))
            for _ in range(100):
                inputs, outputs = robot.loop.step()
                assert twin.tick(inputs).drive == outputs.drive
        assert controller.failure is None
    assert robot.mission.status().adapted


@pytest.mark.parametrize("bumper", [True, False])
def test_it_goes_round_a_box_remembers_it_and_finds_out_when_it_has_gone(bumper):
    robot = furnished([BOX], 0, bumper=bumper)
    first = [robot.go(it)[:2] for it in (EAST_M, WEST_M) * 3]
    assert first[0][1] > 0 and all(math.isfinite(seconds) for seconds, _ in first)
    flash_and_restart(robot)
    round_s, touches = robot.go(EAST_M)[:2]
    assert touches == 0 and robot.mission.scene()["barriers"]
    robot.furnish([])
    for _ in range(MOST_TRIPS):
        robot.mission.site.barriers = after_trip(robot.mission.site.barriers)
    assert robot.go(WEST_M).seconds < round_s and not robot.mission.scene()["barriers"]


def test_a_target_inside_a_box_is_given_up():
    robot = furnished([BOX], 0)
    assert robot.go(0j).seconds == math.inf and robot.controller.failure_code == "obstacle"
    assert math.isfinite(robot.go(EAST_M).seconds)


def test_the_table_of_barriers_has_a_fixed_size_and_keeps_the_newest():
    table = []
    for at in range(3 * MAX_BARRIERS):
        table = with_barrier(after_trip(table), (100.0 * at, 0.0, 10.0))
    assert len(table) == MAX_BARRIERS and standing(table)[0] == (100.0 * at, 0.0, 10.0)


def test_the_demo_gets_better(cli, tmp_path):
    report = cli("demo", "--json").json
    off, _, first, *_, last, _ = report["trips"]  # each there, and not back
    assert last["seconds"] < first["seconds"] < off["seconds"] and last["touches"] < first["touches"]
    assert (tmp_path / report["picture"]).exists()


def test_it_learns_to_go_round_a_rug_which_neither_bends_the_lens_nor_counts_as_wear():
    robot = WornRobot(0)
    robot.go(2 * WEST_M)
    scale_m, robot.simulator.rugs = robot.mission.site.eye.lens.scale_m, [Rug(0j, 0.5 + 0.5j)]
    seconds = [robot.go(2 * it).seconds for it in (EAST_M, WEST_M) * 3]
    flash_and_restart(robot)
    assert robot.go(2 * EAST_M).seconds < 0.85 * seconds[0] and robot.mission.scene()["slow_floor"]
    assert robot.mission.site.eye.lens.scale_m == pytest.approx(scale_m, rel=0.1)
    assert not robot.mission.status().adapted


def test_a_threshold_is_slow_in_one_direction_and_fades():
    floor = SlowFloor(whole_picture(640, 480, False))
    for _ in range(3):
        floor.learn(300 + 210j, 320 + 210j, 4.0)
        floor.learn(320 + 210j, 300 + 210j, 1.0)
    delays = SlowFloor(whole_picture(640, 480, False), floor.store()).delays()
    assert delays.slowness(290 + 210j, 330 + 210j) > 2.5 and delays.slowness(330 + 210j, 290 + 210j) == 1
    for _ in range(100):
        floor.fade()
    assert floor.delays() is None and floor.store() is None


def test_a_robot_that_is_slow_everywhere_blames_no_floor():
    floor = SlowFloor(whole_picture(640, 480, False))
    for at in range(100):
        dragging = floor.learn(6 * at + 200j, 6 * at + 16 + 200j, 2.0)
    assert not dragging and floor.delays() is None


def test_a_spoilt_handling_is_replaced_by_the_last_good_one_even_after_a_restart():
    robot = WornRobot(0)
    robot.trips(Wear(), 7)
    handling = robot.mission.site.eye.handling
    handling.latency_s, handling.turn_gain, handling.covariance[:] = 1.0, 3.0, 0.0
    flash_and_restart(robot)
    ratios = robot.trips(Wear(), 8)
    assert np.median(ratios[:3]) > 1.3 and np.median(ratios[-3:]) < 1.1
    assert robot.mission.site.eye.handling.latency_s < 0.3


def test_the_guard_gives_back_what_was_learned_of_a_robot_that_has_changed():
    guard = Guard(Judged("sound", 0.1))
    assert [guard.report(0.8, lambda: "worn") for _ in range(3)] == [None, None, "sound"]
    assert guard.report(0.9, lambda: "half worn") == "worn"
    assert not any(guard.report(0.8, lambda: "worn") for _ in range(9)) and guard.good.learned == "worn"


def test_it_goes_round_a_rug_through_the_real_drivers():
    wired = hazards.navigating("link", "pixy2", 0)
    ends = [hazards.pixel(wired, it) for it in (-1.2, 1.2)]
    assert not any(wired.go(it) for it in ends + ends[:1])
    wired.rig.rugs = [Rug(0j, 0.4 + 0.25j)]
    assert not any(wired.go(it) for it in ends[::-1] * 3)
    assert wired.job.scene()["slow_floor"] and not wired.job.status().adapted


def test_training_like_a_worn_robot_gives_a_table_that_suits_it(cli, tmp_path):
    robot, config = WornRobot(0), tmp_path / "robot.toml"
    config.write_text(
        'job = "navigate"\nflash = "robot.flash"\n[robot]\ndriver = "sim"\n[camera]\ndriver = "sim"\n'
    )
    cli("train", "navigate", "--like", config, "--out", "own.policy").assert_refused("Drive to a few targets")
    robot.trips(Wear(share=0.5), 6)
    policy, site = robot.mission.snapshot()
    create_image(tmp_path / "robot.flash", policy, on_trial=False)
    with open_image(tmp_path / "robot.flash", write=True) as image:
        image.save_site(site)
    world = world_like(config)
    ends = [complex(*unproject(world.lens, world.fov, *robot.pixel(it))) for it in (EAST_M, WEST_M)]
    assert abs(ends[0] - ends[1]) == pytest.approx(2.4, rel=0.4)  # in commanded metres
    cli("train", "navigate", "--like", config, "--episodes", 4000, "--out", "own.policy")
    report = cli(
        "compare", "navigate", "factory", "own.policy", "--like", config, "--episodes", 100, "--json"
    )
    assert report.json["policies"][1]["difference"] < -0.2
    cli("compare", "sweep", "factory", "bounce", "--like", config).assert_refused("navigate job")


def test_the_motion_model_still_notices_wear_after_long_driving():
    model, rng = MotionModel(Limits()), np.random.default_rng(0)
    for pull_rad_s, windows in (0.0, 2000), (0.8, 50):
        for spent_s in 0.8 * np.eye(model.told.shape[1])[rng.choice([11, 12, 13], windows)]:
            model.learn(spent_s, *(model.told @ spent_s + rng.normal((0, 0.8 * pull_rad_s), (0.01, 0.05))))
        assert model.worn == bool(pull_rad_s)
