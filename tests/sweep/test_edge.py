import math

import pytest

from trundle.controller.reflex.feel import Motion
from trundle.controller.sweep.build import new_build, new_feelers
from trundle.controller.sweep.edge import Edge, follow
from trundle.controller.sweep.pose import Pose

RANGER, GAP_M = new_build("ranger", "exact"), 0.012


@pytest.mark.parametrize("side", [1, -1])
def test_it_keeps_clear_of_a_point_that_its_front_feeler_has_passed_over(side):
    edge, feelers, motion = Edge(side), new_feelers(RANGER), Motion()

    def turn_to_edge_rad_s(front_m, away_rad):
        feelers.signals[:] = GAP_M, front_m, GAP_M
        edge.tracking = False
        follow(edge, RANGER, feelers, Pose(heading_rad=-side * away_rad), GAP_M, 0.0, motion)
        return side * motion.turn_rad_s

    assert turn_to_edge_rad_s(math.inf, 0.0) == pytest.approx(0.0, abs=0.01)
    assert turn_to_edge_rad_s(0.05, 0.0) < -1.0
    assert turn_to_edge_rad_s(math.inf, 0.5) < -1.0
    assert turn_to_edge_rad_s(math.inf, 1.2) == pytest.approx(0.0, abs=0.01)
