"""`trundle run --virtual-time`, on the example of an own simulator and on the built-in one."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.bench import SIMULATED
from trundle.controller.learning.actions import FAST, LEVEL
from trundle.tools.store.policies import factory_policy, write_policy

EXAMPLE = Path(__file__).parents[2] / "examples" / "own-simulator"
RUN = ("run", "robot.toml", "--virtual-time", "--json")


@pytest.fixture
def world(tmp_path):
    for name in ("robot.toml", "my_world.py"):
        shutil.copy(EXAMPLE / name, tmp_path)
    path = tmp_path / "my_world.py"
    path.write_text(f"import random\nrandom.seed(0)\nopen('runs', 'a').write('x')\n{path.read_text()}")
    return path


def test_the_example_arrives_keeps_what_it_learns_and_replays(cli, world):
    first = cli(*RUN, "--goto", "500,120", "--goto", "150,350", "--record", "run.mcap").json
    assert (first["arrivals"], first["overruns"], Path("runs").read_text()) == (2, 0, "x")
    assert cli("replay", "run.mcap", "--json").json["identical"]
    idle = cli(*RUN, "--for", 1).json
    assert idle["commissioned"] and not Path("robot.simulated.flash").exists()


def test_the_time_limit_is_in_virtual_seconds(cli):
    Path("robot.toml").write_text(SIMULATED)
    assert cli(*RUN, "--for", 120).json["ticks"] == pytest.approx(6000, abs=3)


def test_a_driver_that_does_not_say_that_it_is_simulated_is_refused(cli, world):
    world.write_text(world.read_text().replace("SIMULATED = True", ""))
    cli(*RUN).assert_refused("my_world.py", "SIMULATED = True")
    Path("robot.toml").write_text(
        'job = "sweep"\nflash = "robot.flash"\nrobot = {driver = "roomba", port = "x"}'
    )
    cli(*RUN).assert_refused("roomba", "may be real")
    assert not Path("robot.flash").exists()


def test_an_own_simulator_leaves_a_real_robots_image_alone(cli, world):
    simulated = world.read_text()
    world.write_text(simulated.replace("SIMULATED = True", ""))
    assert cli("run", "robot.toml", "--for", 0.3).code == 0
    real = Path("robot.flash").read_bytes()
    world.write_text(simulated)
    assert cli(*RUN, "--goto", "500,120").json["arrivals"] == 1
    assert Path("robot.flash").read_bytes() == real


@pytest.mark.parametrize("timid", [True, False])
def test_a_flashed_policy_is_confirmed_unless_it_is_clearly_slower(cli, world, timid):
    trips = [word for point in ("500,120", "150,350") * 3 for word in ("--goto", point)]
    cli(*RUN, *trips)
    policy = factory_policy("navigate").copy()
    policy.table[:, np.array(LEVEL) == FAST] -= 0.3 if timid else 1e-4
    write_policy(Path("new.policy"), policy)
    cli("flash", "new.policy", "robot.flash")
    log = cli(*RUN, *trips).err
    assert ("clearly slower" in log, "confirmed" in log) == (timid, not timid)
