"""A team's mission: all that its robots share, and what is kept of them in one flash image."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from trundle.controller.command import Limits
from trundle.controller.core.controller import Controller, Inputs, Outputs
from trundle.controller.core.mission import Mission
from trundle.controller.core.vetting import frame_of
from trundle.controller.store.policy import Policy
from trundle.hal.interfaces import Frame

ROBOTS_KEY = "robots"


class RobotEntry(NamedTuple):
    name: str
    marker: str
    limits: Limits


class Crew(Mission):
    """In every state it senses before the robots' ticks, from a frame with no sighting, and steps after."""

    members: Mapping[str, Mission]
    at_once: ClassVar[int]  # robots get a frame on the tick that brings it, and the rest on the next
    shares_work: ClassVar[bool] = False  # an order that names no robot is one piece of work for them all

    def __init__(self, policy: Policy, site: dict[str, Any], robots: Sequence[RobotEntry]) -> None:
        super().__init__(policy.copy(), site)
        self.robots = robots
        self._stored = stored if isinstance(stored := site.get(ROBOTS_KEY), dict) else {}

    def frame_for(self, marker: str, frame: Frame) -> Frame:
        return frame_of(frame, marker, alone=len(self.robots) == 1 and marker == self.robots[0].marker)

    @abstractmethod
    def tick_robot(self, name: str, controller: Controller, inputs: Inputs) -> Outputs:
        """Tick its controller, with whatever passes between it and the others."""

    def adopt(self, policy: Policy) -> None:
        self._policy = policy.copy()
        for member in self.members.values():
            member.adopt(self._policy)

    def _stored_of(self, name: str) -> dict[str, Any]:
        return own if isinstance(own := self._stored.get(name), dict) else {}
