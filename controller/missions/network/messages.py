"""What nodes say to each other. Any message may be lost, late or repeated, so each states a whole fact.

No clock is shared. The only time that travels is the robot's own, which agents echo back.
"""

from typing import Annotated, Any

import msgspec
from msgspec import Meta

from trundle.controller.missions.navigate.experience import Gait
from trundle.controller.missions.navigate.orders import Commission, Confirm, KeepOut, Pixel
from trundle.controller.missions.orders import Name
from trundle.controller.store.policy import MAX_POLICY_BYTES
from trundle.hal.network import MAX_MESSAGE_BYTES

EVERYONE, ROBOT = "everyone", "robot"  # addresses, beside `agent_address`
MAX_AGENTS = 256
REPEATS = 10  # of a Halt or a Tell, since any one may be lost
MAX_DOORS = 32  # of one agent
MAX_SMALL_BYTES = 32 * 1024  # of any message but a PolicyCopy
ONE_CAMERA_ONLY = "Places, patrols, headings and metres need a single camera. In a network, give CAMERA:X,Y."

Number = Annotated[int, Meta(ge=0, le=2**53)]
Real = Annotated[float, Meta(ge=-1e12, le=1e12)]
Metres = Annotated[float, Meta(ge=0, le=1e6)]
Text = Annotated[str, Meta(max_length=400)]
Sign = Annotated[int, Meta(ge=-1, le=1)]
Costs = Annotated[dict[Number, Metres], Meta(max_length=MAX_DOORS)]  # by door


class _Part(msgspec.Struct, frozen=True, omit_defaults=True):
    pass


class _Message(_Part, frozen=True, tag=True):
    pass


class Task(_Part, frozen=True):
    number: Number
    camera: Name
    point_px: tuple[Pixel, Pixel] | None = None  # None: survey that camera's view


class Lease(_Part, frozen=True):
    number: Number
    agent: Name


class Exit(_Part, frozen=True):
    door: Number
    to: Name
    beyond_m: Metres


class Beacon(_Message, frozen=True):
    """From the robot to everyone."""

    run: Number  # differs each time that the robot's node starts
    at_s: Real
    mark: Number  # names the spot where the robot is; it changes as the robot drives
    applied: tuple[Real, Real]
    limits: tuple[Real, Real]
    wheels_m: tuple[Real, Real] | None = None
    task: Task | None = None
    lease: Lease | None = None
    offer: Lease | None = None
    exits: dict[Name, Annotated[list[Exit], Meta(max_length=MAX_DOORS)]] = {}  # for those who see the robot
    docking: bool = False
    stopped: bool = False  # by the robot's own readings
    touch: tuple[Number, Real] | None = None  # the last one's number and bearing, while it is fresh


class Bid(_Part, frozen=True):
    task: Number
    cost_m: Metres
    next: Name | None  # whom it would hand the robot to; None if the task ends in its own view
    cramped: bool = False  # the robot is at the edge of where this agent may drive it


class Seen(_Message, frozen=True):
    """From an agent that sees the robot, to everyone."""

    agent: Name
    site: Number  # differs once the camera has been moved
    marks: Annotated[list[Number], Meta(max_length=8)]  # recent spots where it saw the robot well
    updates: Number  # its table's experience
    sighting: tuple[Real, Real, Real]
    bid: Bid | None = None


class Hello(_Message, frozen=True):
    """From each agent to the robot: the metres between its doors, and from them to the task's target."""

    agent: Name
    doors: Annotated[dict[Number, Costs], Meta(max_length=MAX_DOORS)]
    instance: Number = 0  # tells two agents with one name apart
    task: Number | None = None
    to_target: Costs = {}
    problem: Text | None = None  # why it cannot do that task
    waiting: Text | None = None  # why it cannot do any
    flashed: Number | None = None  # the PolicyCopy that it has in use
    scene: dict[str, Any] = {}  # for the dashboard


class Steer(_Message, frozen=True):
    """From an agent with a lease, or the offer of one, to the robot."""

    lease: Lease
    run: Number
    echo_s: Real
    sequence: Number
    task: Number
    speed_m_s: Real = 0.0
    turn_rad_s: Real = 0.0
    trim: tuple[Sign, Sign, Real, bool] = (1, 1, 0.0, False)
    waiting: Text | None = None
    done: bool = False
    failure: Text | None = None
    code: Text = "network"  # of the failure; "fault" if it is the robot's own


class Halt(_Message, frozen=True):
    """From an agent whose user said stop or pause."""

    agent: Name
    pause: bool


class Tell(_Message, frozen=True):
    """From the robot's node to an agent: a user's order about that agent's own camera."""

    number: Number
    order: Confirm | Commission | KeepOut


class AskPolicy(_Message, frozen=True, tag="AskTable"):
    agent: Name


class PolicyCopy(_Message, frozen=True, tag="Table"):
    number: Number
    policy: Annotated[bytes, Meta(max_length=MAX_POLICY_BYTES)]
    copied: bool = False  # from a neighbour, and not from the user
    gait: Gait | None = None  # as that neighbour knows it


Message = Beacon | Seen | Hello | Steer | Halt | Tell | AskPolicy | PolicyCopy
Letter = tuple[str, Message]  # with its address

_DECODER = msgspec.json.Decoder(Message)
_TABLE_START = msgspec.json.encode(PolicyCopy(0, b""))[: len('{"type":"Table"')]


def agent_address(name: str) -> str:
    return f"agent/{name}"


def encode(message: Message) -> bytes:
    return msgspec.json.encode(message)


def decode(data: bytes) -> Message | None:
    """None for anything that is not a whole, valid message."""
    if len(data) > (MAX_MESSAGE_BYTES if data.startswith(_TABLE_START) else MAX_SMALL_BYTES):
        return None
    try:
        message: Message = _DECODER.decode(data)
    except (ValueError, RecursionError):
        return None
    return message
