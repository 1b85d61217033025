"""The firmware's own files on stand-in chips, over UDP on loopback, in virtual time."""

import contextlib
import hmac
import math
import os
import stat
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.bench import NAVIGATE, Bench
from trundle.controller.core.states import State
from trundle.hal.link import seal
from trundle.hal.link.sealed_port import SealedPort
from trundle.tools.benchmarks.wifi import drive_trips, intrude
from trundle.tools.bringup.doctor import examine
from trundle.tools.config_file import load_config
from trundle.tools.drivers import link
from trundle.tools.labs.wireless import Wireless, micropython

INTERPRETER = micropython() or [sys.executable, "-S", "-u", "-B"]
ON_WIFI = NAVIGATE.replace("arduino-bridge", "link").replace("pixy2", "link")
ON_WIFI = ON_WIFI.replace('"robot"', '"udp://127.0.0.1:9"\nkey_file = "b/trundle_link/link.key"')
KEY, TARGET = bytes(range(32)), (250, 60)


@pytest.fixture
def lab():
    with contextlib.closing(Wireless(INTERPRETER, "esp32")) as made:
        made.leave(State.BOOTING, 2.0)
        yield made


@pytest.fixture
def driving(lab):
    assert lab.order("goto", TARGET) is None
    while lab.rig.body.speed_m_s < 0.3:
        assert lab.controller.state is State.RUNNING
        lab.step()
    return lab


@given(st.binary(max_size=120).filter(lambda it: b"\n" not in it), st.integers(0, 999), st.integers(0, 7))
def test_the_tag_is_an_hmac_and_no_bit_of_a_line_can_change(frame, place, bit):
    line = seal.Seal(KEY).close(b"h", b"1" * 16, b"2" * 16, b"3" * 12, frame)
    assert line[:32].decode() == hmac.new(KEY, line[33:-1], "sha256").hexdigest()[:32]
    assert seal.Seal(KEY).open(b"h", line) == [b"1" * 16, b"2" * 16, b"3" * 12, frame]
    assert seal.Seal(KEY).open(b"b", line) is None
    damaged = bytearray(line)
    damaged[place % (len(line) - 1)] ^= 1 << bit
    assert (
        seal.Seal(KEY).open(b"h", bytes(damaged)) is seal.Seal(KEY).open(b"h", frame + b" h 1 2 3 4") is None
    )


@pytest.mark.parametrize("seed", [0, 1], ids=["pico", "esp32"])
def test_trips_arrive_through_bad_wifi_and_every_stall_stops_the_motors(seed):
    tally = drive_trips(INTERPRETER, seed, 2)
    assert tally.arrivals == 2
    assert tally.powered_ms and max(tally.powered_ms) < 300


def test_only_the_hosts_own_frames_move_it(lab):
    *intrusions, (_, _, own_ms) = intrude(lab, 500)
    assert [(sent, powered_ms) for _, sent, powered_ms in intrusions] == [(100, 0)] * 5
    assert own_ms > 1000


def test_a_board_whose_nonce_is_not_new_would_obey_those_replays(lab):
    file = lab.folder / "trundle_link" / "seal.py"
    file.write_text(file.read_text().replace("hexlify(urandom(8))", 'b"1" * 16'))
    obeyed = [name for name, _, powered_ms in intrude(lab, 500) if powered_ms]
    assert len(obeyed) == 2 and "after a restart" in obeyed[0]


def test_a_stall_pauses_the_work_and_it_goes_on(driving):
    driving.air.stall(driving.clock.now_s() + 4.0, holds=True)
    driving.run(3.0)
    assert driving.controller.state is State.RUNNING and "silent" in driving.controller.waiting
    assert driving.board.pins.powers == (0, 0) and not driving.controller.stopped
    driving.leave(State.RUNNING, 60)
    assert (driving.controller.fault, driving.controller.failure) == (None, None)
    assert math.dist(driving.rig.truth()["position_px"], TARGET) < 8


def test_after_a_long_stall_a_stop_or_a_restart_nothing_moves(driving):
    def assert_rests_when_heard_again():
        driving.air.stall(0.0)
        for _ in range(100):
            driving.step()
            assert driving.board.pins.powers == (0, 0)

    driving.air.stall(math.inf)
    driving.run(5.4)
    assert "silent for over 5 s" in driving.controller.fault
    assert_rests_when_heard_again()
    for interfere, state in (
        (lambda: driving.order("stop"), State.IDLE),
        (driving.board.restart, State.FAULT),
    ):
        driving.order("reset")
        driving.leave(State.BOOTING, 2.0)
        assert driving.order("goto", TARGET) is None
        driving.run(0.5)
        driving.air.stall(math.inf)
        driving.run(2.0)
        interfere()
        assert_rests_when_heard_again()
        assert driving.controller.state is state
    assert "restarted" in driving.controller.fault


def test_it_joins_its_network_again_however_long_that_was_away(lab):
    began_s = lab.clock.now_s()
    for second in (step / 4 for step in range(1, 280)):
        lab.board.in_range = second > 40
        lab.board.serve(began_s + second)
        assert lab.board.joined or second < 40 + 16
        assert lab.board.in_range or not lab.board.joined


