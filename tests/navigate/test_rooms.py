"""Commissioning, keep-outs, hidden markers and moved cameras, on the simulated HAL."""

import math

import numpy as np
import pytest
from matplotlib.path import Path as Outline

from trundle.controller.core.states import State
from trundle.controller.locate.camera.view import whole_picture
from trundle.controller.missions.navigate.mission import Navigate
from trundle.controller.missions.navigate.orders import Confirm, KeepOut
from trundle.controller.world.camera.site import Mounting
from trundle.hal.interfaces import STOP
from trundle.sim.body import Body
from trundle.sim.camera.lens import project, unified
from trundle.sim.camera.world import CameraWorld, Conditions, reference
from trundle.sim.motors import Motors
from trundle.sim.navigate.runtime_level import Drill, first_trip
from trundle.sim.navigate.scoring import SUCCESS, set_up
from trundle.tools.labs.wired import order_of
from trundle.tools.store.policies import factory_policy

POLICY = factory_policy("navigate")
# A wall from the top with a door at the bottom, and a U that opens away from it.
WALL = [(300, -10), (320, -10), (320, 330), (300, 330)]
U = [(420, 100), (560, 100), (560, 120), (440, 120), (440, 240), (560, 240), (560, 260), (420, 260)]


def webcam(height_m=3.0):
    view = whole_picture(640, 480, mirrored=False)
    return CameraWorld(view, unified(0.0, view.outer_px, 45.0, height_m), Body(), Conditions())


class Room(Drill):
    def __init__(self, world=None, motors=None, start=(100, 100), **mounting):
        world = world or webcam()
        super().__init__(
            POLICY, world, np.random.default_rng(1), motors, mounting=Mounting(**mounting), use="online"
        )
        self.track = []
        self.put(*start)

    @property
    def at(self):
        world = self.simulator.camera
        return project(world.lens, world.fov, world.body.x_m, world.body.y_m)

    def put(self, x_px, y_px, heading_rad=0.0):
        set_up(self.simulator.camera, self.score, (x_px, y_px, heading_rad, 0.0, 0.0))
        self.wait(1)

    def order(self, verb, point_px=None):
        return self.loop.step([order_of(verb, point_px)])[1].refusals[0]

    def until(self, condition, limit_s=300):
        for _ in range(limit_s * 50):
            if condition():
                return
            self.loop.step()
            self.track.append(self.at)
        raise AssertionError(self.controller.status())

    def go(self, *target_px):
        """Returns why it did not get there, if it did not."""
        refusal = self.order("goto", target_px)
        self.until(lambda: self.controller.state is not State.RUNNING)
        problem = refusal or self.controller.fault or self.controller.failure
        assert problem or math.dist(self.at, target_px) < 4 * self.job.site.eye.fov.unit_px
        return problem

    def stands_still_for(self, seconds):
        return all(self.loop.step()[1].drive[:2] == (0, 0) for _ in range(round(seconds * 50)))

    def reboot(self, **mounting):
        policy, site = self.job.snapshot()
        self.job = self.controller.mission = Navigate(
            policy, site, Mounting(**mounting), np.random.default_rng(2)
        )
        self.wait(1)


@pytest.mark.parametrize("seed", range(20))
def test_any_set_up_is_commissioned_and_reaches_its_first_target(seed):
    trip = first_trip(POLICY, seed)
    assert trip.outcome == SUCCESS
    assert 0 < trip.commissioning_s <= 30


def test_commissioning_finds_the_mirror_the_marker_the_wiring_the_delay_and_the_scale():
    world = webcam()
    world.fov.mirrored, world.conditions.marker_rad, world.conditions.delay_frames = True, 1.0, 6
    room = Room(world, Motors(signs=(-1, 1)), start=(320, 240))
    room.order("goto", (500, 400))
    room.until(lambda: room.job.site.commissioned)
    view, lens, handling, _ = room.job.site.eye
    assert (view.mirrored, room.job.site.trim[:2]) == (True, (-1, 1))
    assert handling.marker_rad == pytest.approx(1.0, abs=0.15)
    assert handling.latency_s == pytest.approx(0.4, abs=0.08)
    assert lens.scale_m == pytest.approx(3.0, rel=0.2)
    assert max(math.dist(point, (320, 240)) for point in room.track) < 25


