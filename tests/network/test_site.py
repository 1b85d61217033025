"""Whole simulated sites, in virtual time."""

import cmath
import copy
from itertools import pairwise

import numpy as np
import pytest

from trundle.controller.core.orders import Cancel, Pause, Stop
from trundle.controller.core.states import State
from trundle.controller.missions.navigate.methods import blank_policy
from trundle.controller.missions.navigate.orders import Commission, Survey
from trundle.controller.missions.network.agent import DOORS_KEY
from trundle.controller.missions.orders import Goto
from trundle.sim.network.building import Building
from trundle.sim.network.installation import Installation, summarise
from trundle.tools.benchmarks.network import newcomer
from trundle.tools.store.policies import factory_policy

FACTORY = factory_policy("navigate")


def new_site(cameras=3, seed=0, **options):
    rng = np.random.default_rng(seed)
    return Installation(Building(cameras, rng), FACTORY, rng, **options)


@pytest.fixture(scope="module")
def flash_after_survey():
    site = new_site()
    assert site.survey()[:1] == (None,)
    return {name: agent.snapshot() for name, agent in site.agents.items()}


@pytest.fixture
def surveyed(flash_after_survey):
    """Three rooms in a row, rebooted after a survey."""

    def boot(**options):
        site = new_site(**options)
        for room in site.building.rooms:
            policy, stored = copy.deepcopy(flash_after_survey[room.name])
            stored["camera"]["parked_px"] = None
            site.add_agent(room, policy, stored)
        site.wait(4)
        return site

    return boot


def set_off(site):
    room = site.building.rooms[-1]
    assert site.tick(Goto("the test", room.pixel(site.point_in(room)), room.name)) == [None]


def test_one_target_of_several_is_cancelled_and_a_place_is_refused(surveyed):
    site = surveyed()
    room = site.building.rooms[0]
    set_off(site)
    site.wait(1)
    near = site.point_in(room)
    assert site.tick(Goto("the test", room.pixel(near), room.name), Cancel("the test", 1)) == [None, None]
    assert "single camera" in site.tick(Goto("the test", place="desk"))[0]
    until(site, lambda: not site.robot.status().open_work)
    assert [it.outcome for it in site.robot.status().events] == ["stopped", "done"] and abs(
        site.at - near
    ) < 0.2


def until(site, condition, limit_s=60):
    began_s = site.clock.now_s()
    while not condition():
        assert site.clock.now_s() - began_s < limit_s, site.robot.status()
        site.tick()
    return site.clock.now_s() - began_s


def holder(site):
    return site.robot.status().mission.in_control


def test_a_survey_finds_each_overlap_and_they_are_kept_in_flash(flash_after_survey):
    neighbours = {
        name: {door[2] for door in stored[DOORS_KEY]["doors"]}
        for name, (_, stored) in flash_after_survey.items()
    }
    assert neighbours["room1"] == {"room0", "room2"}
    assert "room1" in neighbours["room0"] & neighbours["room2"]


def test_the_robot_is_handed_from_room_to_room_without_stopping(surveyed):
    site = surveyed()
    trips = [site.go(room, site.point_in(room)) for room in (site.building.rooms[-1], site.building.rooms[0])]
    report = summarise(trips)
    assert (report["success"], report["collisions"]) == (1, 0)
    assert report["time_ratio"] <= 1.3
    hand_overs = [
        abs(trip.path[at + 5][0] - trip.path[at - 5][0])
        for trip in trips
        for at, ((_, before), (_, after)) in enumerate(pairwise(trip.path))
        if before and after and before != after and at > 40
    ]
    assert len(hand_overs) >= 3
    assert min(hand_overs) > 0.18  # metres in the 0.6 s round each; full speed is 0.24


def test_it_arrives_when_a_fifth_of_the_messages_are_lost_and_all_are_late(surveyed):
    site = surveyed(loss=0.2, delay_s=0.2)
    trip = site.go(site.building.rooms[-1], site.point_in(site.building.rooms[-1]))
    assert (trip.failure, trip.collided) == (None, False)


@pytest.mark.parametrize("spoiling", [{}, {"loss": 0.2, "delay_s": 0.2}], ids=str)
def test_when_the_agent_in_control_dies_the_robot_stops_in_half_a_second(surveyed, spoiling):
    site = surveyed(**spoiling)
    set_off(site)
    until(site, lambda: site.robot.status().mission.seen_by == ["room0"] and site.body.speed_m_s > 0.3)
    del site.loops["room0"]
    assert until(site, lambda: site.simulator.drive[:2] == (0, 0)) <= 0.5
    until(site, lambda: site.robot.state is State.IDLE)
    assert "agents" in site.robot.failure and "running" in site.robot.failure


