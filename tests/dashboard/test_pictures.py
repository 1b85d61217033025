import dataclasses
import math
from pathlib import Path

import numpy as np
import pytest

from tests.sweep.flat import Flat, planned
from trundle.controller.learning.referee import Referee, report
from trundle.controller.missions.navigate import methods as navigate
from trundle.controller.missions.orders import Dock
from trundle.controller.missions.sweep import methods as sweep
from trundle.tools.dashboard.floor import describe_marks
from trundle.tools.dashboard.latest import MAX_SITE_POINTS, MAX_TRAIL_POINTS, Latest
from trundle.tools.dashboard.messages import Learned, News, Setup
from trundle.tools.dashboard.policy_map import policy_map
from trundle.tools.store.policies import factory_policy


@pytest.fixture
def latest():
    return Latest(Setup(Path("robot.toml"), Path("robot.flash"), "navigate", "token", lan=False))


@pytest.mark.parametrize(("job", "method"), [(it, name) for it in (navigate, sweep) for name in it.METHODS])
def test_every_method_has_a_picture_of_only_what_it_has_learned(job, method):
    policy = job.blank_policy(method)
    assert set(np.ravel(policy_map(policy)["cells"])) == {-1}
    policy.sections["visits"][:, :2] = 1
    policy.table[:, :3] = -3, -2, 5  # the third was never tried
    assert set(np.ravel(policy_map(policy)["cells"])) == {1}


def test_the_picture_has_left_on_the_left():
    picture = policy_map(factory_policy("navigate"))
    far = [picture["key"][action][0] for action in picture["cells"][0]]
    assert "left" in far[2] and far[len(far) // 2] == "straight, fast" and "right" in far[-3]


def test_the_curve_has_a_point_for_each_episode_of_this_policy(latest):
    policy = navigate.blank_policy("default")
    referee = Referee(policy.sections["good_table"], policy.sections["costs"])
    for cost in (None, 4.0, 3.0, None, 2.0, 1.0, 7.0):
        if cost:
            report(referee, policy.table, cost)
        latest.take(Learned(policy.copy(), 0))
    assert [tuple(it.values()) for it in latest.curve][2:] == [
        (3, "learning", 2.0),
        (4, "learning", 1.0),
        (5, "last good", 7.0),
    ]
    latest.take(Learned(dataclasses.replace(policy, updates=99), 0))
    assert latest.curve == []


def test_each_camera_of_a_network_has_its_own_bounded_path(latest):
    for step in range(2 * MAX_TRAIL_POINTS):
        cameras = {"hall": {"sighting": {"x_px": 5.0 * step, "y_px": 1.0}}, "den": {"sighting": None}}
        latest.take(News(step, {}, {}, {"cameras": cameras}))
    assert {name: len(it["path_px"]) for name, it in latest.cameras.items()} == {
        "hall": MAX_TRAIL_POINTS,
        "den": 0,
    }


def test_a_large_site_keeps_only_the_newest_paths(latest):
    for step in range(3200):
        cameras = {f"room{at}": {"sighting": None} for at in range(32)} if step == 3199 else {}
        cameras[f"room{step // 100}"] = {"sighting": {"x_px": 5.0 * step, "y_px": 1.0}}
        latest.take(News(step, {}, {}, {"cameras": cameras}))
    kept = [x_px for it in latest.cameras.values() for x_px, _ in it["path_px"]]
    assert kept == [5.0 * step for step in range(3200 - MAX_SITE_POINTS, 3200)]


def test_the_robot_is_shown_where_it_is_all_the_way_onto_its_dock_and_nowhere_once_carried():
    flat, off_m = Flat(planned()), []

    def marks():
        return describe_marks(flat.job.scene()["floor"], flat.controller.status().flat())

    assert marks()["pose"] == marks()["dock"]
    flat.start()
    flat.finish(limit_s=12).loop.step([Dock("the test")])
    for tick, _ in enumerate(flat.ticks()):
        if flat.controller.state == "docking" and tick % 10 == 0:
            off_m.append(abs(complex(*marks()["pose"][:2]) - flat.at_m))
    assert flat.ended_well and len(off_m) > 5 and max(off_m) < 0.2
    flat.carry(1.0, math.pi / 2)
    assert marks()["pose"] is None
