"""The tick and the loop, with a job that always wants to drive."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.controller.rig import FULL_AHEAD, Eager, Rig
from trundle.controller.command import Limits
from trundle.controller.core.controller import Controller, Inputs
from trundle.controller.core.gate import DOCK
from trundle.controller.core.loop import Loop
from trundle.controller.core.orders import Start
from trundle.controller.core.states import State
from trundle.hal.errors import DeviceError
from trundle.hal.interfaces import STOP, RobotReading, Surroundings
from trundle.sim.clock import VirtualClock


@pytest.fixture
def running():
    rig = Rig()
    assert rig.tick("start").drive == FULL_AHEAD
    return rig


def test_it_boots_to_idle_once_every_device_is_heard_and_does_not_move():
    rig = Rig()
    outputs = rig.tick("start", camera=False)
    assert (rig.controller.state, outputs.drive) == (State.BOOTING, STOP)
    assert "waiting for its devices" in outputs.refusals[0]
    assert [rig.tick().drive for _ in range(20)] == [STOP] * 20
    assert rig.controller.state is State.IDLE


@pytest.mark.parametrize(("device", "limit_s"), [("robot", 0.25), ("camera", 0.35)])
def test_stale_readings_stop_it_on_the_next_tick_and_latch(running, device, limit_s):
    heard_s = running.now_s
    while running.tick(**{device: False}).drive != STOP:
        assert running.now_s - heard_s <= limit_s
    assert running.now_s - heard_s > limit_s
    assert running.tick("start").drive == STOP
    assert running.controller.state is State.FAULT
    assert device in running.controller.fault


def test_the_first_cause_stays_and_a_reset_does_not_restart_motion(running):
    running.tick(errors=["first", "second"])
    running.tick(errors=["third"])
    assert running.controller.fault == "first"
    assert running.tick("reset").drive == running.tick().drive == STOP
    assert (running.controller.state, running.controller.fault) == (State.IDLE, None)


def test_a_stop_on_the_same_tick_as_a_start_wins():
    assert Rig().tick("start", "stop").drive == STOP


def test_a_paused_robot_takes_a_target_and_moves_only_on_start(running):
    assert running.tick("pause").drive == running.tick("goto").drive == STOP
    assert running.tick("start").drive == FULL_AHEAD


def test_an_order_whose_sender_has_given_up_starts_nothing():
    rig = Rig()
    rig.tick()
    outputs = rig.controller.tick(Inputs(rig.now_s, [Start("the test", expires_s=0.0)]))
    assert outputs.drive == STOP
    assert "too late" in outputs.refusals[0]


def test_docking_ends_at_the_dock_or_at_its_time_limit(running):
    assert running.tick("dock").drive == DOCK
    assert running.tick(docked=True).drive == STOP
    assert (running.controller.state, running.controller.failure) == (State.IDLE, None)
    assert running.tick("dock").drive == DOCK
    assert running.tick(elapsed_s=601).drive == STOP
    assert "dock was not reached" in running.controller.failure


def test_each_piece_of_work_has_an_id_and_ends_in_one_event():
    rig = Rig()
    outputs = [rig.tick(*verbs) for verbs in (["goto", "goto"], ["pause"], ["start"], ["dock"], ["dock"])]
    assert [it.work for it in outputs] == [[1, 2], [None], [2], [3], [3]]
    assert rig.controller.status().open_work == [3]
    outputs += [rig.tick(docked=True), rig.tick("start"), rig.tick(errors=["broken"]), rig.tick("stop")]
    assert [(it.work, it.verb, it.outcome) for tick in outputs for it in tick.events] == [
        (1, "goto", "stopped"),
        (2, "goto", "stopped"),
        (3, "dock", "done"),
        (4, "start", "fault"),
    ]


def test_an_order_is_refused_if_the_robot_lacks_what_it_needs():
    rig = Rig()
    assert rig.tick("dock", docked=None).refusals == ["This robot has no dock."]
    assert (rig.tick("dock").refusals, rig.controller.status().capabilities) == ([None], ["dock"])


VERBS = ["status", "start", "pause", "stop", "reset", "dock", "goto", "confirm", "commission", "shut_down"]
TICKS = st.tuples(
    st.lists(st.sampled_from(VERBS), max_size=2),
    st.sampled_from([True, True, True, False]),
    st.sampled_from([True, True, True, False]),
    st.sampled_from([(), (), (), (), (), ("broken",)]),
    st.sampled_from([0.02, 0.02, 0.2, 0.4]),
)


@settings(max_examples=200)
@given(st.lists(TICKS, max_size=30))
def test_in_any_order_of_events_wheels_turn_only_when_told_and_while_running(ticks):
    rig, told, robot_s, camera_s = Rig(), False, -math.inf, -math.inf
    for verbs, robot, camera, errors, elapsed_s in ticks:
        drive = rig.tick(*verbs, robot=robot, camera=camera, errors=errors, elapsed_s=elapsed_s).drive
        robot_s, camera_s = rig.now_s if robot else robot_s, rig.now_s if camera else camera_s
        fresh = rig.now_s - robot_s <= 0.25 and rig.now_s - camera_s <= 0.35
        told = told and fresh and not errors
        for verb in verbs:
            told = verb in ("start", "goto", "dock") or (told and verb not in ("pause", "stop", "shut_down"))
        state = rig.controller.state
        assert drive == {State.RUNNING: FULL_AHEAD, State.DOCKING: DOCK}.get(state, STOP)
        assert drive == STOP or (told and fresh and rig.controller.fault is None)


class Robot:
    def __init__(self):
        self.drives, self.error = [], None

    def poll(self, now_s):
        if self.error:
            raise self.error
        return RobotReading(now_s)

    def drive(self, drive, now_s):
        self.drives.append((now_s, drive))


def new_loop():
    robot = Robot()
    return Loop(Controller(Eager(), Limits(), has_camera=False), robot, None, VirtualClock()), robot


def test_ticks_keep_to_absolute_deadlines_and_missed_ones_are_skipped():
    loop, robot = new_loop()
    for work_s in [0.007, 0.019, 0.0, 0.105, 0.001, 0.0]:
        loop.step()
        loop.clock.sleep_until(loop.clock.now_s() + work_s)
    assert [time_s for time_s, _ in robot.drives] == pytest.approx([0, 0.02, 0.04, 0.06, 0.165, 0.185])
    assert (loop.ticks, loop.overruns) == (6, 1)


def test_an_exception_stops_the_motors_before_it_leaves():
    loop, robot = new_loop()
    loop.step([Start("the test")])
    loop.controller.mission.step = lambda senses: 1 / 0
    with pytest.raises(ZeroDivisionError):
        loop.step()
    assert [drive for _, drive in robot.drives] == [FULL_AHEAD, STOP]


def test_a_device_error_faults_on_the_same_tick():
    loop, robot = new_loop()
    loop.step([Start("the test")])
    robot.error = DeviceError("unplugged")
    assert loop.step()[1].drive == STOP
    assert loop.controller.fault == "unplugged"


def test_a_fault_takes_no_work_to_do_afterwards(running):
    outputs = running.tick("goto", errors=["The cable is loose."])
    assert "The cable is loose" in outputs.refusals[0] and not running.controller.open_work


def test_after_a_reset_it_waits_to_hear_its_devices_again(running):
    running.tick(errors=["The cable is loose."])
    running.tick("reset")
    running.tick(robot=False)
    assert running.controller.state is State.BOOTING


def test_while_a_stall_is_waited_out_not_even_a_retreat_goes_on():
    rig, bumped = Rig(stall_s=5.0), Surroundings(bumps=(True, True))
    for _ in range(50):
        rig.tick("start")
    drives = [rig.tick(camera=False).drive for _ in range(15)]
    drives += [rig.tick(camera=False, around=bumped).drive for _ in range(4)]
    assert drives[-4].speed_m_s < 0 and drives[-1] == STOP and rig.controller.state is State.RUNNING
