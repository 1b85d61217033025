"""The missions, by the name that a config's `job` gives. Each is imported when needed."""

from __future__ import annotations

import contextlib
import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

import msgspec

from trundle.controller.core import orders

if TYPE_CHECKING:
    from numpy.random import Generator

    from trundle.controller.core.controller import Inputs, Outputs
    from trundle.controller.core.mission import Mission
    from trundle.controller.missions.team.crew import Crew, RobotEntry
    from trundle.controller.store.policy import Policy
    from trundle.hal.interfaces import Camera, Robot
    from trundle.sim.simulator import Simulator
    from trundle.sim.team.arena import Bodies
    from trundle.tools.config import Config

# Each is a folder of controller/missions. With it goes a module with its Wiring, or None for the default.
MISSIONS: dict[str, str | None] = {
    "navigate": "trundle.tools.navigate.wiring",
    "sweep": "trundle.tools.sweep.wiring",
}


Watcher = Callable[["Inputs", "Outputs"], None]  # called once the motors have been told; it must not block


class _NoKeys(msgspec.Struct, forbid_unknown_fields=True):
    pass


class Wiring:
    """By default, a mission has no keys and learns nothing, and its class is named after its folder."""

    Keys: ClassVar[type[Any]] = _NoKeys  # the config's table that is named after the mission
    emulated_example: ClassVar[dict[str, Any]] = {"robot": {"driver": "roomba"}}  # without flash and ports
    has_teams: ClassVar[bool] = False  # it takes [[robot]], and so has `make_crew` and `team_rig`

    def __init__(self, name: str) -> None:
        self.name = name

    def config_problem(self, config: Config) -> str | None:
        """Why the mission cannot be done with these devices, as a sentence with the next step."""
        return None

    def check_policy(self, policy: Policy) -> None:
        """Raise BadInput, continuing a sentence that names the file, if the mission cannot run it."""

    def factory_policy(self, config: Config) -> Policy:
        import numpy as np

        from trundle.controller.store.policy import Policy

        sections: dict[str, Any] = {
            "table": np.zeros((1, 1), np.float32),
            "visits": np.zeros((1, 1), np.uint32),
        }
        return Policy(self.name, "none", "", {}, {}, 0, sections)

    def make_mission(self, config: Config, policy: Policy, site: dict[str, Any], rng: Generator) -> Mission:
        mission: Mission = getattr(_module(self.name, "mission"), self.name.title())(policy, site)
        return mission

    def simulated_devices(self, config: Config, rng: Generator) -> tuple[Robot, Camera | None]:
        from trundle.sim.hal import SimRobot

        return SimRobot(self.emulated_rig(config, rng)), None

    def emulated_rig(self, config: Config, rng: Generator) -> Simulator:
        """The world that emulated devices share."""
        from trundle.sim.simulator import Simulator

        return Simulator(rng)

    def make_crew(
        self, config: Config, policy: Policy, site: dict[str, Any], robots: list[RobotEntry], rng: Generator
    ) -> Crew:
        raise NotImplementedError

    def team_rig(self, config: Config, rng: Generator) -> Bodies:
        """The world of several robots, for the "sim" drivers and for emulated devices."""
        raise NotImplementedError

    def watching(self, config: Config, mission: Any) -> contextlib.AbstractContextManager[Watcher]:
        """Whatever else a run keeps, beside its flash image."""
        return contextlib.nullcontext(lambda inputs, outputs: None)

    def closing_report(self, config: Config, mission: Any) -> dict[str, Any]:
        return {}


def wiring(name: str) -> Wiring:
    module = MISSIONS[name]
    kind: type[Wiring] = importlib.import_module(module).Wiring if module else Wiring
    return kind(name)


def order_kinds() -> dict[str, type[orders.Order]]:
    """Every order that some mission takes, by its verb. This imports little, so that a stop is quick."""
    modules = [orders, *(_module(name, "orders") for name in MISSIONS)]
    return {kind.verb(): kind for module in modules for kind in module.ORDERS}


def _module(mission: str, name: str) -> Any:
    return importlib.import_module(f"trundle.controller.missions.{mission}.{name}")
