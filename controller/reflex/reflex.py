"""The reflex, which stands between every mission and the motion gate."""

import math

from trundle.controller.command import Command, Limits
from trundle.controller.failure import Code, Failure
from trundle.controller.geometry import clip
from trundle.controller.reflex.brink import CLIFF_SAFE_M_S, Brink, widen_arc
from trundle.controller.reflex.contact import (
    RETREAT_LIMIT_S,
    Contact,
    can_back_off,
    coast,
    forget_floor,
    notice,
    retreat,
    safe_speed_m_s,
)
from trundle.controller.reflex.feel import Feel, Motion, halt
from trundle.controller.reflex.headway import Headway
from trundle.controller.reflex.stuck_sensors import (
    DeadEncoders,
    StuckSensors,
    cliff_sensor_names,
    stays_pressed,
)
from trundle.hal.interfaces import STOP, Drive, RobotReading

COMMAND_TTL_S = 0.1  # 3 cm at cruising speed: less than from a cliff sensor to a wheel
BRAKING_S, NUDGE_M = 1.0, 0.01  # wheels that roll this far after that long were pushed
MOST_TURN_RAD_S = 2.0  # any faster, and a turn overshoots
KNOWN_FLOOR_M = 0.06  # with less than this driven, no retreat is long enough to turn after
MOST_TOLD_BACK_M = 0.25  # in one retreat, in case the encoders do not count it
SHY_M = 0.3  # after a contact, so that a robot turns away from it before it drives


