"""A hardware backend, with emulators on pseudo-terminals as its hardware, in virtual time."""

import contextlib
import tomllib

import numpy as np
import pytest

from tests.bench import NAVIGATE
from trundle.hal.port import SerialPort
from trundle.sim.clock import VirtualClock
from trundle.sim.emulators.serving import ServingClock
from trundle.sim.emulators.terminal import Terminal
from trundle.tools.bringup.emulate import emulators
from trundle.tools.hil import backends, contract
from trundle.tools.hil.catalogue import Backend
from trundle.tools.hil.robot import RobotUnderTest
from trundle.tools.missions import wiring

BRIDGE = tomllib.loads(NAVIGATE)
LINK = tomllib.loads(NAVIGATE.replace("arduino-bridge", "link").replace("pixy2", "link"))
LINK_ALONE = {"job": "sweep", "robot": LINK["robot"]}
ROOMBA = {"job": "sweep", "robot": {"driver": "roomba", "port": "robot"}}
Failed, Skipped = pytest.fail.Exception, pytest.skip.Exception


@pytest.fixture
def hardware(tmp_path, monkeypatch):
    """Gives a booted robot, its emulators by section, and their world."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(SerialPort, "_start_guardian", lambda self, wait: None)  # which keeps real time

    def boot(data, *, off_floor=False, **configured):
        backend = Backend("hardware", "mine", data, off_floor)
        config = backends.config_of(backend)
        world = wiring(config.job).emulated_rig(config, np.random.default_rng(0))
        if world.dock:
            world.body.heading_rad += np.pi  # away from the wall
            world.dock.x_m += 100
        devices = emulators(config, world)
        terminals = [
            stack.enter_context(contextlib.closing(Terminal(it, tmp_path / name)))
            for name, it in devices.items()
        ]
        monkeypatch.setattr(backends, "MonotonicClock", lambda: ServingClock(VirtualClock(), terminals))
        backend = backend._replace(config=data | {"robot": data["robot"] | configured})
        robot = RobotUnderTest(backend, stack.enter_context(backends.connect(backend, real_time=False)))
        robot.reset()
        return robot, devices, world

    with contextlib.ExitStack() as stack:
        yield boot


@pytest.mark.parametrize(
    ("data", "device"), [(BRIDGE, "robot"), (ROOMBA, "robot"), (LINK, "robot"), (LINK, "camera")]
)
def test_the_cables_faults_work_on_real_ports(hardware, data, device):
    robot, _, _ = hardware(data)
    tests = [
        contract.test_a_silent_device_stops_it,
        contract.test_late_bytes_stop_it,
        contract.test_an_unplugged_device_comes_back_idle,
        contract.test_stray_text_does_no_harm,
        *[contract.test_a_restarted_device_is_a_fault] * (data is LINK),
    ]
    for test in tests:
        try:
            test(robot, device)
        except Skipped as skip:
            raise RuntimeError(skip) from None
        robot.finish()


def test_a_real_robots_commands_are_never_garbled_nor_held_back_on_its_way(hardware):
    robot, _, _ = hardware(ROOMBA)
    cable = robot.cable()
    for garble in (
        lambda: cable.disturb(flip=0.01),
        lambda: cable.disturb(drop=0.5),
        lambda: cable.stray(b"x", "device"),
    ):
        with pytest.raises(Skipped, match="never garbled"):
            garble()
    robot.start(0.1, for_s=1.0)
    for hold_back in (
        lambda: cable.disturb(drop=1.0),
        lambda: cable.disturb(late_s=0.5),
        lambda: robot.abandon(1.0),
    ):
        with pytest.raises(Failed, match="on the spot"):
            hold_back()


def test_a_roomba_whose_commands_are_cut_is_soon_stopped_all_the_same(hardware):
    robot, _, world = hardware(ROOMBA)
    robot.start(0.0, 0.8, for_s=1.0)
    robot.wait(0.8)
    robot.allow_faults()
    robot.cable().disturb(drop=1.0, towards="device")
    robot.wait(2.5)
    assert world.body.turn_rad_s > 0.5
    robot.wait(1.5)
    assert abs(world.body.turn_rad_s) < 0.05


def test_a_bridge_without_its_auto_stop_is_caught(hardware):
    robot, devices, _ = hardware(BRIDGE)
    contract.test_it_stops_when_abandoned(robot)
    assert robot.measurements[0].measured == pytest.approx(2.1, abs=0.2)
    devices["robot"].board.auto_stop = False
    with pytest.raises(AssertionError, match="drove on for 3"):
        contract.test_it_stops_when_abandoned(robot)


def test_a_wrong_wheel_base_is_measured_by_the_camera(hardware):
    robot, _, _ = hardware(LINK, wheel_base_m=0.17)
    with pytest.raises(AssertionError, match="wheel_base_m"):
        contract.test_its_encoders_count_turns_truly(robot)
    assert tomllib.loads(robot.measurements[0].suggestion)["wheel_base_m"] == pytest.approx(0.2, abs=0.004)


def test_a_roomba_that_rolls_too_far_is_told_a_speed_at_which_it_does_not(hardware):
    robot, _, world = hardware(ROOMBA)
    world.body.lag_s = 0.25
    with pytest.raises(AssertionError, match="lower max_speed_m_s"):
        contract.test_it_stops_within_its_distance(robot)
    assert 0.1 < tomllib.loads(robot.measurements[-1].suggestion)["max_speed_m_s"] < 0.05 / 0.25


def test_wheels_that_are_counted_forwards_as_they_coast_back_are_caught(hardware, monkeypatch):
    robot, _, world = hardware(ROOMBA)
    world.body.lag_s = 0.2
    contract.test_its_encoders_keep_their_signs_in_a_reversal(robot)
    monkeypatch.setattr("trundle.hal.roomba.encoder.COAST_S", 0.0)
    with pytest.raises(AssertionError, match="travel in a spin"):
        contract.test_its_encoders_keep_their_signs_in_a_reversal(robot)


@pytest.mark.parametrize(("off_floor", "speed_m_s"), [(False, 0.12), (True, 0.4)])
def test_only_wheels_off_the_floor_turn_at_the_configs_speed(hardware, off_floor, speed_m_s):
    robot, _, world = hardware(LINK_ALONE, off_floor=off_floor)
    world.room = None  # no walls
    assert robot.drive(9.0, for_s=2.0)["encoders"].ahead_m == pytest.approx(2 * speed_m_s, rel=0.1)


def test_a_robot_that_is_on_the_floor_after_all_ends_the_run(hardware):
    robot, _, world = hardware(LINK, off_floor=True)
    began_m = world.body.x_m, world.body.y_m
    with pytest.raises(pytest.exit.Exception, match="not off the floor"):
        robot.drive(0.4, for_s=5.0)
    assert np.hypot(world.body.x_m - began_m[0], world.body.y_m - began_m[1]) < 0.2
