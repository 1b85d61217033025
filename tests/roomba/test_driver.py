"""The Roomba driver against the emulator, in virtual time."""

import itertools
import math

import pytest

from tests.roomba.floor import CLIFF, Stand
from trundle.controller.core.gate import DOCK
from trundle.hal.errors import DeviceError
from trundle.hal.interfaces import STOP, Drive, Surroundings
from trundle.hal.roomba import codec
from trundle.hal.roomba.codec import Mode, Op
from trundle.hal.roomba.driver import STREAMED

SWEEP, BACK = Drive(0.2, brushes=True), Drive(-0.1, brushes=True)
both_firmwares = pytest.mark.parametrize("offset", [0, 1], ids=["true mode", "mode plus one"])


@both_firmwares
def test_it_drives_in_safe_mode_and_rests_in_passive(offset):
    stand = Stand(mode_offset=offset).boot()
    assert stand.robot.mode is Mode.PASSIVE
    stand.run(2, Drive(0.2, 0.5, brushes=True))
    assert (stand.robot.mode, stand.body.brushes) == (Mode.SAFE, 7)
    assert stand.body.wheels_mm_s == pytest.approx((141, 259), abs=3)
    stand.run(0.04)
    assert stand.still
    left_m, right_m = stand.run(1.2)[-1].wheels_m
    assert (right_m - left_m) / codec.WHEEL_BASE_M == pytest.approx(stand.floor.body.heading_rad, abs=0.01)
    assert stand.robot.mode is Mode.PASSIVE
    assert Op.FULL not in stand.robot.opcodes


@pytest.mark.parametrize(
    ("drive", "wheels_mm_s"),
    [(Drive(1.0, 4.255), (167, 500)), (Drive(0.0, 0.05), (-28, 28)), (Drive(-0.005), (-28, -28))],
    ids=["too fast", "slow turn", "crawl"],
)
def test_speeds_are_brought_into_its_range_on_the_same_curve(drive, wheels_mm_s):
    stand = Stand().boot()
    stand.run(0.2, drive)
    assert stand.body.wheels_mm_s == pytest.approx(wheels_mm_s, abs=2)


def test_a_touch_of_one_frame_is_not_missed_in_a_burst():
    stand = Stand(burst_s=0.08).boot()
    stand.floor.around = Surroundings((True, False), cliffs=(False, False, False, True), virtual_wall=True)
    readings = stand.run(0.02)
    stand.floor.around = Surroundings(light=(1, 2, 3, 4, 5, 3706))
    readings += stand.run(0.3)
    touched = [it.around for it in readings if any(it.around.bumps)]
    assert [(it.bumps, it.cliffs, it.virtual_wall) for it in touched] == [
        ((True, False), (False, False, False, True), True)
    ]
    assert readings[-1].around.light == (1, 2, 3, 4, 5, 3706)
    assert readings[-1].battery == pytest.approx(0.95, abs=0.01)


@pytest.mark.parametrize(("start", "speed_m_s"), [(32700, 0.2), (-32700, -0.2), (50, -0.2)])
def test_travel_is_right_through_the_wrap(start, speed_m_s):
    stand = Stand()
    stand.body.counts = [start, start]
    stand.boot().run(1, Drive(speed_m_s))
    travel_m = stand.floor.body.x_m + 1.0
    assert abs(travel_m) > 0.15
    assert stand.run(0.5)[-1].wheels_m == pytest.approx((stand.floor.body.x_m + 1.0,) * 2, abs=0.002)


def test_a_wheel_that_coasts_backwards_is_not_counted_forwards():
    stand = Stand(burst_s=0.05).boot()
    for pause_s in (0.02, 0.06, 0.1, 0.5) * 3:
        stand.run(0.5, Drive(0.0, 1.2))
        stand.run(pause_s)
        stand.run(0.3, SWEEP)
    left_m, right_m = stand.run(1)[-1].wheels_m
    assert (right_m - left_m) / codec.WHEEL_BASE_M == pytest.approx(stand.floor.body.heading_rad, abs=0.03)


def test_speed_is_right_when_frames_come_in_bursts():
    stand = Stand(burst_s=0.08).boot()
    readings = stand.run(2, SWEEP)[5:]
    for old, new in itertools.pairwise(readings):
        assert (new.wheels_m[0] - old.wheels_m[0]) / (new.at_s - old.at_s) == pytest.approx(0.2, abs=0.05)
    assert 0 <= stand.clock.now_s() - readings[-1].at_s < 0.15


