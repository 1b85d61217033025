"""Flashing a policy to running agents."""

import contextlib
import secrets
import time
from collections.abc import Iterator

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


def flash_agents(keys: NetworkSection, policy: Policy, names: list[str]) -> dict[str, bool]:
    """For each agent named, or for all: does it report the policy in use?"""
    table = PolicyCopy(secrets.randbits(48) + 1, encode_policy(policy))
    with contextlib.closing(connect(keys, [ROBOT])) as network:
        present = _present(network, keys)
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


def roll_call(keys: NetworkSection) -> set[str]:
    """The agents that answer. Raises BadInput if none does."""
    with contextlib.closing(connect(keys, [ROBOT])) as network:
        return _present(network, keys)


def _present(network: ZenohNetwork, keys: NetworkSection) -> set[str]:
    deadline_s = time.monotonic() + CONNECT_S
    while not network.connected and time.monotonic() < deadline_s:
        time.sleep(0.05)
    if not network.connected:
        raise BadInput(
            f"No robot's node answers at {keys.address}. Check that it runs, and the certificates."
        )
    if not (present := {hello.agent for hello in _hellos(network, ROLL_CALL_S)}):
        raise BadInput(f"No agent is running at {keys.address}. Start the cameras' nodes.")
    return present


def _hellos(network: Network, for_s: float) -> Iterator[Hello]:
    end_s = time.monotonic() + for_s
    while time.monotonic() < end_s:
        time.sleep(0.02)
        yield from (message for message in map(decode, network.receive()) if isinstance(message, Hello))
