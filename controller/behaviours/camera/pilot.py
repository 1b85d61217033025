"""One trip to one target: sightings in, a speed and a turn rate out.

An action is held until the state changes, and the learner hears of it only then.
The runtime calls these kernels as they are, and the trainer compiles them.
"""

from dataclasses import dataclass
from typing import NamedTuple

from numpy.random import Generator

from trundle.controller.behaviours.camera.hazard import top_level
from trundle.controller.behaviours.camera.pursuit import pursue
from trundle.controller.geometry import length
from trundle.controller.learning.actions import ALLOWED, FAST, LEVEL, LEVEL_M_S, SLOW, TURN_RAD_S
from trundle.controller.learning.paper import ARRIVAL_REWARD, LOST_REWARD
from trundle.controller.learning.paper import encode as paper_state
from trundle.controller.learning.paper import reward as paper_reward
from trundle.controller.learning.referee import Referee, good_table_drives, report
from trundle.controller.learning.sarsa import (
    NO_STATE,
    Learner,
    advance,
    best_choice,
    finish,
    forget,
    random_choice,
)
from trundle.controller.learning.steering import encode as steering_state
from trundle.controller.learning.steering import par_s
from trundle.controller.learning.steering import reward as steering_reward
from trundle.controller.locate.camera.calibration import to_picture
from trundle.controller.locate.camera.pose_estimate import Eye
from trundle.controller.locate.camera.view import TOLERANCE_UNITS
from trundle.controller.world.camera.route import way_to

STEERING, PAPER, PURSUIT = 0, 1, 2
TRIP_LIMIT_S = 120.0
# Shares of the tolerance: stop well inside it, and claim only what pixel noise cannot undo.
STOP_SHARE, ARRIVED_SHARE, STILL_SHARE = 0.5, 0.65, 0.25
SHORT_RAD, SHORT_M = 1.5, 0.1
SETTLE_S = 0.24  # between two looks at a stopping robot
STUCK_S = 4.0  # without progress; turning right round takes 2.6 s
STUCK_EPSILON = 0.5  # a greedy policy can loop for ever, and chance ends that
PROGRESS_S = 0.05


@dataclass(slots=True)
class PilotSettings:
    steering: int  # STEERING, PAPER or PURSUIT
    hold_s: float  # a state may never change, so an action has a time limit
    guarded: bool = True  # False is the paper: raw sightings, no hazard filter, no stopping
    refereed: bool = False


@dataclass(slots=True)
class Trip:
    target_x_px: float = 0.0
    target_y_px: float = 0.0
    # A route round keep-outs: the pixel to head for now, the metres beyond it, and the top speed level.
    aim_x_px: float = 0.0
    aim_y_px: float = 0.0
    beyond_m: float = 0.0
    ceiling: int = FAST
    speed_m_s: float = 0.0
    turn_rad_s: float = 0.0
    began_s: float = 0.0
    chose_s: float = 0.0
    chose_par_s: float = 0.0
    first_par_s: float = 0.0
    best_par_s: float = 0.0
    progress_s: float = 0.0
    settling: bool = False
    looked_s: float = 0.0
    looked_x_px: float = 0.0
    looked_y_px: float = 0.0
    # What the default method's newest state was made of.
    bearing_rad: float = 0.0
    remaining_m: float = 0.0
    stop_m: float = 0.0


class Pilot(NamedTuple):
    settings: PilotSettings
    eye: Eye
    trip: Trip
    learner: Learner
    referee: Referee


def begin(pilot: Pilot, now_s: float, target_x_px: float, target_y_px: float) -> None:
    trip = pilot.trip
    trip.target_x_px, trip.target_y_px = target_x_px, target_y_px
    trip.aim_x_px, trip.aim_y_px, trip.beyond_m, trip.ceiling = target_x_px, target_y_px, 0.0, FAST
    trip.began_s = now_s
    trip.first_par_s = -1.0
    pilot.eye.estimate.trust = 1.0
    halt(pilot)


def halt(pilot: Pilot) -> None:
    """Stop, and learn nothing from the action that was cut short."""
    trip = pilot.trip
    trip.speed_m_s, trip.turn_rad_s, trip.settling = 0.0, 0.0, False
    forget(pilot.learner)


