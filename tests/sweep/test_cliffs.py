"""The reflexes beside a cliff, tick by tick."""

import itertools
import math

import pytest

from trundle.controller.reflex.brink import LEG_M, SAFE_ARC_M, Brink, widen_arc
from trundle.controller.reflex.contact import (
    CLIFF_BERTH_M,
    CLIFF_RETREAT_M,
    LONGEST_RETREAT_M,
    Contact,
    is_blocked,
    notice,
    retreat,
)
from trundle.controller.reflex.feel import Feel, Motion

LEFT, FRONT_LEFT, RIGHT = 1, 2, 8  # cliff sensors


class Reflexes:
    def __init__(self, behind_m=0.0):
        self.reflex, self.brink = Contact(behind_m=behind_m), Brink()

    def feel(self, feel, speed_m_s=0.0):
        return notice(self.reflex, self.brink, feel, Motion(speed_m_s))

    def back_off_m(self):
        """How far it reverses once nothing is felt any more."""
        feel, motion, backed_m = Feel(0.02), Motion(), 0.0
        while not self.feel(feel) and retreat(self.reflex, feel, motion, 1.2):
            feel.forward_m = 0.02 * motion.speed_m_s
            backed_m -= feel.forward_m
        assert motion.speed_m_s == 0.0
        return backed_m


@pytest.mark.parametrize(("driven_m", "retreat_m"), [(0.07, 0.07 - CLIFF_BERTH_M), (0.5, LONGEST_RETREAT_M)])
def test_a_retreat_from_a_virtual_wall_stops_short_of_where_a_cliff_was_felt(driven_m, retreat_m):
    robot = Reflexes()
    robot.feel(Feel(0.02, cliffs=LEFT))
    assert robot.feel(Feel(0.2, driven_m, virtual_wall=True))
    assert robot.reflex.retreat_m == pytest.approx(retreat_m)


@pytest.mark.parametrize("first", [{"virtual_wall": True}, {"bump_left": True}])
def test_a_cliff_felt_while_braking_for_something_else_gets_the_whole_retreat(first):
    alone, both = Reflexes(LONGEST_RETREAT_M), Reflexes(LONGEST_RETREAT_M)
    for robot in (alone, both):
        assert robot.feel(Feel(0.02, 0.006, **first), 0.3)
    assert both.feel(Feel(0.02, 0.004, cliffs=LEFT, **first), -0.15)
    assert alone.back_off_m() < 0.02
    assert 0.065 < both.back_off_m() <= CLIFF_RETREAT_M


def test_over_a_cliff_with_a_wall_behind_it_stands_still_and_gives_up():
    robot, motion, feel = Reflexes(0.07), Motion(speed_m_s=0.3), Feel(0.02, cliffs=RIGHT)
    assert robot.feel(feel, 0.3)
    assert all(retreat(robot.reflex, feel, motion, 1.2) for _ in range(300))
    assert (robot.reflex.cornered, motion.speed_m_s, motion.turn_rad_s) == (True, 0.0, 0.0)


@pytest.mark.parametrize(("turn_deg", "blocked"), [(15, True), (-25, True), (-60, False), (85, False)])
def test_it_will_not_drive_at_a_corner_that_a_turn_has_put_between_two_sensors(turn_deg, blocked):
    robot, turn = Reflexes(), Feel(0.02, turned_rad=math.radians(turn_deg))
    robot.feel(Feel(0.02, cliffs=FRONT_LEFT))
    robot.feel(turn)
    assert is_blocked(robot.brink, turn) == blocked
    assert robot.feel(Feel(0.02), 0.3) == blocked


def test_near_a_cliff_a_turn_that_hovers_about_the_limit_does_not_become_a_tight_arc():
    brink, feel, driven = Brink(), Feel(0.02), []
    for turn_rad_s in [0.6, 0.6, 0.7] * 50:
        motion = Motion(0.26, turn_rad_s)
        widen_arc(brink, feel, motion, wary=True)
        assert motion.speed_m_s == 0.0 or motion.turn_rad_s <= motion.speed_m_s / SAFE_ARC_M
        feel.forward_m = 0.02 * motion.speed_m_s
        driven.append(feel.forward_m)
    legs_m = [sum(leg) for driving, leg in itertools.groupby(driven, bool) if driving]
    assert min(legs_m[:-1]) >= LEG_M


def test_far_from_any_cliff_an_arc_is_left_alone():
    motion = Motion(0.1, 1.2)
    widen_arc(Brink(), Feel(0.02), motion, wary=False)
    assert motion == Motion(0.1, 1.2)
