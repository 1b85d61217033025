"""What the controller needs of a job."""

from typing import Any, NamedTuple, Protocol

from trundle.controller.gate import Command
from trundle.controller.orders import Order
from trundle.controller.reflex.reflex import Reflex
from trundle.controller.store.policy import Policy
from trundle.hal.interfaces import Drive, Frame, RobotReading


class Senses(NamedTuple):
    """A tick's news. A reading is None on the ticks that bring no new one."""

    now_s: float
    applied: Drive  # what the gate let through on the tick before
    robot: RobotReading | None
    frame: Frame | None
    reflex: Reflex


class Progress(NamedTuple):
    command: Command
    finished: bool = False  # nothing is left to do
    failure: str | None = None  # why it finished without doing the work
    credit: float = 0.0  # towards confirming a policy on trial, which takes 1 in all
    blame: bool = False  # the failure counts against the policy
    dock: bool = False  # having finished, go to the dock if there is one
    fault: str | None = None  # the hardware is unfit to drive
    waiting: str | None = None  # why it stands still, for the user
    save: bool = False  # the site data has changed in a way that should not wait for the next save
    wary: bool = False  # the job knows of a cliff close by
    install: Policy | None = None  # came over the network: check it, and flash it


def dropped(targets: int) -> str:
    """To follow the reason why work has ended."""
    if targets == 1:
        return "The next target was dropped too."
    return f"The next {targets} targets were dropped too." if targets else ""


class Job(Protocol):
    by_touch: bool  # it finds its way by bumping into things, and has no camera to show that it moves

    def sense(self, senses: Senses) -> None:
        """Called on every tick, in every state, before orders."""

    def check(self, order: Order) -> None:
        """Raise Refused if this order, which is one that gives or changes work, cannot be done."""

    def accept(self, order: Order) -> None:
        """Take on the work of an order that has been checked."""

    def step(self, senses: Senses) -> Progress:
        """Called on every tick while running."""

    def interrupt(self) -> None:
        """Motion has been cut short. The work may be resumed."""

    def abandon(self) -> None:
        """Drop all work."""

    def adopt(self, policy: Policy) -> None:
        """Use another policy from now on. Never called while running."""

    @property
    def updates(self) -> int:
        """Learning updates since the job was made."""

    @property
    def queued(self) -> int:
        """The targets that wait behind the present work."""

    def snapshot(self) -> tuple[Policy, dict[str, Any]]:
        """Copies of the policy and the site data, which another thread may save."""

    def status(self) -> dict[str, Any]: ...