def steer(pilot: Pilot, now_s: float, x_px: float, y_px: float, heading_rad: float, rng: Generator) -> bool:
    """Set the trip's speed and turn rate from a new sighting. True once the robot has arrived.

    A guarded pilot's eye must have observed the sighting already.
    """
    if not pilot.settings.guarded:
        return _steer_as_published(pilot, now_s, x_px, y_px, heading_rad, rng)
    (view, lens, handling, estimate), trip = pilot.eye, pilot.trip
    bearing_rad, remaining_m = way_to(pilot.eye, trip.aim_x_px, trip.aim_y_px)
    remaining_m += trip.beyond_m
    par = par_s(bearing_rad, remaining_m)
    if trip.first_par_s < 0.0:
        trip.first_par_s, trip.best_par_s, trip.progress_s = par, par, now_s
    elif par < trip.best_par_s - PROGRESS_S:
        trip.best_par_s, trip.progress_s = par, now_s

    rest_x, rest_y = to_picture(view, lens, estimate.x_m, estimate.y_m)
    away_px = length(rest_x - trip.target_x_px, rest_y - trip.target_y_px)
    tolerance_px = TOLERANCE_UNITS * view.unit_px
    if trip.settling:
        if not _has_settled(pilot, now_s, rest_x, rest_y):
            return False
        if away_px <= ARRIVED_SHARE * tolerance_px:
            _arrive(pilot, now_s)
            return True
        # Real motors swallow short commands. So after stopping short, creep, and rely more on the picture.
        short = abs(bearing_rad) < SHORT_RAD and remaining_m < SHORT_M
        estimate.trust = 0.5 * estimate.trust if short else min(1.0, 2.0 * estimate.trust)
        trip.settling = False
    elif away_px <= STOP_SHARE * tolerance_px:
        trip.speed_m_s, trip.turn_rad_s, trip.settling = 0.0, 0.0, True
        trip.looked_s, trip.looked_x_px, trip.looked_y_px = now_s + handling.latency_s, rest_x, rest_y
        return False

    level = min(trip.ceiling, top_level(pilot.eye), FAST if estimate.trust == 1.0 else SLOW)
    if pilot.settings.steering == PURSUIT:
        trip.speed_m_s, trip.turn_rad_s = pursue(bearing_rad, remaining_m, level)
        return False
    if pilot.settings.steering == PAPER:
        state, angle_rad = paper_state(view, x_px, y_px, heading_rad, trip.target_x_px, trip.target_y_px)
        reward = paper_reward(LEVEL[pilot.learner.memory.choice], angle_rad)
    else:
        stop_m = STOP_SHARE * tolerance_px * remaining_m / away_px
        trip.bearing_rad, trip.remaining_m, trip.stop_m = bearing_rad, remaining_m, stop_m
        state = steering_state(bearing_rad, remaining_m, stop_m, level)
        reward = steering_reward(trip.chose_par_s - par, now_s - trip.chose_s, trip.turn_rad_s)
    if _hold_or_choose(pilot, now_s, state, level, reward, rng):
        trip.chose_par_s = par
    return False


def hold(trip: Trip, choice: int, now_s: float) -> None:
    trip.speed_m_s, trip.turn_rad_s, trip.chose_s = LEVEL_M_S[LEVEL[choice]], TURN_RAD_S[choice], now_s


def lose(pilot: Pilot) -> None:
    """The robot has left the view."""
    finish(pilot.learner, LOST_REWARD, 1.0)
    halt(pilot)


def give_up(pilot: Pilot) -> None:
    """The trip has run out of time."""
    if pilot.settings.refereed:
        report(pilot.referee, pilot.learner.q, TRIP_LIMIT_S)
    halt(pilot)


def _steer_as_published(
    pilot: Pilot, now_s: float, x_px: float, y_px: float, heading_rad: float, rng: Generator
) -> bool:
    trip = pilot.trip
    if length(x_px - trip.target_x_px, y_px - trip.target_y_px) <= TOLERANCE_UNITS * pilot.eye.fov.unit_px:
        _arrive(pilot, now_s)
        return True
    state, angle_rad = paper_state(pilot.eye.fov, x_px, y_px, heading_rad, trip.target_x_px, trip.target_y_px)
    trip.progress_s = now_s  # the paper has no way out of a loop
    _hold_or_choose(
        pilot, now_s, state, FAST, paper_reward(LEVEL[pilot.learner.memory.choice], angle_rad), rng
    )
    return False


def _hold_or_choose(
    pilot: Pilot, now_s: float, state: int, level: int, reward: float, rng: Generator
) -> bool:
    """True if the held action has ended, earning `reward`, and another has begun."""
    learner, trip, memory = pilot.learner, pilot.trip, pilot.learner.memory
    moving = trip.speed_m_s != 0.0 or trip.turn_rad_s != 0.0
    may_go_on = moving and LEVEL[memory.choice] <= level and now_s - trip.chose_s < pilot.settings.hold_s
    if state == memory.state and may_go_on:
        return False
    allowed = ALLOWED[level]
    choice = best = best_choice(learner.q, state, allowed, rng)
    epsilon = learner.rule.epsilon
    if pilot.settings.refereed and good_table_drives(pilot.referee):
        choice, epsilon = best_choice(pilot.referee.good_q, state, allowed, rng), 0.0
    if now_s - trip.progress_s > STUCK_S:
        epsilon = STUCK_EPSILON
    if rng.random() < epsilon:
        choice = random_choice(allowed, rng)
    advance(learner, reward, 1.0, state, choice, best)
    hold(trip, choice, now_s)
    return True


def _has_settled(pilot: Pilot, now_s: float, x_px: float, y_px: float) -> bool:
    """Watch the robot stand still, since it may be later or heavier than we think."""
    trip = pilot.trip
    if now_s - trip.looked_s < SETTLE_S:
        return False
    moved_px = length(x_px - trip.looked_x_px, y_px - trip.looked_y_px)
    trip.looked_s, trip.looked_x_px, trip.looked_y_px = now_s, x_px, y_px
    return moved_px <= STILL_SHARE * TOLERANCE_UNITS * pilot.eye.fov.unit_px


def _arrive(pilot: Pilot, now_s: float) -> None:
    trip = pilot.trip
    drove = pilot.learner.memory.state != NO_STATE
    reward = (
        ARRIVAL_REWARD
        if pilot.settings.steering == PAPER
        else steering_reward(trip.chose_par_s, now_s - trip.chose_s, 0.0)
    )
    finish(pilot.learner, reward, 1.0)
    if pilot.settings.refereed and drove:
        report(pilot.referee, pilot.learner.q, now_s - trip.began_s - trip.first_par_s)
    halt(pilot)