def test_stray_text_changes_nothing():
    stand = Stand(flash_text_every_s=0.1).boot()
    readings = stand.run(2, SWEEP)
    assert len(readings) > 90
    assert {(it.around.bumps, it.around.light, it.button) for it in readings} == {((0, 0), (0,) * 6, False)}


@both_firmwares
@pytest.mark.parametrize(
    "left_over",
    [
        codec.SAFE + codec.stream([35]) + codec.wheels(200, 200) + codec.brushes(True),
        codec.SAFE + codec.stream(STREAMED) + codec.wheels(200, 200)[:3],
        bytes([Op.FULL]) + codec.stream([100]) + codec.brushes(True),
        codec.SEEK_DOCK,
        bytes([Op.CLEAN]),
    ],
    ids=["driving", "torn", "full mode", "docking", "cleaning"],
)
def test_whatever_an_earlier_program_left_is_stopped(left_over, offset):
    stand = Stand(mode_offset=offset)
    stand.send(codec.START + left_over)
    stand.run(0.4)
    assert stand.still
    stand.run(0.3, SWEEP)
    assert stand.body.wheels_mm_s == (200, 200)


@both_firmwares
def test_at_a_cliff_it_takes_control_back_and_will_only_retreat(offset):
    stand = Stand(mode_offset=offset).boot()
    stand.run(0.5, SWEEP)
    stand.floor.around, edge_m = CLIFF, stand.floor.body.x_m
    assert stand.run(2, SWEEP)[-1].around.cliffs == CLIFF.cliffs
    assert stand.floor.body.x_m - edge_m < 0.02
    stand.run(0.1, BACK)
    assert (stand.robot.mode, stand.body.wheels_mm_s, stand.body.brushes) == (Mode.SAFE, (-100, -100), 7)
    assert Op.FULL not in stand.robot.opcodes


@both_firmwares
def test_passive_with_no_cliff_is_a_fault(offset):
    stand = Stand(mode_offset=offset).boot()
    stand.run(0.2, SWEEP)
    stand.cable.write(codec.START)
    with pytest.raises(DeviceError, match="left Safe mode"):
        stand.run(0.1, SWEEP)
    stand.run(0.1)
    assert stand.still


@pytest.mark.parametrize(
    ("trouble", "value", "words"),
    [
        ("lifted", True, "lifted"),
        ("plugged_in", True, "Unplug"),
        ("overcurrents", 4, "jammed brush"),
        ("overcurrents", 16, "jammed wheel"),
    ],
)
def test_trouble_is_a_fault_only_when_it_should_move(trouble, value, words):
    stand = Stand().boot()
    stand.run(0.5, SWEEP)
    setattr(stand.body, trouble, value)
    with pytest.raises(DeviceError, match=words):
        stand.run(2.2, SWEEP)
    assert stand.run(3)[-1].lifted == (trouble == "lifted")
    assert stand.still


@pytest.mark.parametrize("cause", ["held", "slippery", "overcurrent"])
def test_a_stall_is_reported_until_it_ends(cause):
    stand = Stand().boot()
    assert not any(it.stalled for it in stand.run(2, SWEEP) + stand.run(2, Drive(0.0, 1.0)))
    setattr(stand.floor, cause, True)
    stand.body.overcurrents = 8 * (cause == "overcurrent")
    assert stand.run(1.7, SWEEP)[-1].stalled
    stand.body.overcurrents = 0
    assert not stand.run(0.2)[-1].stalled


@pytest.mark.parametrize("docked", [False, True])
def test_a_press_is_reported_once_and_starts_no_cycle_of_its_own(docked):
    stand = Stand(docked).boot()
    x_m = stand.floor.body.x_m
    stand.robot.press()
    assert sum(it.button for it in stand.run(2)) == 1
    assert (stand.floor.body.x_m, stand.still, stand.robot.mode) == (x_m, True, Mode.PASSIVE)


def test_one_frame_with_the_button_down_is_no_press():
    stand = Stand().boot()
    frame = codec.frame(STREAMED, stand.body.sensors() | {18: codec.CLEAN_BUTTON, 35: Mode.PASSIVE})
    stand.cable.wire.stray(frame)
    assert not any(it.button for it in stand.run(0.5))


def test_a_stuck_button_does_not_keep_it_off_charge():
    stand = Stand(docked=True).boot()
    stand.robot.press(for_s=60)
    assert sum(it.button for it in stand.run(3)) == 1
    assert stand.body.current_ma > 0


def test_a_scheduled_clean_is_stopped():
    stand = Stand(docked=True).boot()
    stand.cable.write(bytes([Op.CLEAN]))
    stand.run(2)
    assert stand.still
    assert 0 < stand.floor.body.x_m < 0.03