def test_a_link_that_is_mostly_down_ends_the_work():
    bench = Bench(ON_WIFI.replace('"udp://127.0.0.1:9"', '"robot"\nstall_s = 5')).boot()
    bench.order("goto", TARGET)
    while bench.controller.state is State.RUNNING and bench.clock.now_s() < 60:
        for drop, seconds in ((1.0, 4.0), (0.0, 0.2)):
            bench.ports["robot"].wire.disturb(drop=drop)
            bench.run(seconds)
    assert "more than it is heard" in bench.controller.fault


def test_a_sweep_goes_on_through_stalls():
    robot = ON_WIFI.replace('"udp://127.0.0.1:9"', '"robot"\nstall_s = 5').partition("[camera]")[0]
    bench = Bench(robot.replace("navigate", "sweep") + "[sweep]\npasses = 1\nroom_m = 1.2\n").boot()
    bench.order("start")
    while bench.controller.state is State.RUNNING and bench.clock.now_s() < 600:
        for drop, seconds in ((1.0, 1.2), (0.0, 4.1)):
            bench.ports["robot"].wire.disturb(drop=drop)
            bench.run(seconds)
    assert (bench.controller.state, bench.controller.failure) == (State.IDLE, None)
    assert bench.rig.truth()["coverage"] > 0.8


def test_a_second_host_gets_nothing_while_the_first_is_there(lab):
    lab.air.overheard = []
    lab.step()
    second = SealedPort(lab.make_port("udp://board", 0), link.read_key(Path(lab.config.robot.key_file)))
    with contextlib.closing(second):
        second.open()
        for _ in range(10):
            lab.air.inject(second.sealed(b"#hello 1 2000*00000000"))
            lab.step()
    assert len({line.split()[2] for _, line in lab.air.overheard}) == 1
    assert lab.controller.state is State.IDLE


def test_the_host_believes_no_replayed_answer(lab):
    port = link.board_port(lab.config.robot, lab.make_port)
    host = port.sealed(b"").split()[2]
    key, answers = link.read_key(Path(lab.config.robot.key_file)), []
    port.carrier.read = lambda: answers.pop()
    answer = seal.Seal(key).close(b"b", host, b"1" * 16, b"%012x" % 1, b"#state")
    answers += [answer, answer, seal.Seal(key).close(b"b", b"0" * 16, b"1" * 16, b"%012x" % 1, b"#old")]
    assert [port.read() for _ in range(3)] == [b"", b"#state\n", b""]


@pytest.mark.parametrize("chip", ["pico", "esp32"])
def test_each_chip_reads_its_range_sensors(chip):
    with contextlib.closing(Wireless(INTERPRETER, chip)) as lab:
        settings = lab.folder / "trundle_link" / "settings.py"
        pins = "(34, 35, 36)" if chip == "esp32" else "(26, 27, 28)"
        assert pins in settings.read_text()
        settings.write_text(settings.read_text() + f"RANGERS = {pins}\n")
        lab.board.restart()
        lab.leave(State.BOOTING, 2.0)
        assert lab.loop.step()[0].robot.around.ranges_m == (0.06, 0.06, 0.06)


def test_doctor_finds_the_board_and_names_a_wrong_key(lab, cli):
    lab.stack.close()
    Path("robot.toml").write_text(ON_WIFI)
    cli("firmware", "b", "--wifi")

    def robot():
        return next(
            it for it in examine(Path("robot.toml"), 1.5, lab.make_port, lab.clock) if it.check == "robot"
        )

    assert "key_file" in robot().message
    Path("b/trundle_link/link.key").write_bytes(Path(lab.config.robot.key_file).read_bytes())
    assert robot().verdict == "ok"
    stalls_s = lab.clock.now_s() + 0.9
    lab.servers.append(SimpleNamespace(serve=lambda now_s: now_s > stalls_s and lab.air.stall(math.inf)))
    assert "pauses work" in robot().message
    Path("b/trundle_link/link.key").write_text("hunter2")
    assert "not a board's key" in robot().message and "hunter2" not in robot().message


def test_the_key_is_private_and_outlasts_an_upgrade(cli):
    made = cli("firmware", "b", "--board", "esp32", "--wifi", "--json").json
    key = Path(made["key_file"]).read_text()
    assert {stat.S_IMODE(os.stat(made[it]).st_mode) for it in ("key_file", "name_your_network_in")} == {0o600}
    assert key.strip() not in cli("firmware", "b").out
    assert Path(made["key_file"]).read_text() == key and "wifi=True" in Path("b/main.py").read_text()
    assert Path(cli("firmware", "c", "--wifi", "--json").json["key_file"]).read_text() != key
    cli("init", "r.toml", "--robot", "link", "--port", "udp://127.0.0.1:9")
    assert load_config(Path("r.toml")).limits.stall_s == 5


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (ON_WIFI.replace("key_file", "# "), "needs key_file"),
        (ON_WIFI.replace('"camera"', '"udp://127.0.0.1:9"'), "only a motor board"),
        (
            'job = "sweep"\nflash = "f"\n[robot]\ndriver = "roomba"\nport = "udp://127.0.0.1:9"',
            "Only a link board",
        ),
    ],
    ids=["no key", "a camera", "a roomba"],
)
def test_nothing_is_driven_over_udp_without_a_key(cli, text, words):
    Path("robot.toml").write_text(text)
    cli("run", "robot.toml", "--for", 0.1).assert_refused(words)
