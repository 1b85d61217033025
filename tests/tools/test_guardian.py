"""The guardian: by itself, behind a port, and under a real `trundle run`."""

import contextlib
import os
import select
import signal
import socket
import threading
import time
import tty
from pathlib import Path

import pytest
import serial
from serial import rfc2217

from tests.bench import NAVIGATE
from tests.processes import PATIENCE_S, children_of, finish, wait_for
from tests.tools.served import reset_until_idle, status, wait_for_state
from trundle.hal.errors import DeviceError
from trundle.hal.guardian import _PROGRAM, FREEZE_S
from trundle.hal.guardian_process import REPEAT_EVERY_S, REPEATS
from trundle.hal.link.codec import encode
from trundle.hal.port import SerialPort
from trundle.hal.roomba import driver as roomba_driver
from trundle.hal.roomba.codec import Mode
from trundle.hal.serial_device import SerialDevice
from trundle.tools.config_file import load_config

WORDS = b"\xff stop\n"
FAR = "300,190"
ROBOTS = {
    "arduino-bridge": NAVIGATE,
    "link": NAVIGATE.replace("arduino-bridge", "link"),
    "roomba": NAVIGATE.replace("arduino-bridge", "roomba").replace("counts_per_m = 9400\n", ""),
}
LAST_WORDS = {"arduino-bridge": b"\rm 0 0\r", "link": encode(b"stop"), "roomba": roomba_driver.LAST_WORDS}


def guardians_of(parent):
    return children_of(parent, b"motor-guardian")


def is_free(path):
    with contextlib.suppress(serial.SerialException), serial.Serial(str(path), exclusive=True):
        return True
    return False


class Parrot(SerialDevice):
    """Whatever it hears is a reading."""

    restarts = 0

    def _restart(self):
        self.restarts += 1

    def _exchange(self, received, now_s):
        return received or None

    def _silence_message(self):
        return "Silence."

    def last_words(self):
        return WORDS


class FarEnd:
    """A Parrot on a pseudo-terminal, and the other end of it."""

    def __init__(self):
        self.master, self._slave = os.openpty()
        tty.setraw(self._slave)
        self.path = os.ttyname(self._slave)
        self.device = Parrot(SerialPort(self.path, 115200))

    def answer(self):
        wait_for(lambda: not self.device.port.awaits_guardian(), "the guardian")
        os.write(self.master, b"hello")
        wait_for(self.poll, "a reading")

    def poll(self):
        return self.device.poll(time.monotonic())

    def heard(self, awaited=b"", quiet_s=0.2):
        """All until that has come, and it is quiet."""
        data = b""
        while select.select([self.master], [], [], quiet_s if awaited in data else PATIENCE_S)[0]:
            data += os.read(self.master, 4096)
        return data

    def close(self):
        self.device.close()
        os.close(self.master)
        os.close(self._slave)


@pytest.fixture
def far(true_freeze_limit):
    with contextlib.closing(FarEnd()) as end:
        yield end


def test_a_device_that_never_answered_is_sent_nothing(far):
    far.poll()
    assert far.heard(quiet_s=2 * FREEZE_S) == b""


def test_a_device_gives_no_reading_and_holds_up_no_tick_until_its_guardian_has_started(monkeypatch, tmp_path):
    os.mkfifo(gate := tmp_path / "gate")
    (slow := tmp_path / "slow.py").write_text(f"open({str(gate)!r}).read()\n{_PROGRAM.read_text()}")
    monkeypatch.setattr("trundle.hal.guardian._PROGRAM", slow)
    with contextlib.closing(FarEnd()) as far:
        os.write(far.master, b"hello")
        wait_for(lambda: far.device.port._serial.in_waiting, "the answer")
        assert far.poll() is None
        gate.write_text("")
        wait_for(lambda: os.write(far.master, b".") and far.poll(), "a reading")


def test_a_guardian_that_ends_at_once_is_an_error_that_names_the_port(monkeypatch):
    monkeypatch.setattr("trundle.hal.guardian._PROGRAM", Path(os.devnull))
    with pytest.raises(DeviceError, match=r"Port /dev/.* did not start"), contextlib.closing(FarEnd()) as far:
        wait_for(lambda: os.write(far.master, b".") and far.poll(), "the error")


