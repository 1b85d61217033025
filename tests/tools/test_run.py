"""`trundle run` and `trundle send`, as a user meets them."""

import errno
import math
import os
import signal
import subprocess
import sys
import time

import pytest
import serial

from tests.bench import NAVIGATE
from tests.dashboard.live import SWEEP
from tests.processes import finish, wait_for
from tests.tools.served import patient, report, reset_until_idle, status, wait_for_state
from trundle.controller.failure import Failure
from trundle.controller.missions.navigate.mission import Navigate
from trundle.tools.store.policies import factory_policy

STOP = b"m 0 0\r"
HARMLESS = {b"", b"b", b"e", b"m 0 0"}
FAR = "300,190"  # in the Pixy2's picture
IN_RING = "420,240"  # in the simulated camera's


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_it_drives_emulated_devices_to_a_point_and_the_next_run_starts_from_what_it_learned(
    processes, tmp_path
):
    (tmp_path / "robot.toml").write_text(patient(NAVIGATE))
    emulator = processes.start("emulate", "robot.toml", "--json")
    wait_for((tmp_path / "robot.emulated.toml").exists, "the emulator")
    stored = [{"updates": factory_policy("navigate").updates, "table_sha256": None}]
    for target in ["110,90", "135,100"]:
        code, ran, err = processes.run("run", "robot.emulated.toml", "--goto", target)
        assert (code, ran["state"], ran["fault"]) == (0, "idle", None), err
        assert ran["updates"] > 0 and ran["ticks"] > ran["overruns"]
        stored.append(processes.run("inspect", "robot.emulated.flash")[1])
        assert stored[-1]["updates"] == stored[-2]["updates"] + ran["updates"]
    assert factory_policy("navigate").table_sha256() != stored[1]["table_sha256"] != stored[2]["table_sha256"]
    time.sleep(0.5)  # the robot coasts
    emulator.terminate()
    truth = finish(emulator)[1]
    assert math.dist(truth["position_px"], (135, 100)) < 8
    assert abs(truth["speed_m_s"]) < 0.01


@pytest.mark.parametrize(
    "ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT], ids=lambda it: it.name
)
def test_a_signal_stops_the_wheels_and_the_work_is_not_done(serve, processes, ending):
    board = serve().robot
    running = processes.start("run", "robot.toml", "--goto", FAR, "--json")
    wait_for(lambda: board.device.pwm != (0, 0), "motion")
    running.send_signal(ending)
    code, _, err = finish(running)
    assert (code, err.splitlines()[-1]) == (1, f"trundle: Stopped by {ending.name}.")
    wait_for(lambda: board.received.endswith(b"\r\r" + STOP), "the stop")
    assert board.device.pwm == (0, 0)


def test_an_exception_stops_the_wheels_and_is_a_fault(serve, cli, monkeypatch):
    board, step = serve().robot, Navigate.step

    def fail_once_moving(job, senses):
        return step(job, senses) if board.device.pwm == (0, 0) else 1 / 0

    monkeypatch.setattr(Navigate, "step", fail_once_moving)
    ran = cli("run", "robot.toml", "--goto", FAR, "--json")
    assert (ran.code, report(ran)["state"]) == (1, "fault")
    assert "ZeroDivisionError" in report(ran)["fault"] and "Traceback" not in ran.err
    wait_for(lambda: board.received.endswith(b"\r\r" + STOP), "the stop")
    assert board.device.pwm == (0, 0)


def test_every_order_reaches_a_waiting_controller(serve, processes, cli):
    served = serve()
    board = served.robot.device

    def send(*order):
        return cli("send", "robot.toml", *order, "--json")

    send("status").assert_refused("No controller", code=1)
    running = processes.start("run", "robot.toml", "--json")
    wait_for_state(served.path, "idle")
    assert (send("status").json["state"], board.pwm) == ("idle", (0, 0))
    send("start").assert_refused("no target")
    send("dock").assert_refused("no dock")
    send("goto", "900,10").assert_refused("outside the view")
    send("goto").assert_refused("takes a point")
    send("stpo").assert_refused("stop")
    cli("run", "robot.toml").assert_refused("busy")
    for order, state in [(("goto", FAR), "running"), (["pause"], "paused"), (["start"], "running")]:
        assert send(*order).json["state"] == state
        wait_for(lambda state=state: (board.pwm != (0, 0)) == (state == "running"), f"wheels as if {state}")
    assert send("stop").json["state"] == "idle"
    wait_for(lambda: board.pwm == (0, 0), "the stop")

    with served.lock:
        served.terminals["camera"].unplug()
    wait_for_state(served.path, "fault")
    send("goto", FAR).assert_refused("was lost", code=1)
    with served.lock:
        served.terminals["camera"].plug_in()
    assert send("reset").json["fault"] is None
    reset_until_idle(served.path)
    running.terminate()
    assert finish(running)[0] == 0
    send("stop").assert_refused("No controller", code=1)


