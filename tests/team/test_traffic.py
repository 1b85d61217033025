"""Several robots through the runtime. The judge sees the true bodies."""

import cmath
import copy
import itertools
import math

import numpy as np
import pytest

from trundle.controller.core.orders import Cancel, Pause, Reset, Start, Stop
from trundle.controller.core.states import State
from trundle.controller.missions.navigate.orders import Absent, Confirm, KeepOut, Patrol, SetPlace
from trundle.controller.missions.orders import Goto
from trundle.controller.world.traffic.planner import Planner
from trundle.controller.world.traffic.schedule import Schedule
from trundle.controller.world.traffic.traveller import Traveller
from trundle.hal.interfaces import Drive
from trundle.sim.motors import Motors
from trundle.sim.team.arena import ceiling_camera
from trundle.sim.team.drill import TeamDrill, circle, doorway
from trundle.tools.recording import checkpoint
from trundle.tools.store.policies import factory_policy

ME = "the test"
HOMES = {"a": -1.5 + 0j, "b": 1.5 + 0j, "c": 1.2 + 1.3j}


def drill_of(names, seed=0, **more):
    return TeamDrill(factory_policy("navigate"), ceiling_camera(), names, np.random.default_rng(seed), **more)


def at_home(drill):
    for name, at_m in HOMES.items():
        drill.arena.put(name, at_m * (0.5 + 0.3j), 1.0)
    assert len(drill.round(HOMES).trips_s) == len(HOMES)
    drill.wait(2.5)
    return drill


@pytest.fixture(scope="module")
def learned():
    drill = drill_of("abc", obstacles=["box"])
    drill.arena.put("box", -1.8 - 1.4j, 0.0)
    return at_home(drill)


@pytest.fixture(scope="module")
def walled():
    return at_home(drill_of("abc", walls=doorway(0.7)))


@pytest.fixture
def drill(learned):
    return copy.deepcopy(learned)


def robot(drill, name):
    return drill.team.controllers[name]


def assert_whole(played, count):
    assert len(played.trips_s) == count and min(played.gap_m, played.wall_gap_m) > 0, played


def test_a_drill_on_a_floor_too_small_is_refused(monkeypatch):
    monkeypatch.setattr("trundle.sim.team.drill.LAYOUTS", 3)
    small = ceiling_camera(corner_deg=5.0)
    with pytest.raises(ValueError, match="no room for 8 robots"):
        TeamDrill(factory_policy("navigate"), small, "abcdefgh", np.random.default_rng(0))


def test_six_swap_sides_within_18_s():
    drill, spots_m = drill_of("abcdef"), circle("abcdef", 3.2)
    for name, at_m in spots_m.items():
        drill.arena.put(name, 0.6 * at_m, cmath.phase(at_m))
    assert_whole(drill.round(spots_m), 6)
    assert_whole(swap := drill.round({name: -it for name, it in spots_m.items()}), 6)
    assert max(swap.trips_s.values()) < 18


def test_two_swap_spots_through_a_doorway_in_which_a_third_is_to_park(walled):
    assert_whole(copy.deepcopy(walled).round({"c": 0j, "a": HOMES["b"], "b": HOMES["a"]}), 3)


def test_none_parks_on_the_route_of_one_that_has_yet_to_pass():
    early, late = Traveller("early", 0.15), Traveller("late", 0.15)
    late.goal_px, late.is_bound = 0j, True
    late.schedule, planner = Schedule(0.0, 1.0, np.linspace(-1, 1, 11) + 0j), Planner([early, late], [])
    assert not planner.may_park(early, 0.3j) and planner.may_park(early, 0.5j)
    late.schedule.done_m = 1.5
    assert planner.may_park(early, 0.3j)


def test_a_way_that_is_blocked_is_named_and_taken_once_it_clears(walled):
    drill = copy.deepcopy(walled)
    assert_whole(drill.round({"b": 0j}), 1)
    drill.step(drill.goto("a", 1 - 1j))
    drill.wait(6)
    assert robot(drill, "a").waiting == "Its way is blocked by b." and drill.has_reached("b", 0j)
    assert_whole(drill.round({"b": -1 + 1j}), 1)
    assert drill.has_reached("a", 1 - 1j)


def test_a_target_behind_walls_is_unreachable_at_once(drill):
    wall = ((300, -50), (320, -50), (320, 600), (300, 600))
    assert drill.step(KeepOut(ME, (wall,)), drill.goto("b", -1 + 1j)).refusals == [None, None]
    drill.finish(5)
    assert drill.team.failure_code == "unreachable" and "b: " in drill.team.failure


