import math

import pytest

from trundle.controller.behaviours.wall_follower import Edge, follow
from trundle.controller.locate.pose import Pose
from trundle.controller.locate.range_sensors import new_sensors
from trundle.controller.reflex.feel import Motion
from trundle.controller.robot_spec import new_spec

RANGER, GAP_M = new_spec("ranger", "exact"), 0.012


@pytest.mark.parametrize("side", [1, -1])
def test_it_keeps_clear_of_a_point_that_its_front_sensor_has_passed_over(side):
    edge, sensors, motion = Edge(side=side), new_sensors(RANGER), Motion()

    def turn_to_edge_rad_s(front_m, away_rad):
        sensors.signals[:] = GAP_M, front_m, GAP_M
        edge.tracking = False
        follow(edge, RANGER, sensors, Pose(heading_rad=-side * away_rad), GAP_M, 0.0, motion)
        return side * motion.turn_rad_s

    assert turn_to_edge_rad_s(math.inf, 0.0) == pytest.approx(0.0, abs=0.01)
    assert turn_to_edge_rad_s(0.05, 0.0) < -1.0
    assert turn_to_edge_rad_s(math.inf, 0.5) < -1.0
    assert turn_to_edge_rad_s(math.inf, 1.2) == pytest.approx(0.0, abs=0.01)
