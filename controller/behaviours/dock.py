"""Letting the robot's own program drive it onto its dock."""

from trundle.controller.command import NO_COMMAND, Command
from trundle.controller.core.gate import DOCK
from trundle.controller.core.mission import Progress, Senses
from trundle.controller.failure import Code, Failure
from trundle.controller.reflex.headway import Headway

LIMIT_S = 600.0


class Docking:
    def __init__(self) -> None:
        self._headway: Headway | None = None
        self._until_s = 0.0

    def step(self, senses: Senses) -> Progress:
        reflex = senses.reflex
        if self._headway is None:
            self._headway, self._until_s = Headway(reflex.limits.wheel_base_m), senses.now_s + LIMIT_S
        if reflex.reading.docked:
            return Progress(NO_COMMAND, finished=True)
        why = self._headway.docking_complaint(reflex.reading, reflex.feel)
        if senses.now_s > self._until_s:
            why = f"The dock was not reached in {LIMIT_S:.0f} s. Carry the robot to it."
        if why:
            return Progress(NO_COMMAND, finished=True, failure=Failure(Code.DOCK, why))
        return Progress(Command(DOCK, "docking", senses.now_s))