def test_it_waits_for_a_taken_target_and_the_parked_robot_never_moves(drill, monkeypatch):
    parked_m = drill.arena.at_m("b")
    drill.step(drill.goto("a", HOMES["b"], heading_deg=90))
    drill.wait(8)
    assert drill.team.waiting == "a: Its target is taken by b."
    assert drill.arena.at_m("b") == pytest.approx(parked_m, abs=1e-4)
    assert_whole(drill.round({"b": 1.5 - 1.2j}), 1)
    assert drill.has_reached("a", HOMES["b"])
    assert abs(math.remainder(math.degrees(drill.arena.simulators["a"].body.heading_rad) + 90, 360)) < 5
    monkeypatch.setattr("trundle.controller.behaviours.camera.scheduled.PATIENCE_S", 3.0)
    assert not drill.round({"c": HOMES["b"]}).trips_s and "taken by a" in drill.team.failure


@pytest.mark.parametrize("hidden", [False, True])
def test_a_fault_stops_one_robot_and_the_others_go_round_it(drill, hidden):
    drill.step(drill.goto("b", -0.5 + 0j), drill.goto("c", 1.8 + 1.3j))
    while drill.arena.at_m("b").real > 0.4:
        drill.step()
    drill.arena.simulators["b"].hidden = lambda: hidden
    robot(drill, "b").trip("Its battery fell out.")
    assert_whole(drill.round({"a": 2.0 + 0j}), 1)
    assert drill.team.fault == "b: Its battery fell out." and drill.team.state is State.IDLE
    drill.step(Reset(ME))
    drill.wait(0.5)
    assert drill.team.fault is None and robot(drill, "b").state is State.IDLE


def test_a_hidden_robot_that_may_still_be_driving_could_be_anywhere(drill):
    drill.step(drill.goto("b", -0.5 + 0j), drill.goto("a", -1 + 1.4j), drill.goto("a", 1 - 1.4j))
    drill.wait(3)
    drill.arena.simulators["b"].hidden = lambda: True
    drill.robots["b"].poll = lambda now_s: None
    drill.wait(14)
    stood_m = drill.arena.at_m("a")
    drill.wait(2)
    assert drill.arena.at_m("a") == pytest.approx(stood_m, abs=0.01) and "by b" in robot(drill, "a").waiting
    assert drill.step(Absent(ME, "a"), Absent(ME, "b")).refusals[1] is None
    assert "Take it off" in drill.step(Absent(ME, "a")).refusals[0]
    drill.finish(30)
    assert drill.has_reached("a", 1 - 1.4j)


def test_a_robot_that_lost_its_link_but_is_seen_to_stand_takes_up_no_more_floor(drill):
    drill.step(drill.goto("b", -0.5 + 0j))
    drill.wait(4)
    simulator, drill.robots["b"].poll = drill.arena.simulators["b"], lambda now_s: None
    drill.wait(1.5)
    simulator.look = itertools.repeat(simulator.look()).__next__  # as a camera of whole pixels may give it
    drill.wait(5)
    assert robot(drill, "b").warning
    assert_whole(drill.round({"a": 2 - 0.5j}), 1)


def test_it_does_not_drive_inside_a_keep_out_that_is_drawn_round_it(drill):
    drill.step(drill.goto("a", -1 + 0.5j), KeepOut(ME, (((20, 60), (300, 60), (300, 350), (20, 350)),)))
    drill.finish(5)
    assert "inside a keep-out" in drill.team.failure and drill.has_reached("a", HOMES["a"])


def test_nobody_moves_while_a_robot_has_never_been_seen():
    drill = drill_of("ab")
    drill.arena.simulators["b"].hidden, stood_m = lambda: True, drill.arena.at_m("a")
    assert not drill.round({"a": 0j}).trips_s and "has not seen b" in drill.team.failure
    assert drill.arena.at_m("a") == stood_m
    drill.step(Absent(ME, "b"))
    assert "a" in drill.round({"a": 0j}).trips_s


def test_the_filter_keeps_bodies_apart_whatever_the_schedules_say(drill, monkeypatch):
    drill.step(drill.goto("a", 2.0 + 0j), drill.goto("b", -2.0 + 0j))
    monkeypatch.setattr(type(drill.crew.traffic.planner), "work", lambda *arguments: None)
    drill.wait(3)
    for name in "ab":
        who = drill.crew.members[name].traveller
        head_on = np.linspace(who.rest_m, drill.crew.traffic.lattice.to_floor(who.goal_px), 25)
        who.schedule, who.is_bound = Schedule(drill.now_s, 0.3, head_on), True
    drill.wait(8)
    assert 0.0 < drill.gap_m < 0.2


def test_a_frozen_picture_does_not_drive_them_into_each_other(drill):
    drill.step(drill.goto("a", HOMES["b"]), drill.goto("b", HOMES["a"]))
    while abs(drill.arena.at_m("a") - drill.arena.at_m("b")) > 1.0:
        drill.step()
    for simulator in drill.arena.simulators.values():
        simulator.look = itertools.repeat(simulator.look()).__next__
    drill.finish(40)
    assert drill.gap_m > 0 and drill.team.state is State.IDLE and drill.team.failure


