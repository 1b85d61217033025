"""What a navigating robot learns at work: how it really moves, and where it cannot go."""

import json
import math

import numpy as np
import pytest

from trundle.controller.core.orders import Stop
from trundle.controller.core.states import State
from trundle.controller.missions.navigate.mission import Navigate
from trundle.controller.missions.navigate.orders import Goto
from trundle.controller.world.camera.barriers import (
    MAX_BARRIERS,
    MOST_TRIPS,
    after_trip,
    standing,
    with_barrier,
)
from trundle.sim.motors import Motors
from trundle.sim.wear import Wear
from trundle.tools.benchmarks.boxes import furnished
from trundle.tools.benchmarks.wear import WornRobot
from trundle.tools.recording import checkpoint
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
    report = cli("demo", "learning", "--json").json
    assert report["seconds"][-1] < report["seconds"][0] and report["touches"][-1] < report["touches"][0]
    assert (tmp_path / report["picture"]).exists()


def test_a_lens_fit_that_runs_away_in_one_trip_is_undone():
    robot = WornRobot(0)
    robot.loop.step([Goto("the test", robot.pixel(-robot.at_m))])
    scale_m = robot.mission.site.eye.lens.scale_m
    robot.mission.site.eye.lens.scale_m /= 10
    robot.loop.step([Stop("the test")])
    assert robot.mission.site.eye.lens.scale_m == scale_m
