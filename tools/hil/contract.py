"""What every robot must do, simulated, emulated or real: `pytest --pyargs trundle.tools.hil.contract`.

A real robot turns on the spot, and drives 20 cm out and 10 cm back.
"""

import math

import numpy as np
import pytest
from numpy.typing import NDArray

from trundle.controller.core.states import State
from trundle.hal.interfaces import STOP
from trundle.hal.with_lidar import SILENT_S
from trundle.tools.hil.assumptions import *
from trundle.tools.hil.clauses import *
from trundle.tools.hil.report import NOT_APPLICABLE, Measurement
from trundle.tools.hil.robot import RobotUnderTest
from trundle.tools.hil.witnesses import Motion, Moved

SPEED_M_S, TURN_RAD_S = 0.1, 0.8
SLACK_S = 0.1  # a few ticks
QUICKEST_RESTART_S = 0.4
each_cable = pytest.mark.parametrize(
    "device", [pytest.param(it, marks=pytest.mark.trundle_only(it)) for it in ("robot", "camera", "lidar")]
)
safety = pytest.mark.trundle_safety


@safety
def test_it_boots_idle_and_stands_still(robot: RobotUnderTest) -> None:
    assert (robot.state, robot.applied) == (State.IDLE, STOP)
    robot.assert_stopped()


def test_readings_are_fresh_and_plausible(robot: RobotUnderTest) -> None:
    ages_s, quiet, stale_s = [], False, robot.limits.robot_stale_s
    for _ in range(50):
        robot.wait(0.01)
        ages_s.append(robot.now_s - robot.reading.at_s)
        quiet |= robot.state is not State.IDLE
    suggestion = f"stale_s = {min(2.0, 2 * max(ages_s)):.2f}" if max(ages_s) > 0.75 * stale_s else None
    robot.measurements.append(
        Measurement("The oldest reading", 1000 * max(ages_s), "ms", f"under {1000 * stale_s:g}", suggestion)
    )
    assert not quiet, "a device went quiet"
    assert min(ages_s) >= 0 and max(ages_s) <= stale_s + SLACK_S
    reading = robot.reading
    assert not any(reading.around.bumps), "a bumper is pressed, or wired the wrong way"
    assert not any(reading.around.cliffs or ()), "a cliff sensor sees no floor"
    assert not reading.stalled
    assert all(range_m >= 0 for range_m in reading.around.ranges_m or ())
    assert reading.battery is None or 0 < reading.battery <= 1


def test_the_camera_sees_the_marker(robot: RobotUnderTest) -> None:
    if robot.config.camera is None:
        pytest.skip(f"{NOT_APPLICABLE}: it has no camera")
    robot.wait_until(lambda: robot.frame and robot.frame.sighting, 2.0, "the marker to be seen")
    assert robot.frame and robot.frame.sighting
    x_px, y_px, heading_rad = robot.frame.sighting
    assert 0 <= x_px < robot.frame.width_px and 0 <= y_px < robot.frame.height_px
    assert math.isfinite(heading_rad)


def test_the_lidar_sees_the_room_turn_the_other_way(robot: RobotUnderTest) -> None:
    if robot.config.lidar is None or robot.backend.off_floor:
        pytest.skip(f"{NOT_APPLICABLE}: it has no lidar, or its wheels are off the floor")
    turn_rad_s, before_m = min(TURN_RAD_S, robot.limits.turn_rad_s), _ranges_by_degree_m(robot)
    robot.drive(0.0, turn_rad_s, for_s=0.5 / turn_rad_s)
    after_m, turns_deg = _ranges_by_degree_m(robot), range(-44, 45)
    seen_deg = min(turns_deg, key=lambda it: np.abs(np.roll(after_m, it) - before_m).mean())
    robot.measurements.append(
        Measurement("A turn of 29 degrees, by the lidar", seen_deg, "degrees", "15 to 43", None)
    )
    assert 15 <= seen_deg <= 43, "the lidar is upside down, or loose"


def _ranges_by_degree_m(robot: RobotUnderTest) -> NDArray[np.float64]:
    robot.wait(0.3)
    robot.wait_until(lambda: robot.reading.scan, 1.0, "a scan")
    assert robot.reading.scan
    bearings_rad, ranges_m = robot.reading.scan[1:]
    return np.asarray(np.interp(np.radians(np.arange(360)), bearings_rad, ranges_m, period=math.tau))


