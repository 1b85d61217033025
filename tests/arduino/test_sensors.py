"""Switches, range sensors and encoders on the motor board, from config keys to readings, in virtual time."""

import itertools
import math
import re

import pytest

from tests.roomba.floor import Floor, Ticking
from trundle.hal.errors import BadInput, DeviceError
from trundle.hal.interfaces import Drive, Surroundings
from trundle.sim.clock import VirtualClock
from trundle.sim.emulators.wire import WirePort
from trundle.tools.drivers.arduino_bridge import RobotKeys, emulate_robot, open_robot
from trundle.tools.strict import convert

BOARD = {"driver": "arduino-bridge", "port": "board", "wheel_base_m": 0.2, "counts_per_m": 9400}
INFRARED = {"bump_pins": [4, 7], "range_pins": ["A0", "a1", 2]}
SONAR = {"bump_pins": [4], "range_pins": [7, 8, 11], "range_sensor": "sonar"}
FORWARD = Drive(0.25)


class Stand(Ticking):
    def __init__(self, keys):
        keys = convert(BOARD | keys, RobotKeys, "robot.toml")
        self.floor, self.clock = Floor(), VirtualClock()
        self.floor.around = Surroundings(ranges_m=(0.2, 0.5, math.inf))
        self.robot = emulate_robot(keys, self.floor)
        self.port = WirePort("board", self.robot, self.clock)
        self.driver = open_robot(keys, lambda name, baud: self.port)

    def silence_sonar(self, dead_pin):
        """Returns the motors' power at each of its pings."""
        powers, read_pin = [], self.robot.board.read_pin

        def read_or_not(command, pin):
            if (command, pin) != (b"p", dead_pin):
                return read_pin(command, pin)
            powers.append(self.robot.pwm)
            return 0

        self.robot.board.read_pin = read_or_not
        return powers


@pytest.mark.parametrize("pressed", ["low", "high"])
def test_switches_are_pulled_up_before_they_are_believed(pressed):
    stand = Stand(INFRARED | {"bump_pressed": pressed})
    assert {it.around.bumps for it in stand.run(2)} == {(False, False)}
    for bumps in [(True, False), (False, True), (True, True)]:
        stand.floor.around = Surroundings(bumps)
        assert stand.run(0.06)[-1].around.bumps == bumps


def test_one_switch_stands_for_both_sides():
    stand = Stand({"bump_pins": [4]}).boot()
    stand.floor.around = Surroundings((False, True))
    assert stand.run(0.06)[-1].around == Surroundings((True, True))


@pytest.mark.parametrize(
    ("inset_m", "true_m", "read_m"),
    [(0.0, (0.2, 0.7, 0.9), (0.2, 0.7, math.inf)), (0.1, (0.0, 0.05, 0.5), (0.0, 0.05, 0.5))],
)
def test_infrared_ranges_come_on_every_tick_from_the_edge_of_the_body(inset_m, true_m, read_m):
    stand = Stand(INFRARED | {"range_inset_m": inset_m}).boot()
    stand.floor.around = Surroundings(ranges_m=true_m)
    readings = stand.run(1, FORWARD)
    assert len(readings) == 50
    assert readings[-1].around.ranges_m == pytest.approx(read_m, abs=0.005)


@pytest.mark.parametrize("damage", [b"0\r\n", b"OK\r\n", b"512\r\n", b"\r\n"])
def test_a_stray_line_does_not_shift_answers_onto_other_sensors(damage):
    stand = Stand(INFRARED).boot()
    true = stand.run(0.1)[-1].around
    stand.port.wire.stray(damage)
    assert {it.around for it in stand.run(0.5)} == {true}


def test_sonars_are_pinged_in_short_halts_and_old_ranges_are_not_reported():
    stand = Stand(SONAR).boot()
    readings = stand.run(10, FORWARD)
    looks = [list(run) for seen, run in itertools.groupby(readings, lambda it: it.around.ranges_m) if seen]
    assert len(looks) >= 6
    for look in looks:
        assert look[0].around.ranges_m == (0.2, 0.5, math.inf)
        assert look[-1].wheels_m[0] - look[0].wheels_m[0] < 0.011
    assert stand.floor.body.x_m > 1.7


