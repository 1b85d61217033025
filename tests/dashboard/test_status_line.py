import contextlib
import os
import select
import subprocess
import termios

import pytest

from tests.dashboard.live import NAVIGATE, TARGET_PX
from tests.processes import COMMAND, wait_for
from tests.tools.served import status
from trundle.tools.running.status_line import ERASE, describe

COLUMNS = 50


@pytest.fixture
def on_a_terminal(tmp_path):
    """Starts a run, and gives the terminal and a function that returns all that has been written to it."""
    (tmp_path / "robot.toml").write_text(NAVIGATE)
    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, COLUMNS))
    written = bytearray()

    def read():
        while select.select([screen], [], [], 0)[0]:
            written.extend(os.read(screen, 4096))
        return written.decode()

    def start(*arguments, **environment):
        environment = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | environment
        command = [*COMMAND, "run", tmp_path / "robot.toml", *arguments]
        process = subprocess.Popen(command, stderr=terminal, stdout=subprocess.DEVNULL, env=environment)
        stack.enter_context(process)
        stack.callback(process.kill)
        return process, terminal, read

    with contextlib.ExitStack() as stack:
        stack.callback(os.close, screen)
        stack.callback(os.close, terminal)
        yield start


def test_it_fits_the_terminal_makes_way_for_the_log_and_leaves_nothing(on_a_terminal):
    process, _, read = on_a_terminal("--goto", "{},{}".format(*TARGET_PX), NO_COLOR="1")
    wait_for(lambda: read().count("running | at") > 1, "the line")
    process.terminate()
    process.wait()
    pieces = read().split(ERASE)
    assert "\x1b" not in "".join(pieces)
    for *kept, erased in (piece.split("\r\n") for piece in pieces):
        assert "|" not in "".join(kept) and len(erased) < COLUMNS
    assert "|" not in pieces[-1] and "running\r\n" in read()


def test_a_paused_terminal_stops_no_tick(on_a_terminal, tmp_path):
    _, terminal, read = on_a_terminal("--goto", "{},{}".format(*TARGET_PX))
    wait_for(lambda: "\x1b[1;32mrunning\x1b[0m | " in read(), "the line, in colour")
    termios.tcflow(terminal, termios.TCOOFF)
    ticks = status(tmp_path / "robot.toml")["ticks"]
    wait_for(lambda: status(tmp_path / "robot.toml").get("ticks", 0) > ticks + 50, "more ticks")


def test_a_pipe_gets_none(processes, tmp_path):
    (tmp_path / "robot.toml").write_text(NAVIGATE)
    code, _, err = processes.run("run", "robot.toml", "--for", 0.5)
    assert code == 0 and "|" not in err and "\x1b" not in err


def test_a_devices_words_stay_on_the_line():
    status = {"state": "fault", "fault": "It said \x1b[2J\n.", "waiting": None, "battery": 0.5, "overruns": 0}
    line = describe(status | {"warning": None, "flash_error": None}, {"robot": {"fresh": False}})
    assert line == r"fault | It said \x1b[2J\n. | no word from the robot | battery 50%"
