"""The link drivers against the firmware's logic, in virtual time."""

import math

import pytest

from tests.bench import NAVIGATE, Bench
from trundle.controller.core.loop import TICK_S
from trundle.controller.core.states import State
from trundle.hal.errors import DeviceError
from trundle.hal.interfaces import STOP, Drive, Surroundings
from trundle.hal.link import codec
from trundle.hal.link.driver import LinkCamera, LinkRobot
from trundle.hal.wheels import Trim
from trundle.sim.body import Body, move
from trundle.sim.clock import VirtualClock
from trundle.sim.emulators.link import LinkBoardEmulator, RobotSpec
from trundle.sim.emulators.wire import WirePort

LINKED = NAVIGATE.replace('"arduino-bridge"', '"link"').replace('"pixy2"', '"link"')
AHEAD = Drive(0.2, 0.0, brushes=True)


class Rig:
    """One driver, one board, and a chassis whose sensors the test sets."""

    def __init__(self, build=None, counts_per_m=9400, stall_s=0.0):
        self.body, self.around, self.held = Body(), Surroundings(), False
        self.clock = VirtualClock()
        self.board = LinkBoardEmulator(build or RobotSpec(), self)
        self.port = WirePort("board", self.board, self.clock)
        self.robot = LinkRobot(self.port, 0.2, counts_per_m, 0.25, stall_s)
        self.run(STOP, 0.6)

    def move(self, speed_m_s, turn_rad_s, elapsed_s):
        return (0.0, 0.0) if self.held else move(self.body, speed_m_s, turn_rad_s, elapsed_s)

    def feel(self):
        return self.around

    def run(self, drive, seconds):
        readings = []
        for _ in range(round(seconds / TICK_S)):
            self.clock.sleep_until(self.clock.now_s() + TICK_S)
            readings.append(self.robot.poll(self.clock.now_s()))
            self.robot.drive(drive, self.clock.now_s())
        return [*filter(None, readings)]

    def wait(self, seconds):
        """The host does nothing."""
        self.clock.sleep_until(self.clock.now_s() + seconds)
        self.port.wire.send(b"", self.clock.now_s())

    @property
    def resting(self):
        return self.board.pins.powers == (0, 0) and not self.board.brushes


class Canned:
    """A device that gives one answer to everything."""

    baud = codec.BAUD

    def __init__(self, answer):
        self._answer = answer

    def port_opened(self, now_s):
        pass

    def exchange(self, received, now_s):
        return self._answer(received) if received else b""


@pytest.mark.parametrize(
    "text", [LINKED, LINKED.replace("counts_per_m = 9400\n", "")], ids=["encoders", "none"]
)
def test_it_navigates_over_a_noisy_link(text):
    bench = Bench(text).boot()
    for port in bench.ports.values():
        port.wire.disturb(drop=0.0005, flip=0.0005, late_s=0.01)
    for target in [(250, 60), (30, 200)]:
        assert bench.order("goto", target) is None
        bench.until_state(State.IDLE, State.FAULT)
        assert (bench.controller.fault, bench.controller.failure) == (None, None)
        bench.run(0.5)
        assert math.dist(bench.rig.truth()["position_px"], target) < 4


def test_it_sweeps_a_room():
    robot = LINKED.partition("[camera]")[0].replace("navigate", "sweep")
    bench = Bench(robot + "[sweep]\npasses = 1\nroom_m = 1.2\n").boot()
    assert bench.order("start") is None
    bench.until_state(State.IDLE, State.FAULT, limit_s=600)
    assert (bench.controller.fault, bench.controller.failure) == (None, None)
    assert bench.rig.truth()["coverage"] > 0.8


@pytest.mark.parametrize("strengths", [(1.0, 1.0), (0.7, 1.3)])
@pytest.mark.parametrize("drive", [Drive(0.03), Drive(0.3), Drive(-0.1), Drive(0.1, -1.0)])
def test_wheels_hold_their_speed_whatever_the_motors(strengths, drive):
    rig = Rig(RobotSpec(strengths=strengths))
    rig.run(drive, 3.0)  # the board's clock wraps in this time
    assert rig.body.speed_m_s == pytest.approx(drive.speed_m_s, rel=0.03)
    assert rig.body.turn_rad_s == pytest.approx(drive.turn_rad_s, abs=0.03)


@pytest.mark.parametrize("counts_per_m", [300, 9400])
def test_a_stiff_motor_starts_even_at_a_crawl(counts_per_m):
    rig = Rig(RobotSpec(counts_per_m=counts_per_m, start_power=0.35), counts_per_m)
    readings = rig.run(Drive(0.01), 10.0)
    assert not any(reading.stalled for reading in readings)
    assert rig.body.x_m > 0.07


def test_totals_go_on_through_their_wrap():
    rig = Rig(RobotSpec(gyro=True))
    last = rig.run(Drive(0.0, -1.0), 4.0)[-1]  # the right wheel and the gyro count down through zero
    assert last.gyro_rad == pytest.approx(rig.body.heading_rad, abs=0.05)
    assert last.wheels_m == pytest.approx((-0.1 * last.gyro_rad, 0.1 * last.gyro_rad), abs=0.002)