@pytest.mark.parametrize("speed_m_s", [0.0, 0.12])
def test_it_goes_round_a_tagged_obstacle_that_stands_or_moves(drill, speed_m_s):
    drill.arena.put("box", -0.2 - 5j * speed_m_s, math.pi / 2)
    drill.arena.simulators["box"].drive = Drive(speed_m_s)
    assert_whole(drill.round({"a": 1.0 - 0.1j}), 1)


@pytest.mark.parametrize("seed", range(2))
def test_unlike_robots_commission_nose_to_nose_and_share_one_lens(seed):
    motors = {"a": Motors(swapped=True), "b": Motors(signs=(1, -1), encoders=False, gain=1.25)}
    drill = drill_of("ab", seed, motors=motors)
    drill.arena.put("a", 1.0 + 0.8j, 0.0)
    drill.arena.put("b", 1.43 + 0.8j, math.pi)
    assert_whole(drill.round({"a": -1.5 - 1j, "b": -1.5 + 1j}), 2)
    one, other = (it.site.eye for it in drill.crew.members.values())
    assert one.fov.mirrored != other.fov.mirrored and one.lens.bow == pytest.approx(other.lens.bow, abs=0.02)
    assert one.lens.tilt_v == pytest.approx(-other.lens.tilt_v, abs=0.02)


def test_orders_find_their_robots(drill):
    outputs = drill.step(
        drill.goto("a", 1j), drill.goto("b", -1j), drill.goto("b", 1 - 1j), drill.goto("c", 2 + 1j)
    )
    assert len({*outputs.work}) == 4
    refusals = drill.step(Goto(ME, (99, 99)), drill.goto("zed", 0j), Cancel(ME, outputs.work[2])).refusals
    assert "which robot" in refusals[0] and "Unknown robot" in refusals[1] and refusals[2] is None
    drill.step(Pause(ME, robot="a"), Stop(ME, robot="c"))
    assert [robot(drill, it).state for it in "abc"] == [State.PAUSED, State.RUNNING, State.IDLE]
    assert drill.step(Start(ME)).refusals == [None] and robot(drill, "a").state is State.RUNNING
    drill.wait(3)
    assert all(it == Drive() for it in drill.step(Stop(ME, robot="mistyped")).drives)
    drill.wait(1.5)
    assert drill.team.stopped and not drill.team.open_work


def test_two_patrol_the_same_places_the_opposite_way(drill):
    drill.step(SetPlace(ME, "west", robot="a"), SetPlace(ME, "mid", (330.0, 240.0)))
    works = drill.step(
        Patrol(ME, ("mid", "west"), 2, robot="a"), Patrol(ME, ("west", "mid"), 2, robot="b")
    ).work
    drill.finish()
    assert [drill.events[it][1].outcome for it in works] == ["done"] * 2 and drill.gap_m > 0


def test_other_robots_tell_a_carried_robot_from_a_turned_camera(walled):
    drill = copy.deepcopy(walled)
    drill.arena.put("a", -1 - 1j, 0.0)
    drill.wait(3)
    assert not drill.crew.scene()["needs_confirming"]
    drill.arena.world.fov.centre_x_px += 40
    drill.wait(1.5)
    drill.step(drill.goto("b", 1 - 1j))
    drill.wait(1)
    assert "confirm" in drill.team.waiting
    drill.step(Confirm(ME))
    drill.wait(0.1)
    assert not any(it.site.needs_confirming for it in drill.crew.members.values())


def test_a_checkpoint_in_the_middle_of_a_search_goes_on_alike(drill):
    drill.step(drill.goto("a", HOMES["b"]), drill.goto("b", HOMES["a"]))
    while not drill.crew.traffic.planner._search:
        drill.step()
    twin = checkpoint.restore(checkpoint.pack(checkpoint.capture(drill.team)))
    for _ in range(200):
        inputs, outputs = drill.loop.step()
        assert twin.tick(inputs).drives == outputs.drives
    assert any(it.speed_m_s for it in outputs.drives)


def test_a_start_that_resumes_several_is_work_that_ends_with_the_last(drill):
    trips = drill.step(drill.goto("a", -1.3 + 0j), drill.goto("b", 1.5 - 1.2j)).work
    drill.step(Pause(ME))
    (resumed,) = drill.step(Start(ME)).work
    drill.finish()
    assert drill.events[trips[0]][0] < drill.events[trips[1]][0] == drill.events[resumed][0]
    assert drill.events[resumed][1].outcome == "done" and not drill.team.open_work
