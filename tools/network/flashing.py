"""Flashing a policy to running agents."""

import contextlib
import secrets
import time
import zlib
from collections.abc import Iterator, Sequence

from trundle.controller.missions.network.messages import (
    ROBOT,
    Hello,
    PolicyCopy,
    agent_address,
    decode,
    encode,
)
from trundle.controller.store.policy import Policy, encode_policy
from trundle.hal.errors import BadInput
from trundle.hal.network import Network
from trundle.hal.zenoh_network import ZenohNetwork
from trundle.tools.config import NetworkSection
from trundle.tools.network.nodes import connect
from trundle.tools.strict import suggest

CONNECT_S, ROLL_CALL_S = 5.0, 2.0
PATIENCE_S = 30.0  # an agent that is driving changes over when it hands the robot on
RESEND_S = 2.0
CHANCE_BITS = 20  # of a copy's number. Those above them are its policy's digest


def digest_of(policy: Policy) -> int:
    return zlib.crc32(encode_policy(policy))


def flash_agents(keys: NetworkSection, policy: Policy, names: list[str]) -> dict[str, bool]:
    """For each agent named, or for all: does it report the policy in use?"""
    table = PolicyCopy(
        digest_of(policy) << CHANCE_BITS | secrets.randbits(CHANCE_BITS), encode_policy(policy)
    )
    with contextlib.closing(connect(keys, [ROBOT])) as network:
        present = _present(network, keys, names)
        if absent := [name for name in names if name not in present]:
            raise BadInput(f"No agent named {absent[0]!r} answers. {suggest(absent[0], present)}")
        done = dict.fromkeys(sorted(names or present), False)
        deadline_s = time.monotonic() + PATIENCE_S
        while not all(done.values()) and time.monotonic() < deadline_s:
            for name in (name for name in done if not done[name]):
                network.send(agent_address(name), encode(table))
            for hello in _hellos(network, RESEND_S):
                if hello.agent in done and hello.flashed == table.number:
                    done[hello.agent] = True
                    if all(done.values()):
                        break
    return done


def roll_call(keys: NetworkSection, awaited: Sequence[str] = ()) -> dict[str, int | None]:
    """The agents that answer, each with the digest of the policy that it was sent and still uses.

    It ends once all that are `awaited` have answered. Raises BadInput if no agent does.
    """
    with contextlib.closing(connect(keys, [ROBOT])) as network:
        return _present(network, keys, awaited)


def _present(network: ZenohNetwork, keys: NetworkSection, awaited: Sequence[str]) -> dict[str, int | None]:
    deadline_s = time.monotonic() + CONNECT_S
    while not network.connected and time.monotonic() < deadline_s:
        time.sleep(0.05)
    if not network.connected:
        raise BadInput(
            f"No robot's node answers at {keys.address}. Check that it runs, and the certificates."
        )
    present: dict[str, int | None] = {}
    for hello in _hellos(network, ROLL_CALL_S):
        present[hello.agent] = hello.flashed and hello.flashed >> CHANCE_BITS
        if awaited and present.keys() >= {*awaited}:
            break
    if not present:
        raise BadInput(f"No agent is running at {keys.address}. Start the cameras' nodes.")
    return present


def _hellos(network: Network, for_s: float) -> Iterator[Hello]:
    end_s = time.monotonic() + for_s
    while time.monotonic() < end_s:
        time.sleep(0.02)
        yield from (message for message in map(decode, network.receive()) if isinstance(message, Hello))