def test_a_clean_close_sends_the_stop_and_leaves_no_process_or_lock(far):
    far.answer()
    assert guardians_of(os.getpid()) and not is_free(far.path)
    far.poll()
    far.device.close()
    assert (guardians_of(os.getpid()), is_free(far.path)) == ([], True)
    assert far.heard().endswith(WORDS)


def test_after_a_freeze_no_old_command_goes_out_and_the_talk_begins_again(far):
    far.answer()
    assert far.heard(WORDS * REPEATS) == WORDS * REPEATS
    os.write(far.master, b"an old reading")
    far.device._write(b"full speed")
    assert (far.poll(), far.device.restarts) == (None, 2)
    far.device._write(b"greeting")
    assert far.heard(b"greeting", 0.0).startswith(WORDS + b"greeting")


def test_it_ignores_the_signals_that_a_service_manager_sends_to_everyone(far):
    far.answer()
    (guardian,) = guardians_of(os.getpid())
    assert os.getsid(guardian) == guardian
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        os.kill(guardian, number)
    assert far.heard(WORDS * REPEATS) == WORDS * REPEATS


@pytest.mark.parametrize("number, word", [(signal.SIGKILL, "died"), (signal.SIGSTOP, "frozen")])
def test_losing_the_guardian_is_an_error_and_a_stop(far, number, word):
    far.answer()
    os.kill(*guardians_of(os.getpid()), number)
    with pytest.raises(DeviceError, match=word):
        wait_for(lambda: os.write(far.master, b".") and far.poll() and None, "the error")
    assert WORDS in far.heard(WORDS, 0.0)
    wait_for(lambda: is_free(far.path), "the port")


def test_a_slow_computer_does_not_lose_a_port_but_a_full_buffer_does(far, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os, "write", lambda *given, write=os.write: time.sleep(0.05) or write(*given))
        far.device.port.write(b"late")
    assert far.heard() == b"late"
    with pytest.raises(DeviceError, match="was lost"):
        far.device.port.write(bytes(1_000_000))


def test_a_port_that_cannot_be_shared_is_refused():
    with pytest.raises(DeviceError, match="cannot be shared with the guardian"):
        Parrot(SerialPort("loop://", 115200))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # pyserial's
@pytest.mark.parametrize("scheme", ["socket", "rfc2217"])
def test_it_guards_a_port_on_the_network(scheme, true_freeze_limit):
    heard = bytearray()

    def bridge(server):
        with server.accept()[0] as line, contextlib.suppress(OSError):
            wire = line.makefile("wb", 0)
            telnet = scheme == "rfc2217" and rfc2217.PortManager(serial.serial_for_url("loop://"), wire)
            while data := line.recv(4096):
                heard.extend(b"".join(telnet.filter(data)) if telnet else data)
                if heard.endswith(b"?"):
                    line.sendall(b"hello")

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=bridge, args=(server,), daemon=True).start()
        device = Parrot(SerialPort(f"{scheme}://127.0.0.1:{server.getsockname()[1]}", 115200))
        with contextlib.closing(device):
            wait_for(lambda: not device.port.awaits_guardian(), "the guardian")
            device._write(b"?")
            if scheme == "rfc2217":  # whose bytes come one at a time
                wait_for(lambda: device.port._serial.in_waiting == len(b"hello"), "the answer")
            assert wait_for(lambda: device.poll(time.monotonic()), "a reading") == b"hello"
            wait_for(lambda: heard == b"?" + WORDS * REPEATS, "the stops")


def test_a_lost_port_that_is_slow_to_close_and_open_does_not_block(far, monkeypatch):
    far.answer()
    port, gate = far.device.port, threading.Event()
    monkeypatch.setattr(port._serial, "read", lambda size: os.read(-1, size))
    monkeypatch.setattr(port._serial, "close", lambda close=port._serial.close: gate.wait(60) and close())
    now_s = time.monotonic()
    for later_s, word in [(0, "was lost"), (2, "does not answer yet")]:
        with pytest.raises(DeviceError, match=word):
            far.device.poll(now_s + later_s)
    gate.set()
    port._opening.result()
    assert far.device.poll(now_s + 4) is None
    far.answer()