def test_what_commissioning_found_survives_a_reboot():
    room = Room(motors=Motors(signs=(1, -1), encoders=False, dead_m_s=(0.1, 0.1)))
    assert room.go(400, 300) is None
    room.reboot()
    assert room.job.site.commissioned
    assert room.go(100, 400) is None


def test_a_reversed_encoder_is_a_fault_before_speed_control_is_used():
    room = Room()
    poll = room.loop._robot.poll
    room.loop._robot.poll = lambda now_s: (it := poll(now_s))._replace(
        wheels_m=(it.wheels_m[0], -it.wheels_m[1])
    )
    room.order("goto", (400, 300))
    while room.controller.state is State.RUNNING:
        drive = room.loop.step()[1].drive
        assert drive == STOP or drive.trim.open_loop
    assert "right encoder counts backwards" in room.controller.fault


def test_pulses_stop_while_the_marker_is_lost_and_then_go_on():
    room = Room()
    room.order("goto", (400, 300))
    room.until(lambda: room.simulator.drive != STOP)
    room.simulator.hidden = lambda: True
    room.wait(0.3)
    assert room.stands_still_for(5)
    room.simulator.hidden = lambda: False
    assert room.go(400, 300) is None


def test_a_robot_that_does_not_move_is_a_fault():
    assert "did not turn the robot" in Room(motors=Motors(encoders=False, gain=0.0)).go(400, 300)


def test_routes_go_round_keep_outs_with_room_for_the_body():
    room = Room(keep_outs=[WALL, U])
    for target in [(500, 180), (500, 50), (100, 60)]:
        assert room.go(*target) is None
    body_px = 0.15 * 400 / 3.0
    for polygon in (WALL, U):
        outline = Outline([*polygon, polygon[0]], closed=True)
        rim = [
            np.add(room.track, 0.8 * body_px * np.array([math.cos(turn), math.sin(turn)]))
            for turn in range(6)
        ]
        assert not outline.contains_points(np.concatenate(rim)).any()


def test_targets_in_a_keep_out_or_behind_a_closed_wall_are_refused_with_the_reason():
    room = Room(keep_outs=[[(300, -10), (320, -10), (320, 490), (300, 490)]])
    assert "in a keep-out" in room.go(310, 200)
    assert "no route" in room.go(500, 200)
    assert "outside the view" in room.go(700, 200)
    assert room.go(200, 300) is None


def test_a_queue_of_targets_is_driven_in_order():
    room, targets = Room(), [(500, 100), (500, 400), (100, 400)]
    assert [room.order("goto", target) for target in targets] == [None] * 3
    room.until(lambda: room.controller.state is State.IDLE)
    nearest = [
        min(range(len(room.track)), key=lambda at: math.dist(room.track[at], target)) for target in targets
    ]
    assert nearest == sorted(nearest)
    assert room.job.status().arrivals == 3


def test_a_hidden_marker_stops_it_and_it_goes_on_when_the_marker_is_back():
    room = Room()
    room.order("goto", (560, 400))
    room.until(lambda: room.at[0] > 300)
    room.simulator.hidden = lambda: True
    room.wait(0.3)
    assert room.stands_still_for(8)
    assert "not in view" in room.controller.waiting
    room.simulator.hidden = lambda: False
    room.until(lambda: room.controller.state is State.IDLE)
    assert (room.controller.failure, room.job.site.blind_spots) == (None, [])


def test_a_marker_that_stays_away_ends_the_trip_after_one_short_retreat():
    room = Room()
    room.order("goto", (560, 400))
    room.until(lambda: room.at[0] > 300)
    room.simulator.hidden = lambda: True
    room.wait(1)
    lost = room.at
    room.until(lambda: room.controller.state is State.IDLE, limit_s=20)
    assert "has not seen the marker" in room.controller.failure
    assert math.dist(lost, room.at) <= 0.31 * 400 / 3.0


