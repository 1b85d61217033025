import fcntl
import gc
import json
import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings
from numba.core.dispatcher import Dispatcher

from tests.processes import PATIENT_FREEZE_S, Processes
from trundle.hal.guardian import FREEZE_S
from trundle.tools.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
# Containers often set it. Each of the hundreds of processes that the tests start would compile its libraries.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@pytest.fixture(scope="session", autouse=True)
def _one_worker_compiles():
    """The others wait for its cache. Each compiling the same kernel would add minutes."""
    compile_alone = Dispatcher.compile

    def compile_in_turn(kernel, signature):
        if not kernel.stats.cache_path:
            return compile_alone(kernel, signature)
        with Path(kernel.stats.cache_path, f"{kernel.__qualname__}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            return compile_alone(kernel, signature)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Dispatcher, "compile", compile_in_turn)
        yield


@pytest.fixture(scope="session", autouse=True)
def _own_home(tmp_path_factory):
    """A network's nodes keep a key there."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        yield


def _set_freeze_limit(patch, limit_s):
    patch.setattr("trundle.tools.running.run.FREEZE_S", limit_s)
    patch.setattr("trundle.hal.guardian.FREEZE_S", limit_s)
    patch.setenv("TESTS_FREEZE_S", str(limit_s))


@pytest.fixture(scope="session", autouse=True)
def _patient_with_freezes():
    """A busy machine can starve any run for the 0.3 s that are rightly a fault."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(__file__).with_name("patience")), prepend=os.pathsep)
        _set_freeze_limit(patch, PATIENT_FREEZE_S)
        yield


@pytest.fixture
def true_freeze_limit(monkeypatch):
    _set_freeze_limit(monkeypatch, FREEZE_S)


@pytest.fixture(autouse=True)
def _short_collections():
    """A pass over all that earlier tests loaded would stall an emulator's thread, or a tick, for too long."""
    gc.freeze()
    yield
    gc.collect()


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    def assert_refused(self, *words, code=2):
        """One line on stderr, which has all these words, and nothing on stdout."""
        assert (self.code, self.out) == (code, ""), self
        assert len(self.err.splitlines()) == 1, self.err
        for word in words:
            assert str(word) in self.err


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return Outcome(ended.value.code or 0, *capsys.readouterr())

    return call


@pytest.fixture
def processes(tmp_path):
    """Starts the command line as real processes, and ends them after the test."""
    started = Processes(tmp_path)
    yield started
    started.end_all()
