"""`connect`, by a config and by a dashboard's address, to a real controller in virtual time."""

import math
import os
import runpy
import sys
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from tests.dashboard.live import NAVIGATE, Live
from tests.processes import Processes, wait_for
from tests.tools.served import wait_for_state
from trundle.tools.api import BadInput, NoAnswer, Refused, StillWorking, WorkFailed, connect
from trundle.tools.client import history
from trundle.tools.client.local import LocalLink
from trundle.tools.orders import order_from_words
from trundle.tools.store.logbook import Result, logbook_of, note

SCRIPT = Path(__file__).parents[2] / "examples/script/three_points.py"
NEAR, FAR = (220, 160), (420, 330)


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    folder = tmp_path_factory.mktemp("client")
    (folder / "robot.toml").write_text(NAVIGATE)
    processes = Processes(folder)
    try:
        running = Live(processes, "run", "robot.toml", "--virtual-time")
        running.path = folder / "robot.toml"
        yield running
        running.end()
    finally:
        processes.end_all()


@pytest.fixture(params=["path", "url"])
def where(live, request):
    live.rest()
    return str(getattr(live, request.param))


def test_the_example_goes_round_three_points(where, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["script", where])
    runpy.run_path(SCRIPT)
    assert capsys.readouterr().out.count("arrived at (") == 3
    assert math.dist(connect(where).status().position_px, (200, 120)) < 8


def test_wait_knows_work_that_has_long_left_the_status(where):
    with connect(where) as robot:
        patrol, events = robot.patrol(NEAR, FAR), robot.events(timeout_s=90)
        robot.pause()
        works = [robot.goto(*(np.array(NEAR) + 12 * (at % 2))) for at in range(12)]
        patrol.cancel()
        with pytest.raises(StillWorking):
            works[0].wait(0.05)
        robot.start()
        works[-1].wait(90)
        assert [it.wait(0).outcome for it in works] == ["done"] * 12
        assert [next(events).work for _ in range(13)] == [it.id for it in (patrol, *works)]
        assert wait_for(lambda: robot.history()[:1] and robot.history()[0]["arrivals"] >= 12, "the result")


def test_errors_are_typed_and_a_failing_script_takes_its_work_along(where):
    with pytest.raises(ZeroDivisionError), connect(where) as robot:
        with pytest.raises(Refused, match="outside the view"):
            robot.goto(5000, 1)
        for bad in ((math.nan, 1), (1,), ("desk", 1), (object(), 1)):
            with pytest.raises(BadInput):
                robot.goto(*bad)
        with pytest.raises(NoAnswer, match="no work"):
            robot.work(10**6).wait()
        work = robot.patrol(NEAR, FAR)
        raise ZeroDivisionError
    with pytest.raises(WorkFailed) as failed:
        work.wait(5)
    assert (failed.value.code, robot.status().state) == ("stopped", "idle")


def test_an_order_given_before_anyones_stop_starts_nothing(live):
    live.rest()
    given_s = time.monotonic()
    connect(live.path).stop()
    with pytest.raises(Refused, match="too late"):
        LocalLink(live.path).send(order_from_words("goto", ["220,160"], "the test"), given_s)
    assert live.order("goto", point=NEAR, seen_s=given_s).status_code == 409
    assert live.status()["open_work"] == []


def test_send_waits_and_history_lists(where, cli):
    assert cli("send", where, "place", "desk", "230,150,-90").code == 0
    report = cli("send", where, "goto", "desk", "--wait", "--json").json
    assert report["outcome"] == "done" and math.dist(report["position_px"], (230, 150)) < 8
    cli("send", where, "goto", "-5,3").assert_refused("outside the view")
    cli("send", where, "goto", "desk", "--wiat").assert_refused("No such option")
    wait_for(lambda: "goto" in cli("history", where).out, "the result")


def test_work_does_not_pass_for_that_of_the_next_run(processes, tmp_path):
    (path := tmp_path / "robot.toml").write_text(NAVIGATE)
    with pytest.raises(NoAnswer, match="No controller"):
        connect(path)
    running = processes.start("run", path)
    wait_for_state(path, "idle")
    work = connect(path).goto(*FAR)
    running.kill()
    running.communicate()
    processes.start("run", path, "--virtual-time")
    wait_for_state(path, "idle")
    again = connect(path).goto(*NEAR)
    assert again.wait(90).work == work.id
    with pytest.raises(NoAnswer, match="restarted"):
        work.wait(5)


def test_a_result_is_found_although_its_file_seems_not_to_have_changed_since_the_last_look(
    tmp_path, monkeypatch
):
    flash, changed_s = tmp_path / "robot.flash", 1e9
    for outcome, later_s in [("lost", 0.0), ("done", 1.0)]:
        logbook_of(flash).unlink(missing_ok=True)
        note(flash, Result("then", "goto", outcome, None, 1.0, 1, []))
        os.utime(logbook_of(flash), (changed_s, changed_s))
        monkeypatch.setattr(history, "time", SimpleNamespace(time=partial(sum, (changed_s, later_s))))
        assert history.read_results(flash, "navigate")[0]["outcome"] == outcome
