"""What the speed benchmark's figures rest on. No test here measures speed."""

import sys
import venv
from pathlib import Path

import pytest

from trundle.hal.errors import BadInput
from trundle.tools.benchmarks.peers.asking import DONKEYCAR, PYTHON_VARIABLE, Peer, ask, beside
from trundle.tools.benchmarks.peers.theirs import drift_ms
from trundle.tools.benchmarks.training import RECIPES
from trundle.tools.store.policies import FACTORY

DOCS = Path(__file__).parents[2] / "docs"
ABSENT = Peer("Nobody", "no_such_peer", 1)
PRETEND_DONKEYCAR = """
print("a greeting")
class Vehicle:
    def add(self, part): self.part = part
    def start(self, rate_hz, max_loop_count): [self.part.run() for _ in range(max_loop_count)]
"""


@pytest.fixture(autouse=True)
def no_peers_yet(monkeypatch):
    monkeypatch.delenv(PYTHON_VARIABLE, raising=False)
    ask.cache_clear()


def test_every_factory_policy_is_rebuilt_as_the_docs_say():
    assert set(RECIPES) == {path.stem for path in FACTORY.glob("*.policy")}
    lines = [line.split() for page in DOCS.glob("*.md") for line in page.read_text().splitlines()]
    for name, recipe in RECIPES.items():
        words = f"trundle {recipe} --out tools/factory/{name}.policy".split()
        assert sorted(words) in map(sorted, lines)


def test_drift_is_what_adds_up_and_not_what_is_made_good():
    assert drift_ms([5.0, 5.021, 5.042], 0.02) == pytest.approx(2.0)
    assert drift_ms([5.0, 5.035, 5.04], 0.02) == pytest.approx(0.0)


def test_a_missing_peer_is_said_to_be_and_a_missing_interpreter_is_refused(monkeypatch):
    assert beside(1.0, ABSENT, quick=True) == ("Nobody: not installed", "-", "-")
    monkeypatch.setenv(PYTHON_VARIABLE, "/nowhere/python")
    with pytest.raises(BadInput, match=PYTHON_VARIABLE):
        ask(ABSENT, quick=False)


def test_a_peer_runs_under_an_interpreter_that_lacks_trundle(monkeypatch, tmp_path):
    venv.create(tmp_path, symlinks=True)
    packages = tmp_path / "lib" / "python{}.{}".format(*sys.version_info) / "site-packages"
    (packages / "donkeycar.py").write_text(PRETEND_DONKEYCAR)
    (about := packages / "donkeycar-7.dist-info").mkdir()
    (about / "METADATA").write_text("Name: donkeycar\nVersion: 7\n")
    (about / "top_level.txt").write_text("donkeycar\n")
    monkeypatch.setenv(PYTHON_VARIABLE, str(tmp_path / "bin" / "python"))
    name, figures = ask(DONKEYCAR, quick=False)
    assert (name, figures["ticks"]) == ("donkeycar 7", DONKEYCAR.amount)
    assert figures["peak_mb"] > 1
