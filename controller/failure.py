"""Why work ended undone. A program may rely on the code, and a person reads the sentence."""

from enum import StrEnum
from typing import NamedTuple


class Code(StrEnum):
    """docs/running.md lists them. A mission may have codes of its own."""

    STOPPED = "stopped"
    FAULT = "fault"
    CLIFF = "cliff"
    OBSTACLE = "obstacle"
    STUCK = "stuck"
    SENSOR = "sensor"
    CAMERA = "camera"
    UNREACHABLE = "unreachable"
    TIMEOUT = "timeout"
    BATTERY = "battery"
    DOCK = "dock"
    LOST = "lost"
    NETWORK = "network"


class Failure(NamedTuple):
    code: str
    sentence: str


class GaveUp(Exception):
    """A behaviour has failed."""

    def __init__(self, code: str, sentence: str, *, blame: bool = False) -> None:
        super().__init__(sentence)
        self.failure, self.blame = Failure(code, sentence), blame


class Unreachable(GaveUp):
    """The trouble is with this target, and another may be tried."""

    def __init__(self, sentence: str) -> None:
        super().__init__(Code.UNREACHABLE, sentence)
