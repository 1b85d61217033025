"""The things that can be flashed: an image, a controller behind its dashboard, and an agent of a network."""

import os
import time
from pathlib import Path
from typing import NamedTuple, Protocol

from trundle.controller.core.states import BUSY
from trundle.controller.missions.navigate.methods import JOB as NAVIGATE
from trundle.controller.store.policy import Policy
from trundle.hal.addresses import dashboard_url
from trundle.hal.errors import BadInput, Unfinished
from trundle.tools.config import NetworkSection
from trundle.tools.config_file import load_config
from trundle.tools.dashboard.client import Remote
from trundle.tools.files import check_writable
from trundle.tools.network.flashing import digest_of, flash_agents, roll_call
from trundle.tools.store.beacon import news_of
from trundle.tools.store.images import open_image, origin_in, origin_of
from trundle.tools.store.installing import installed
from trundle.tools.store.policies import is_image

CHANGE_OVER_S = 5.0


class Standing(NamedTuple):
    """A target as it is now. What it cannot tell is None."""

    job: str | None = None
    policy: Policy | None = None  # in use, with what it has learned
    origin: str | None = None  # of that policy
    on_trial: bool | None = None
    running: bool = False  # a controller is, and can tell how a trial ends
    busy: bool = False
    in_use: bool = True  # False while a running controller has yet to change over
    digest: int | None = None  # of the policy as it was sent, from an agent, which tells no more

    def holds(self, flashed: Policy) -> bool:
        """That policy, or what has been learned from it."""
        if self.policy is None:
            return self.digest == digest_of(flashed)
        if (self.policy.method, self.policy.settings) != (flashed.method, flashed.settings):
            return False
        return self.origin == origin_of(flashed) or self.policy.table_sha256() == flashed.table_sha256()


class Target(Protocol):
    """Its methods raise BadInput or Unfinished."""

    name: str  # without any token

    def look(self) -> Standing: ...

    def flash(self, policy: Policy, name: str) -> Standing: ...


class ImageTarget:
    def __init__(self, path: Path) -> None:
        if os.path.isfile(path) and not is_image(path):
            raise BadInput(f"{path} is not a flash image. Give images, addresses or the configs of nodes.")
        self.name, self._path = str(path), path

    def look(self) -> Standing:
        if not os.path.exists(self._path):
            check_writable(self._path)
            return Standing()
        news = news_of(self._path)  # first: a frozen controller may hold the image's lock
        with open_image(self._path, write=True) as image:
            active, fallback = image.directory.active, image.directory.fallback
            in_use = news is None or news.lineage == active.lineage
            entry = fallback if news and fallback and news.lineage == fallback.lineage else active
            running, busy = news is not None, bool(news and news.busy)
            on_trial = entry.trial is not None
            return Standing(
                image.directory.job, image.policy(entry), origin_in(entry), on_trial, running, busy, in_use
            )

    def flash(self, policy: Policy, name: str) -> Standing:
        with installed(self._path, policy, name):
            give_up_s = time.monotonic() + CHANGE_OVER_S
        while not (standing := self.look()).in_use and time.monotonic() < give_up_s:
            time.sleep(0.05)
        return standing


class DashboardTarget:
    def __init__(self, url: str) -> None:
        self._remote = Remote(url)
        self.name = self._remote.name

    def look(self) -> Standing:
        state = self._remote.get("status").get("status", {}).get("state")
        policy, stored = self._remote.policy(), self._remote.get("learning")
        origin, on_trial = stored.get("origin"), bool(stored.get("trial"))  # 0.2.0 gives no origin
        return Standing(policy.job, policy, origin, on_trial, origin is not None, state in BUSY)

    def flash(self, policy: Policy, name: str) -> Standing:
        in_use = self._remote.install(policy, name)["in_use"]
        return self.look()._replace(in_use=in_use)


class AgentTarget:
    """An agent tells only which policy it has been sent since it started."""

    def __init__(self, keys: NetworkSection, agent: str | None, config: str) -> None:
        """Without an agent's name, it stands for a site that does not answer."""
        self._keys, self._agent, self.name = keys, agent, f"{config} ({agent})" if agent else config

    def look(self) -> Standing:
        present = roll_call(self._keys, [self._agent] if self._agent else [])
        if self._agent not in present:
            raise Unfinished(f"{self.name} does not answer. Check that its node runs.")
        return Standing(NAVIGATE, digest=present[self._agent])

    def flash(self, policy: Policy, name: str) -> Standing:
        assert self._agent
        if flash_agents(self._keys, policy, [self._agent])[self._agent]:
            return Standing(NAVIGATE, policy, origin_of(policy), on_trial=True)
        return Standing(NAVIGATE, in_use=False)


def find_targets(where: str) -> list[Target]:
    """Raises BadInput for what can be no target. A network's robot stands for all its agents."""
    if url := dashboard_url(where):
        return [DashboardTarget(url)]
    if not where.endswith(".toml"):
        return [ImageTarget(Path(where))]
    config = load_config(Path(where))
    if config.network is None:
        raise BadInput(f"{where} is not the config of a network's node. Give its image, {config.flash}.")
    try:
        agents = [config.network.name] if config.camera else sorted(roll_call(config.network))
    except BadInput:
        return [AgentTarget(config.network, None, where)]
    return [AgentTarget(config.network, agent, where) for agent in agents]
