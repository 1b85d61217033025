"""The last guard of several robots: what is let through of a pilot that heeds nothing."""

import cmath
import math

from tests.team.test_traffic import HOMES, at_home, drill_of
from trundle.controller.command import Command
from trundle.hal.interfaces import Drive
from trundle.sim.team.drill import doorway


def charge(drill, towards_m):
    """Whatever its trip asks, robot a wants to go at that point at full speed."""
    member, body = drill.crew.members["a"], drill.arena.simulators["a"].body
    step = member.step

    def heedless(senses):
        off_rad = cmath.phase((towards_m - drill.arena.at_m("a")) / cmath.rect(1.0, body.heading_rad))
        drive = Drive(0.4 * (abs(off_rad) < 0.3), 2.0 * off_rad)
        return step(senses)._replace(command=Command(drive, "the test", math.inf))

    member.step = heedless
    drill.step(drill.goto("a", 1.5 - 1j))
    while body.speed_m_s < 0.35:
        drill.step()
    return member.traveller


def test_a_robot_is_stopped_short_of_another_and_keeps_the_floor_ahead_for_itself():
    drill = at_home(drill_of("abc"))
    who = charge(drill, HOMES["b"])
    assert max(((it - who.rest_m) / who.way).real for it in who.sweep_m) > 0.05
    drill.wait(9)
    assert 0.0 < drill.gap_m < 0.2


def test_a_robot_is_stopped_short_of_a_keep_out():
    drill = at_home(drill_of("abc", walls=doorway(0.7)))
    charge(drill, 0.5 - 1.1j)
    drill.wait(6)
    assert 0.0 < drill.wall_gap_m < 0.06
