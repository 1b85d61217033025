"""The dashboard beside its controller: neither can hold the other up."""

import base64
import contextlib
import io
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image

from tests.dashboard.live import NAVIGATE, SWEEP, TARGET_PX, Live
from tests.processes import children_of, command_of, wait_for
from tests.tools.served import status
from trundle.tools.api import RobotError, connect
from trundle.tools.dashboard import launch
from trundle.tools.labs.ports import free_port
from trundle.tools.sweep.pictures import SWEPT


def refuses_connections(live):
    with socket.socket() as caller:
        return caller.connect_ex(("127.0.0.1", urlsplit(live.address).port)) != 0


def test_a_frozen_controller_confirms_no_stop_and_a_killed_one_takes_the_dashboard_along(processes, tmp_path):
    live = Live.of(processes, tmp_path / "robot.toml", NAVIGATE)
    live.order("goto", point_px=TARGET_PX)
    live.process.send_signal(signal.SIGSTOP)
    answer = live.order("stop")
    assert answer.status_code == 504 and "did not confirm" in answer.json()["error"]
    wait_for(lambda: live.http.get("api/status").status_code == 504, "the news to be too old to show")
    live.process.kill()
    wait_for(lambda: refuses_connections(live), "the dashboard to end")
    live.http.close()


def test_the_map_grows_and_a_frozen_or_dead_dashboard_stops_no_tick(processes, tmp_path):
    path = tmp_path / "robot.toml"
    live = Live.of(processes, path, SWEEP)

    def swept_cells():
        png = base64.b64decode(live.get("floor")["png"])
        return (np.asarray(Image.open(io.BytesIO(png))) == SWEPT).sum()

    assert swept_cells() == 0
    live.order("start")
    wait_for(lambda: swept_cells() > 20, "swept floor")
    (server,) = children_of(live.process.pid, b"dashboard.server")
    assert live.token.encode() not in command_of(server)
    for number in (signal.SIGSTOP, signal.SIGKILL):  # the first fills the pipe within a second
        os.kill(server, number)
        ticks = status(path)["ticks"]
        wait_for(lambda: status(path).get("ticks", 0) > ticks + 75, "more ticks")  # noqa: B023
    assert status(path)["state"] == "running"
    code, _, err = live.end()
    assert code == 0 and "The dashboard has ended" in err


@pytest.mark.parametrize(("lan", "host"), [(False, "127.0.0.1"), (True, "0.0.0.0")])
def test_only_the_flag_opens_it_to_the_network(monkeypatch, lan, host):
    asked, create = [], socket.create_server
    monkeypatch.setattr(socket, "create_server", lambda at: asked.append(at) or create(("127.0.0.1", 0)))
    with launch.reserve(lan, None):
        assert asked == [(host, 8420)]


def test_a_dashboard_that_cannot_be_served_is_refused_before_anything_is_touched(cli, tmp_path, monkeypatch):
    (tmp_path / "robot.toml").write_text(NAVIGATE)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        cli("run", "robot.toml", "--dashboard-port", port).assert_refused(port, "in use")
    monkeypatch.setenv("TRUNDLE_TOKEN", "short")
    cli("run", "robot.toml", "--dashboard").assert_refused("TRUNDLE_TOKEN", "16")
    monkeypatch.setattr(launch.importlib.util, "find_spec", lambda name: None)
    cli("run", "robot.toml", "--dashboard").assert_refused("`dashboard` extra")
    assert not (tmp_path / "robot.flash").exists()


def test_a_lasting_token_is_never_printed(processes, tmp_path, monkeypatch):
    (tmp_path / "robot.toml").write_text(NAVIGATE)
    monkeypatch.setenv("TRUNDLE_TOKEN", "0123456789abcdef")
    code, _, err = processes.run("run", "robot.toml", "--dashboard-port", 0, "--for", 0.1)
    assert code == 0 and "Dashboard: http://127.0.0.1:" in err and "0123456789abcdef" not in err


@pytest.mark.parametrize(
    ("words", "job", "order"),
    [([], "navigate", {"verb": "goto", "point_px": TARGET_PX}), (["sweep"], "sweep", {"verb": "start"})],
)
def test_the_demo_needs_no_files_and_leaves_none(processes, tmp_path, words, job, order):
    live = Live(processes, "demo", *words)
    assert live.order(**order).json()["status"]["state"] == "running"
    code, report, _ = live.end()
    assert (code, report["job"], list(tmp_path.iterdir())) == (0, job, [])


def test_the_network_demo_has_a_dashboard_too(cli, monkeypatch, tmp_path):
    monkeypatch.setattr("trundle.tools.live_network.CAMERAS", 2)
    monkeypatch.setenv("TRUNDLE_TOKEN", "0123456789abcdef")
    port = free_port()

    def visit():
        with contextlib.suppress(RobotError):  # until the cameras have been heard
            robot = connect(f"127.0.0.1:{port}")
            return len(robot.status().fields["agents"]) == 2 and robot.survey()

    with ThreadPoolExecutor(1) as visitor:
        visited = visitor.submit(wait_for, visit, "the dashboard")
        visited.add_done_callback(lambda _: signal.raise_signal(signal.SIGINT))
        report = cli("demo", "network", "--dashboard-port", port, "--json").json
    assert (report["state"], len(report["agents"]), list(tmp_path.iterdir())) == ("running", 2, [])
