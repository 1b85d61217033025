"""What the controller needs of a mission."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

from trundle.controller.command import Command
from trundle.controller.core.orders import Order, Refused
from trundle.controller.core.status import MissionStatus
from trundle.controller.failure import Failure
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
    failure: Failure | None = None  # why the work was not done
    ended: tuple[str, Failure | None] | None = None  # the oldest piece of work with this verb, and how
    trigger: str | None = None  # of the state table: hand_over, take_back or charge
    credit: float = 0.0  # towards confirming a policy on trial, which takes 1 in all
    pace: float | None = None  # of a trip that tells of the policy: the log of its time over a perfect one
    time_ratio: float | None = None  # of any trip that is long enough to tell: its time over a perfect one
    blame: bool = False  # the failure counts against the policy
    fault: str | None = None  # the hardware is unfit to drive
    waiting: str | None = None  # why it stands still, for the user
    save: bool = False  # the site data has changed in a way that should not wait for the next save
    wary: bool = False  # the mission knows of a cliff close by
    install: Policy | None = None  # came over the network: check it, and flash it


class Mission(ABC):
    """All but `step` has a default, for a mission that learns nothing and takes no order of its own."""

    name: ClassVar[str]  # the config's `job`
    orders: ClassVar[tuple[type[Order], ...]] = ()
    in_team = False  # an order may name its robot
    has_rooms = False  # a start may name some
    by_touch = False  # it finds its way by bumping into things, and has no camera to show that it moves

    def __init__(self, policy: Policy, site: dict[str, Any]) -> None:
        self._policy, self._site = policy, site

    def sense(self, senses: Senses) -> None:
        """Called on every tick, in every state, before orders."""

    def check(self, order: Order) -> None:
        """Raise Refused if this order, which is Start or one of its own, cannot be done."""

    def accept(self, order: Order) -> None:
        """Take on an order that has been checked."""

    @abstractmethod
    def step(self, senses: Senses) -> Progress:
        """Called on every tick of work."""

    def keep_apart(self, command: Command) -> Command:
        """The last word before the gate, even on a retreat, for a robot that shares its floor."""
        return command

    def interrupt(self) -> None:
        """Motion has been cut short. The work may be resumed."""

    def abandon(self) -> None:
        """Drop all work."""

    def cancel(self) -> None:
        """The user has stopped the work, so none of it is to be taken up again. Called before `abandon`."""

    def drop(self, verb: str, older: int) -> None:
        """Drop one piece of work among several: that with this verb which has so many older ones."""
        raise Refused(f"The {self.name} job cannot drop one {verb} alone. Send stop.")

    def goes_on_after(self, failure: Failure) -> bool:
        """The reflex has backed away from something, or has found the robot unfit to go on."""
        return False

    def fail(self, failure: Failure) -> Failure:
        """The reflex has ended the work. Returns what the user is told."""
        self.abandon()
        return failure

    def adopt(self, policy: Policy) -> None:
        """Use another policy from now on. Never called during work."""
        self._policy = policy

    @property
    def updates(self) -> int:
        """Learning updates since the mission was made."""
        return 0

    def snapshot(self) -> tuple[Policy, dict[str, Any]]:
        """The policy and the site data, for another thread to save. So they must not change afterwards."""
        return self._policy, self._site

    def status(self) -> MissionStatus:
        return MissionStatus()

    def believed_pose(self) -> tuple[float, float, float] | None:
        """Metres and radians on the floor, right or wrong. It is cheap enough for every tick."""
        return None

    def scene(self) -> dict[str, Any]:
        """Copies of what a picture of the work needs."""
        return {}