def test_a_sonar_with_no_echo_never_freezes_turning_wheels_or_makes_readings_stale():
    stand = Stand(SONAR).boot()
    powers = stand.silence_sonar(8)
    readings = stand.run(25, FORWARD)
    assert powers == [(0, 0)] * 3
    assert max(new.at_s - old.at_s for old, new in itertools.pairwise(readings)) < 0.15
    assert [it.around.ranges_m for it in readings if it.around.ranges_m][-1] == (0.2, math.inf, math.inf)
    assert stand.floor.body.x_m > 3.5


def test_a_wire_cut_during_a_ping_is_noticed():
    stand = Stand(SONAR).boot()
    powers = stand.silence_sonar(8)
    while not powers:
        stand.run(0.02, FORWARD)
    stand.port.wire.disturb(drop=1.0)
    cut_s = stand.clock.now_s()
    assert stand.run(2, FORWARD)[-1].at_s - cut_s < 1.15
    assert stand.robot.pwm == (0, 0)


def test_halts_for_sonars_do_not_hide_a_reversed_encoder():
    stand = Stand(SONAR).boot()
    stand.robot.board.encoder_signs = (1, -1)
    with pytest.raises(DeviceError, match="right wheel"):
        stand.run(2, FORWARD)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"bump_pins": [4, 4]}, "twice"),
        ({"bump_pins": [0]}, "serial link"),
        ({"bump_pins": [4, 7, 8]}, "bump_pins"),
        ({"range_pins": [0, 1]}, "range_pins"),
        ({"range_pins": [0, "A0", 1]}, "twice"),
        (SONAR | {"bump_pins": []}, "bump_pins"),
        (SONAR | {"bump_pins": [7]}, "twice"),
        (SONAR | {"range_pins": ["A0", "A1", "A2"]}, "A0 is 14"),
    ],
)
def test_wiring_that_cannot_work_is_refused(keys, words):
    with pytest.raises(BadInput, match=words):
        Stand(keys)


def test_coarse_encoders_get_gains_that_start_the_wheels_promptly():
    stand = Stand(INFRARED | {"counts_per_m": 1000}).boot()
    stand.run(1, FORWARD)
    assert stand.floor.body.x_m > 0.15


@pytest.mark.parametrize("error_counts", [200, -3000, 10**6])
def test_one_damaged_total_never_reaches_the_odometry(error_counts):
    stand = Stand(INFRARED).boot()
    readings, read = stand.run(1, FORWARD), stand.port.read
    stand.port.read = lambda: re.sub(rb"(\d+) ", lambda it: b"%d " % (int(it[1]) + error_counts), read())
    readings += stand.run(0.02, FORWARD)
    stand.port.read = read
    readings += stand.run(1, FORWARD)
    assert len(readings) == 100
    assert all(0 <= new.wheels_m[0] - old.wheels_m[0] < 0.012 for old, new in itertools.pairwise(readings))


def test_after_a_bump_it_backs_off_without_first_pushing_on():
    stand = Stand(INFRARED).boot()
    stand.run(1, FORWARD)
    stand.floor.held, stand.floor.around = True, Surroundings((True, True))
    stand.run(0.04, FORWARD)
    stand.run(0.16, Drive(-0.08))
    assert max(stand.robot.pwm) < 0


def test_backing_into_something_is_a_stall_and_a_fault_only_if_the_wheels_stay_still():
    stand = Stand(INFRARED).boot()
    for _ in range(2):
        stand.floor.held = False
        assert not any(it.stalled for it in stand.run(1, Drive(-0.08)))
        stand.floor.held = True
        assert sum(it.stalled for it in stand.run(0.5, Drive(-0.08))) == 1
    with pytest.raises(DeviceError, match="stuck"):
        stand.run(1, Drive(-0.08))


def test_a_pull_up_is_never_cleared_once_it_is_on():
    stand = Stand(INFRARED).boot()
    for _ in range(50):
        stand.run(0.02)
        assert stand.robot._pulled_up == {4, 7}


@pytest.mark.parametrize("drive", [Drive(0.0, 0.4), Drive(0.05), FORWARD])
def test_a_stiff_motor_is_neither_a_stall_nor_a_fault(drive):
    stand = Stand(INFRARED).boot()
    stand.robot.board.start_pwm = 130
    readings = stand.run(3, drive)
    assert not any(it.stalled for it in readings)
    assert readings[-1].wheels_m[1] > 0.05


def test_crossed_motors_are_named_and_not_taken_for_reversed_encoders():
    stand = Stand(INFRARED).boot()
    stand.robot.board.crossed = True
    stand.run(0.4, FORWARD)
    with pytest.raises(DeviceError, match="motors are crossed"):
        stand.run(2, Drive(0.0, 1.0))