class Reflex:
    def __init__(self, limits: Limits) -> None:
        self.feel, self.motion, self.contact = Feel(), Motion(), Contact()
        self.touched = False  # on this tick
        self.retreating = False
        self.headway = Headway(limits.wheel_base_m)
        self.limits, self.brink, self._stuck = limits, Brink(), StuckSensors()
        self.reading, self._is_new = RobotReading(-math.inf), False
        self._applied, self._trim = STOP, STOP.trim
        self._rolled_m, self._dead = (0.0, 0.0), DeadEncoders()
        self._obstacle: Failure | None = None  # what it is backing away from
        self._reacted_s = -math.inf
        self._bumper_cleared = False  # since the robot set off
        self._rested_s: float | None = 0.0
        self._unseen_s = self._nudged_m = self._driven_m = self._told_back_m = self._shy_m = 0.0

    @property
    def top_speed_m_s(self) -> float:
        return min(self.limits.speed_m_s, CLIFF_SAFE_M_S if self.reading.around.cliffs else math.inf)

    def sense(self, reading: RobotReading | None, applied: Drive) -> None:
        """Called on every tick, in every state."""
        feel, self._is_new, self.touched = self.feel, reading is not None, False
        feel.elapsed_s = feel.forward_m = feel.turned_rad = 0.0
        self._applied = applied
        if applied.speed_m_s or applied.turn_rad_s:
            self._trim = applied.trim
        if reading is None:
            return
        before, self.reading = reading if self.reading.at_s == -math.inf else self.reading, reading
        self._unseen_s = reading.at_s - before.at_s
        feel.elapsed_s = clip(self._unseen_s, 0.0, COMMAND_TTL_S)
        self._measure_motion(before, reading)
        around = reading.around
        feel.bump_left, feel.bump_right = around.bumps
        cliffs = around.cliffs or ()
        feel.cliffs = sum(cliff << at for at, cliff in enumerate(cliffs)) if any(cliffs) else 0
        feel.virtual_wall, feel.stalled = around.virtual_wall, reading.stalled
        feel.near_dock = reading.near_dock

    def refusal(self) -> str | None:
        """Why the robot may not set off."""
        at_brink = self.feel.cliffs and not self.reading.docked and not can_back_off(self.contact)
        if at_brink or self.contact.cornered:
            return self._no_floor()
        return None

    def stand(self) -> None:
        """The work has ended, or is paused."""
        if self._rested_s is None:
            halt(self.motion)
            self._stuck.rest()
            self.headway, self.retreating, self._obstacle = Headway(self.limits.wheel_base_m), False, None
            self.contact.retreat_s = 0.0
            self._rested_s = self._nudged_m = self._told_back_m = 0.0

    def wait(self) -> None:
        """The work has it stand for now, so its sensors may well go on feeling the same."""
        self._stuck.rest()

    def rest(self) -> None:
        """Beside a cliff, the floor behind may be its only way out. It is trusted until someone moves it."""
        feel, reading = self.feel, self.reading
        self.stand()
        if not self._is_new:
            return
        self._rested_s = (self._rested_s or 0.0) + self._unseen_s
        if self._rested_s > BRAKING_S:
            self._nudged_m += abs(feel.forward_m) + abs(feel.turned_rad) * self.limits.wheel_base_m / 2
        coast(self.contact, self.brink, feel)
        # A robot without cliff sensors does not feel a lift either.
        maybe_lifted = reading.lifted or self._unseen_s > BRAKING_S or reading.around.cliffs is None
        if maybe_lifted or self._nudged_m > NUDGE_M:
            self._forget_floor()

    def react(self, now_s: float, *, by_touch: bool) -> Failure | None:
        """Called on every tick of work, before the mission. Returns what stands in its way, if anything.

        A mission that finds its way `by_touch` goes on after a contact. Any other hears of it afterwards.
        """
        if self._rested_s is not None:
            self._rested_s, self.headway = None, Headway(self.limits.wheel_base_m)
            self.retreating, self._bumper_cleared = self.contact.retreat_m > 0.0, False
        if not self._is_new:
            return None
        feel, contact, reading, self._reacted_s = self.feel, self.contact, self.reading, now_s
        self._bumper_cleared |= not any(reading.around.bumps)
        if feel.forward_m > 0.0:
            self._driven_m += feel.forward_m
            self._shy_m -= feel.forward_m
        self.touched = notice(contact, self.brink, feel, self.motion)
        if self.touched and not by_touch:
            self._obstacle, self._shy_m = self._name_obstacle(), SHY_M
        self._retreat()
        backing = self.retreating or self.motion.speed_m_s < 0.0 or reading.docked
        if contact.cornered or (feel.cliffs and self._driven_m < KNOWN_FLOOR_M and not backing):
            return Failure(Code.CLIFF, self._no_floor())
        around = reading.around
        if not by_touch and (around.ranges_m or around.light):  # which such a mission does not use
            around = around._replace(ranges_m=None, light=None)
        code, complaint = Code.SENSOR, self._stuck.complaint(around, feel)
        if by_touch or reading.around.cliffs:  # any other may well drive on a lame wheel
            complaint = complaint or self._dead.complaint(self._rolled_m)
        if by_touch and not complaint:
            code, complaint = Code.STUCK, self.headway.complaint(reading, feel, self._rolled_m, self._applied)
        if complaint:
            self._forget_floor()
            return Failure(code, complaint)
        if self.retreating:
            return None
        obstacle, self._obstacle = self._obstacle, None
        return obstacle

    def restrain(self, command: Command, *, wary: bool) -> Command:
        """What the wheels may do of a mission's command. It is `wary` near a cliff that it knows of."""
        motion, drive = self.motion, command.drive
        if self.retreating:
            drive = Drive(motion.speed_m_s, motion.turn_rad_s, drive.brushes, trim=self._trim)
            command = Command(drive, "the reflex", self._reacted_s + COMMAND_TTL_S)
        elif math.isfinite(drive.speed_m_s + drive.turn_rad_s):  # or else it is the gate's to refuse
            motion.speed_m_s, motion.turn_rad_s = min(drive.speed_m_s, self.top_speed_m_s), drive.turn_rad_s
            widen_arc(self.brink, self.feel, motion, wary or self._shy_m > 0.0)
        else:
            return command
        speed_m_s = safe_speed_m_s(self.brink, self.feel, motion)
        if speed_m_s == drive.speed_m_s and motion.turn_rad_s == drive.turn_rad_s:
            return command
        return command._replace(drive=drive._replace(speed_m_s=speed_m_s, turn_rad_s=motion.turn_rad_s))

    def _forget_floor(self) -> None:
        forget_floor(self.contact, self.brink)
        self._driven_m = self._nudged_m = 0.0

    def _measure_motion(self, before: RobotReading, reading: RobotReading) -> None:
        feel = self.feel
        if reading.wheels_m and before.wheels_m:
            left_m = self._trim.left_sign * (reading.wheels_m[0] - before.wheels_m[0])
            right_m = self._trim.right_sign * (reading.wheels_m[1] - before.wheels_m[1])
            self._rolled_m, feel.forward_m = (left_m, right_m), 0.5 * (left_m + right_m)
            feel.turned_rad = (right_m - left_m) / self.limits.wheel_base_m
        else:
            feel.forward_m = self._applied.speed_m_s * feel.elapsed_s
            feel.turned_rad = self._applied.turn_rad_s * feel.elapsed_s
            round_m = feel.turned_rad * self.limits.wheel_base_m / 2
            self._rolled_m = feel.forward_m - round_m, feel.forward_m + round_m
        if reading.gyro_rad is not None and before.gyro_rad is not None:
            feel.turned_rad = reading.gyro_rad - before.gyro_rad

    def _retreat(self) -> None:
        if self.retreating and not self.touched:
            self._told_back_m -= min(0.0, self._applied.speed_m_s) * self.feel.elapsed_s
        else:
            self._told_back_m = 0.0
        if self._told_back_m > MOST_TOLD_BACK_M:
            self.contact.retreat_s = RETREAT_LIMIT_S
        turn_rad_s = min(self.limits.turn_rad_s, MOST_TURN_RAD_S)
        self.retreating = retreat(self.contact, self.feel, self.motion, turn_rad_s)

    def _name_obstacle(self) -> Failure:
        feel = self.feel
        if self.contact.cliff:
            return Failure(
                Code.CLIFF, "There is a cliff in the way. Draw a keep-out round it, or pick another target."
            )
        if feel.virtual_wall:
            return Failure(
                Code.OBSTACLE, "There is a virtual wall in the way. Move it, or pick another target."
            )
        if not self._bumper_cleared:
            return Failure(Code.SENSOR, stays_pressed("left" if feel.bump_left else "right"))
        if feel.bump_left or feel.bump_right:
            return Failure(
                Code.OBSTACLE, "The bumper was pressed. Clear the way, or draw a keep-out round what it met."
            )
        return Failure(Code.STUCK, "A wheel stalled. Free the robot, or draw a keep-out round what holds it.")

    def _no_floor(self) -> str:
        name = next(iter(cliff_sensor_names(self.reading.around.cliffs)), None)
        if name is None:
            return "The robot could not back off a cliff far enough to turn. Move it away from the edge."
        return f"The {name} cliff sensor sees no floor. Move the robot away from the edge, or wipe it."
