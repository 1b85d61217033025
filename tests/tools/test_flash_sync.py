"""A run and its flash image: saves, flashing under a running controller, and trials."""

import dataclasses
import os

import pytest

from tests.bench import Bench
from tests.processes import finish, wait_for
from tests.tools.served import status, wait_for_state
from tests.tools.taped import Taped
from trundle.controller.command import NO_COMMAND
from trundle.controller.core.mission import Progress
from trundle.controller.failure import Failure
from trundle.controller.missions.navigate.methods import blank_policy
from trundle.hal.flash_file import FileFlash
from trundle.tools.store.flash_sync import FlashSync
from trundle.tools.store.images import create_image, open_image
from trundle.tools.store.policies import factory_policy, read_policy, write_policy
from trundle.tools.store.simulated import MARK, site_for_run

NOTHING = Progress(NO_COMMAND)
TARGET = "420,240"


def other_policy():
    policy = factory_policy("navigate").copy()
    policy.table[0, 0] += 1
    return dataclasses.replace(policy, updates=0)


class Kept:
    """A flash in virtual time, and a job that learns when it is told to."""

    def __init__(self, path, save_every_s=60):
        self.path, self.updates, self.now_s, self.site = path, 0, 0.0, {}
        self.flash = FlashSync(path, "navigate", lambda: factory_policy("navigate"), save_every_s)
        self.adopt(self.flash.policy)
        self.flash.create().result()

    def adopt(self, policy):
        self.policy = policy.copy()

    def snapshot(self):
        return self.policy.copy(), dict(self.site)

    def learn(self):
        self.policy.table[1, 1] += 1
        self.updates += 1

    def tick(self, seconds, progress=NOTHING, at_rest=False):
        self.now_s += seconds
        adopted = self.flash.after_tick(self, progress, self.now_s, at_rest=at_rest)
        self.flash._worker.submit(int).result()
        return adopted

    def rest(self):
        return [self.tick(1, at_rest=True) for _ in range(3)]

    def stored(self):
        """The directory, and the table in use."""
        with open_image(self.path) as image:
            return image.directory, image.policy().table_sha256()


@pytest.fixture
def kept(tmp_path):
    return Kept(tmp_path / "robot.flash")


def test_saves_are_rate_limited_and_the_exit_saves_the_rest(kept):
    for _ in range(200):
        kept.learn()
        kept.tick(1)
    assert kept.stored()[0].sequence == 1 + 3
    assert kept.flash.close(kept) is None
    assert kept.stored()[1] == kept.policy.table_sha256()


def test_only_news_is_written_and_site_data_is_news(kept):
    kept.site = {"centre": (1, 2)}
    for _ in range(5):
        kept.tick(60)
    assert (kept.stored()[0].sequence, kept.stored()[0].site) == (2, {"centre": [1, 2]})
    again = Kept(kept.path)
    again.site = {"centre": (1, 2)}
    again.flash.close(again)
    assert kept.stored()[0].sequence == 2


def test_a_job_may_ask_for_a_save_at_once_but_cannot_wear_the_card_out(kept):
    for tick in range(200):
        kept.site = {"tick": tick}
        kept.tick(0.02, Progress(NO_COMMAND, save=True))
    assert kept.stored()[0].site == {"tick": 0}
    kept.tick(2)
    assert (kept.stored()[0].sequence, kept.stored()[0].site) == (3, {"tick": 199})


def test_credit_on_every_tick_is_not_a_write_on_every_tick(kept):
    with open_image(kept.path, write=True) as image:
        image.install(other_policy())
    kept.rest()
    for _ in range(1024):
        kept.tick(0.02, Progress(NO_COMMAND, credit=1 / 1024))
    kept.flash.close(kept)
    assert kept.stored()[0].active.trial is None
    assert kept.stored()[0].sequence <= 2 + 10


def test_flashing_and_rolling_back_under_a_busy_job_lose_nothing(kept):
    with open_image(kept.path, write=True) as image:
        image.install(other_policy())
    for _ in range(3):
        kept.learn()
        assert kept.tick(60) is None
    kept.learn()
    first = kept.policy.table_sha256()
    kept.rest()
    assert kept.policy.table_sha256() == kept.stored()[1] == other_policy().table_sha256()
    kept.learn()
    second = kept.policy.table_sha256()
    for expected in (first, second):
        with open_image(kept.path, write=True) as image:
            image.roll_back()
        kept.rest()
        assert kept.policy.table_sha256() == kept.stored()[1] == expected


def test_an_image_deleted_during_a_run_is_made_again_and_kept_up(kept):
    kept.path.unlink()
    for _ in range(4):
        kept.learn()
        kept.tick(60)
    kept.learn()
    assert not any(kept.rest())
    kept.flash.close(kept)
    assert kept.stored()[1] == kept.policy.table_sha256()


def test_learning_is_rescued_when_the_image_is_ruined(kept, cli):
    kept.learn()
    kept.path.write_bytes(b"ruined")
    assert "robot.flash.rescued.policy" in kept.flash.close(kept)
    rescued = cli("inspect", "robot.flash.rescued.policy", "--json").json
    assert (rescued["table_sha256"], kept.path.read_bytes()) == (kept.policy.table_sha256(), b"ruined")


