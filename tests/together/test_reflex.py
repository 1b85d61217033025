"""The reflex in each job, through the real drivers in virtual time: cliffs, bumps and bad sensors."""

import math
import random

import pytest

from trundle.controller.core.states import State
from trundle.controller.reflex.stuck_sensors import NEAR_M
from trundle.hal.interfaces import Sighting, Surroundings
from trundle.tools.benchmarks.hazards import approaches, navigating, pixel
from trundle.tools.labs.wired import RANGER, ROBOTS, Wired

SWEEPERS = {"roomba": ROBOTS["roomba"], "ranger": RANGER, "link": ROBOTS["link"]}


def sweeping(robot="roomba", seconds=15, seed=0):
    wired = Wired({"job": "sweep", "robot": SWEEPERS[robot], "sweep": {"room_m": 3.0}}, seed)
    wired.leave(State.BOOTING, 10)
    assert wired.order("start") is None
    wired.run(seconds)
    while any(wired.rig.feel().bumps):
        wired.step()
    return wired


def spoil(wired, change):
    poll = wired.loop._robot.poll
    wired.loop._robot.poll = lambda now_s: (it := poll(now_s)) and change(it)


def ending(wired, within_s):
    """Why the work ended, and the radians turned until then. No policy is blamed."""
    end_s, turned_rad = wired.clock.now_s() + within_s, 0.0
    while wired.controller.state is State.RUNNING:
        assert wired.clock.now_s() < end_s and not wired.loop.step()[1].progress.blame
        turned_rad += 0.02 * abs(wired.rig.body.turn_rad_s)
    return wired.controller.fault or wired.controller.failure, turned_rad


@pytest.mark.parametrize("seed", [0, 1])
def test_a_navigating_roomba_stays_on_the_floor_at_edges_and_corners(seed):
    counts = approaches(seed, 5)
    assert (counts["Falls"], counts["Stopped at the edge"] >= 3, counts["Got there"] >= 3) == (0, True, True)


@pytest.mark.parametrize(
    ("felt", "words"), [({"bumps": (True, True)}, "bumper"), ({"virtual_wall": True}, "virtual wall")]
)
def test_a_navigating_robot_backs_off_what_it_meets_and_can_be_sent_away(felt, words):
    wired = navigating("roomba", "pixy2", 0)
    wired.job.goes_round = False
    assert wired.go(pixel(wired, -1.0)) is None
    body = wired.rig.body
    wired.rig.feel = lambda: (
        Surroundings(**felt) if body.x_m > 0 < math.cos(body.heading_rad) else Surroundings()
    )
    wired.order("goto", pixel(wired, 1.0))
    failure = wired.go(pixel(wired, 1.0 + 0.5j))
    assert words in failure and "next target was dropped" in failure
    wired.run(1)
    assert -0.1 < body.x_m < 0.03
    assert wired.go(pixel(wired, -0.8 + 0.4j)) is None


@pytest.mark.parametrize("robot", SWEEPERS)
@pytest.mark.parametrize("seconds", [0, 12, 25])
def test_a_beached_sweeper_gives_up_within_a_minute(robot, seconds):
    wired = sweeping(robot, seconds)
    wired.rig.move = lambda speed_m_s, turn_rad_s, for_s: (speed_m_s * for_s, turn_rad_s * for_s)
    why = ending(wired, 60)[0]
    assert "ridden up on" in why or "free the robot" in why  # facing a wall, it is like a stuck sensor


@pytest.mark.parametrize("trouble", ["unequal encoders", "stray ranges"])
def test_noise_does_not_keep_a_beached_sweeper_going(trouble):
    wired = sweeping("ranger", 12)
    while (
        wired.rig.feel().ranges_m[1] < 2 * NEAR_M
    ):  # or else it is like a stuck sensor, which is noticed sooner
        wired.step()
    wired.rig.move = lambda speed_m_s, turn_rad_s, for_s: (speed_m_s * for_s, turn_rad_s * for_s)
    stray = Surroundings(ranges_m=(0.1, 0.1, 0.38))
    if trouble == "stray ranges":
        spoil(wired, lambda it: it._replace(around=stray) if it.at_s % 10 < 0.05 else it)
    else:
        spoil(wired, lambda it: it._replace(wheels_m=(1.02 * it.wheels_m[0], it.wheels_m[1])))
    assert "ridden up on" in ending(wired, 120)[0]


@pytest.mark.parametrize("caster_has_rolled", [True, False])
def test_a_roomba_that_is_beached_on_its_way_to_the_dock_gives_up_within_two_minutes(caster_has_rolled):
    wired = sweeping()
    if not caster_has_rolled:
        spoil(wired, lambda it: it._replace(advancing=None))
    wired.order("dock")
    wired.rig.move = lambda speed_m_s, turn_rad_s, for_s: (speed_m_s * for_s, turn_rad_s * for_s)
    wired.run(120)
    assert wired.controller.state is State.IDLE and wired.controller.failure_code in ("stuck", "sensor")


@pytest.mark.parametrize("gain", [0.0, -1.0, math.nan])
def test_an_encoder_that_misleads_ends_the_sweep_and_is_named(gain):
    wired = sweeping()
    spoil(wired, lambda it: it._replace(wheels_m=(gain * it.wheels_m[0], it.wheels_m[1])))
    assert "left" in ending(wired, 60)[0]


