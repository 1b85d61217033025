"""The work that the robot's node has been given: a survey of every view, and then targets."""

from collections import deque

from trundle.controller.navigate.calibration import Point
from trundle.controller.navigate.journey import GaveUp
from trundle.controller.network.messages import Task
from trundle.controller.network.roster import Roster


class Agenda:
    def __init__(self) -> None:
        self.targets: deque[tuple[str, Point]] = deque()
        self.surveying = False
        self.skipped: list[str] = []  # why each of these targets was left out
        self._surveyed: set[str] = set()
        self._put_off: set[str] = set()

    @property
    def empty(self) -> bool:
        return not (self.targets or self.surveying)

    def next(self, roster: Roster) -> tuple[str, Point | None] | None:
        """A camera, with its target or with None to survey it. None when all is done. Raises GaveUp."""
        if self.surveying:
            left = roster.agents.keys() - self._surveyed
            if camera := roster.nearest(left - self._put_off):
                return camera, None
            if not self._surveyed:
                raise GaveUp(
                    "No camera can drive the robot from here. Put it on open floor, in an agent's view."
                )
            if left:
                raise GaveUp(
                    f"The survey found no way to {', '.join(sorted(left))}. Views must overlap on free floor."
                )
            self.surveying, self._surveyed = False, set()
        if self.targets and self.targets[0][0] not in roster.agents:
            raise GaveUp(roster.why_absent(self.targets[0][0]))
        return self.targets[0] if self.targets else None

    def complete(self, task: Task) -> None:
        if task.point_px:
            self.targets.popleft()
        else:
            self._surveyed.add(task.camera)
            self._put_off.clear()

    def skip(self, why: str) -> None:
        self.targets.popleft()
        self.skipped.append(why)

    def put_off(self, camera: str) -> None:
        """It sees the robot only beyond its own keep-outs. Another's survey may yet find a door to it."""
        self._put_off.add(camera)
