"""Which readings are believed, and which show that the robot stands."""

import math

import pytest

from tests.controller.rig import Rig
from trundle.controller.core.states import State
from trundle.hal.interfaces import Sighting, Surroundings

AT_REST = {"wheels_m": (0.0, 0.0), "gyro_rad": 0.0}


@pytest.mark.parametrize(
    ("sensor", "impossible"),
    [
        ("right encoder", {"wheels_m": (0.0, math.inf)}),
        ("gyro", {"gyro_rad": math.nan}),
        ("battery gauge", {"battery": 24.3}),
        ("range sensor", {"around": Surroundings(ranges_m=(1.0, -1.0, 1.0))}),
        ("light bumper", {"around": Surroundings(light=(0, math.nan, 0, 0, 0, 0))}),
    ],
)
def test_the_impossible_reaches_no_mission_and_after_half_a_second_is_a_fault(sensor, impossible):
    rig = Rig()
    rig.tick("start", **AT_REST)
    sound = rig.controller.mission.senses.robot
    for _ in range(24):
        rig.tick(**AT_REST | impossible)
        assert rig.controller.mission.senses.robot[1:] == sound[1:]
    assert rig.controller.state is State.RUNNING
    rig.tick(elapsed_s=0.04, **AT_REST | impossible)
    assert sensor in rig.controller.fault


@pytest.mark.parametrize("seen", [(math.nan, 1, 0), (1, 1, math.inf), (1000, 1, 0), (1, -300, 0)])
def test_a_marker_that_cannot_be_in_the_picture_is_not_seen(seen):
    rig = Rig()
    rig.tick(sighting=Sighting(*seen))
    assert rig.controller.mission.senses.frame.sighting is None


@pytest.mark.parametrize(
    "reading_at",
    [
        lambda tick: {"wheels_m": (0.0, 0.001 * tick)},
        lambda tick: {"wheels_m": (0.0, math.nan)},
        lambda tick: {"wheels_m": (0.0, 0.0), "advancing": True},
        lambda tick: {"robot": False},
    ],
    ids=["a wheel rolls", "a count cannot be true", "the caster rolls", "it is silent"],
)
def test_a_robot_that_stood_is_said_to_only_while_its_readings_show_it(reading_at):
    rig = Rig()
    for _ in range(15):
        rig.tick(**AT_REST)
    assert rig.controller.stopped
    for tick in range(15):
        rig.tick(**reading_at(tick))
    assert not rig.controller.stopped