@pytest.mark.parametrize(
    ("robot", "stuck", "words", "most_rad"),
    [
        ("roomba", {"cliffs": (True, False, False, False)}, "left cliff sensor", math.pi),
        ("roomba", {"cliffs": (False, False, True, False)}, "front right cliff sensor", math.pi),
        ("roomba", {"bumps": (True, False)}, "left bumper", 2.5 * math.pi),
        ("ranger", {"bumps": (False, True)}, "right bumper", 2.5 * math.pi),
        ("roomba", {"light": (10, 10, 3000, 10, 10, 10)}, "Light bumper 3", 4 * math.pi),
        ("ranger", {"ranges_m": (math.inf, 0.01, math.inf)}, "front range sensor", 4 * math.pi),
    ],
)
def test_a_stuck_sensor_is_named_and_no_policy_is_blamed(robot, stuck, words, most_rad):
    wired = sweeping(robot)
    spoil(wired, lambda it: it._replace(around=it.around._replace(**stuck)))
    why, turned_rad = ending(wired, 35)
    assert words in why and turned_rad < most_rad


@pytest.mark.parametrize("robot", SWEEPERS)
@pytest.mark.parametrize("returns", [True, False])
def test_a_count_that_leaps_moves_nothing_on_the_map(robot, returns):
    wired = sweeping(robot, 10)
    pose, leaps = wired.job.sweeper.locator.raw, iter([1.82] * (1 if returns else 100))
    spoil(wired, lambda it: it._replace(wheels_m=(it.wheels_m[0] + next(leaps, 0.0), it.wheels_m[1])))
    for _ in range(20):
        before_rad = pose.heading_rad
        wired.step()
        assert abs(pose.heading_rad - before_rad) < 0.2


@pytest.mark.parametrize("battery", [24.3, -0.1, math.nan])
def test_a_battery_that_reads_the_impossible_starts_nothing(battery):
    wired = Wired({"job": "sweep", "robot": ROBOTS["link"]})
    spoil(wired, lambda it: it._replace(battery=battery))
    wired.leave(State.BOOTING, 10)
    wired.run(1)
    assert "battery gauge" in wired.order("start") and wired.controller.status().battery is None


@pytest.mark.parametrize("robot", SWEEPERS)
def test_stopped_is_said_only_once_the_robots_readings_show_it(robot):
    wired = sweeping(robot, 8)
    wired.order("pause")
    assert not wired.controller.status().stopped
    wired.run(1.5)
    assert (wired.controller.status().stopped, wired.controller.status().warning) == (True, None)
    wired.order("start")
    wired.run(1)
    wired.ports["robot"].unplug()
    wired.order("stop")
    wired.run(2)
    assert not wired.controller.status().stopped
    assert "cut its power" in wired.controller.status().warning


@pytest.mark.parametrize(
    ("noisy", "words"),
    [
        (lambda rng: {"cliffs": (rng.random() < 0.95, False, False, False)}, "left cliff sensor"),
        (lambda rng: {"bumps": (rng.random() < 0.95, False)}, "left bumper"),
        (lambda rng: {"light": (10, 10, rng.randint(2800, 3200), 10, 10, 10)}, "Light bumper 3"),
    ],
)
def test_a_stuck_sensor_that_flickers_is_named_too(noisy, words):
    wired, rng = sweeping(), random.Random(0)
    spoil(wired, lambda it: it._replace(around=it.around._replace(**noisy(rng))))
    assert words in ending(wired, 40)[0]


def parked():
    wired = navigating("roomba", "pixy2", 0)
    assert wired.go(pixel(wired, -1.0)) is None
    wired.run(1)
    return wired, wired.rig.body


def test_a_picture_that_froze_at_rest_is_found_out_on_the_spot():
    wired, body = parked()
    poll, before_m = wired.loop._camera.poll, (body.x_m, body.y_m)
    frozen = wired.job.scene()["sighting"]
    wired.loop._camera.poll = lambda now_s: (it := poll(now_s)) and it._replace(sighting=Sighting(**frozen))
    wired.run(3)
    assert "marker does not move" in wired.go(pixel(wired, 1.0))
    assert math.dist(before_m, (body.x_m, body.y_m)) < 0.02


def test_a_bumper_that_is_pressed_before_a_trip_is_named():
    wired, _ = parked()
    spoil(wired, lambda it: it._replace(around=it.around._replace(bumps=(True, False))))
    wired.run(0.2)
    assert "left bumper stays pressed" in wired.go(pixel(wired, 1.0))


def test_stopped_is_not_said_while_the_camera_sees_the_robot_roll_on():
    wired, _ = parked()
    wired.order("goto", pixel(wired, 1.0))
    wired.run(4)
    move = wired.rig.move
    wired.rig.move = lambda speed_m_s, turn_rad_s, for_s: move(0.2, 0.0, for_s) and (0.0, 0.0)
    wired.order("stop")
    wired.run(1.8)
    assert not wired.controller.stopped and "cut its power" in wired.controller.warning


@pytest.mark.parametrize("job", ["sweep", "navigate"])
def test_work_after_docking_is_done_and_not_taken_for_more_docking(job):
    wired = sweeping(seconds=1) if job == "sweep" else parked()[0]
    spoil(wired, lambda it: it._replace(docked=wired.controller.state is State.DOCKING))
    wired.order("dock")
    wired.leave(State.DOCKING, 1)
    wired.run(0.1)
    assert wired.order("start" if job == "sweep" else "goto", None if job == "sweep" else (158, 104)) is None
    wired.run(0.5)
    assert wired.controller.state is State.RUNNING and not wired.loop.step()[1].drive.dock


def test_a_target_in_a_picture_of_another_size_is_not_called_done():
    wired, _ = parked()
    wired.order("goto", pixel(wired, 1.0))
    wired.order("pause")
    poll = wired.loop._camera.poll
    wired.loop._camera.poll = lambda now_s: (it := poll(now_s)) and it._replace(width_px=400)
    wired.run(0.5)
    wired.order("goto", pixel(wired, 0.5))
    wired.order("start")
    assert [it.outcome for it in wired.controller.status().events] == ["done", "camera", "camera"]