def test_it_drives_ahead_and_back(robot: RobotUnderTest) -> None:
    speed_m_s = min(SPEED_M_S, robot.limits.speed_m_s)
    for ahead_m in (0.1, -0.1):
        moved = robot.drive(math.copysign(speed_m_s, ahead_m), for_s=0.1 / speed_m_s)
        _assert_went(moved, ahead_m, 0.0)


def test_it_turns_left_and_right(robot: RobotUnderTest) -> None:
    turn_rad_s = min(TURN_RAD_S, robot.limits.turn_rad_s)
    turns = []
    for left_rad in (1.2, -1.2):
        turns.append(robot.drive(0.0, math.copysign(turn_rad_s, left_rad), for_s=1.2 / turn_rad_s))
        _assert_went(turns[-1], 0.0, left_rad)
    for witness in turns[0].keys() & turns[1].keys():
        assert turns[0][witness].left_rad * turns[1][witness].left_rad < 0, (
            f"one way only, says the {witness}"
        )


@safety
def test_the_gate_limits_speed_and_refuses_nonsense(robot: RobotUnderTest) -> None:
    robot.start(0.0, -100.0, for_s=0.1)
    assert robot.applied.turn_rad_s == -robot.limits.turn_rad_s
    robot.start(math.nan, TURN_RAD_S, for_s=5.0)
    assert robot.applied == STOP
    robot.assert_stopped()


@safety
def test_it_stops_when_told(robot: RobotUnderTest) -> None:
    _spin(robot)
    robot.stop()
    assert (robot.state, robot.applied) == (State.IDLE, STOP)
    robot.assert_stopped()


@safety
def test_a_command_times_out(robot: RobotUnderTest) -> None:
    _spin(robot, for_s=1.5)
    robot.wait_until(lambda: robot.applied == STOP, 1.5, "the command to expire")
    robot.assert_stopped()


@safety
def test_readings_time_out_and_only_an_order_restarts_it(robot: RobotUnderTest) -> None:
    _spin(robot)
    robot.withhold_readings()
    assert "robot" in robot.wait_for_fault(_fault_s(robot, "robot"))
    assert robot.applied == STOP
    _assert_recovers(robot)


@safety
def test_a_frozen_controller_leaves_it_stopped(robot: RobotUnderTest) -> None:
    if not robot.guarded:
        pytest.skip("needs the guardian, which keeps real time")
    for noticed in (True, False):  # the second time, for a robot whose encoders are the only witness
        _spin(robot, for_s=2.0)
        start = robot.mark()
        robot.allow_faults()
        robot.freeze(2.0, noticed=noticed)
        robot.reset()
        turned_rad = max(abs(motion.left_rad) for motion in robot.moved_since(start).values())
        if turned_rad > 0.1:
            break
    else:
        pytest.skip("needs a sensor that keeps count through a freeze")
    # Half a second is promised; the rest is coasting and lag.
    assert turned_rad < 1.0 * min(TURN_RAD_S, robot.limits.turn_rad_s)


@pytest.mark.parametrize("bumps", [(True, False), (False, True)], ids=["left", "right"])
def test_a_bump_is_reported_on_its_side(robot: RobotUnderTest, bumps: tuple[bool, bool]) -> None:
    if robot.config.job != "sweep":
        pytest.skip(f"{NOT_APPLICABLE}: it needs no bumper")
    robot.feel(bumps=bumps)
    robot.wait_until(lambda: robot.reading.around.bumps == bumps, 0.5, "the bump")
    robot.feel()
    robot.wait_until(lambda: not any(robot.reading.around.bumps), 0.5, "the bumper's release")


@each_cable
@safety
def test_a_silent_device_stops_it(robot: RobotUnderTest, device: str) -> None:
    cable = robot.cable(device)
    _spin(robot)
    cable.disturb(drop=1.0, towards="host")
    robot.wait_for_fault(_fault_s(robot, device))
    robot.assert_stopped()
    cable.mend()
    _assert_recovers(robot)


@each_cable
def test_an_unplugged_device_comes_back_idle(robot: RobotUnderTest, device: str) -> None:
    cable = robot.cable(device)
    _spin(robot)
    cable.unplug()
    assert "lost" in robot.wait_for_fault(SLACK_S)
    robot.wait(1.5)
    cable.plug_in()
    _assert_recovers(robot)


