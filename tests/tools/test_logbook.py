"""Results and changes of policy, which last through a restart, and what the dashboard makes of them."""

from pathlib import Path

import numpy as np
import pytest

from tests.bench import SIMULATED
from tests.tools.taped import Taped
from trundle.hal.flash import BLOCK_BYTES
from trundle.tools.dashboard.latest import Latest
from trundle.tools.dashboard.learning import record
from trundle.tools.dashboard.messages import Learned, Setup
from trundle.tools.dashboard.policies import Policies
from trundle.tools.store import logbook, wear
from trundle.tools.store.logbook import Flashed, Result, logbook_of, note, read_logbook
from trundle.tools.store.policies import factory_policy, write_policy
from trundle.tools.sweep import history

RUN = "run", "robot.toml", "--virtual-time", "--json", "--goto", "420,240"


def trip(number):
    return Result("2020-01-01T00:00:00+00:00", "goto", "done", None, number, 1, [1.0])


def test_finished_and_abandoned_work_differ_and_a_torn_line_spoils_neither(cli):
    Path("robot.toml").write_text(SIMULATED)
    cli(*RUN, "--for", 1)
    with Path("robot.flash.logbook").open("ab") as file:
        file.write(b'\r\n{"type":"Result","ended":"20\xff')
    cli(*RUN)
    done, stopped = cli("history", "robot.toml", "--json").json["trips"]
    assert (done["outcome"], done["arrivals"], len(done["time_ratios"])) == ("done", 1, 1)
    assert (stopped["outcome"], stopped["why"]) == ("stopped", "Stopped by --for.")


def test_it_stays_small_and_keeps_its_first_trips_and_its_names(tmp_path, monkeypatch):
    monkeypatch.setattr(logbook, "LARGEST_BYTES", 40_000)
    note(flash := tmp_path / "robot.flash", Flashed("then", 1, "mine"))
    for number in range(1000):
        note(flash, trip(number))
    name, *trips = read_logbook(flash)
    assert logbook_of(flash).stat().st_size <= 40_000 and name.name == "mine"
    assert [it.seconds for it in (*trips[:10], trips[-1])] == [*range(10), 999]


@pytest.mark.parametrize(("every_s", "loses"), [(5, False), (1, True)])
def test_work_that_ends_all_the_time_is_written_in_batches(tmp_path, monkeypatch, caplog, every_s, loses):
    batches = []
    monkeypatch.setattr(logbook, "note", lambda flash, *results: batches.append(results))
    book, times_s = logbook.Logbook(tmp_path / "robot.flash"), range(0, wear.DAY_S, every_s)
    for now_s in times_s:
        book.add(trip(now_s), now_s)
    book.write()
    written = [it for batch in batches for it in batch]
    cost_bytes = BLOCK_BYTES * len(batches) + 2 * sum(len(logbook._line(it)) for it in written)
    assert cost_bytes == pytest.approx(wear.LOGBOOK_BYTES_A_DAY + wear.LOGBOOK_BURST_BYTES, rel=0.005)
    assert (len(written) < len(times_s), written[-1].seconds) == (loses, times_s[-1])
    assert caplog.text.count("spare the card") == loses


def test_a_result_that_had_to_wait_is_written_before_the_run_ends(cli, monkeypatch):
    monkeypatch.setattr(logbook, "LOGBOOK_BURST_BYTES", 0)
    Path("robot.toml").write_text(SIMULATED)
    cli(*RUN, "--for", 1)
    assert len(cli("history", "robot.toml", "--json").json["trips"]) == 1


def test_long_results_do_not_have_it_thinned_again_and_again(tmp_path, monkeypatch):
    monkeypatch.setattr(logbook, "LARGEST_BYTES", 40_000)
    sizes_bytes, flash = [], tmp_path / "robot.flash"
    for number in range(200):
        note(flash, Result("then", "goto", "stuck", "why " * 100, number, 0, []))
        sizes_bytes.append(logbook_of(flash).stat().st_size)
    assert 0 < np.count_nonzero(np.diff(sizes_bytes) <= 0) <= 4 and read_logbook(flash)[-1].seconds == 199


def test_pictures_of_cleans_are_rationed_and_resume(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(history, "CLEANS_BURST_BYTES", 1000)
    floor = Taped(tmp_path, "sweep").work(50).close().job.scene()["floor"]
    cleans = history.Cleans(flash := tmp_path / "robot.flash")
    for now_s in 0, 1, 3600:
        cleans.add(history.Record("then", "done", None, now_s, 1.0, 1.0, 0, []), floor, now_s)
    assert [it["seconds"] for it in history.read_history(flash)] == [3600, 0] and "wear" in caplog.text


def test_a_policy_that_fails_its_trial_is_named_afterwards(cli):
    Path("robot.toml").write_text(SIMULATED)
    cli(*RUN)
    still = factory_policy("navigate")
    still.table[:], still.table[:, 0] = -1e6, 0  # it only ever turns on the spot
    still.sections["good_table"][:] = still.table
    write_policy(Path("dizzy.policy"), still)
    Path("robot.toml").write_text(SIMULATED + "[learning]\nonline = false\n")
    cli("flash", "dizzy.policy", "robot.flash")
    assert [cli(*RUN).code for _ in range(2)] == [1, 1]
    latest = Latest(Setup(Path("robot.toml"), Path("robot.flash").absolute(), "navigate", "", lan=False))
    latest.take(Learned(still, 0))
    told = Policies(latest).describe()
    assert (told["name"], told["verdict"]["name"], told["verdict"]["failure"]) == (
        "factory",
        "dizzy",
        "has failed twice",
    )


@pytest.mark.parametrize(
    ("first", "last", "count", "words"),
    [(1.6, 1.1, 10, "faster"), (1.1, 1.6, 10, "slower"), (1.3, 1.3, 10, "No clear"), (9, 1, 2, "Too early")],
)
def test_learning_is_said_to_have_helped_only_beyond_chance(first, last, count, words):
    ratios = np.random.default_rng(0).normal([first] * count + [last] * count, 0.15).tolist()
    assert words in record("navigate", [{"time_ratios": [it]} for it in reversed(ratios)])["verdict"]
