"""Wires a config with a [network] table into a node."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import Any

from numpy.random import Generator

from trundle.controller.missions.navigate.methods import JOB
from trundle.controller.missions.navigate.mission import SITE_KEY
from trundle.controller.missions.network.agent import Agent
from trundle.controller.missions.network.dispatcher import Dispatcher
from trundle.controller.missions.network.messages import EVERYONE, ROBOT, agent_address
from trundle.controller.missions.network.node import Node
from trundle.controller.store.policy import Policy
from trundle.hal.errors import BadInput
from trundle.hal.zenoh_network import Credentials, ZenohNetwork
from trundle.tools.config import Config, NetworkSection
from trundle.tools.navigate.wiring import Wiring
from trundle.tools.network.own_certificates import own_certificates
from trundle.tools.store.policies import factory_policy


def make_node(config: Config, policy: Policy, site: dict[str, Any], rng: Generator) -> Node:
    assert config.network
    if config.camera is None:
        return Node(
            Dispatcher(policy, site, config.limits, rng, goes_round=config.learning.online), config.limits
        )
    # A table that the user flashed, or that has driven, is not to be replaced unasked.
    untrained = config.learning.online and not site.get(SITE_KEY, {}).get("commissioned")
    untrained = untrained and policy.table_sha256() == factory_policy(JOB).table_sha256()
    agent = Agent(
        config.network.name,
        Wiring(JOB).make_mission(config, policy, site, rng),
        site,
        rng,
        untrained=untrained,
    )
    return Node(agent, config.limits)


@contextlib.contextmanager
def open_network(config: Config) -> Iterator[ZenohNetwork]:
    assert config.network
    own = agent_address(config.network.name) if config.camera else ROBOT
    with contextlib.closing(connect(config.network, (own, EVERYONE), listen=own == ROBOT)) as network:
        yield network


def connect(keys: NetworkSection, addresses: Sequence[str], *, listen: bool = False) -> ZenohNetwork:
    files = keys.files() or own_certificates()
    for path in files:
        if not os.access(path, os.R_OK):
            raise BadInput(f"{path} cannot be read. Make it with trundle network certify, and copy it here.")
    return ZenohNetwork(keys.address, Credentials(*files), addresses, listen=listen)
