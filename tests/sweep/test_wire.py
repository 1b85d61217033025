"""The sweep job through the real drivers and their emulators, in virtual time."""

import cmath
import math

import numpy as np
import pytest

from tests.bench import Bench
from tests.sweep.flat import site_of, write_plan
from trundle.controller.core.states import BUSY, State
from trundle.controller.missions.orders import Dock, Goto
from trundle.controller.missions.sweep.orders import NoGo
from trundle.controller.robot_spec import RADIUS_M
from trundle.controller.world.fence import room_m
from trundle.tools.store.policies import factory_policy

ROOMBA = """\
job = "sweep"
flash = "roomba.flash"

[robot]
driver = "roomba"
port = "robot"
"""
RANGER = """\
job = "sweep"
flash = "ranger.flash"

[robot]
driver = "arduino-bridge"
port = "robot"
wheel_base_m = 0.235
counts_per_m = 9400
bump_pins = [4, 7]
range_pins = [14, 15, 16]
"""
ONE_PASS = "[sweep]\npasses = 1\n"


def test_a_roomba_leaves_its_dock_sweeps_and_docks_again():
    bench = Bench(ROOMBA + ONE_PASS).boot()
    assert bench.controller.status().docked
    assert bench.order("start") is None
    bench.until_state(State.DOCKING, limit_s=400)
    assert bench.rig.truth()["coverage"] > 0.75
    bench.until_state(State.IDLE, limit_s=200)
    assert (bench.controller.failure, bench.controller.status().docked) == (None, True)
    assert bench.job.updates > 0


@pytest.mark.parametrize("sensors", ["range_inset_m = 0.1\n", "", 'range_sensor = "sonar"\n'])
def test_a_ranger_on_the_motor_board_sweeps_a_room(sensors):
    bench = Bench(RANGER + sensors + ONE_PASS + "room_m = 1.2\n").boot()
    assert bench.order("start") is None
    bench.until_state(State.IDLE, limit_s=400)
    assert bench.controller.failure is None
    assert bench.rig.truth()["coverage"] > 0.7


def test_with_a_lidar_it_goes_round_a_zone_to_a_point_to_a_room_and_back(tmp_path):
    lidar = '[lidar]\ndriver = "ld06"\nport = "lidar"\nx_m = -0.05\nyaw_deg = 90\n'
    bench = Bench(f'{ROOMBA}{lidar}[sweep]\nmap = "{write_plan(tmp_path)}"\n')
    bench.launch(factory_policy("sweep-roomba"), site_of(bench.rig.room))
    body, zone = bench.boot().rig.body, ((0.15, 2.25), (0.35, 2.25), (0.35, 2.45), (0.15, 2.45))
    dock_m, turn = complex(body.x_m, body.y_m), cmath.rect(1.0, math.pi - body.heading_rad)
    assert bench.step(NoGo("the test", (zone,))) == [None]
    for order, goal_m in [
        (Goto("the test", (0.3, 2.85)), 0.3 + 2.85j),
        (Goto("the test", place="room1"), 0.55 + 0.75j),
        (Dock("the test"), 0j),
    ]:
        refusals, path_m = bench.step(order), []
        while bench.controller.state in BUSY and len(path_m) < 1000:
            bench.run(0.1)
            path_m.append((complex(body.x_m, body.y_m) - dock_m) * turn)
        assert (refusals, bench.controller.state, bench.controller.failure) == ([None], State.IDLE, None)
        assert abs(path_m[-1] - goal_m) < 0.07 and room_m(zone, np.array(path_m)).min() > RADIUS_M
