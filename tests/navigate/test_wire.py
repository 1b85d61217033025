"""The whole controller through its real drivers, against the emulators, in virtual time."""

import math

import pytest

from tests.bench import NAVIGATE, Bench
from trundle.controller.core.states import State

OPEN_LOOP = NAVIGATE.replace("counts_per_m = 9400\n", "")


@pytest.mark.parametrize(
    "text",
    [NAVIGATE, OPEN_LOOP, NAVIGATE.replace('"12"', '"21"'), NAVIGATE.replace("9400", "900")],
    ids=["encoders", "open loop", "marker read backwards", "coarse encoders"],
)
def test_it_drives_to_each_target_and_stops(text):
    bench = Bench(text).boot()
    for target in [(250, 60), (20, 190), (158, 104), (300, 195)]:
        assert bench.order("goto", target) is None
        bench.until_state(State.IDLE, State.FAULT)
        assert (bench.controller.fault, bench.controller.failure) == (None, None)
        bench.run(0.5)
        assert math.dist(bench.rig.truth()["position_px"], target) < 4
        assert bench.devices["robot"].pwm == (0, 0)


@pytest.mark.parametrize("has_raw_pwm", [True, False])
def test_a_stiff_robot_is_commissioned_and_arrives(has_raw_pwm):
    bench = Bench().boot()
    vars(bench.devices["robot"].board).update(start_pwm=130, has_raw_pwm=has_raw_pwm)
    assert (bench.go((250, 60)), bench.go((60, 150))) == (None, None)


@pytest.mark.parametrize("has_raw_pwm", [True, False])
@pytest.mark.parametrize("encoder_signs", [(1, 1), (-1, -1)])
def test_commissioning_recognises_crossed_motors(has_raw_pwm, encoder_signs):
    bench = Bench().boot()
    vars(bench.devices["robot"].board).update(
        crossed=True, has_raw_pwm=has_raw_pwm, encoder_signs=encoder_signs
    )
    assert "crossed" in bench.go((250, 60))


def test_a_pixy2_that_was_left_tracking_lines_gives_its_true_size():
    bench = Bench()
    bench.devices["camera"].tracks_lines = True
    view = bench.boot().job.site.eye.fov
    assert (view.width_px, view.height_px) == (316, 208)