def test_a_stop_during_booting_cancels_the_work(serve, processes, cli):
    served = serve()
    served.terminals["camera"].wire.disturb(drop=1.0)
    running = processes.start("run", "robot.toml", "--goto", FAR, "--json")
    wait_for_state(served.path, "booting")
    assert cli("send", "robot.toml", "stop").code == 0
    served.terminals["camera"].wire.disturb()
    code, _, err = finish(running)
    assert (code, err) == (1, "trundle: Stopped by trundle send.\n")
    assert served.commands() <= HARMLESS


@pytest.mark.parametrize("work", [[], ["--goto", IN_RING]], ids=["waiting", "working"])
def test_the_time_limit_ends_a_run_cleanly(simulated, cli, work):
    ran = cli("run", simulated, *work, "--for", 0.4, "--json").json
    assert ran["fault"] is None and 1 <= ran["ticks"] <= 22
    assert cli("inspect", "robot.flash", "--json").json["job"] == "navigate"
    assert not status(simulated)


def test_work_that_fails_exits_with_1_and_says_why(simulated, cli, end_trips):
    end_trips(failure=Failure("lost", "The floor is lava."))
    ran = cli("run", simulated, "--goto", IN_RING, "--json")
    assert (ran.code, report(ran)["fault"]) == (1, None)
    assert ran.err.endswith("trundle: The floor is lava.\n")


def test_a_missing_or_busy_port_changes_nothing(serve, cli, tmp_path):
    served = serve()
    before = files(tmp_path)
    with serial.Serial(str(tmp_path / "robot"), exclusive=True):
        cli("run", "robot.toml", "--goto", FAR).assert_refused(tmp_path / "robot", "busy")
    with served.lock:
        served.terminals["robot"].unplug()
    cli("run", "robot.toml").assert_refused(tmp_path / "robot", "does not exist")
    assert (files(tmp_path), served.robot.received) == (before, b"")


@pytest.mark.parametrize(
    "work, word",
    [
        (["--goto", IN_RING, "--goto", "5000,1"], "outside the view"),
        (["--goto", "1;2"], "not a point"),
        (["--start"], "no target"),
        (["--for", "nan"], "--for"),
    ],
)
def test_bad_work_changes_nothing(simulated, cli, tmp_path, work, word):
    before = files(tmp_path)
    cli("run", simulated, *work).assert_refused(word)
    assert files(tmp_path) == before


@pytest.mark.parametrize("work", [[], ["--goto", FAR]], ids=["waiting", "working"])
def test_a_full_disk_changes_nothing_and_moves_nothing(serve, cli, tmp_path, monkeypatch, work):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    served, before = serve(), files(tmp_path)
    monkeypatch.setattr(os, "fsync", full)
    cli("run", "robot.toml", *work).assert_refused("robot.flash", "No space")
    assert files(tmp_path) == before
    assert served.commands() <= HARMLESS


def test_a_damaged_image_is_reported_and_left_alone(simulated, cli, tmp_path):
    (tmp_path / "robot.flash").write_bytes(b"my notes")
    cli("run", simulated, "--for", 1).assert_refused("robot.flash")
    assert (tmp_path / "robot.flash").read_bytes() == b"my notes"


def test_driving_hardware_imports_nothing_heavy(serve, tmp_path):
    served, log = serve(), tmp_path / "log"
    command = [sys.executable, "-X", "importtime", "-m", "trundle.tools", "run", served.path, "--goto", FAR]
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as running:
        try:
            wait_for(lambda: served.powered, "motion")
        finally:
            running.terminate()
    imported = {line.rpartition("|")[2].strip() for line in log.read_text().splitlines()}
    assert {"numpy", "running"} <= imported
    assert not {"numba", "scipy", "matplotlib", "pydantic"} & imported


def test_a_sweeper_is_not_told_both_to_clean_and_to_go_somewhere(cli, tmp_path):
    (tmp_path / "robot.toml").write_text(SWEEP)
    cli("run", "robot.toml", "--goto", "1,0", "--start").assert_refused("--start", "--goto")
