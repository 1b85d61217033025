"""Finding out, by a few short and slow pulses, how a new camera sees this robot and how it is wired.

1. Probe: spin open loop, once as wired and once with the right motor reversed, harder until one of the
   two turns. That gives the wiring, whether the picture is mirrored, and the encoders' signs.
2. Balance: turn slowly, and quickly back. That gives the latency and, without encoders, the dead zone.
3. Stride: drive forward until the marker has clearly moved. That gives its turn on the robot, and the scale.
   Where another robot is in the way, it turns aside and strides again.

Swapped wheels look exactly like a mirror, and two reversed ones like a marker put on backwards, so each
of those pairs needs only one correction.
"""

import cmath
import math
from collections.abc import Callable, Sequence

from trundle.controller.behaviours.camera.journey import INSIDE, Stalled
from trundle.controller.behaviours.camera.pulse import Effect, Pulse
from trundle.controller.command import MAX_BOOST_RAD_S, Limits
from trundle.controller.failure import Code, GaveUp
from trundle.controller.geometry import clip, wrap
from trundle.controller.learning.actions import FAST_RAD_S, SLOW_M_S, SLOW_RAD_S
from trundle.controller.locate.camera.calibration import Point, heading_on_floor, refine, to_floor
from trundle.controller.locate.camera.handling import MAX_LATENCY_S
from trundle.controller.locate.camera.pose_estimate import Eye, new_eye
from trundle.controller.locate.camera.view import View
from trundle.controller.world.camera.occupant import CLEARANCE_M, Occupant, run_before
from trundle.controller.world.camera.sighting_check import is_same
from trundle.hal.interfaces import Drive, Sighting
from trundle.hal.wheels import CROSSED, Trim, wheel_speeds

PROBE_RAD_S, PROBE_S = 0.6, 0.4  # wired wrongly, this drives about 2 cm
BOOST_STEP_RAD_S = 0.5
CLEAR_TURN_RAD = 0.13
CLEAR_ROLL_M = 0.002
BALANCE_RAD = 0.48
BALANCE_TRIES = 3
STRIDE_UNITS = 3.0, 6.0  # with little room, and with plenty
FIRST_STRIDE_S, ALL_STRIDES_S = 0.24, 7.0
BLIND_STRIDE_S = 0.9  # under 10 cm, in a picture that does not change at all
MOST_DRIFT_UNITS, CRAMPED_UNITS = 30.0, 5.0
ASIDE_RAD, MOST_ASIDES = 2.0, 4
STRAIGHT_MARKER_RAD = 0.15  # less than this is noise: most markers are put on straight


Wheels = tuple[float, float]


class Unfit(Exception):
    """The robot cannot be driven. The message says why."""


