"""`trundle flash` with several targets."""

import dataclasses
import json
import socket
import threading
from pathlib import Path

import pytest

from tests.dashboard.live import NAVIGATE, Live
from tests.processes import wait_for
from tests.tools.test_flash_sync import NOTHING, Kept, other_policy
from trundle.tools.fleet import rollout
from trundle.tools.store.images import create_image, open_image
from trundle.tools.store.policies import factory_policy, write_policy

OLD, NEW = factory_policy("navigate").table_sha256(), other_policy().table_sha256()


@pytest.fixture
def flash(cli, monkeypatch):
    """Gives the exit code, and each target's outcome and table."""
    write_policy(Path("new.policy"), other_policy())
    for name in ("a.flash", "b.flash"):
        create_image(Path(name), factory_policy("navigate"), on_trial=False)
    monkeypatch.setattr(rollout, "LOOK_EVERY_S", 0.01)

    def call(*arguments):
        outcome = cli("flash", "new.policy", *arguments, "--json")
        assert "token=" not in outcome.out + outcome.err
        return outcome.code, [
            (it["outcome"], it["table_sha256"]) for it in json.loads(outcome.out)["targets"]
        ]

    return call


@pytest.fixture
def worker(flash):
    """A controller on first.flash, whose work on any new policy goes as the test says."""
    kept, done = Kept(Path("first.flash").absolute()), threading.Event()
    kept.work = NOTHING

    def run():
        while not done.wait(0.005):
            kept.tick(0.2, NOTHING if kept.policy.table_sha256() == OLD else kept.work, at_rest=True)

    (thread := threading.Thread(target=run)).start()
    yield kept
    done.set()
    thread.join()
    kept.flash.close(kept)


def contents():
    return {path: path.read_bytes() for path in Path().glob("*.flash")}


def test_five_with_one_dead_and_one_busy(flash, cli, processes, tmp_path):
    idle, busy = (
        Live.of(
            processes,
            tmp_path / f"{name}.toml",
            NAVIGATE.replace("robot.flash", f"{name}.flash") + "[learning]\nonline = false\n",
        )
        for name in ("idle", "busy")
    )
    assert [busy.order("goto", point_px=[250, 130]).status_code, busy.order("pause").status_code] == [
        200,
        200,
    ]
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        fleet = "a.flash", f"127.0.0.1:{unheard.getsockname()[1]}#token=x", "busy.flash", idle.url, "c.flash"
        done, rest = ("flashed", NEW), [("unreachable", None), ("busy", OLD)]
        assert flash(*fleet) == (1, [done, *rest, done, done])
        assert idle.get("learning")["table_sha256"] == NEW
        assert flash(idle.url, "a.flash", "--wait-for-trial", 0)[1][0] == ("unproven", NEW)
        before, same = contents(), ("unchanged", NEW)
        assert flash(*fleet) == (1, [same, *rest, same, same])
        assert {**contents(), Path("busy.flash"): 0} == {**before, Path("busy.flash"): 0}
        assert flash(busy.url, "a.flash") == (1, [("busy", OLD), same])
        text = cli("flash", "new.policy", *fleet)
        assert "busy  " + OLD[:12] in text.out and "2 of 5 targets" in text.err and "is at work" in text.err
    busy.rest()
    wait_for(lambda: flash("busy.flash", "a.flash")[0] == 0, "the busy one")
    wait_for(lambda: busy.get("learning")["table_sha256"] == NEW, "its dashboard")
    for live in (idle, busy):
        live.end()


def test_repeating_it_keeps_what_has_been_learned_and_the_fallback(flash):
    assert flash("a.flash", "b.flash")[0] == 0
    with open_image(Path("a.flash"), write=True) as image:
        learned = image.policy().copy()
        learned.table[1, 1] += 1
        image.save(image.directory.active.lineage, learned, {})
    before = contents()
    assert flash("a.flash", "b.flash") == (0, [("unchanged", learned.table_sha256()), ("unchanged", NEW)])
    assert contents() == before
    policy = other_policy()
    write_policy(
        Path("new.policy"), dataclasses.replace(policy, settings=policy.settings | {"alpha": 0.0123})
    )
    assert flash("a.flash", "b.flash") == (0, [("flashed", NEW)] * 2)


@pytest.mark.parametrize(
    ("last", "words"),
    [
        ("sweep.flash", "sweep job"),
        ("new.policy", "not a flash image"),
        ("./a.flash", "more than once"),
        ("127.0.0.1:9", "token"),
        ("127.0.0.1", "token"),
        ("127.0.0.1/#token=!", "token"),
        ("localhost#token=!", "token"),
    ],
)
def test_a_mistake_in_any_target_changes_none(flash, cli, last, words):
    create_image(Path("sweep.flash"), factory_policy("sweep-ranger"), on_trial=False)
    before = contents()
    cli("flash", "new.policy", "a.flash", "c.flash", last).assert_refused(words)
    assert contents() == before


def test_a_damaged_or_unmounted_image_does_not_hold_up_the_rest(flash):
    Path("b.flash").write_bytes(bytes(Path("b.flash").stat().st_size))
    assert flash("b.flash", "away/c.flash", "a.flash") == (
        1,
        [("unreachable", None)] * 2 + [("flashed", NEW)],
    )


@pytest.mark.parametrize(
    ("work", "wait_s", "expected"),
    [
        ({"credit": 0.2}, 60, (0, [("flashed", NEW), ("flashed", NEW)])),
        ({"blame": True}, 60, (1, [("held back", OLD), ("reverted", OLD)])),
        ({}, 0.1, (1, [("held back", OLD), ("unproven", NEW)])),
    ],
    ids=["confirmed", "reverted", "too long"],
)
def test_the_rest_wait_for_the_trial_of_the_first_running_one(flash, worker, work, wait_s, expected):
    worker.work = NOTHING._replace(**work)
    assert flash("a.flash", "first.flash", "--wait-for-trial", wait_s) == expected


def test_a_trial_needs_a_running_controller(flash, cli):
    before = contents()
    cli("flash", "new.policy", "a.flash", "b.flash", "--wait-for-trial", 60).assert_refused("running", code=1)
    assert contents() == before


def test_a_networks_agents_are_targets(flash, tmp_path):
    from trundle.tools.labs.network import Lab
    from trundle.tools.network.certificates import certify

    certify(tmp_path / "keys", ["robot", "hall", "attic"])
    with Lab(tmp_path, ["hall", "attic"], tmp_path / "keys").serving() as lab:
        lab.start("hall")
        lab.start("robot")
        lab.until(lambda: lab.status().get("agents") == ["hall"])
        assert flash("robot.toml", "attic.toml") == (1, [("flashed", NEW), ("unreachable", None)])
        with open_image(Path("hall.flash")) as image:
            assert image.policy().table_sha256() == NEW
        before = contents()
        assert flash("hall.toml") == (0, [("unchanged", None)]) and contents() == before
        with open_image(Path("hall.flash"), write=True) as image:
            image.roll_back()
        wait_for(lambda: flash("hall.toml") == (0, [("flashed", NEW)]), "it to be flashed again")