@both_firmwares
def test_it_leaves_the_dock_and_returns_to_charge(offset):
    stand = Stand(docked=True, mode_offset=offset).boot()
    assert not stand.run(3, BACK)[-1].docked
    stand.run(2, Drive(0.2, 1.0))
    stand.cable.written = b""
    assert stand.run(20, DOCK)[-1].docked
    assert stand.cable.written.count(codec.SEEK_DOCK) == 1
    stand.run(2)
    assert codec.SAFE not in stand.cable.written
    assert stand.still
    assert stand.body.current_ma > 0


@both_firmwares
@pytest.mark.parametrize("after_s", [0.02, 0.04, 0.06, 0.08, 0.1, 1.0])
def test_any_later_drive_takes_control_back_from_docking(after_s, offset):
    stand = Stand(mode_offset=offset, burst_s=0.05).boot()
    for drive, wheels_mm_s in ((STOP, (0, 0)), (SWEEP, (200, 200))) * 2:
        stand.run(after_s, DOCK)
        stand.run(0.04, drive)
        assert stand.robot.cycle is None
        stand.run(0.3, drive)
        assert stand.body.wheels_mm_s == wheels_mm_s


@pytest.mark.parametrize(
    ("lost", "before", "drive", "after"),
    [
        (codec.SAFE, STOP, SWEEP, (Mode.SAFE, None)),
        (codec.SAFE, DOCK, STOP, (Mode.PASSIVE, None)),
        (codec.SEEK_DOCK, SWEEP, DOCK, (Mode.PASSIVE, Op.SEEK_DOCK)),
        (codec.START, SWEEP, STOP, (Mode.PASSIVE, None)),
    ],
)
def test_a_lost_mode_request_is_sent_again(lost, before, drive, after):
    stand = Stand().boot()
    stand.run(0.5, before)
    stand.cable.written = b""
    stand.cable.spoil = lambda data: data.replace(lost, b"") if stand.cable.written.count(lost) == 1 else data
    stand.run(2, drive)
    assert (stand.robot.mode, stand.robot.cycle) == after


@pytest.mark.parametrize(("before", "drive", "words"), [(STOP, SWEEP, "RXD"), (DOCK, STOP, "Pick it up")])
def test_a_robot_that_no_longer_listens_is_a_fault(before, drive, words):
    stand = Stand().boot()
    stand.run(0.5, before)
    stand.cable.spoil = lambda data: b""
    with pytest.raises(DeviceError, match=words):
        stand.run(1.5, drive)


@pytest.mark.parametrize("drive", [SWEEP, DOCK])
def test_a_robot_that_is_no_longer_heard_is_still_stopped(drive):
    stand = Stand().boot()
    stand.run(0.5, drive)
    stand.cable.hears = False
    stand.run(0.24, drive)
    stand.run(0.04)
    assert stand.still
    stand.run(2)
    assert stand.robot.mode is Mode.PASSIVE


def test_after_a_reset_it_reconnects_with_no_jump_in_travel():
    stand = Stand().boot()
    stand.run(1, SWEEP)
    before = stand.run(0.5)[-1]
    stand.cable.write(bytes([Op.RESET]))
    after = stand.run(5)[-1]
    assert after.at_s - before.at_s > 4
    assert after.wheels_m == before.wheels_m


def test_idle_on_the_dock_it_is_never_taken_off_charge():
    stand = Stand(docked=True, sleep_after_s=70)
    stand.cable.brc, stand.body.charge_mah = True, 100
    assert stand.run(80)[-1].at_s > 79
    stand.driver.close()
    stand.send(b"")
    assert Op.SAFE not in stand.robot.opcodes
    assert stand.body.charge_mah > 120


def test_idle_off_the_dock_it_is_kept_awake_until_the_battery_is_low():
    stand = Stand(sleep_after_s=62)
    assert len(stand.run(70)) > 3400
    stand.cable.brc, stand.body.charge_mah = True, 300
    with pytest.raises(DeviceError, match="low battery"):
        stand.run(70)
    assert stand.robot.asleep


def test_a_robot_that_sleeps_regardless_is_woken_and_streams_again():
    stand = Stand(docked=True, sleep_after_s=5, brc_keeps_awake=False).boot()
    stand.cable.brc = True
    times_s = [it.at_s for it in stand.run(8)]
    assert 1 < max(new - old for old, new in itertools.pairwise(times_s)) < 4
    assert times_s[-1] > 9