def test_another_agent_that_sees_the_robot_carries_on(surveyed):
    site = surveyed()
    set_off(site)
    room = site.building.rooms[1]
    until(site, lambda: holder(site) == "room0" and "room1" in site.robot.status().mission.seen_by)
    until(site, lambda: site.dispatcher.leases.offer)
    del site.loops["room0"]
    until(site, lambda: holder(site) == room.name, limit_s=2)
    until(site, lambda: site.robot.state is State.IDLE)
    assert site.robot.failure is None


def test_no_route_an_unknown_camera_and_a_bad_target_are_clear_errors(surveyed):
    site = surveyed()
    last = site.building.rooms[-1]
    assert "Those that do: room0, room1, room2" in site.tick(Goto("the test", (1, 1), "attic"))[0]
    assert "names its camera" in site.tick(Goto("the test", (1, 1)))[0]
    assert "room2: Target" in site.go(last, last.high + 1 + 1j).failure
    del site.loops["room1"]
    site.wait(6)
    began = site.at
    assert "no route from room0 to room2" in site.go(last, site.point_in(last)).failure
    assert abs(site.at - began) < 1e-6


def test_stop_on_any_agent_stops_the_robot_but_no_agent_can_start_it(surveyed):
    site = surveyed()
    bystander = site.loops["room2"][1]
    assert "robot's node" in bystander.tick([Goto("the test", (300, 300))])[1].refusals[0]
    set_off(site)
    until(site, lambda: site.body.speed_m_s > 0.3)
    bystander.tick([Stop("the test")])
    assert until(site, lambda: site.robot.state is State.IDLE) <= 0.06
    assert "the agent room2" in site.robot.failure


def test_a_stop_at_an_agent_outlasts_a_gap_in_the_network_but_not_the_work_that_it_stopped(surveyed):
    site = surveyed()
    set_off(site)
    until(site, lambda: site.body.speed_m_s > 0.3)
    socket = site.sockets[f"agent/{holder(site)}"]
    socket.send = lambda address, data: None
    site.loops[holder(site)][1].tick([Stop("the test"), Pause("the test")])
    site.wait(1)
    del socket.send
    assert until(site, lambda: site.robot.state is State.IDLE) <= 0.06
    assert "Stopped by the agent" in site.robot.failure
    site.wait(0.2)
    assert site.go_anywhere_else().failure is None


def test_orders_about_a_camera_are_passed_on_to_it_once(surveyed):
    site = surveyed()
    generation = site.agents["room2"].navigate.site.generation
    assert site.tick(Commission("the test", camera="room2")) == [None]
    site.wait(3)
    assert site.agents["room2"].navigate.site.generation == generation + 1
    assert site.robot.mission.scene()["cameras"]["room0"]["sighting"]


def test_a_new_agent_copies_its_neighbours_table_commissions_itself_and_goes_on_learning(surveyed):
    site = surveyed()
    room = site.building.rooms[-1]
    site.add_agent(room, blank_policy("default"))
    site.wait(1)
    assert site.survey().failure is None
    newcomer = site.agents[room.name]
    assert newcomer.navigate.site.commissioned
    assert newcomer.navigate.table_updates - newcomer.updates >= FACTORY.updates
    assert newcomer.updates > 0
    assert site.go_anywhere_else().failure is None


def test_an_agents_mail_does_not_grow_with_the_site():
    def mail(cameras):
        site = new_site(cameras)
        before = {name: socket.sent + socket.received for name, socket in site.sockets.items()}
        site.wait(6)
        return max(
            socket.sent + socket.received - before[name]
            for name, socket in site.sockets.items()
            if name != "robot"
        )

    assert mail(16) <= 1.5 * mail(2)