def test_it_learns_where_it_cannot_be_seen_goes_round_and_refuses_targets_there():
    room = Room(start=(100, 240))
    room.simulator.hidden = lambda: math.dist(room.at, (320, 240)) < 50  # under a table
    assert room.go(560, 240) is None
    assert room.job.site.blind_spots
    assert "cannot see the robot" in room.go(320, 240)
    room.reboot()
    assert "cannot see the robot" in room.order("goto", (320, 240))
    room.order("commission")
    assert room.order("goto", (320, 240)) is None


def test_a_mirror_whose_ring_was_never_configured_is_driven_from_the_whole_picture():
    room = Room(reference(), start=(200, 240))
    assert room.go(450, 245) is None  # straight across the blind disc
    assert room.go(330, 60) is None


def test_lost_at_the_edge_it_backs_in_at_once():
    room = Room(start=(500, 240))
    room.simulator.hidden = lambda: room.at[0] > 615
    room.order("goto", (625, 240))
    room.until(lambda: room.simulator.hidden())
    room.until(lambda: room.simulator.drive.speed_m_s < 0, limit_s=2)
    assert room.simulator.drive.speed_m_s >= -0.1001
    room.until(lambda: not room.simulator.hidden(), limit_s=3)


def test_one_false_sighting_does_not_steer_it():
    room = Room(keep_outs=[WALL])
    room.order("goto", (200, 400))
    room.until(lambda: room.at[1] > 200)
    frame = room.simulator._in_transit[0]
    room.simulator._in_transit[0] = frame._replace(sighting=frame.sighting._replace(x_px=600))
    room.until(lambda: room.controller.state is State.IDLE, limit_s=10)
    assert room.controller.failure is None


@pytest.mark.parametrize("change", ["raised", "lowered", "flipped"])
def test_a_changed_camera_is_noticed_and_commissioned_again(change):
    room = Room(webcam(2.0))
    for target in [(500, 400), (100, 380), (520, 90), (320, 240)]:
        assert room.go(*target) is None
    before = room.job.site.eye
    if change == "flipped":
        room.simulator.camera.fov.mirrored = True
    else:
        room.simulator.camera.lens.height_m = 3.0 if change == "raised" else 1.3
    assert room.go(100, 100) is None
    assert room.job.site.eye is not before


def test_an_unchanged_camera_is_never_taken_for_a_moved_one():
    room, rng = Room(keep_outs=[WALL]), np.random.default_rng(0)
    assert room.go(200, 200) is None
    eye = room.job.site.eye
    for _ in range(12):
        assert room.go(rng.choice([30, 360]) + rng.uniform(0, 230), rng.uniform(30, 450)) is None
    assert room.job.site.eye is eye


@pytest.mark.parametrize("redrawn", [False, True])
def test_after_a_move_keep_outs_must_be_confirmed_or_redrawn_even_across_a_reboot(redrawn):
    room = Room(keep_outs=[WALL])
    assert room.go(200, 200) is None
    room.simulator.camera.fov.centre_x_px += 40  # somebody knocks the camera
    room.wait(1)
    room.reboot(keep_outs=[WALL])
    room.order("goto", (100, 400))
    assert room.stands_still_for(15)
    assert "send confirm" in room.controller.waiting
    if redrawn:
        room.order("stop")
        room.reboot(keep_outs=[[(x + 40, y) for x, y in WALL]])
    else:
        room.order("confirm")
    assert room.go(100, 400) is None


def test_a_frozen_picture_ends_the_trip_within_half_a_metre():
    room = Room()
    room.order("goto", (560, 400))
    room.until(lambda: room.at[0] > 300)
    frozen, began = room.simulator._in_transit[-1], room.at
    room.simulator.newest_frame = lambda now_s: frozen._replace(at_s=now_s)
    room.until(lambda: room.controller.state is State.IDLE, limit_s=3)
    assert "does not move" in room.controller.failure
    assert math.dist(began, room.at) < 0.5 * 400 / 3.0


