"""What is believed of a picture, and what is blamed on the camera."""

import math

import pytest

from tests.navigate.test_rooms import WALL, Room
from trundle.controller.core.states import State
from trundle.controller.missions.navigate.orders import KeepOut
from trundle.hal.interfaces import Sighting
from trundle.tools.benchmarks.hazards import trips

STAIRS = [(300, -10), (420, -10), (420, 300), (300, 300)]


def towards_the_stairs():
    room = Room(keep_outs=[STAIRS])
    assert not (room.go(200, 400) or room.go(80, 200) or room.order("goto", (270, 100)))
    room.until(lambda: room.at[0] > 231)
    return room


def freeze(room):
    frozen = room.simulator._in_transit[0]
    room.simulator.newest_frame = lambda now_s: frozen._replace(at_s=now_s)
    room.until(lambda: room.controller.state is State.IDLE, limit_s=5)
    room.wait(1)


@pytest.mark.parametrize("restarts", [False, True])
def test_on_a_frozen_picture_it_stays_out_of_a_keep_out_and_moves_no_more_until_that_is_live(restarts):
    room = towards_the_stairs()
    room.until(lambda: room.at[0] > 255)  # so near that it cannot wait to be sure
    freeze(room)
    stood = room.at
    assert stood[0] < 290
    for _ in range(2):
        if restarts:
            room.reboot(keep_outs=[STAIRS])
        assert "has not changed" in room.go(100, 400)
    assert room.at == pytest.approx(stood, abs=0.01)
    del room.simulator.newest_frame
    room.wait(1)
    room.order("confirm")
    assert room.go(100, 400) is None


def test_after_following_a_still_look_alike_it_only_turns_on_the_spot():
    room = Room()
    assert room.go(300, 300) is None
    newest, shakes = room.simulator.newest_frame, iter(range(10**6))
    room.simulator.newest_frame = lambda now_s: (
        (it := newest(now_s)) and it._replace(sighting=Sighting(300 + 0.3 * math.sin(next(shakes)), 300, 0.0))
    )
    assert "does not move" in room.go(500, 300)
    room.wait(1)
    stood = room.at
    assert "does not move" in room.go(500, 300)
    assert room.at == pytest.approx(stood, abs=1)


@pytest.mark.parametrize("gap_s", [0.0, 0.4, 3.0, 9.0])
def test_a_jump_is_doubted_after_any_gap(gap_s):
    room = towards_the_stairs()
    began_s, newest = room.loop.clock.now_s(), room.simulator.newest_frame

    def another(now_s):
        angle = 0.5 * (now_s - began_s)
        other = Sighting(120 + 40 * math.sin(angle), 380 - 40 * math.cos(angle), -1.2)
        return (it := newest(now_s)) and it._replace(sighting=other if now_s - began_s >= gap_s else None)

    room.simulator.newest_frame = another
    room.until(lambda: "send confirm" in (room.controller.waiting or ""), limit_s=12)
    assert max(x for x, _ in room.track) < 280


@pytest.mark.parametrize("seed", [0, 1, 2, 7], ids=["sound", "rug", "weak wheel", "roomba with a weak wheel"])
def test_only_a_camera_that_has_moved_is_said_to_have(seed):
    counts = trips(seed, 8)
    assert (counts["Camera blamed falsely"], counts["Entered a keep-out"], counts["Noticed"]) == (0, 0, 1)


def test_a_keep_out_over_one_queued_target_leaves_out_only_that_one_and_says_so():
    room = Room()
    assert [room.order("goto", it) for it in [(200, 400), (310, 200), (100, 100)]] == [None] * 3
    room.loop.step([KeepOut("the test", polygons_px=(WALL,))])
    room.until(lambda: room.controller.state is State.IDLE)
    assert "Target 310,200 is in a keep-out" in room.controller.failure
    assert room.job.status().arrivals == 2 and math.dist(room.at, (100, 100)) < 7
