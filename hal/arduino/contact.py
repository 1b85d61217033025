"""Notices when a robot with a bumper has run into something, ahead or behind."""

from collections.abc import Sequence

from trundle.hal.arduino.codec import PID_FRAME_S
from trundle.hal.arduino.motors import ClosedLoop

STALL_S = 0.3  # less than WheelWatch allows
STALL_PWM = 88  # on top of what kept the wheels rolling
MOVED_COUNTS = 20


class Contact:
    """A stall is reported once, then not until both wheels have turned, so a dead encoder still faults."""

    def __init__(self, motors: ClosedLoop) -> None:
        self.stalled = False
        self._motors = motors
        self._bumped = self._was_rolling = False
        self._still_s = self._wound_pwm = 0.0
        self._moved = [MOVED_COUNTS, MOVED_COUNTS]  # since the last stall

    def began(self, bumped: bool, targets: Sequence[int], steps: Sequence[int], elapsed_s: float) -> bool:
        self._moved = [moved + abs(step) for moved, step in zip(self._moved, steps, strict=True)]
        if any(steps) or not any(targets):
            self._still_s = self._wound_pwm = 0.0
        else:
            self._still_s += elapsed_s
            self._wound_pwm += self._motors.added_pwm(max(map(abs, targets)), elapsed_s / PID_FRAME_S)
        self._was_rolling = any(targets) and (self._was_rolling or any(steps))
        enough_pwm = STALL_PWM if self._was_rolling else self._motors.starting_pwm
        pushing = self._still_s >= STALL_S and self._wound_pwm >= enough_pwm
        self.stalled = pushing and min(self._moved) >= MOVED_COUNTS
        if self.stalled:
            self._moved = [0, 0]
        new_bump, self._bumped = bumped and not self._bumped, bumped
        return new_bump or self.stalled