class Commissioning:
    def __init__(self, view: View, limits: Limits) -> None:
        self.eye: Eye = new_eye(view)
        self.trim = Trim(open_loop=True)
        self.done = False
        self._fast_rad_s = min(FAST_RAD_S, limits.turn_rad_s)
        self._slow_rad_s = self._fast_rad_s * SLOW_RAD_S / FAST_RAD_S
        self._stride_m_s = min(SLOW_M_S, limits.speed_m_s)
        self._stage = "probe"
        self._first: Effect | None = None  # of this stage's pulses
        self._origin: tuple[Point, float] | None = None  # where it began, and the room there
        self._tries = 0
        self._stridden_s = 0.0
        self._pulse = self._probe_pulse(None)

    def command(self, now_s: float) -> Drive:
        return self._pulse.command(now_s)

    def interrupt(self) -> None:
        """Begin this stage's pulses again: the robot may be moved meanwhile."""
        self._first, self._stridden_s = None, 0.0
        self._pulse = self._first_pulse(None)

    def see(
        self,
        now_s: float,
        sighting: Sighting,
        wheels_m: tuple[float, float] | None,
        room_px: Callable[[Point], float],
        others: Sequence[Occupant] = (),
        radius_m: float = 0.0,
    ) -> None:
        """`room_px` tells how far a point is from anywhere that it must not go. Raises Unfit or GaveUp."""
        self._check_drift(sighting[:2], room_px(sighting[:2]))
        effect = self._pulse.see(now_s, sighting, wheels_m)
        if effect is None:
            return
        if self._stage == "probe":
            self._pulse = self._probe(effect)
        elif self._stage == "balance":
            self._pulse = self._balance(effect)
        elif self._pulse.drive.turn_rad_s:  # it has turned aside
            self._pulse = self._first_pulse(effect.after)
        else:
            self._pulse = self._stride(effect, room_px(effect.after[:2]))
            if others and not self.done:
                self._pulse = self._among(effect.after, others, radius_m)

    def _check_drift(self, at_px: Point, room_px: float) -> None:
        """Each pulse is short, but ones that keep being spoilt and repeated add up."""
        if room_px == -math.inf:
            raise GaveUp(Code.OBSTACLE, INSIDE)
        origin_px, first_room_px = self._origin = self._origin or (at_px, room_px)
        unit_px = self.eye.fov.unit_px
        cramped = room_px < min(0.0, first_room_px - CRAMPED_UNITS * unit_px)
        if cramped or math.dist(origin_px, at_px) > MOST_DRIFT_UNITS * unit_px:
            raise GaveUp(
                Code.OBSTACLE, "Commissioning ran out of room. Put the robot on open floor, in steady view."
            )

    def _next(self, drive: Drive, duration_s: float, before: Sighting | None) -> Pulse:
        return Pulse(drive, duration_s, self.eye.fov.unit_px, before)

    def _first_pulse(self, before: Sighting | None) -> Pulse:
        if self._stage == "probe":
            return self._probe_pulse(before)
        if self._stage == "balance":
            return self._spin(self._slow_rad_s, before)
        return self._next(Drive(self._stride_m_s, trim=self.trim), FIRST_STRIDE_S, before)

    def _probe_pulse(self, before: Sighting | None) -> Pulse:
        way = -1 if self._tries % 2 else 1  # so that pulses which drive instead of turning cancel out
        trim = self.trim._replace(right_sign=-1 if self._first else 1)
        return self._next(Drive(0.0, way * PROBE_RAD_S, trim=trim), PROBE_S, before)

    def _probe(self, effect: Effect) -> Pulse:
        if self._first is None:
            self._first = effect
            return self._probe_pulse(effect.after)
        as_wired, self._first = self._first, None
        loser, winner = sorted((as_wired, effect), key=lambda it: abs(it.turned_rad))
        if abs(winner.turned_rad) < max(CLEAR_TURN_RAD, 2.0 * abs(loser.turned_rad)):
            self._tries += 1
            self.trim = self.trim._replace(boost_rad_s=self._tries * BOOST_STEP_RAD_S)
            if self.trim.boost_rad_s > MAX_BOOST_RAD_S:
                raise Unfit(
                    "Test pulses did not turn the robot. Check the power to both motors, and that the marker "
                    "in view is this robot's."
                )
            return self._probe_pulse(effect.after)
        turn_rad_s = self._pulse.drive.turn_rad_s
        self.trim = self.trim._replace(right_sign=1 if winner is as_wired else -1, open_loop=False)
        self.eye.fov.mirrored = winner.turned_rad * turn_rad_s > 0
        if winner.wheels_m:
            _check_crossing(as_wired.wheels_m, effect.wheels_m)
            _check_encoders(winner.wheels_m, wheel_speeds(0.0, turn_rad_s, self.trim, 1.0))
            self.trim = self.trim._replace(boost_rad_s=0.0)  # the board's speed control overcomes a dead zone
        self._stage, self._tries = "balance", 0
        return self._first_pulse(effect.after)

    def _spin(self, turn_rad_s: float, before: Sighting | None) -> Pulse:
        return self._next(Drive(0.0, turn_rad_s, trim=self.trim), BALANCE_RAD / abs(turn_rad_s), before)

    def _balance(self, effect: Effect) -> Pulse:
        if self._first is None:
            self._first = effect
            return self._spin(-self._fast_rad_s, effect.after)
        out, self._first = self._first, None
        self._tries += 1
        self.eye.handling.latency_s = clip(effect.latency_s, 0.0, MAX_LATENCY_S)
        if effect.wheels_m is None:
            # Both turns cross the same headings, so the lens distorts them alike. With an excess x in every
            # turn rate, out / back = (1 + x / slow) / (1 + x / fast).
            share = clip(-out.turned_rad / (effect.turned_rad or 1e-9), 0.0, 2.5)
            if abs(effect.turned_rad) <= 0.5 * CLEAR_TURN_RAD:
                share = 0.0  # it is noise over noise
            excess_rad_s = (share - 1.0) / (1.0 / self._slow_rad_s - share / self._fast_rad_s)
            boost_rad_s = clip(
                self.trim.boost_rad_s - min(excess_rad_s, BOOST_STEP_RAD_S), -MAX_BOOST_RAD_S, MAX_BOOST_RAD_S
            )
            self.trim = self.trim._replace(boost_rad_s=boost_rad_s)
            if not 0.65 < share < 1.5 and self._tries < BALANCE_TRIES:
                return self._first_pulse(effect.after)
        self._stage = "stride"
        return self._first_pulse(effect.after)

    def _stride(self, effect: Effect, room_px: float) -> Pulse:
        self._first = self._first or effect
        self._stridden_s += self._pulse.duration_s
        start, unit_px = self._first.before, self.eye.fov.unit_px
        if self._stridden_s > BLIND_STRIDE_S and is_same(effect.before, effect.after):
            raise Stalled
        moved_units = math.dist(start[:2], effect.after[:2]) / unit_px
        wanted_units = clip(moved_units + room_px / unit_px - STRIDE_UNITS[0], *STRIDE_UNITS)
        if moved_units < 0.8 * wanted_units and self._stridden_s < ALL_STRIDES_S:
            # As long as should finish the stride, and never much longer than all that went before.
            needed_s = self._stridden_s * (wanted_units / max(moved_units, 0.1) - 1.0)
            duration_s = max(0.1, min(needed_s, 3.0 * self._stridden_s, ALL_STRIDES_S - self._stridden_s))
            return self._next(self._pulse.drive, duration_s, effect.after)
        if moved_units < 0.5 * STRIDE_UNITS[0]:
            raise Unfit("Test pulses turned the robot but did not move it. Check that nothing is in its way.")
        self._conclude(start, effect.after)
        return self._pulse

    def _among(self, here: Sighting, others: Sequence[Occupant], radius_m: float) -> Pulse:
        """The next stride, cut to half the gap ahead, since the other robot may be striding too.

        The strides so far are all that tells which way is ahead, and how large a robot is in the picture.
        """
        assert self._first
        at_px = complex(*here[:2])
        moved_px = at_px - complex(*self._first.before[:2])
        px_per_m = (abs(moved_px) + 0.3 * self.eye.fov.unit_px) / (self._stride_m_s * self._stridden_s)
        way = cmath.rect(1.0, cmath.phase(moved_px))
        free_m = min(
            (
                run_before((it.at_px - at_px) / px_per_m, way, radius_m + it.radius_m + CLEARANCE_M)
                for it in others
                if it.at_px is not None
            ),
            default=math.inf,
        )
        if (longest_s := free_m / 2 / self._stride_m_s) > FIRST_STRIDE_S / 2:
            return self._next(self._pulse.drive, min(self._pulse.duration_s, longest_s), here)
        self._first, self._stridden_s, self._tries = None, 0.0, self._tries + 1
        if self._tries > BALANCE_TRIES + MOST_ASIDES:
            raise GaveUp(Code.OBSTACLE, "Other robots leave no room for test pulses. Move them further off.")
        return self._next(Drive(0.0, self._fast_rad_s, trim=self.trim), ASIDE_RAD / self._fast_rad_s, here)

    def _conclude(self, start: Sighting, end: Sighting) -> None:
        view, lens, handling, _ = self.eye
        if self.trim.left_sign != self.trim.right_sign and abs(self._marker_rad(start, end)) > math.pi / 2:
            # Either motor may be the reversed one: take the one that makes the marker's front lead.
            self.trim = self.trim._replace(left_sign=-self.trim.left_sign, right_sign=-self.trim.right_sign)
            view.mirrored = not view.mirrored
            start, end = end, start
        refine(view, lens, start[:2], end[:2], self._stride_m_s * self._stridden_s)
        marker_rad = self._marker_rad(start, end)
        handling.marker_rad = marker_rad if abs(marker_rad) > STRAIGHT_MARKER_RAD else 0.0
        handling.marker_variance = STRAIGHT_MARKER_RAD**2
        self.done = True

    def _marker_rad(self, start: Sighting, end: Sighting) -> float:
        view, lens = self.eye.fov, self.eye.lens
        (x0, y0), (x1, y1) = to_floor(view, lens, *start[:2]), to_floor(view, lens, *end[:2])
        first_rad, last_rad = heading_on_floor(view, lens, *start), heading_on_floor(view, lens, *end)
        return wrap(first_rad + wrap(last_rad - first_rad) / 2 - math.atan2(y1 - y0, x1 - x0))


def _check_crossing(first_m: Wheels | None, second_m: Wheels | None) -> None:
    """Two pulses differed only in the right channel. Was it the left count that changed its sign?"""
    if first_m and second_m and min(map(abs, (*first_m, *second_m))) > CLEAR_ROLL_M:
        left_changed, right_changed = (one * other < 0 for one, other in zip(first_m, second_m, strict=True))
        if left_changed and not right_changed:
            raise Unfit(CROSSED)


def _check_encoders(rolled_m: tuple[float, float], told: tuple[float, float]) -> None:
    """Under speed control, a reversed or missing encoder runs its wheel up to full power."""
    for side, wheel_m, speed in zip(("left", "right"), rolled_m, told, strict=True):
        if wheel_m * math.copysign(1.0, speed) < -CLEAR_ROLL_M:
            raise Unfit(f"The {side} encoder counts backwards. Swap its two signal wires.")
    if rolled_m == (0.0, 0.0):
        raise Unfit(
            "The robot turned, but its encoders did not count. Check their wiring; for a board without "
            "encoders, leave out counts_per_m."
        )