@pytest.mark.parametrize("towards", ["host", "device"])
def test_the_board_stops_when_either_wire_is_cut(towards):
    rig = Rig()
    rig.run(AHEAD, 0.5)
    assert rig.board.brushes
    rig.port.wire.disturb(drop=1.0, towards=towards)
    rig.run(AHEAD, 0.28)
    assert rig.resting


def test_commands_that_were_held_up_never_move_it():
    rig = Rig()
    rig.port.wire.disturb(late_s=0.3, towards="device")
    readings = rig.run(AHEAD, 0.9)
    assert rig.body.x_m == 0.0
    assert rig.clock.now_s() - readings[-1].at_s > 0.3  # and the gate will see how old the answers are


def test_last_words_stop_it_after_any_torn_frame():
    torn = codec.encode(b"drive", 1, 0, 500, 300, 300, 1)
    for length in range(len(torn)):
        rig = Rig()
        rig.run(AHEAD, 0.1)
        assert not rig.resting
        rig.port.write(torn[:length] + rig.robot.last_words())
        rig.wait(0.02)
        assert rig.resting


def test_a_short_bump_is_reported_though_its_frames_were_lost():
    rig = Rig()
    rig.port.wire.disturb(drop=1.0)
    rig.around = Surroundings((False, True))
    rig.wait(0.012)
    rig.around = Surroundings(ranges_m=(0.05, math.inf, 0.25))
    rig.run(STOP, 0.06)
    rig.port.wire.disturb()
    first, *rest = rig.run(STOP, 0.1)
    assert first.around == Surroundings((False, True), (0.05, math.inf, 0.25))
    assert rest[0].around.bumps == (False, False)


def test_answers_that_a_stall_has_held_up_are_no_readings():
    rig = Rig(stall_s=5.0)
    rig.port.wire.disturb(late_s=0.5, towards="host")
    assert len(rig.run(STOP, 1.0)) <= 1  # which was on its way


def test_a_long_silence_loses_no_distance():
    rig = Rig()
    rig.run(AHEAD, 1.0)
    rig.port.wire.disturb(drop=1.0)
    rig.run(AHEAD, 2.0)
    rig.port.wire.disturb()
    assert rig.run(STOP, 0.5)[-1].wheels_m == pytest.approx((rig.body.x_m, rig.body.x_m), abs=0.001)


@pytest.mark.parametrize("boots_greeted", [False, True])
def test_a_restart_is_a_fault_and_loses_no_distance(boots_greeted):
    rig = Rig()
    before = rig.run(AHEAD, 1.0)[-1]
    rig.port.wire.reset(fresh := LinkBoardEmulator(RobotSpec(), rig))
    fresh._firmware.greeted |= boots_greeted
    rig.port.wire.stray(b"\nMemoryError: allocation failed\r\n")
    with pytest.raises(DeviceError, match=r"restarted.*MemoryError"):
        rig.run(AHEAD, 0.5)
    assert fresh.pins.powers == (0, 0)
    assert rig.run(STOP, 0.2)[-1].wheels_m == pytest.approx(before.wheels_m, abs=0.01)


@pytest.mark.parametrize(("signs", "words"), [((1, -1), "right .*reversed"), ((0, 1), "left .*never turned")])
def test_a_bad_encoder_is_named_and_cannot_race_the_wheel(signs, words):
    rig, most = Rig(RobotSpec(encoder_signs=signs)), 0.0
    with pytest.raises(DeviceError, match=words):
        for _ in range(60):
            rig.run(Drive(0.1), TICK_S)
            most = max(most, *rig.board.pins.powers)
    assert most < 0.7


def test_open_loop_shows_a_reversed_encoder_without_a_fault():
    rig = Rig(RobotSpec(encoder_signs=(1, -1)))
    last = rig.run(Drive(0.1, trim=Trim(left_sign=-1, open_loop=True)), 2.0)[-1]
    assert last.wheels_m == pytest.approx((-0.19, -0.19), abs=0.01)


def test_a_held_wheel_is_reported_as_stalled_until_it_is_free():
    rig = Rig()
    assert not any(reading.stalled for reading in rig.run(AHEAD, 1.0) + rig.run(Drive(-0.05), 1.5))
    rig.held = True
    assert rig.run(AHEAD, 1.1)[-1].stalled
    rig.held = False
    assert not rig.run(AHEAD, 1.1)[-1].stalled


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (lambda received: b"", "does not answer"),
        (lambda received: received, "firmware is not running"),
        (lambda received: b"Invalid Command\r\n", "does not speak.*Invalid Command"),
        (lambda received: b"\x1b[2J\r\n", r"does not speak the link protocol\. "),
        (lambda received: codec.encode(b"board", 2), "version 2"),
        (lambda received: codec.encode(b"board", 1, codec.MOTOR_BOARD, 0), "says it is a motor board"),
        (lambda received: codec.encode(b"board", 1, codec.CAMERA, 0), "sends no readings"),
    ],
)
def test_the_wrong_device_is_explained(answer, words):
    clock = VirtualClock()
    camera = LinkCamera(WirePort("port", Canned(answer), clock), 0)
    with pytest.raises(DeviceError, match=words):
        for tick in range(300):
            clock.sleep_until(tick * TICK_S)
            camera.poll(clock.now_s())
