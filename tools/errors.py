"""What can go wrong between a program and a controller. docs/python.md explains each."""

from trundle.controller.core.work import Event
from trundle.hal.errors import Unfinished


class RobotError(Unfinished):
    """Any of those below."""


class Refused(RobotError):
    """The controller will not do that now. Nothing has changed."""

    def __init__(self, why: str, state: str | None = None) -> None:
        super().__init__(why)
        self.state = state


class NoAnswer(RobotError):
    """The order may not have been carried out."""


class WorkFailed(RobotError):
    """The work has ended, and is not done."""

    def __init__(self, event: Event) -> None:
        super().__init__(event.why)
        self.work, self.code = event.work, event.outcome


class StillWorking(RobotError, TimeoutError):
    """The time to wait is up."""
