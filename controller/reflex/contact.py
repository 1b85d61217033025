"""Backing away from bumps, cliffs, virtual walls and stalls.

There are no sensors at the rear, so it reverses only straight, and only over floor that it has just driven.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

from trundle.controller.geometry import clip
from trundle.controller.reflex.brink import FRESH_M, Brink, faces_brink, track_brink
from trundle.controller.reflex.feel import Feel, Motion, halt

CLIFF_RETREAT_M = 0.09  # clears the wheels of a corner that came between two sensors, and is under 10 cm
LONGEST_RETREAT_M = 0.075  # from anything else
BUMP_RETREAT_M = 0.015  # enough to let the bumper spring back
CLIFF_BERTH_M = 0.04
RETREAT_M_S = 0.15
RETREAT_LIMIT_S = 4.0
STRAIGHT_RAD = 0.35  # after turning this far, what lies behind is no longer the floor just driven
ABEAM_RAD = 1.5
ONE_BUMPER_RAD = 0.95  # most such bumps are glancing
CREEP_M_S = 0.04
TIGHTEST_ARC_M = 0.06
ARRIVED_M, NEARLY_BACK_M = 0.005, 0.015
TURN_BACK_GAIN = 4.0  # per second


@dataclass(slots=True)
class Contact:
    behind_m: float = 0.0  # floor just driven, straight behind
    bent_rad: float = 0.0  # turned on the spot since
    retreat_m: float = 0.0  # still to reverse
    spare_m: float = 0.0  # beyond that, while the bumper stays pressed: wheels slip on a rug
    retreat_s: float = 0.0
    touched: bool = False  # for the mission to act on, and to clear
    hazard: bool = False  # it was a cliff or a virtual wall
    cliff: bool = False
    pinched: bool = False  # a wall cut its retreat from a cliff short: a corner may be between two sensors
    cornered: bool = False  # unable to back off a cliff: any turn may drop a wheel
    bearing_rad: float = 0.0


class ReflexState(NamedTuple):
    """What the reflex shares with a mission that is compiled together with it."""

    feel: Feel
    motion: Motion
    contact: Contact
    brink: Brink


def is_blocked(brink: Brink, feel: Feel) -> bool:
    touching = feel.bump_left or feel.bump_right or feel.stalled
    return touching or feel.cliffs != 0 or feel.virtual_wall or faces_brink(brink)


def safe_speed_m_s(brink: Brink, feel: Feel, motion: Motion) -> float:
    """Whatever the mission wants, the robot never drives on into something that it feels."""
    return min(motion.speed_m_s, 0.0) if is_blocked(brink, feel) else motion.speed_m_s


def can_back_off(contact: Contact) -> bool:
    return contact.behind_m > 2.0 * ARRIVED_M


def coast(contact: Contact, brink: Brink, feel: Feel) -> None:
    """The work is paused or stopped, and the robot rolls on."""
    track_brink(brink, feel)
    _track_floor_behind(contact, feel)


def forget_floor(contact: Contact, brink: Brink) -> None:
    """Someone has moved the robot."""
    contact.behind_m, contact.bent_rad, contact.retreat_m, brink.since_m = 0.0, 0.0, 0.0, FRESH_M
    contact.pinched = contact.cornered = False


def notice(contact: Contact, brink: Brink, feel: Feel, motion: Motion) -> bool:
    """True on the tick that the robot runs into something. `motion` is what was last wanted."""
    track_brink(brink, feel)
    _track_floor_behind(contact, feel)
    contact.pinched &= contact.behind_m < CLIFF_RETREAT_M
    if contact.pinched and feel.cliffs != 0 and contact.retreat_m <= 0.0 and not can_back_off(contact):
        contact.cornered = True  # its turn has found the corner, before a wheel has
    # A cliff that turns up during a retreat from something else needs the longer retreat.
    if not is_blocked(brink, feel) or (contact.retreat_m > 0.0 and (contact.cliff or feel.cliffs == 0)):
        return False
    cliff = feel.cliffs != 0 or faces_brink(brink)
    bearing_rad = math.atan2(brink.left_m, brink.ahead_m) if cliff else _bumper_rad(feel)
    pushing = motion.speed_m_s > 0.0 or feel.forward_m > CREEP_M_S * feel.elapsed_s
    if cliff and abs(contact.bent_rad + bearing_rad) > ABEAM_RAD:
        contact.behind_m = 0.0  # going back the way that it came would not lead away from this cliff
    # A stairwell's corner can come in between two cliff sensors, and a turn would then put a wheel over it.
    swinging_over = feel.cliffs != 0 and can_back_off(contact)
    if not (pushing or swinging_over):
        return False
    contact.touched, contact.cliff, contact.hazard = True, cliff, cliff or feel.virtual_wall
    contact.bearing_rad, contact.retreat_s = bearing_rad, 0.0
    # Not back to where a cliff was felt, and a turn may drop a wheel.
    longest_m, contact.spare_m = clip(brink.since_m - CLIFF_BERTH_M, BUMP_RETREAT_M, LONGEST_RETREAT_M), 0.0
    if cliff:  # as far as `behind_m` allows
        contact.retreat_m = CLIFF_RETREAT_M
    elif contact.hazard or feel.stalled:
        contact.retreat_m = longest_m
    else:
        contact.retreat_m, contact.spare_m = BUMP_RETREAT_M, longest_m - BUMP_RETREAT_M
    return True


def retreat(contact: Contact, feel: Feel, motion: Motion, turn_rad_s: float) -> bool:
    """True while it has the wheels."""
    if contact.retreat_m <= 0.0 and not contact.cornered:
        return False
    contact.retreat_s += feel.elapsed_s
    contact.retreat_m += min(feel.forward_m, 0.0)
    if (feel.bump_left or feel.bump_right) and contact.retreat_m <= ARRIVED_M:
        more_m = min(contact.spare_m, BUMP_RETREAT_M)
        contact.retreat_m, contact.spare_m = contact.retreat_m + more_m, contact.spare_m - more_m
    if contact.hazard and not contact.cliff and not feel.virtual_wall:  # clear: any more is driven blind
        contact.retreat_m = min(contact.retreat_m, BUMP_RETREAT_M)
    left_m = min(contact.retreat_m, contact.behind_m)
    askew = abs(contact.bent_rad) > STRAIGHT_RAD
    backed_into = feel.stalled and motion.speed_m_s < 0.0 and contact.retreat_s > RETREAT_LIMIT_S / 10
    blocked = backed_into or contact.retreat_s > RETREAT_LIMIT_S
    if contact.cornered or (blocked and feel.cliffs != 0):
        contact.cornered, contact.behind_m = True, 0.0
        halt(motion)
        return True
    if contact.cliff and left_m <= ARRIVED_M and feel.forward_m > CREEP_M_S * feel.elapsed_s:
        halt(motion)  # what it still rolls on, it can back off again
        return True
    if left_m <= ARRIVED_M or blocked or (askew and not contact.hazard):
        if contact.cliff:
            short_m = contact.retreat_m if contact.pinched else left_m
            contact.behind_m, contact.pinched = 0.0, short_m > NEARLY_BACK_M
        contact.retreat_m = 0.0
        halt(motion)
        return False
    if askew:  # turn back first, to face the way that it came
        motion.speed_m_s = 0.0
        motion.turn_rad_s = clip(-TURN_BACK_GAIN * contact.bent_rad, -turn_rad_s, turn_rad_s)
    else:
        motion.speed_m_s, motion.turn_rad_s = -min(RETREAT_M_S, 0.03 + 3.0 * left_m), 0.0
    return True


def _track_floor_behind(contact: Contact, feel: Feel) -> None:
    # What the wheels count in a bump, or in a turn on the spot, is slip.
    slipping = feel.bump_left or feel.bump_right or feel.stalled
    driving = feel.forward_m > CREEP_M_S * feel.elapsed_s and not slipping
    if driving:
        contact.behind_m = min(CLIFF_RETREAT_M, contact.behind_m + feel.forward_m)
    elif contact.retreat_m > 0.0 and feel.forward_m < 0.0:
        contact.behind_m = max(0.0, contact.behind_m + feel.forward_m)
    # Straight back from an arc, the wheels stay on floor that the cliff sensors have just crossed.
    arc_rad = feel.forward_m / TIGHTEST_ARC_M if driving else 0.0
    contact.bent_rad += feel.turned_rad - clip(feel.turned_rad, -arc_rad, arc_rad)
    if driving and contact.retreat_m <= 0.0 and abs(contact.bent_rad) > STRAIGHT_RAD:
        contact.behind_m, contact.bent_rad = 0.0, 0.0
    elif driving:  # a slight bend is left behind
        contact.bent_rad *= max(0.0, 1.0 - feel.forward_m / LONGEST_RETREAT_M)


def _bumper_rad(feel: Feel) -> float:
    if feel.bump_left == feel.bump_right:
        return 0.0
    return ONE_BUMPER_RAD if feel.bump_left else -ONE_BUMPER_RAD
