"""The missions, by the name that a config's `job` gives. Each is imported when needed."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from numpy.random import Generator

    from trundle.controller.job import Job
    from trundle.controller.store.policy import Policy
    from trundle.hal.interfaces import Camera, Robot, Sighting, Surroundings
    from trundle.tools.config import Config

MISSIONS = {"navigate": "trundle.tools.navigate.wiring", "sweep": "trundle.tools.sweep.wiring"}


class Rig(Protocol):
    """The world that emulated devices share: a Chassis, with a marker to look at."""

    def move(self, speed_m_s: float, turn_rad_s: float, elapsed_s: float) -> tuple[float, float]: ...

    def feel(self) -> Surroundings: ...

    def look(self) -> Sighting | None: ...

    def truth(self) -> dict[str, Any]:
        """Where the robot really is, with at least `pose`, `speed_m_s` and `turn_rad_s`."""


class Wiring:
    Keys: type[Any]  # the config's table that is named after the mission
    emulated_example: dict[str, Any]  # a config without its flash and ports

    def __init__(self, name: str) -> None:
        self.name = name

    def config_problem(self, config: Config) -> str | None:
        """Why the mission cannot be done with these devices, as a sentence with the next step."""
        return None

    def check_policy(self, policy: Policy) -> None:
        """Raise BadInput, continuing a sentence that names the file, if the mission cannot run it."""

    def factory_policy(self, config: Config) -> Policy:
        raise NotImplementedError

    def make_mission(self, config: Config, policy: Policy, site: dict[str, Any], rng: Generator) -> Job:
        raise NotImplementedError

    def simulated_devices(self, config: Config, rng: Generator) -> tuple[Robot, Camera | None]:
        raise NotImplementedError

    def emulated_rig(self, config: Config, rng: Generator) -> Rig:
        raise NotImplementedError

    def closing_report(self, config: Config, job: Any) -> dict[str, Any]:
        return {}


def wiring(name: str) -> Wiring:
    made: Wiring = importlib.import_module(MISSIONS[name]).Wiring(name)
    return made
