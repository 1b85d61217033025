"""The BNO085, alone and on a robot."""

import math

import pytest

from tests.bench import Bench
from trundle.controller.core.states import State
from trundle.hal.bno085 import Bno085
from trundle.sim.emulators.bno085 import Bno085Emulator

CONFIG = """\
job = "sweep"
flash = "robot.flash"
[robot]
driver = "roomba"
port = "robot"
[gyro]
driver = "bno085"
port = "gyro"
[sweep]
room_m = 1.3
"""
DATA_SHEET = bytes.fromhex("AA AA DE 01 00 92 FF 25 08 8D FE EC FF D1 03 00 00 00 E7")  # yaw 0.01 degrees
NEXT = bytes.fromhex("AA AA DF 65 00 92 FF 25 08 8D FE EC FF D1 03 00 00 00 4C")  # 1.01


class Tape:
    name = "tape"

    def __init__(self, *chunks):
        self._chunks = list(chunks)

    def open(self):
        pass

    def read(self):
        return self._chunks.pop(0)


@pytest.mark.parametrize("size", [1, 7, 100])
def test_it_reads_frames_among_text_and_damage(size):
    data = b"%Hillcrest\xaa\xaa" + DATA_SHEET + NEXT[:-1] + b"\0" + NEXT[:9] + NEXT
    chunks = [data[at : at + size] for at in range(0, len(data), size)]
    gyro = Bno085(Tape(*chunks))
    yaws = [it for it in (gyro.poll(0.0) for _ in chunks) if it]
    assert sum(it.turned_rad for it in yaws) == pytest.approx(math.radians(1.0))


@pytest.mark.parametrize("upside_down", [False, True])
def test_it_holds_the_heading_of_a_robot_that_misjudges_turns_even_through_a_reset(upside_down):
    bench = Bench(CONFIG)
    bench.rig.room.quirks.turn_scale = 1.15
    gyro = bench.ports["gyro"].wire.device = Bno085Emulator(bench.rig, upside_down=upside_down)
    began_rad = bench.rig.body.heading_rad
    assert "gyro" in bench.boot().controller.status().capabilities
    bench.order("start")
    bench.run(15)
    gyro.reset()
    bench.run(15)
    turned_rad = bench.rig.body.heading_rad - began_rad
    assert turned_rad > 5 and bench.job.sweeper.locator.raw.heading_rad == pytest.approx(turned_rad, abs=0.15)


def test_a_gyro_that_falls_silent_stops_the_robot_and_is_named():
    bench = Bench(CONFIG).boot()
    bench.order("start")
    bench.run(5)
    bench.devices["gyro"].exchange = lambda received, now_s: b""
    assert bench.until_state(State.FAULT) < 1.1 and "gyro" in bench.controller.fault


def test_the_robot_is_stopped_before_its_sensors_are_closed():
    bench, closed = Bench(CONFIG + '[lidar]\ndriver = "ld06"\nport = "lidar"\n'), []
    for name, port in bench.ports.items():
        port.close = lambda name=name: closed.append(name)
    bench.stack.close()
    assert closed == ["robot", "gyro", "lidar"]
