"""Recordings of every release are read whole, though only their own release replays them exactly."""

from pathlib import Path

import numpy as np
import pytest

from tests.tools.served import report
from trundle.controller.missions.navigate.orders import Goto, KeepOut
from trundle.tools.recording.file import Reader
from trundle.tools.recording.messages import Tick

STORED = Path(__file__).parents[1] / "stored"


@pytest.mark.parametrize("job", ["navigate", "sweep"])
def test_a_faults_recording_is_read_whole(cli, job):
    replayed = cli("replay", STORED / f"{job}-v1.fault.mcap", "--json")
    assert (report(replayed)["fault"], report(replayed)["recorded_ticks"]) == ("The end.", 501)
    assert (replayed.code, "The controller has changed since Trundle 0.1.0" in replayed.err) == (1, True)
    assert sum(isinstance(it, Tick) for it in Reader(STORED / f"{job}-v1.fault.mcap")) == 501


def test_every_kind_of_order_that_0_2_0_recorded_is_read():
    ticks = [it for it in Reader(STORED / "orders-0.2.0.mcap") if isinstance(it, Tick)]
    orders = [order for tick in ticks for order in tick.inputs.orders]
    assert len({order.verb() for order in orders}) == 12
    assert Goto("the test", (420.0, 240.0)) in orders
    assert KeepOut("the test", (((1.0, 2.0), (30.0, 4.0), (5.0, 60.0)),), expires_s=99.5) in orders


def test_a_recording_of_the_first_format_still_opens():
    reader = Reader(STORED / "navigate-v1.mcap")
    start, *ticks, table = reader
    assert (start.config["job"], len(ticks), len(table.sha256), reader.complete) == ("navigate", 30, 64, True)
    assert [order.point for tick in ticks for order in tick.inputs.orders] == [(320.0, 380.0)]
    assert any(tick.inputs.frame and tick.inputs.frame.sighting for tick in ticks)


def test_one_without_an_index_is_inspected_too(cli):
    found = cli("inspect", STORED / "sweep-v1.fault.mcap", "--json").json
    assert (found["release"], found["ticks"], found["fault"]) == ("0.1.0", 501, "The end.")
    first, later = (
        cli("inspect", STORED / "sweep-v1.fault.mcap", "--at", it, "--json").json for it in (0, 5.01)
    )
    assert later["number"] - first["number"] == 251


def test_an_indexed_one_keeps_its_scans(cli):
    found = cli("inspect", path := STORED / "lidar-indexed-v1.mcap", "--json").json
    assert (found["job"], found["ticks"], found["fault"], found["complete"]) == (
        "sweep",
        12,
        "The end.",
        True,
    )
    assert {"/pose", "/scan", "/log"} < {*found["topics"]}
    ticks = [it for it in Reader(path, since_s=0.05) if isinstance(it, Tick)]
    first, _ = filter(None, (it.inputs.robot.scan for it in ticks))
    assert ticks[0].number == 3 and len(first.bearings_rad) == len(first.ranges_m) > 400
    assert np.ptp(first.bearings_rad) > 6 and 0.1 < first.ranges_m.min() < first.ranges_m.max() < 3


def test_a_teams_keeps_each_robots_readings_and_commands(cli):
    path = STORED / "team-indexed-v1.mcap"
    assert "/bo/pose" in cli("inspect", path, "--json").json["topics"]
    ticks = [it for it in Reader(path) if isinstance(it, Tick)]
    assert len(ticks) == 12 and {(len(it.inputs.robots), len(it.drives)) for it in ticks} == {(2, 2)}
    assert [order.robot for it in ticks for order in it.inputs.orders] == ["ada", "bo"]
    markers = next(it.inputs.frame.markers for it in ticks if it.inputs.frame)
    assert markers["ada"].x_px > 400 and markers["bo"].x_px < 240
