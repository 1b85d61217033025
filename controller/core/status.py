"""What a controller says of itself. docs/running.md explains each field."""

from typing import Any

import msgspec

from trundle.controller.core.capabilities import Capability
from trundle.controller.core.states import State
from trundle.controller.core.work import Event


class MissionStatus(msgspec.Struct, frozen=True):
    """A mission adds its fields in a subclass."""


class Status(msgspec.Struct, frozen=True):
    state: State
    fault: str | None
    failure: str | None
    failure_code: str | None
    updates: int
    waiting: str | None
    stopped: bool
    warning: str | None
    battery: float | None
    docked: bool | None
    capabilities: list[Capability]
    open_work: list[int]
    open_verbs: list[str]  # of the same
    events: list[Event]
    job: str
    mission: MissionStatus

    def flat(self) -> dict[str, Any]:
        """As the front ends show it, with the mission's fields beside the rest."""
        fields = msgspec.structs.asdict(self) | {"events": msgspec.to_builtins(self.events)}
        del fields["mission"]
        return fields | msgspec.structs.asdict(self.mission)
