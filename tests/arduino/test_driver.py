"""The ros_arduino_bridge driver against its emulator: real faults, and the emulator's own quirks."""

import pytest

from tests.bench import NAVIGATE, Bench
from trundle.controller.core.loop import TICK_S
from trundle.controller.core.states import State
from trundle.hal.arduino.codec import counts_between
from trundle.hal.arduino.driver import ArduinoBridge
from trundle.hal.arduino.motors import ClosedLoop, OpenLoop
from trundle.hal.errors import DeviceError
from trundle.hal.interfaces import STOP, Drive
from trundle.sim.body import Body, move
from trundle.sim.clock import VirtualClock
from trundle.sim.emulators.arduino import ArduinoEmulator, Board
from trundle.sim.emulators.wire import WirePort

TEN_TICKS = Drive(10 / 0.033 / 9400)


class Cable:
    def __init__(self, motors=None, **board):
        self.body, self.clock, self.sent = Body(), VirtualClock(), b""
        self.board = ArduinoEmulator(Board(**board), lambda *motion: move(self.body, *motion))
        self.port = WirePort("the port", self.board, self.clock)
        write = self.port.write
        self.port.write = lambda data: (setattr(self, "sent", self.sent + data), write(data))
        self.driver = ArduinoBridge(self.port, 0.2, motors or ClosedLoop(9400))

    def run(self, seconds, drive=STOP):
        """Returns the last reading."""
        reading = None
        for _ in range(round(seconds / TICK_S)):
            self.clock.sleep_until(self.clock.now_s() + TICK_S)
            reading = self.driver.poll(self.clock.now_s()) or reading
            self.driver.drive(drive, self.clock.now_s())
        return reading

    def raw(self, request, seconds=0.05):
        self.port.write(request)
        self.clock.sleep_until(self.clock.now_s() + seconds)
        return self.port.read()


@pytest.mark.parametrize("motors", [ClosedLoop(9400), OpenLoop(0.6, 40)], ids=["closed loop", "open loop"])
def test_wheels_turn_at_the_speeds_asked_for(motors):
    cable = Cable(motors)
    cable.run(2)
    cable.run(2, Drive(0.3, 0.8))
    assert (cable.body.speed_m_s, cable.body.turn_rad_s) == pytest.approx((0.3, 0.8), rel=0.08)
    assert (b"o " in cable.sent) == isinstance(motors, OpenLoop)


@pytest.mark.parametrize("baud", [19200, 115200])
def test_firmware_that_was_built_for_another_baud_greets_with_that_number(baud):
    bench = Bench(NAVIGATE.replace("counts_per_m", f"baud = {baud}\ncounts_per_m")).boot()
    bench.order("goto", (250, 60))
    bench.until(lambda: bench.devices["robot"].pwm != (0, 0))
    assert Cable(boot_s=0, baud=baud).raw(b"b\r") == b"%d\r\n" % baud
    assert bench.devices["robot"].baud == baud


def test_encoders_give_metres_and_wrap():
    cable = Cable()
    cable.run(2)
    cable.run(2, Drive(0.2))
    assert cable.run(1).wheels_m == pytest.approx((cable.body.x_m, cable.body.x_m), abs=0.002)
    assert (counts_between(2**31 - 1, -(2**31)), counts_between(-(2**31), 2**31 - 1)) == (1, -1)


def test_a_board_that_restarts_when_opened_is_greeted_until_it_answers_and_not_driven_before():
    cable = Cable(boot_s=2.0)
    assert cable.run(1.9, Drive(0.3)) is None
    assert set(cable.sent.split(b"\r")) == {b"b", b""}
    assert cable.run(0.5) is not None


@pytest.mark.parametrize(
    ("motors", "board", "named"),
    [
        (None, {"use_base": False}, "USE_BASE"),
        (OpenLoop(0.6, 40), {"has_raw_pwm": False}, "fork"),
        (None, {"boot_s": 99}, "does not answer"),
    ],
)
def test_a_board_that_cannot_be_used_is_named_with_its_remedy(motors, board, named):
    with pytest.raises(DeviceError, match=named):
        Cable(motors, **board).run(6)


@pytest.mark.parametrize("drive", [TEN_TICKS, Drive(0.4), Drive(0.0, 0.4)])
@pytest.mark.parametrize("signs", [(0, 0), (1, 0), (-1, 1), (-1, -1)])
def test_a_missing_or_reversed_encoder_is_an_error_within_a_second(signs, drive):
    cable = Cable(encoder_signs=signs)
    cable.run(2)
    with pytest.raises(DeviceError, match="encoder"):
        cable.run(1.06, drive)


def test_without_encoders_the_controller_faults_and_cuts_the_power():
    bench = Bench().boot()
    bench.devices["robot"].board.encoder_signs = (0, 0)
    bench.order("goto", (250, 60))
    bench.until_state(State.FAULT, limit_s=5)
    bench.run(0.1)
    assert "counts_per_m" in bench.controller.fault
    assert bench.devices["robot"].pwm == (0, 0)


def test_closing_stops_the_wheels_without_the_auto_stop_even_after_a_torn_command():
    cable = Cable(auto_stop=False)
    cable.run(2)
    cable.run(1, Drive(0.3))
    cable.port.write(b"m 10")
    cable.driver.close()
    assert cable.sent.endswith(b"m 0 0\r")
    cable.raw(b"")
    assert cable.board.pwm == (0, 0)


def test_a_speed_in_the_pids_dead_zone_still_starts_the_wheels():
    cable = Cable()
    cable.run(2)
    cable.run(4, Drive(0.004))
    assert cable.body.x_m > 0.003


@pytest.mark.parametrize("device", ["robot", "camera"])
def test_an_unplug_faults_and_after_it_is_back_the_robot_stays_still(device):
    bench = Bench(NAVIGATE).boot()
    bench.order("goto", (250, 60))
    bench.until(lambda: bench.devices["robot"].pwm != (0, 0))
    bench.ports[device].plugged_in = False
    assert bench.until_state(State.FAULT) <= 0.06
    bench.run(3)
    bench.ports[device].plugged_in = True
    bench.run(4)
    assert bench.controller.state is State.FAULT
    bench.order("reset")
    bench.boot().run(1)
    assert (bench.controller.state, bench.devices["robot"].pwm) == (State.IDLE, (0, 0))


class TestEmulator:
    @pytest.fixture
    def cable(self):
        cable = Cable(boot_s=0)
        cable.raw(b"")
        return cable

    @pytest.mark.parametrize(
        ("sent", "reply"),
        [(b"b\r", b"57600\r\n"), (b"e\r", b"0 0\r\n"), (b"\r", b"Invalid Command\r\n"), (b"b\n", b"")],
    )
    def test_replies(self, cable, sent, reply):
        assert cable.raw(sent) == reply

    def test_a_torn_command_swallows_the_stop_after_it(self, cable):
        assert cable.raw(b"m 10m 0 0\r", 1.0) == b"OK\r\n"
        assert cable.board.pwm[0] > 0

    def test_two_ticks_never_start(self, cable):
        cable.raw(b"m 2 2\r", 1.9)
        assert cable.board.pwm == (0, 0)

    def test_it_stops_by_itself_after_two_seconds(self, cable):
        cable.raw(b"m 50 50\r", 1.95)
        assert min(cable.board.pwm) > 0
        cable.raw(b"e\r", 0.1)
        assert cable.board.pwm == (0, 0)