def test_flashing_under_a_real_controller_keeps_both_tables(simulated, processes, cli, tmp_path, kept):
    kept.site = Taped(tmp_path).work(1500).close().job.snapshot()[1]  # so that it need not commission
    kept.site[MARK] = True
    kept.flash.close(kept)
    write_policy(tmp_path / "other.policy", other_policy())
    running = processes.start("run", simulated, "--json")
    wait_for_state(simulated, "idle")
    assert cli("send", simulated, "goto", TARGET).code == 0
    wait_for(lambda: status(simulated)["updates"], "learning")
    assert cli("send", simulated, "pause").code == 0
    assert cli("flash", "other.policy", "robot.flash").code == 0
    assert cli("send", simulated, "stop").code == 0
    assert other_policy().table_sha256()[:12] in next(it for it in running.stderr if "Now using" in it)
    running.terminate()
    code, ran, _ = finish(running)
    assert code == 0
    image = cli("inspect", "robot.flash", "--json").json
    assert image["table_sha256"] == other_policy().table_sha256()
    assert image["fallback"]["updates"] == factory_policy("navigate").updates + ran["updates"]


@pytest.fixture
def on_trial(simulated, cli, tmp_path):
    write_policy(tmp_path / "other.policy", other_policy())
    assert cli("run", simulated, "--for", 0).code == cli("flash", "other.policy", "robot.flash").code == 0
    return lambda: cli("inspect", "robot.flash", "--json").json


def test_five_arrivals_over_several_runs_confirm_a_policy(simulated, cli, on_trial, end_trips):
    end_trips(credit=0.2)
    for _ in range(5):
        assert on_trial()["trial"]
        ran = cli("run", simulated, "--goto", TARGET)
    assert ran.code == 0 and "confirmed" in ran.err
    assert (on_trial()["trial"], on_trial()["table_sha256"]) == (None, other_policy().table_sha256())


def test_two_failed_runs_revert_a_policy(simulated, cli, on_trial, end_trips):
    end_trips(failure=Failure("lost", "It got lost."), blame=True)
    for _ in range(2):
        assert on_trial()["table_sha256"] == other_policy().table_sha256()
        ran = cli("run", simulated, "--goto", TARGET)
    assert ran.code == 1 and "reverted" in ran.err
    assert on_trial()["table_sha256"] == factory_policy("navigate").table_sha256()


@pytest.mark.parametrize("method", ["default", "paper"])
def test_a_day_of_any_work_writes_under_a_third_of_a_gigabyte(tmp_path, monkeypatch, method):
    create_image(tmp_path / "robot.flash", blank_policy(method), on_trial=False)
    kept, written, hours = Kept(tmp_path / "robot.flash", save_every_s=120), [], 1.5
    monkeypatch.setattr(FileFlash, "sync", lambda flash: None)
    monkeypatch.setattr(FileFlash, "erase", lambda flash, first, blocks: written.append(4096 * blocks))
    for step in range(round(hours * 720)):
        kept.learn()
        kept.site["step"] = step
        kept.tick(5, NOTHING._replace(save=True), at_rest=step % 4 > 1)
    burst_bytes = 1e6  # which is spent only once
    assert 0.2e9 < (sum(written) - burst_bytes) * 24 / hours < 0.3e9


def test_a_flash_that_cannot_be_written_is_reported_until_it_can(kept):
    kept.site["new"] = 1
    moved = kept.path.rename(kept.path.with_name("moved"))
    assert "robot.flash" in kept.flash.save_site(kept, 0.0).result() == kept.flash.trouble
    moved.rename(kept.path)
    assert (kept.flash.save_site(kept, 1.0).result(), kept.flash.trouble) == (None, None)
    assert kept.stored()[0].site == {"new": 1}


def test_what_is_learned_under_a_policy_that_was_flashed_over_is_exported(tmp_path, caplog):
    create_image(tmp_path / "robot.flash", factory_policy("navigate"), on_trial=False)
    with open_image(tmp_path / "robot.flash", write=True) as image:
        image.install(other_policy())
    kept = Kept(tmp_path / "robot.flash")
    kept.learn()
    with open_image(kept.path, write=True) as image:
        image.install(blank_policy("default"))
    kept.rest()
    (exported,) = tmp_path.glob("*.policy")
    assert read_policy(exported).table[1, 1] == other_policy().table[1, 1] + 1
    assert str(exported) in caplog.text


def test_dropped_policies_are_named_and_few_and_those_that_learned_are_kept_longest(kept, cli, tmp_path):
    kept.learn()
    kept.flash.close(kept)
    named = []
    for number in range(9):
        policy = other_policy()
        policy.table[0, 1] = number
        write_policy(tmp_path / "new.policy", policy)
        named += cli("flash", "new.policy", "robot.flash", "--json").json["exported"]
        with open_image(kept.path, write=True) as image:
            image.judge(image.directory.active.lineage, 1.0, 0, None)
    assert len(named) == 8 and len(list(tmp_path.glob("*.dropped-*.policy"))) == 5
    assert read_policy(tmp_path / named[0]).table_sha256() == kept.policy.table_sha256()


def test_a_simulated_run_leaves_a_real_robots_image_alone(simulated, cli, tmp_path):
    bench = Bench().boot()
    assert bench.go((250, 60)) is None
    assert Kept(tmp_path / "robot.flash").flash.in_use
    with open_image(tmp_path / "robot.flash", write=True) as image:
        image.save(image.directory.active.lineage, *bench.job.snapshot())
    before = (tmp_path / "robot.flash").read_bytes()
    outcome = cli("run", simulated, "--for", 0.5)
    assert outcome.code == 0 and "robot.simulated.flash" in outcome.err
    assert (tmp_path / "robot.flash").read_bytes() == before


def test_a_save_is_on_the_card_before_it_is_called_saved(kept, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda it: synced.append(os.fstat(it).st_ino))
    kept.site["new"] = 1
    assert kept.flash.save_site(kept, 0.0).result() is None and synced == [kept.path.stat().st_ino]


def test_a_real_robot_takes_nothing_from_a_simulated_ones_site():
    site = {"camera": {"commissioned": True}}
    assert site_for_run(site_for_run(site, simulated=True), simulated=False) == {}
    assert site_for_run(site, simulated=False) == site