def test_the_demo_arrives_and_draws(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("trundle.tools.network.demo.CAMERAS", 2)  # the docs' test runs it at its full size
    report = cli("demo", "network", "--json").json
    assert (report["success"], report["collisions"]) == (1, 0)
    assert (tmp_path / report["picture"]).read_bytes().startswith(b"\x89PNG")


def test_a_holder_that_loses_its_route_ends_in_an_error_and_not_a_hang(surveyed):
    site = surveyed()
    del site.loops["room1"]
    set_off(site)
    until(site, lambda: site.robot.state is State.IDLE, limit_s=40)
    assert "room" in site.robot.failure


def test_a_frozen_picture_ends_a_survey(surveyed):
    site = surveyed()
    site.wait(5)
    site.tick(Survey("the test"))
    until(site, lambda: site.body.speed_m_s > 0.3)
    camera = site.loops[holder(site)][1]._camera
    frozen, began = camera.look(), site.at
    camera.look = lambda: frozen
    until(site, lambda: site.robot.state is State.IDLE, limit_s=6)
    assert "does not move" in site.robot.failure
    assert abs(site.at - began) < 0.8


def test_stop_at_an_agent_that_is_cut_off_says_so(surveyed):
    site = surveyed()
    site.sockets["agent/room2"].close()
    site.wait(2)
    assert "may still be moving" in site.loops["room2"][1].tick([Stop("the test")])[1].refusals[0]


def test_two_agents_with_one_name_are_reported(surveyed):
    site = surveyed()
    site.agents["room1"].camera = "room0"
    site.wait(3)
    room = site.building.rooms[0]
    assert "Two agents are named 'room0'" in site.go(room, site.point_in(room)).failure


def test_a_still_look_alike_makes_no_door(surveyed):
    site = surveyed()
    first, _, last = site.building.rooms
    assert site.go(first, site.point_in(first)).failure is None
    camera = site.loops[first.name][1]._camera
    real, look_alike = camera.look, camera.look()
    assert site.go(last, site.point_in(last)).failure is None
    camera.look = lambda: real() or look_alike
    for _ in range(100):  # so that the look-alike is believed
        site.tick()
        site.loops[first.name][1].tick()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("trundle.sim.network.installation.FAR_EVERY", 1)
        for _ in range(3):
            site.go(last, site.point_in(last))
    assert first.name not in {door.neighbour for door in site.agents[last.name].doors.doors}


def test_a_door_at_which_nobody_takes_over_is_dropped(surveyed):
    site = surveyed()
    first, second, _ = site.building.rooms
    site.wait(20)  # for the far agents, which get few ticks
    doors = site.agents[first.name].doors
    before = set(doors.doors)
    site.loops[second.name][1]._camera.look = lambda: None
    assert "does not take over" in site.go(second, site.point_in(second)).failure
    assert len(before - set(doors.doors)) == 1


def test_an_agents_route_ends_at_the_door_that_it_chose(surveyed):
    site = surveyed()
    set_off(site)
    routes = 0
    while site.robot.state is State.RUNNING:
        site.tick()
        for agent in site.agents.values():
            if field := getattr(agent.navigate._journey, "_field", None):
                routes += 1
                goals = field._nodes[
                    (field._next == np.arange(len(field._next))) & np.isfinite(field._cost_m)
                ]
                assert goals.tolist() == [complex(*agent.navigate._journey._target_px)]
    assert routes and site.robot.failure is None


def test_surveys_and_targets_each_end_in_their_own_event(surveyed):
    site = surveyed()
    room = site.building.rooms[0]
    site.tick(
        Goto("the test", (5000, 5000), room.name),
        Goto("the test", room.pixel(site.point_in(room)), room.name),
    )
    site.tick(Survey("the test"), Survey("the test"))
    while site.robot.state is State.RUNNING:
        site.tick()
    assert [(it.verb, it.outcome) for it in site.robot.status().events[-3:]] == [
        ("goto", "unreachable"),
        ("survey", "done"),
        ("goto", "done"),
    ]


def test_a_new_agent_is_told_of_a_weak_wheel_before_it_drives():
    (told,), (untold,) = newcomer(0, 1).values()
    assert not (told.failure or untold.failure) and told.seconds < 0.9 * untold.seconds


def test_the_robot_goes_round_what_it_bumps_into(surveyed):
    site = surveyed()
    room = next(it for it in site.building.rooms if not it.view.inner_px)
    assert site.go(room, room.centre - 1.2).failure is None
    simulator, feel = site.simulator, site.simulator.feel

    def with_a_post():
        ahead = (room.centre - site.at) * cmath.rect(1, -site.body.heading_rad)
        pressed = abs(ahead) < 0.25 and ahead.real > 0
        return feel()._replace(bumps=(pressed and ahead.imag > -0.08, pressed and ahead.imag < 0.08))

    simulator.feel = with_a_post
    assert site.go(room, room.centre + 1.2).failure is None
    assert site.agents[room.name].scene()["barriers"]