def test_without_a_wake_wire_the_user_is_told_to_press_clean():
    stand = Stand()
    stand.send(codec.START + bytes([Op.POWER_DOWN]))
    with pytest.raises(DeviceError, match="Press Clean"):
        stand.run(5.2)
    stand.robot.press()
    readings = stand.run(1)
    assert readings
    assert not any(it.button for it in readings)


def test_at_a_wrong_baud_it_names_the_baud_and_never_drives():
    stand = Stand()
    stand.cable.read = lambda: bytes([0x13, 0x34, 0xF8, 0x80, 0x00, 0x78]) * 9
    with pytest.raises(DeviceError, match="115200"):
        stand.run(5.2, SWEEP)
    stand.driver.close()
    assert not {Op.SAFE, Op.DRIVE_DIRECT, Op.MOTORS} & set(stand.cable.written)


_SENT = [codec.wheels(300, -300), codec.brushes(True), codec.stream(STREAMED), codec.RESUME_STREAM]


@pytest.mark.parametrize(
    "state",
    [b"", codec.SAFE + _SENT[0] + _SENT[1], codec.SEEK_DOCK, bytes([Op.CLEAN]), bytes([Op.STOP])],
    ids=["passive", "driving", "docking", "cleaning", "off"],
)
def test_last_words_stop_it_after_any_torn_command_however_often_they_are_sent(state):
    for torn in [command[:length] for command in _SENT for length in range(len(command))]:
        stand = Stand()
        stand.send(codec.START + state + torn * (Op.STOP not in state))
        for _ in range(2):
            stand.send(stand.driver.last_words(), 0.03)
            assert (stand.still, stand.robot.mode) == (True, Mode.PASSIVE), torn
        assert not {Op.FULL, Op.RESET} & stand.robot.opcodes


@pytest.mark.parametrize("drive", [STOP, SWEEP, DOCK])
def test_closing_leaves_it_still_silent_and_able_to_charge(drive):
    stand = Stand().boot()
    stand.run(0.5, drive)
    stand.driver.close()
    stand.send(b"")
    assert (stand.still, stand.robot.mode, stand.send(b"")) == (True, Mode.PASSIVE, b"")


@pytest.mark.parametrize(("wheel_base_m", "degrees"), [(0.235, 180), (0.264, 160)])
def test_its_geometry_can_be_set(wheel_base_m, degrees):
    stand = Stand()
    stand.driver = type(stand.driver)(stand.cable, wheel_base_m)
    stand.boot()
    for counts in range(10, 831, 10):
        stand.body.counts = [5818 - counts, 4788 + counts]
        stand.run(0.02)
    left_m, right_m = stand.run(0.1)[-1].wheels_m
    assert math.degrees((right_m - left_m) / wheel_base_m) == pytest.approx(degrees, abs=0.5)
    stand.run(0.1, Drive(0.0, 1.0))
    assert stand.body.wheels_mm_s[1] == pytest.approx(500 * wheel_base_m, abs=2)


@pytest.mark.parametrize("by_command", [True, False])
def test_wheels_that_are_reversed_as_they_roll_are_counted_truly(by_command):
    stand = Stand().boot()
    stand.body.signs_by_command, stand.floor.body.lag_s = by_command, 0.1
    for _ in range(10):
        stand.run(0.6, Drive(0.3))
        stand.run(0.6, Drive(0.0, 1.2))
    left_m, right_m = stand.run(1)[-1].wheels_m
    assert (right_m - left_m) / codec.WHEEL_BASE_M == pytest.approx(stand.floor.body.heading_rad, abs=0.05)


def test_no_byte_that_it_is_sent_is_a_reset():
    stand = Stand().boot()
    for drive in (SWEEP, Drive(0.007, 0.0), Drive(0.263, 0.5, brushes=True), DOCK, STOP):
        stand.run(0.5, drive)
    assert Op.RESET not in stand.cable.written + stand.driver.last_words()


@pytest.mark.parametrize("drive", [SWEEP, STOP])
def test_one_frame_with_an_impossible_count_moves_no_wheel(drive):
    stand = Stand().boot()
    stand.run(0.5, BACK)
    stand.body.counts[0] += 4096
    readings = stand.run(0.02, drive)
    stand.body.counts[0] -= 4096
    readings += stand.run(0.5, drive)
    assert max(abs(left_m - right_m) for left_m, right_m in (it.wheels_m for it in readings)) < 0.02


@pytest.mark.parametrize("charge_mah", [65529, 5000])
def test_a_charge_that_cannot_be_true_counts_as_flat(charge_mah):
    stand = Stand()
    sensors = stand.body.sensors
    stand.body.sensors = lambda: sensors() | {25: charge_mah}
    assert {it.battery for it in stand.run(2)} == {0.0}
