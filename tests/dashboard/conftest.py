import dataclasses

import pytest

from tests.dashboard.live import NAVIGATE, Live
from tests.processes import Processes
from trundle.tools.store.policies import factory_policy, write_policy


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dashboard")
    processes = Processes(folder)
    try:
        live = Live.of(processes, folder / "<img src=x>.toml", NAVIGATE)
        live.flash = folder / "robot.flash"
        yield live
        code, _, err = live.end()
        assert code == 0 and "Traceback" not in err, err
    finally:
        processes.end_all()


@pytest.fixture
def live(shared):
    """One navigating robot serves a whole module, and is idle at the start of each test."""
    shared.rest()
    return shared


@pytest.fixture
def other_policy(tmp_path):
    """A good policy's file, whose table is not the factory's."""
    policy = factory_policy("navigate")
    policy.table[:] += 1
    write_policy(tmp_path / "other.policy", dataclasses.replace(policy, training={"curve": "<b>odd</b>"}))
    return tmp_path / "other.policy"
