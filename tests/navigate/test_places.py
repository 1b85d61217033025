"""Places, headings and patrols, through the real drivers against emulators."""

import json
import math
from pathlib import Path

import pytest

from tests.bench import NAVIGATE, SIMULATED, Bench
from trundle.controller.core.states import State
from trundle.sim.camera.lens import project
from trundle.tools.orders import order_from_fields, order_from_words

PLACES = '[navigate.places]\ndesk = [220, 120, 90]\n"Küche" = [110, 90]\n'


@pytest.fixture
def bench():
    return Bench(NAVIGATE + PLACES).boot()


def send(bench, verb, *words, **more):
    return bench.step(order_from_words(verb, words, "the test", **more))[0]


def finish(bench):
    bench.until_state(State.IDLE, limit_s=200)
    return [(it.verb, it.outcome) for it in bench.controller.status().events]


def true_pose(bench):
    world, body = bench.rig.camera, bench.rig.body
    nose_m = body.x_m + 0.01 * math.cos(body.heading_rad), body.y_m + 0.01 * math.sin(body.heading_rad)
    at, nose = (project(world.lens, world.fov, *it) for it in ((body.x_m, body.y_m), nose_m))
    return at, math.degrees(math.atan2(nose[1] - at[1], nose[0] - at[0]))


def test_it_arrives_with_a_places_heading_or_a_given_one(bench):
    for word, at_px, wanted_deg in [("DESK", (220, 120), 90), ("120,100,-178", (120, 100), -178)]:
        assert send(bench, "goto", word) is None
        assert finish(bench)[-1] == ("goto", "done")
        bench.run(1)
        at, heading_deg = true_pose(bench)
        assert math.dist(at, at_px) < 6 and abs(math.remainder(heading_deg - wanted_deg, 360)) < 5
    here_m = bench.job.status().position_m
    assert bench.step(
        order_from_fields({"verb": "goto", "point": [here_m[0] + 0.5, here_m[1]], "metres": True}, "me")
    ) == [None]
    before = complex(bench.rig.body.x_m, bench.rig.body.y_m)
    finish(bench)
    assert abs(complex(bench.rig.body.x_m, bench.rig.body.y_m) - before) == pytest.approx(0.5, abs=0.12)


def test_a_robot_that_cannot_turn_says_so_and_a_pause_holds_a_turn(bench):
    send(bench, "goto", "desk")
    bench.until(lambda: bench.job.status().activity == "turning")
    bench.until(lambda: bench.loop.step()[1].drive.turn_rad_s)
    send(bench, "pause")
    bench.run(1)
    assert bench.controller.stopped
    bench.rig.move = lambda *given, move=bench.rig.move: move(0.0, 0.0, given[-1])
    send(bench, "start")
    bench.until_state(State.IDLE, State.FAULT)
    assert bench.controller.status().events[-1].outcome in ("stuck", "fault")


def test_a_patrol_repeats_lets_a_target_in_and_is_one_piece_of_work(bench):
    assert send(bench, "patrol", "küche", "200,100", laps=2) is None
    assert "patrol already" in send(bench, "patrol", "desk", "küche")
    send(bench, "goto", "160,140")
    visits = []
    while bench.controller.state is State.RUNNING:
        if visits[-1:] != (first := bench.job.status().targets_px[:1]):
            visits += first
        bench.step()
    assert visits == [(110, 90), (160, 140), (200, 100), (110, 90), (200, 100)]
    assert finish(bench) == [("goto", "done"), ("patrol", "done")]


def test_one_target_is_cancelled_and_the_others_keep_their_ids(bench):
    for word in ("110,90", "200,100", "160,140"):
        send(bench, "goto", word)
    bench.run(1)
    assert send(bench, "cancel", "2") is None and send(bench, "cancel", "1") is None
    assert "nothing to cancel" in send(bench, "cancel", "2")
    finish(bench)
    assert [(it.work, it.outcome) for it in bench.controller.status().events] == [
        (2, "stopped"),
        (1, "stopped"),
        (3, "done"),
    ]
    assert math.dist(true_pose(bench)[0], (160, 140)) < 6


def test_places_last_through_a_restart_and_are_doubted_when_the_camera_has_moved(bench):
    bench.run(0.5)
    assert send(bench, "place", "home") is None and send(bench, "place", "<b>", "200,100,45") is None
    assert "in the config" in send(bench, "place", "Desk", "100,100")
    assert "cannot name" in send(bench, "place", "a=b", "100,100")
    assert "outside the view" in send(bench, "place", "far", "900,100")
    assert send(bench, "forget", "HOME") is None
    policy, site = bench.job.snapshot()
    bench.launch(policy, json.loads(json.dumps(site)))
    assert bench.boot().job.status().places == ["<b>", "desk", "Küche"]
    bench.job.watch.camera_moved()
    assert "may have moved" in send(bench, "goto", "<b>")
    send(bench, "confirm")
    assert send(bench, "goto", "<b>") is None


def test_the_command_line_patrols_and_refuses_an_unknown_place_before_anything_moves(cli):
    Path("robot.toml").write_text(SIMULATED + "[navigate.places]\ndesk = [420, 240, 180]\n")
    cli("run", "robot.toml", "--goto", "dsk").assert_refused("Unknown place", "desk")
    cli("run", "robot.toml", "--patrol", "desk").assert_refused("two or more")
    assert not Path("robot.flash").exists()
    patrol = "--patrol", "desk", "--patrol", "400,300", "--laps", 2
    assert (
        cli("run", "robot.toml", *patrol, "--virtual-time", "--record", "r.mcap", "--json").json["arrivals"]
        == 4
    )
    assert cli("replay", "r.mcap", "--json").json["identical"]
    (trip,) = cli("history", "robot.toml", "--json").json["trips"]
    assert (trip["verb"], trip["outcome"], trip["arrivals"]) == ("patrol", "done", 4)
