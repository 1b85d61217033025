import pytest

from tests.bench import NAVIGATE, SIMULATED
from tests.tools.served import Served, patient
from trundle.controller.command import NO_COMMAND
from trundle.controller.core.mission import Progress
from trundle.controller.missions.navigate.mission import Navigate


@pytest.fixture
def serve(tmp_path):
    """Writes robot.toml, and serves its devices."""
    served = []

    def start(text=NAVIGATE):
        served.append(Served(tmp_path / "robot.toml", patient(text)))
        if board := getattr(served[-1].robot.device, "board", None):
            board.auto_stop = False  # so that every stop is the controller's or its guardian's
        return served[-1]

    yield start
    for each in served:
        each.close()


@pytest.fixture
def simulated(tmp_path):
    path = tmp_path / "robot.toml"
    path.write_text(SIMULATED)
    return path


@pytest.fixture
def end_trips(monkeypatch):
    """Makes each trip of a run in this process end on its first tick, in the given way."""

    def end(**how):
        def step(job, senses):
            job.abandon()
            return Progress(NO_COMMAND, finished=True, **how)

        monkeypatch.setattr(Navigate, "step", step)

    return end
