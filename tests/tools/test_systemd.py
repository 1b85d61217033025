"""The controller's side of systemd's protocol, and the example unit."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.processes import PATIENCE_S, finish
from tests.tools.served import status

UNIT = Path(__file__).parents[2] / "examples/raspberry-pi/trundle.service"


def test_it_says_when_it_is_ready_and_only_ticks_feed_the_watchdog(simulated, processes, monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0trundle-test-{os.getpid()}")
        systemd.settimeout(PATIENCE_S)
        monkeypatch.setenv("NOTIFY_SOCKET", f"@trundle-test-{os.getpid()}")
        running = processes.start("run", simulated, "--json")
        assert b"READY=1" in systemd.recv(4096).splitlines()
        assert status(simulated)
        while b"STATUS=idle" not in (lines := systemd.recv(4096).splitlines()):
            assert b"WATCHDOG=1" in lines
        running.send_signal(signal.SIGSTOP)
        systemd.settimeout(0.6)
        with pytest.raises(TimeoutError):
            for _ in range(12):  # those that were sent before
                systemd.recv(4096)
        running.send_signal(signal.SIGCONT)
        running.terminate()
        assert finish(running)[0] == 0
        while systemd.recv(4096) != b"STOPPING=1":
            pass


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_the_example_units(tmp_path):
    for unit in UNIT.parent.glob("trundle*"):
        (tmp_path / unit.name).write_text(
            unit.read_text().replace("/opt/trundle/bin/trundle", sys.executable)
        )
    command = ["systemd-analyze", "verify", *tmp_path.iterdir()]
    checked = subprocess.run(command, capture_output=True, text=True, check=False)
    assert checked.returncode == 0 and "trundle" not in checked.stderr, checked.stderr
