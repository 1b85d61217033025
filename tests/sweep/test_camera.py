"""Sweeping under a camera that nobody has calibrated."""

import io

import numpy as np
import pytest
from PIL import Image

from tests.bench import Bench
from tests.sweep.flat import Flat
from trundle.controller.core.states import State
from trundle.sim.camera.lens import project
from trundle.sim.room.floor import BORDER
from trundle.tools.sweep.camera_picture import swept_in_picture

CONFIG = """\
job = "sweep"
flash = "robot.flash"
[robot]
driver = "arduino-bridge"
port = "robot"
wheel_base_m = 0.235
bump_pins = [4, 5]
[camera]
driver = "pixy2"
port = "camera"
[sweep]
room_m = 1.6
"""


def test_it_sweeps_a_flat_of_which_a_fifth_is_hidden_even_if_the_camera_is_knocked():
    flat = Flat(odometry="camera")
    flat.world.quirks.turn_scale = 1.15
    flat.start()
    flat.finish(120).simulator.camera.fov.centre_x_px += 60
    assert flat.finish().ended_well and flat.coverage() > 0.95
    assert flat.job.status().estimated_coverage == pytest.approx(flat.coverage(), abs=0.04)
    picture = Image.open(io.BytesIO(swept_in_picture(flat.job.scene()["floor"], None)))
    camera = flat.simulator.camera
    swept_px, bare_px = project(camera.lens, camera.fov, 0.6, 0.0), (2, 2)
    assert picture.getpixel(swept_px)[0] < 180 < picture.getpixel(bare_px)[0]


def test_without_encoders_it_sweeps_what_the_camera_sees_and_no_more():
    flat = Flat(odometry="camera")
    hidden = flat.outlook.overhead.hidden
    hidden[:], hidden[BORDER + 120 :] = False, True
    flat.simulator.has_encoders = False
    flat.start()
    farthest_m = max(flat.at_m.real for _ in flat.ticks())
    assert flat.ended_well and farthest_m < 3.0 and flat.coverage(slice(115)) > 0.92


def test_through_the_drivers_a_robot_without_encoders_stops_when_its_marker_is_gone():
    bench = Bench(CONFIG).boot()
    assert bench.order("start") is None
    bench.run(40)
    assert bench.job.clean.chart.localiser.overhead.view and bench.rig.truth()["coverage"] > 0.3
    bench.rig.hidden, body = lambda: True, bench.rig.body
    gone_m = np.array([body.x_m, body.y_m])
    bench.until_state(State.IDLE, limit_s=21)
    assert bench.controller.failure_code == "camera" and np.hypot(*gone_m - (body.x_m, body.y_m)) < 0.3
