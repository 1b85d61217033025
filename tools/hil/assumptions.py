"""The part of the contract that measures what the drivers and the reflex take for granted."""

import math

import pytest

from trundle.controller.reflex.brink import CLIFF_SAFE_M_S
from trundle.tools.hil.cables import LONGEST_CUT_S
from trundle.tools.hil.puppet import MAX_BACK_M
from trundle.tools.hil.report import NOT_APPLICABLE, Measurement
from trundle.tools.hil.robot import COAST_S, MAX_TURN_RAD_S, RobotUnderTest
from trundle.tools.hil.witnesses import Moved

SPIN_UP_S, STEADY_S = 1.0, 0.5
CLIFF_ROOM_M = 0.05  # a corner between two cliff sensors is felt this far before it reaches a wheel
BRIDGE_AUTO_STOP_S = 2.0
WORTH_CHANGING, MOST_TURN_ERROR = 0.02, 0.1
MOST_REVERSAL_RAD, MOST_PHANTOM_M = 0.1, 0.01
_OUTSIDERS = "truth", "gyro", "camera"  # witnesses that owe nothing to the encoders, the best first


def test_its_encoders_count_turns_truly(robot: RobotUnderTest) -> None:
    """Over a whole circle, so that a lens distorts every heading in turn."""
    outsider, turn_rad_s = _outsider(robot), _turn_rad_s(robot)
    if outsider is None or not hasattr(robot.config.robot, "wheel_base_m"):
        pytest.skip("needs a wheel base, a gyro or a camera, and the wheels on the floor")
    robot.drive(0.0, turn_rad_s, for_s=1.0 / turn_rad_s)  # a gyro first finds out which way up it is
    counted_rad = seen_rad = 0.0
    for parts_left in (4, 3, 2, 1):
        part_rad = min(2.0, (math.tau - seen_rad) / parts_left)
        moved = robot.drive(0.0, turn_rad_s, for_s=part_rad / turn_rad_s)
        counted_rad, seen_rad = (
            counted_rad + moved["encoders"].left_rad,
            seen_rad + abs(moved[outsider].left_rad),
        )
    assert seen_rad > 1.0, f"the {outsider} saw next to no turn"
    scale = counted_rad / seen_rad
    wheel_base_m = scale * robot.config.limits.wheel_base_m
    suggestion = (
        f"wheel_base_m = {wheel_base_m:.3f}" if scale > 0 and abs(scale - 1) > WORTH_CHANGING else None
    )
    robot.measurements.append(
        Measurement(f"Turn by the encoders, over the {outsider}'s", scale, "", "1", suggestion)
    )
    assert abs(scale - 1) < MOST_TURN_ERROR, (
        f"they count {scale:.2f} turns in one: check counts_per_m, and wheel_base_m"
    )


def test_its_encoders_keep_their_signs_in_a_reversal(robot: RobotUnderTest) -> None:
    """An encoder with one channel cannot tell which way a wheel coasts, so its driver has to."""
    outsider, turn_rad_s = _outsider(robot), _turn_rad_s(robot)
    robot.drive(0.0, turn_rad_s, for_s=1.0)
    start = robot.mark()
    robot.start(0.0, turn_rad_s, for_s=2 * SPIN_UP_S)
    robot.wait(SPIN_UP_S)
    reversal = robot.mark()
    way = robot.moved_since(start)
    robot.drive(0.0, -turn_rad_s, for_s=SPIN_UP_S)
    moved = robot.moved_since(start)
    assert way["encoders"].left_rad > 0 > robot.moved_since(reversal)["encoders"].left_rad, (
        "they count one way"
    )
    phantom_m = abs(moved["encoders"].ahead_m or 0.0)
    robot.measurements.append(Measurement("Travel counted in a reversed spin", 1000 * phantom_m, "mm", "0"))
    if outsider:
        seen_rad = math.copysign(1.0, way[outsider].left_rad) * moved[outsider].left_rad
        error_rad = abs(moved["encoders"].left_rad - seen_rad)
        robot.measurements.append(
            Measurement("Heading lost in a reversal", math.degrees(error_rad), "degrees", "0")
        )
        assert error_rad < MOST_REVERSAL_RAD, f"they are {error_rad:.2f} rad from the {outsider}"
    assert phantom_m < MOST_PHANTOM_M, f"they count {phantom_m:.3f} m of travel in a spin"


