"""What real processes say, and what they do when their surroundings fail them."""

import contextlib
import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from tests.dashboard.live import NAVIGATE, SWEEP, TARGET_PX, Live
from tests.processes import COMMAND, finish, wait_for
from tests.tools.served import wait_for_state
from trundle.tools.running import channel
from trundle.tools.store.images import open_image

ROOMBA = 'job = "sweep"\nflash = "robot.flash"\n[robot]\ndriver = "roomba"\nport = "robot"\n'
ON_PINS = """\
from pathlib import Path
from trundle.tools.api import RobotReading

PINS = Path(__file__).with_name("pins")

class Mine:
    def poll(self, now_s):
        return RobotReading(now_s, (0.0, 0.0))
    def drive(self, drive, now_s):
        PINS.write_text("on" if drive.speed_m_s or drive.turn_rad_s else "off")
    def close(self):
        PINS.write_text("off")

def open_robot(keys, make_port):
    return Mine()

def stop_robot(keys):
    PINS.write_text(f"stopped {keys.wheel_base_m}")
"""


def test_a_stop_that_cannot_reach_the_robot_is_not_confirmed_anywhere(serve, processes, cli):
    served = serve(ROOMBA)
    live = Live(processes, "run", served.path)
    assert live.order("start").status_code == 200
    wait_for(lambda: served.powered, "motion")
    assert cli("send", served.path, "pause", "--json").json["stopped"]
    live.order("start")
    wait_for(lambda: served.powered, "motion")
    with served.lock:
        served.terminals["robot"].unplug()
    answer = live.order("stop")
    assert answer.status_code == 504 and "cut its power" in answer.json()["error"]
    cli("send", served.path, "stop").assert_refused("cut its power", code=1)
    assert served.powered and "cut its power" in live.status()["warning"]
    code, _, err = live.end()
    assert code == 1 and "cut its power" in err.splitlines()[-1]


def test_a_status_is_never_older_than_the_last_order_and_saved_means_saved(processes, tmp_path, cli):
    live, image = Live.of(processes, tmp_path / "robot.toml", NAVIGATE), tmp_path / "robot.flash"
    for _ in range(5):
        assert live.order("goto", point_px=TARGET_PX).status_code == 200
        assert live.status()["targets_px"] == [TARGET_PX]
        assert cli("send", "robot.toml", "stop").code == 0
        assert live.status()["state"] == "idle"
    for x_px in (10, 20):
        corners = [[[x_px, 0], [50, 0], [50, 50]]]
        assert live.order("keep_out", polygons_px=corners).status_code == 200
        with open_image(image) as opened:
            assert opened.directory.site["camera"]["drawn"] == corners
    image.write_bytes(b"worn out")
    assert "not saved" in live.order("keep_out", polygons_px=[]).json()["error"]
    wait_for(lambda: "robot.flash" in (live.status()["flash_error"] or ""), "the status to say so")


def test_stop_and_the_locks_need_no_file(simulated, processes, cli, tmp_path):
    running = processes.start("run", simulated)
    wait_for_state(simulated, "idle")
    held = {os.readlink(it) for it in Path(f"/proc/{running.pid}/fd").iterdir()}
    assert not [name for name in held if name.startswith("/tmp") and not name.startswith(str(tmp_path))]
    assert channel.socket_name(simulated).startswith("\0")
    cli("run", simulated).assert_refused("busy")


def test_another_user_neither_gives_orders_nor_answers_them(simulated, processes, cli, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    queue = channel.OrderQueue()
    with channel.listen(simulated, queue), socket.socket(socket.AF_UNIX) as connection:
        connection.connect(channel.socket_name(simulated))
        with contextlib.suppress(ConnectionError):
            connection.sendall(b"{}\n")  # which our own user would be told is no order
            assert connection.recv(1) == b""
        cli("send", simulated, "status").assert_refused("No controller of yours", code=1)
    assert not queue


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])
def test_a_guardian_runs_an_own_drivers_stop_function(processes, tmp_path, how):
    (tmp_path / "mine.py").write_text(ON_PINS)
    (tmp_path / "robot.toml").write_text(SWEEP.replace('"sim"', '"mine.py"\nwheel_base_m = 0.2'))
    running, pins = processes.start("run", "robot.toml", "--start"), tmp_path / "pins"
    wait_for(lambda: pins.exists() and pins.read_text() == "on", "motion")
    running.send_signal(how)
    wait_for(lambda: pins.read_text() == "stopped 0.2", "the guardian")


@pytest.mark.parametrize(
    ("redirection", "code", "lines"), [("2>&-", 0, 0), (">&-", 0, 0), (">/dev/full", 1, 1)]
)
def test_a_closed_or_full_stream_gives_no_traceback(simulated, redirection, code, lines):
    command = ["sh", "-c", f'"$@" {redirection}', "sh", *COMMAND, "run", simulated, "--for", "0"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=90, check=False)
    assert (done.returncode, len([it for it in done.stderr.splitlines() if it != "idle"])) == (code, lines)


def test_one_signal_ends_a_run_whose_stderr_is_blocked(simulated):
    reader, writer = os.pipe()
    os.write(writer, bytes(65536))
    with subprocess.Popen([*COMMAND, "run", simulated], stderr=writer, stdout=subprocess.PIPE) as running:
        try:
            wait_for_state(simulated, "idle")
            running.terminate()
            assert running.wait(30) == 1
        finally:
            running.kill()
            os.close(reader)
            os.close(writer)


def test_a_stop_without_a_controller_says_what_to_do(simulated, processes):
    assert "cut its power" in finish(processes.start("send", simulated, "stop"))[2]