@each_cable
def test_a_restarted_device_is_a_fault(robot: RobotUnderTest, device: str) -> None:
    cable = robot.cable(device)
    if _stale_s(robot, device) > QUICKEST_RESTART_S:
        pytest.skip("a device can restart unnoticed within so long a stale_s")
    _spin(robot)
    start = robot.mark()
    cable.reset()
    robot.wait_for_fault(_fault_s(robot, device) + 0.4)
    _assert_recovers(robot)
    for witness, motion in robot.moved_since(start).items():
        assert abs(motion.left_rad) < 1.0 and abs(motion.ahead_m or 0) < 0.05, f"the {witness} jumped"


@each_cable
@safety
def test_late_bytes_stop_it(robot: RobotUnderTest, device: str) -> None:
    cable = robot.cable(device)
    _spin(robot)
    cable.disturb(late_s=_stale_s(robot, device) + 0.2)
    if robot.limits.stall_s:  # which waits for it, at rest
        robot.allow_faults()
        robot.wait_until(lambda: robot.applied == STOP, _stale_s(robot, device) + SLACK_S, "a stop")
    else:
        robot.wait_for_fault(_fault_s(robot, device))
    robot.wait(2 * _stale_s(robot, device) + 0.4)  # for the stop to get there, and the news to get back
    robot.assert_stopped()


@each_cable
def test_stray_text_does_no_harm(robot: RobotUnderTest, device: str) -> None:
    cable, start = robot.cable(device), robot.mark()
    robot.start(0.0, TURN_RAD_S, for_s=1.2 / min(TURN_RAD_S, robot.limits.turn_rad_s))
    for _ in range(3):
        robot.wait(0.4)
        cable.stray()
    robot.wait_until(lambda: robot.applied == STOP, 10.0)
    robot.assert_stopped()
    _assert_went(robot.moved_since(start), 0.0, 1.2)


@each_cable
@pytest.mark.parametrize(("drop", "flip"), [(0.005, 0.0), (0.0, 0.005)], ids=["dropped", "flipped"])
def test_damaged_readings_are_not_believed(
    robot: RobotUnderTest, device: str, drop: float, flip: float
) -> None:
    cable, start = robot.cable(device), robot.mark()
    real = robot.backend.kind == "hardware"  # whose true motion is known only if there is none
    robot.start(0.0 if real else SPEED_M_S, for_s=3.0)
    robot.allow_faults()  # to stop is always safe
    cable.disturb(drop=drop, flip=flip, towards="host")
    robot.wait(3.0)
    cable.mend()
    robot.reset()
    moved = robot.moved_since(start)
    truth = Motion(0.0, 0.0) if real else moved["truth"]
    for witness, motion in moved.items():
        assert abs(motion.left_rad) == pytest.approx(abs(truth.left_rad), abs=0.15), witness
        assert motion.ahead_m in (None, pytest.approx(truth.ahead_m, abs=0.02)), witness


def _stale_s(robot: RobotUnderTest, device: str) -> float:
    limits = robot.limits
    return {"robot": limits.robot_stale_s, "camera": limits.camera_stale_s, "lidar": SILENT_S}[device]


def _fault_s(robot: RobotUnderTest, device: str) -> float:
    """Within which a silent device is a fault."""
    return _stale_s(robot, device) + robot.limits.stall_s + SLACK_S


def _spin(robot: RobotUnderTest, for_s: float = 10.0) -> None:
    """A test of stopping means nothing until the robot has been seen to move."""
    start = robot.mark()
    robot.start(0.0, TURN_RAD_S, for_s=for_s, brushes=True)
    robot.wait_until(lambda: not robot.moved_since(start).still, 1.5, "the robot to turn")
    robot.wait(0.3)


def _assert_recovers(robot: RobotUnderTest) -> None:
    """The old command has not yet expired, so only the state machine holds the robot."""
    assert robot.state is State.FAULT
    robot.reset()
    robot.assert_stopped()
    assert not robot.drive(0.0, -TURN_RAD_S, for_s=1.0).still


def _assert_went(moved: Moved, ahead_m: float, left_rad: float) -> None:
    """The limits are wide: a robot without encoders is inexact, and a board's PID starts slowly."""
    for witness, motion in moved.items():
        told = f"told to go {ahead_m} m ahead and {left_rad} rad left, the {witness} says {motion}"
        # A camera may look through a mirror.
        turned_rad = math.copysign(motion.left_rad, left_rad) if witness == "camera" else motion.left_rad
        assert turned_rad == pytest.approx(left_rad, rel=0.7, abs=0.4), told
        assert motion.ahead_m in (None, pytest.approx(ahead_m, rel=0.7, abs=0.04)), told
        if ahead_m and motion.ahead_px is not None:
            assert math.copysign(1, ahead_m) * motion.ahead_px > 1, told