def start_driving(served, processes, cli):
    running = processes.start("run", "robot.toml", "--json")
    wait_for_state(served.path, "idle")
    assert cli("send", "robot.toml", "goto", FAR).code == 0
    wait_for(lambda: served.powered, "motion")
    return running


def wait_for_guardian(served):
    """A link board would stop without it too, so its words must be seen."""
    words = LAST_WORDS[load_config(served.path).robot.driver] * REPEATS
    wait_for(lambda: served.robot.received.endswith(words) and not served.powered, "the stop")


@pytest.mark.parametrize("driver", ROBOTS)
def test_a_frozen_controller_is_stopped_for_and_faults_when_it_thaws(serve, processes, cli, driver):
    served = serve(ROBOTS[driver])
    running = start_driving(served, processes, cli)
    running.send_signal(signal.SIGSTOP)
    wait_for_guardian(served)
    running.send_signal(signal.SIGCONT)
    assert "froze" in wait_for_state(served.path, "fault")["fault"]
    assert cli("send", "robot.toml", "reset").code == 0
    wait_for_state(served.path, "idle")
    assert not served.powered

    assert cli("send", "robot.toml", "goto", FAR).code == 0
    wait_for(lambda: served.powered, "motion")
    running.kill()
    finish(running)  # which would hang if the guardian held its pipes
    wait_for_guardian(served)
    wait_for(lambda: is_free(served.path.with_name("robot")), "the port")


def test_a_kill_stops_the_brushes_and_a_roomba_that_is_driving_itself(serve, processes, cli):
    served = serve('job = "sweep"\nflash = "robot.flash"\n[robot]\ndriver = "roomba"\nport = "robot"\n')
    roomba = served.robot.device
    with served.lock:
        roomba.body.dock.x_m = 100.0  # its dock is far away
    for order, busy in [("start", lambda: roomba.body.brushes), ("dock", lambda: roomba.cycle)]:
        running = processes.start("run", "robot.toml")
        wait_for_state(served.path, "idle")
        assert cli("send", "robot.toml", order).code == 0
        wait_for(lambda busy=busy: busy() and served.powered, order)
        running.kill()
        wait_for(lambda: is_free(served.path.with_name("robot")), "the port")
        wait_for(lambda: not served.powered and roomba.mode is Mode.PASSIVE, "the stop")
        assert (roomba.body.brushes, roomba.cycle) == (0, None)


def test_a_robot_that_comes_back_stays_still_and_has_a_new_guardian(serve, processes, cli):
    served = serve()
    running = start_driving(served, processes, cli)
    (first,) = guardians_of(running.pid)
    with served.lock:
        served.terminals["robot"].unplug()
    assert "was lost" in wait_for_state(served.path, "fault")["fault"]
    with served.lock:
        served.terminals["robot"].plug_in()
    wait_for(lambda: not served.powered and set(guardians_of(running.pid)) - {first}, "the reconnection")
    assert status(served.path)["state"] == "fault"
    reset_until_idle(served.path)
    assert not served.powered and not Path(f"/proc/{first}").exists()

    assert cli("send", "robot.toml", "goto", FAR).code == 0
    wait_for(lambda: served.powered, "motion")
    running.kill()
    wait_for(lambda: not served.powered, "the stop")


def test_a_freeze_while_idle_is_no_fault(serve, processes, true_freeze_limit):
    served = serve()
    running = processes.start("run", "robot.toml", "--json")
    wait_for_state(served.path, "idle")
    running.send_signal(signal.SIGSTOP)
    time.sleep(2 * FREEZE_S)
    running.send_signal(signal.SIGCONT)
    wait_for_state(served.path, "idle")
    running.terminate()
    assert finish(running)[0] == 0


def test_the_limit_of_a_freeze_leaves_time_for_every_stop_within_the_promised_half_second():
    assert FREEZE_S + REPEATS * REPEAT_EVERY_S < 0.5
