"""What a controller tells its dashboard, down a pipe that only the two of them have. Nothing comes back."""

from pathlib import Path
from typing import Any, NamedTuple

from trundle.controller.store.policy import Policy

FAREWELL_S = 1.5  # for which open pages can still fetch how the run ended
LONGEST_FAREWELL_S = 4.0  # while none of them has


class Setup(NamedTuple):
    """The first message. A command line would show the token to other users."""

    config_path: Path
    flash: Path
    job: str
    token: str
    lan: bool
    has_table: bool = True  # in a network, the robot's node is steered by the cameras' tables
    verbs: tuple[str, ...] = ()  # of the job's own orders


class News(NamedTuple):
    at_s: float
    status: dict[str, Any]
    links: dict[str, dict[str, Any]]
    scene: dict[str, Any]


class Learned(NamedTuple):
    policy: Policy
    run_updates: int


class Picture(NamedTuple):
    jpeg: bytes


Message = Setup | News | Learned | Picture
