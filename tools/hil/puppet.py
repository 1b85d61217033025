"""The mission that a test steers. Like any mission it only asks, and the motion gate decides."""

from trundle.controller.command import NO_COMMAND
from trundle.controller.core.loop import TICK_S
from trundle.controller.core.mission import Mission, Progress, Senses
from trundle.hal.interfaces import Drive, Surroundings

MAX_AHEAD_M = 0.5  # in one test
MAX_BACK_M = 0.1  # there are no sensors at the rear
_SLACK_M = 0.005


class Puppet(Mission):
    """Its hazard filter counts the distance that was ordered, which needs no sensor to work."""

    name = "test"
    by_touch = True  # so that it hears of a bump at once, and fails the test

    def __init__(self, *, off_floor: bool) -> None:
        self._off_floor = off_floor
        self.command = NO_COMMAND  # stays when the work ends, so that tests can see the gate hold it back
        self._around = Surroundings()
        self._ahead_m = 0.0
        self._trail_m = 0.0  # of floor just driven, straight behind

    def sense(self, senses: Senses) -> None:
        self._around = senses.robot.around if senses.robot else self._around
        step_m = senses.applied.speed_m_s * TICK_S
        self._ahead_m += max(0.0, step_m)
        self._trail_m = 0.0 if senses.applied.turn_rad_s else min(MAX_BACK_M, self._trail_m + step_m)

    def step(self, senses: Senses) -> Progress:
        live = senses.now_s <= self.command.expires_s
        hazard = self._hazard(self.command.drive) if live and not self._off_floor else None
        return Progress(NO_COMMAND, fault=hazard) if hazard else Progress(self.command)

    def _hazard(self, drive: Drive) -> str | None:
        if drive.speed_m_s < 0:
            if drive.turn_rad_s or self._trail_m < -_SLACK_M:
                return f"A test may reverse only straight, at most {MAX_BACK_M} m, over floor it just drove."
        elif (drive.speed_m_s or drive.turn_rad_s) and any(self._around.cliffs or ()):
            return "A cliff sensor sees no floor. Put the robot on open floor."
        elif drive.speed_m_s > 0 and any(self._around.bumps):
            return "The bumper is pressed. Put the robot on open floor."
        elif drive.speed_m_s > 0 and self._ahead_m > MAX_AHEAD_M:
            return f"A test may drive at most {MAX_AHEAD_M} m. Split it up."
        return None
