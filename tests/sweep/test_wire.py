"""The sweep job through the real drivers and their emulators, in virtual time."""

import pytest

from tests.bench import Bench
from trundle.controller.core.states import State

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