def test_keep_outs_given_by_an_order_apply_at_once_and_survive_a_reboot():
    room = Room()
    room.order("goto", (500, 100))
    room.until(lambda: room.at[0] > 150)
    assert room.loop.step([KeepOut("the test", polygons_px=(WALL,))])[1].refusals == [None]
    room.until(lambda: room.controller.state is State.IDLE)
    assert max(y for _, y in room.track) > 330
    room.reboot()
    assert "in a keep-out" in room.order("goto", (310, 200))


@pytest.mark.parametrize(
    "kept", [lambda frame: frame % 4 == 0, lambda frame: frame % 20 > 4], ids=["5 a second", "stalls"]
)
def test_a_slow_or_stalling_stream_still_gets_there(kept):
    room = Room()
    newest = room.simulator.newest_frame
    room.simulator.newest_frame = lambda now_s: (
        (it := newest(now_s)) and (it if kept(round(it.at_s * 20)) else None)
    )
    room.wait(3)
    for target in [(560, 400), (30, 450), (320, 30)]:
        assert room.go(*target) is None
    assert room.loop.clock.now_s() < 90


def test_a_target_above_the_horizon_is_given_up_and_then_refused():
    world = reference()
    world = world._replace(lens=unified(0.9, 150.0, 75.0, 1.5))  # the horizon is at 200 of the ring's 240 px
    room = Room(world, start=(370, 240), ring=Mounting.of(world.fov).ring)
    assert "horizon" in room.go(545, 240)
    assert math.hypot(world.body.x_m, world.body.y_m) < 5
    assert "horizon" in room.order("goto", (545, 240))
    assert room.go(320, 100) is None


def test_spoilt_pulses_cannot_creep_into_a_keep_out():
    room = Room(start=(255, 200), keep_outs=[WALL])
    room.order("goto", (100, 400))
    room.until(lambda: room.simulator.drive.speed_m_s > 0)
    room.simulator.hidden = lambda: room.loop.clock.now_s() % 1.2 < 0.25
    room.until(lambda: room.controller.state is State.IDLE)
    assert max(x for x, _ in room.track) < 288


def test_it_does_not_pulse_inside_a_keep_out():
    room = Room(start=(310, 200), keep_outs=[WALL])
    assert "inside a keep-out" in room.go(100, 100)
    assert room.at == pytest.approx((310, 200), abs=0.01)


@pytest.mark.parametrize("when", ["driving", "switched off"])
def test_a_knock_in_the_middle_of_a_trip_is_noticed(when):
    room = Room(keep_outs=[WALL])
    room.order("goto", (100, 440))
    room.until(lambda: room.at[1] > 250)
    if when == "switched off":
        room.order("stop")
        stored = room.job.snapshot()
        room.job.snapshot = lambda: stored
    room.simulator.camera.fov.centre_x_px += 30
    if when == "switched off":
        room.reboot(keep_outs=[WALL])
        room.order("goto", (100, 440))
    room.wait(1)
    assert "send confirm" in room.controller.waiting
    room.loop.step([KeepOut("the test", polygons_px=(((0, 0), (9, 0), (0, 9)),))])
    assert room.stands_still_for(3)


def test_carrying_the_robot_and_confirming_forgets_nothing_and_is_saved_at_once():
    room = Room(keep_outs=[WALL])
    assert room.go(200, 200) is None
    room.put(60, 400)
    assert room.job.site.needs_confirming
    assert room.loop.step([Confirm("the test")])[1].progress.save
    assert room.job.site.commissioned


def test_a_robot_that_turns_up_elsewhere_during_commissioning_is_commissioned_there():
    room = Room()
    room.order("goto", (300, 400))
    room.wait(2)
    room.put(500, 200)
    room.until(lambda: room.controller.state is State.IDLE)
    assert (room.controller.failure, room.job.status().arrivals) == (None, 1)
