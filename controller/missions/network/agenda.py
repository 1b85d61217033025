"""The work that the robot's node has been given: a survey of every view, and then targets."""

from trundle.controller.failure import Code, GaveUp
from trundle.controller.locate.camera.calibration import Point
from trundle.controller.missions.navigate.targets import Targets
from trundle.controller.missions.network.roster import Roster


class Agenda:
    def __init__(self) -> None:
        self.targets: Targets[tuple[str, Point]] = Targets()
        self.surveying = False
        self._surveyed: set[str] = set()
        self._put_off: set[str] = set()

    @property
    def empty(self) -> bool:
        return not (self.targets.queue or self.surveying)

    def next(self, roster: Roster) -> tuple[str, Point | None] | None:
        """A camera, with its target or with None to survey it. None when all is done. Raises GaveUp."""
        if self.surveying:
            left = roster.agents.keys() - self._surveyed
            if camera := roster.nearest(left - self._put_off):
                return camera, None
            if not self._surveyed:
                raise GaveUp(
                    Code.NETWORK,
                    "No camera can drive the robot from here. Put it on open floor, in an agent's view.",
                )
            if left:
                raise GaveUp(
                    Code.NETWORK,
                    f"The survey found no way to {', '.join(sorted(left))}. "
                    "Views must overlap on free floor.",
                )
            self.end_survey()
        queue = self.targets.queue
        if queue and queue[0][0] not in roster.agents:
            raise GaveUp(Code.NETWORK, roster.why_absent(queue[0][0]))
        return queue[0] if queue else None

    def end_survey(self) -> None:
        self.surveying, self._surveyed, self._put_off = False, set(), set()

    def surveyed(self, camera: str) -> None:
        self._surveyed.add(camera)
        self._put_off.clear()

    def put_off(self, camera: str) -> None:
        """It sees the robot only beyond its own keep-outs. Another's survey may yet find a door to it."""
        self._put_off.add(camera)
