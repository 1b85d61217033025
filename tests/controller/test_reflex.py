"""What the reflex lets through to the wheels, of a mission that heeds nothing."""

import pytest

from tests.controller.rig import Rig
from trundle.controller.core.loop import TICK_S
from trundle.controller.reflex.brink import CLIFF_SAFE_M_S
from trundle.controller.reflex.reflex import MOST_TOLD_BACK_M
from trundle.hal.interfaces import Drive, Surroundings

FLOOR = Surroundings(cliffs=(False,) * 4)
CLIFF = Surroundings(cliffs=(False, True, False, False))


def driven(ticks):
    """Its wheels count 6 mm a tick."""
    rig = Rig()
    for tick in range(ticks + 1):
        rig.tick("start", around=FLOOR, wheels_m=(0.006 * tick,) * 2)
    return rig, 0.006 * ticks


def test_with_cliff_sensors_it_is_never_faster_than_they_can_stop():
    assert Rig().tick("start", around=FLOOR).drive.speed_m_s == CLIFF_SAFE_M_S


@pytest.mark.parametrize(
    "felt",
    [
        {"around": Surroundings(bumps=(False, True))},
        {"around": Surroundings(virtual_wall=True)},
        {"stalled": True},
    ],
)
def test_it_never_drives_on_into_what_it_feels(felt):
    assert Rig().tick("start", **felt).drive.speed_m_s == 0.0


def test_near_a_cliff_that_it_has_felt_a_tight_arc_becomes_a_turn_on_the_spot():
    rig, at_m = driven(20)
    rig.controller.mission.wish, rig.controller.mission.by_touch = Drive(0.1, 1.0), True
    assert rig.tick(around=FLOOR, wheels_m=(at_m, at_m)).drive[:2] == (0.1, 1.0)
    drive = rig.tick(around=Surroundings(cliffs=(True, False, False, False)), wheels_m=(at_m, at_m)).drive
    while drive.speed_m_s < 0:
        at_m += drive.speed_m_s * TICK_S
        drive = rig.tick(around=FLOOR, wheels_m=(at_m, at_m)).drive
    assert drive[:2] == (0.0, 1.0)


def test_it_backs_off_a_cliff_no_farther_than_it_has_come():
    rig, at_m = driven(5)
    while (speed_m_s := rig.tick(around=CLIFF, wheels_m=(at_m, at_m)).drive.speed_m_s) < 0:
        at_m += speed_m_s * TICK_S
    assert 0.0 <= at_m < 0.01


def test_a_retreat_that_the_encoders_do_not_count_ends_all_the_same():
    rig, at_m = driven(20)
    told_m = -sum(rig.tick(around=CLIFF, wheels_m=(at_m, at_m)).drive.speed_m_s * TICK_S for _ in range(250))
    assert told_m == pytest.approx(MOST_TOLD_BACK_M, abs=0.01) and rig.controller.failure_code == "cliff"


def test_after_a_retreat_that_a_wall_cuts_short_it_turns_only_until_it_feels_the_cliff_again():
    rig, at_m = driven(20)
    rig.controller.mission.wish, rig.controller.mission.by_touch = Drive(0.0, 1.0), True
    rig.tick(around=CLIFF, wheels_m=(at_m, at_m))
    for _ in range(15):  # half way back, its sensors have cleared
        at_m -= 0.003
        rig.tick(around=FLOOR, wheels_m=(at_m, at_m))
    held = {"around": FLOOR, "wheels_m": (at_m, at_m)}
    assert any(rig.tick(**held).drive.turn_rad_s for _ in range(300))
    assert not rig.tick(around=CLIFF, wheels_m=(at_m, at_m)).drive.turn_rad_s
    assert rig.controller.failure_code == "cliff"
    assert "could not back off" in rig.tick("start", **held).refusals[0]
    rig.tick(lifted=True, **held)
    assert rig.tick("start", **held).refusals == [None]


def test_it_backs_off_what_it_has_rolled_on_past_a_cliff_before_it_turns():
    rig, at_m = driven(60)
    rig.controller.mission.wish, rig.controller.mission.by_touch = Drive(0.0, 1.0), True
    for tick in range(1, 31):  # after a turn on the spot, it knows of no floor behind
        rig.tick(around=FLOOR, wheels_m=(at_m - 0.002 * tick, at_m + 0.002 * tick))
    rolled = [(at_m - 0.06 + 0.002 * tick, at_m + 0.06 + 0.002 * tick) for tick in range(1, 13)]
    drives = [rig.tick(around=CLIFF, wheels_m=it).drive for it in rolled]
    assert not any(it.turn_rad_s for it in drives) and drives[-1].speed_m_s < 0.0
