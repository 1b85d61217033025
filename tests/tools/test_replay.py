"""Replaying a recording, on one core and on several."""

import math
import os

import pytest

from tests.processes import finish, wait_for
from tests.tools.served import report, status, wait_for_state
from tests.tools.taped import Taped, rewrite
from trundle.controller.missions.navigate.mission import Navigate
from trundle.tools.labs.taped import CONFIGS
from trundle.tools.recording import recorder
from trundle.tools.recording.file import Reader
from trundle.tools.recording.messages import Start, TableHash, Tick
from trundle.tools.recording.player import Player
from trundle.tools.store.policies import factory_policy, write_policy

TARGET = "420,240"


@pytest.mark.parametrize("job", CONFIGS)
def test_a_run_and_the_last_seconds_before_its_fault_replay_exactly(tmp_path, cli, job):
    taped = Taped(tmp_path, job).work(1100).fail("The cat sat on it.").close()
    ticks = [it for it in Reader(taped.fault_path) if isinstance(it, Tick)]
    assert sum(any(it.speed_m_s for it in (tick.drive, *tick.drives)) for tick in ticks) > 50
    for path, ticks in [(taped.path, 1101), (taped.fault_path, 601)]:
        replayed = cli("replay", path, "--json").json
        assert (replayed["identical"], replayed["ticks"], replayed["complete"]) == (True, ticks, True)
        assert replayed["table_sha256"] == taped.table_sha256 and "The cat sat on it." in replayed["fault"]


def test_what_was_known_of_the_site_is_replayed_too(tmp_path, cli):
    site = Taped(tmp_path).work(1500).close().job.snapshot()[1]
    path = Taped(tmp_path, site=site).work(600).close().path
    assert cli("replay", path).code == 0
    rewrite(path, lambda it: it._replace(site={}) if isinstance(it, Start) else it)
    assert cli("replay", path).code == 1


def nudge(message):
    if isinstance(message, Tick) and message.number == 77:
        speed_m_s = math.nextafter(message.drive.speed_m_s, 1)
        return message._replace(drive=message.drive._replace(speed_m_s=speed_m_s))
    return message


@pytest.mark.parametrize(
    "change, tick, word",
    [
        (nudge, 77, "command's speed_m_s"),
        (lambda it: TableHash("0") if isinstance(it, TableHash) else it, 199, "table"),
    ],
)
def test_the_first_difference_is_named(tmp_path, cli, change, tick, word):
    rewrite(Taped(tmp_path).work(200).close().path, change)
    replayed = cli("replay", "run.mcap", "--json")
    assert (replayed.code, report(replayed)["first_difference"]) == (1, tick)
    assert f"tick {tick} differs: the {word}" in replayed.err and "code is the same" in replayed.err
    assert (report(replayed)["ticks"], report(replayed)["recorded_ticks"]) == (tick + 1, 200)


@pytest.fixture
def in_stretches(tmp_path, monkeypatch):
    """A recording with a checkpoint after every 50 ticks, on a computer with two cores."""
    monkeypatch.setattr(recorder, "CHECKPOINT_EVERY_TICKS", 50)
    monkeypatch.setattr("trundle.tools.recording.tape.KEEP_EVERY_CHECKPOINTS", 1)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {0, 1})
    return Taped(tmp_path).work(120).fail("The cat sat on it.").work(100).close().path


def test_several_cores_report_what_one_does(in_stretches, cli, monkeypatch):
    played, play = [], Player.play
    monkeypatch.setattr(Player, "play", lambda *given: played.append(1) or play(*given))
    by_several = cli("replay", in_stretches, "--json").json
    assert not played  # by this process
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {0})
    assert cli("replay", in_stretches, "--json").json == by_several
    assert played and (by_several["ticks"], by_several["fault"]) == (221, "The cat sat on it.")


def test_a_difference_in_a_later_stretch_is_named(in_stretches, cli):
    rewrite(in_stretches, nudge)
    assert report(cli("replay", in_stretches, "--json"))["first_difference"] == 77


def test_ticks_that_are_missing_before_a_checkpoint_are_noticed(in_stretches, cli):
    rewrite(in_stretches, lambda it: None if isinstance(it, Tick) and 10 <= it.number < 50 else it)
    assert not report(cli("replay", in_stretches, "--json"))["identical"]


def test_a_crash_leaves_a_recording_that_crashes_the_same_way(simulated, cli, monkeypatch):
    step = Navigate.step
    monkeypatch.setattr(Navigate, "step", lambda job, senses: 1 / 0)
    ran = cli("run", simulated, "--goto", TARGET, "--json")
    assert ran.code == 1 and report(ran)["fault_recording"] in ran.err
    replayed = cli("replay", "robot.fault.mcap", "--json").json
    assert replayed["identical"] and "ZeroDivisionError" in replayed["crash"]
    monkeypatch.setattr(Navigate, "step", step)
    assert "the replay did not" in cli("replay", "robot.fault.mcap").err


def test_a_real_run_replays_across_a_change_of_policy_and_after_a_kill(serve, processes, cli, tmp_path):
    config = serve().path
    policy = factory_policy("navigate").copy()
    policy.table[:] = policy.table[:, ::-1]
    write_policy(tmp_path / "other.policy", policy)
    running = processes.start("run", config, "--record", "run.mcap", "--json")
    wait_for_state(config, "idle")
    assert cli("flash", "other.policy", "robot.flash").code == 0
    assert "Now using" in wait_for(
        lambda: "Now" in (line := running.stderr.readline()) and line, "the change"
    )
    ticks = cli("send", config, "goto", "250,150", "--json").json["ticks"]
    wait_for(lambda: status(config)["ticks"] > ticks + 60, "some driving")
    running.terminate()
    ran = finish(running)[1]
    replayed = cli("replay", "run.mcap", "--json").json
    assert (replayed["ticks"], replayed["complete"]) == (ran["ticks"], True)
    assert replayed["table_sha256"] == cli("inspect", "robot.flash", "--json").json["table_sha256"]

    running = processes.start("run", config, "--record", "run.mcap", "--goto", "250,150")
    wait_for(lambda: status(config).get("ticks", 0) > 75, "some driving")
    running.kill()
    running.wait()
    killed = cli("replay", "run.mcap", "--json").json
    assert killed["ticks"] >= 25 and not killed["complete"]
    assert cli("replay", "run.previous.mcap", "--json").json == replayed