@pytest.mark.trundle_safety
@pytest.mark.trundle_clause("stopping distance: it comes to rest before its wheels reach a cliff")
def test_it_stops_within_its_distance(robot: RobotUnderTest) -> None:
    if robot.reading.wheels_m is None:
        pytest.skip(f"{NOT_APPLICABLE}: it has no encoders")
    told_m_s = robot.limits.speed_m_s
    robot.start(told_m_s, for_s=5.0)
    robot.wait(SPIN_UP_S)
    start = robot.mark()
    robot.wait(STEADY_S)
    speed_m_s, stop = (
        _ahead_m(robot.moved_since(start)) / (robot.reading.at_s - start.reading.at_s),
        robot.mark(),
    )
    robot.stop()
    robot.wait(2 * COAST_S)
    rolled_m = _ahead_m(robot.moved_since(stop))
    robot.drive(-told_m_s, for_s=0.9 * MAX_BACK_M / told_m_s)
    robot.measurements.append(
        Measurement("Speed by the encoders", speed_m_s, "m/s", f"{told_m_s:g}, as told")
    )
    assert speed_m_s > told_m_s / 2, f"told {told_m_s} m/s, it drove at {speed_m_s:.3f}"
    cliffs = bool(robot.reading.around.cliffs)
    top_m_s = min(robot.config.limits.speed_m_s, CLIFF_SAFE_M_S if cliffs else math.inf)
    top_rolled_m = rolled_m * top_m_s / speed_m_s
    too_far = cliffs and top_rolled_m > CLIFF_ROOM_M
    robot.measurements += [
        Measurement("Stopping distance from that speed", 1000 * rolled_m, "mm", ""),
        Measurement(
            f"The same, in proportion, from {top_m_s:g} m/s",
            1000 * top_rolled_m,
            "mm",
            f"at most {1000 * CLIFF_ROOM_M:g}" if cliffs else "",
            f"max_speed_m_s = {max(0.05, 0.9 * top_m_s * CLIFF_ROOM_M / top_rolled_m):.2f}"
            if too_far
            else None,
        ),
    ]
    assert not too_far, f"from {top_m_s:g} m/s it would roll {top_rolled_m:.2f} m: lower max_speed_m_s"


@pytest.mark.trundle_only("link", "arduino-bridge")
@pytest.mark.trundle_safety
@pytest.mark.trundle_clause("auto-stop: it stops by itself when the computer dies")
def test_it_stops_when_abandoned(robot: RobotUnderTest) -> None:
    link = robot.config.robot.driver == "link"
    limit_s = min(0.5, robot.limits.robot_stale_s) if link else BRIDGE_AUTO_STOP_S
    ran_s = _abandoned_s(robot, f"{limit_s:g}, and then it coasts")
    assert ran_s < limit_s + 0.5, f"it drove on for {ran_s:.1f} s"


@pytest.mark.trundle_only("roomba")
def test_a_roomba_can_be_stopped_after_it_was_abandoned(robot: RobotUnderTest) -> None:
    _abandoned_s(robot, f"all {LONGEST_CUT_S:g} of the test: it has no auto-stop")
    robot.assert_stopped()


def _abandoned_s(robot: RobotUnderTest, assumed: str) -> float:
    robot.start(0.0, _turn_rad_s(robot), for_s=5.0)
    robot.wait(SPIN_UP_S)
    start, began_s = robot.mark(), robot.now_s
    robot.wait(STEADY_S)
    steady, steady_s, cut = robot.moved_since(start), robot.now_s - began_s, robot.mark()
    witness = "encoders" if "encoders" in steady else "camera"
    if witness not in steady:
        pytest.skip("needs encoders or a camera")
    rate_rad_s = steady[witness].left_rad / steady_s
    assert abs(rate_rad_s) > 0.3 * _turn_rad_s(robot), "it did not turn"
    robot.allow_faults()
    robot.abandon(LONGEST_CUT_S)
    robot.reset()
    ran_s = robot.moved_since(cut)[witness].left_rad / rate_rad_s
    if ran_s < 0 and witness == "camera":  # which sees the shorter way round
        ran_s += math.tau / abs(rate_rad_s)
    if ran_s < 0.05:
        pytest.skip("needs a sensor that keeps count while nobody asks")
    robot.measurements.append(Measurement("It drives on after the computer dies", ran_s, "s", assumed))
    return ran_s


def _outsider(robot: RobotUnderTest) -> str | None:
    witnesses = robot.moved_since(robot.mark())
    if "encoders" not in witnesses:
        pytest.skip("needs encoders")
    return next((name for name in _OUTSIDERS if name in witnesses), None)


def _turn_rad_s(robot: RobotUnderTest) -> float:
    return min(MAX_TURN_RAD_S, robot.limits.turn_rad_s)


def _ahead_m(moved: Moved) -> float:
    return moved["encoders"].ahead_m or 0.0
