"""The geometry of keep-outs, and the search round them."""

import numpy as np
import pytest

from trundle.controller.locate.camera.calibration import Calibration, to_floor
from trundle.controller.locate.camera.pose_estimate import new_eye
from trundle.controller.locate.camera.view import whole_picture
from trundle.controller.world.camera.cost_field import CostField
from trundle.controller.world.camera.obstacles import Obstacles, on_floor

EYE = new_eye(whole_picture(640, 480, mirrored=False))._replace(
    lens=Calibration(4.0, bow=0.9, tilt_u=0.2, tilt_v=-0.1, stretch=0.1, skew=0.05)
)


def anywhere(rng, count):
    return rng.uniform(0, 640, count) + 1j * rng.uniform(0, 480, count)


def clutter(rng):
    triangles = anywhere(rng, 12)[:, None] + 0.15 * anywhere(rng, 36).reshape(12, 3)
    polygons = [[(it.real, it.imag) for it in corners] for corners in triangles.tolist()]
    return Obstacles(EYE, polygons, [(320.0, 240.0, 20.0)], 0.05)


def ticks_until_ready(field):
    return next(tick for tick in range(1, 10_000) if field.advance())


def test_many_points_land_on_the_floor_where_each_would_alone_even_beyond_the_horizon():
    points = np.append(anywhere(np.random.default_rng(0), 50), 0)
    alone = [complex(*to_floor(EYE.fov, EYE.lens, it.real, it.imag)) for it in points]
    assert on_floor(EYE, points) == pytest.approx(alone)


@pytest.mark.parametrize("seed", range(3))
def test_a_line_is_passable_if_every_point_along_it_has_room(seed):
    rng, berth_px = np.random.default_rng(seed), 3.0
    obstacles = clutter(rng)
    start = next(it for it in anywhere(rng, 99) if obstacles.least_room_px(np.array([it]))[0] > berth_px)
    ends = np.append(anywhere(rng, 100), start)
    spare_px = np.array([obstacles.room_px(np.linspace(start, it, 400)).min() for it in ends]) - berth_px
    sure = np.abs(spare_px) > 1.0  # the points are up to 2 px apart
    passable = obstacles.passable(start, ends, berth_px)
    assert passable[sure].tolist() == (spare_px[sure] > 0).tolist()
    assert 0 < passable.sum() < len(ends)


@pytest.mark.parametrize("seed", range(3))
def test_seeking_from_one_start_after_another_finds_the_whole_fields_ways_with_less_work(seed):
    rng = np.random.default_rng(seed)
    obstacles = clutter(rng)
    goal, *starts = [(it.real, it.imag) for it in obstacles.free(EYE.fov, anywhere(rng, 30), 2.0, 40.0)]
    whole, sought = (CostField(EYE, obstacles, [(goal, 0.0)]) for _ in range(2))
    whole_ticks = ticks_until_ready(whole)
    for start in starts:
        sought.seek(start)
        assert ticks_until_ready(sought) < whole_ticks
        assert sought.way_from(start).cost_m == pytest.approx(whole.way_from(start).cost_m)
    assert len(starts) > 5
