"""What the jobs' tools share: checking a policy against its method, and finding the one that is named."""

import dataclasses
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, Protocol

import msgspec

from trundle.controller.store.policy import Policy, mismatch
from trundle.hal.errors import BadInput
from trundle.tools.comparison import FACTORY
from trundle.tools.store.policies import read_policy
from trundle.tools.strict import apply_settings, suggest


class Methods(Protocol):
    """A job's module `methods`."""

    @property
    def JOB(self) -> str: ...

    @property
    def METHODS(self) -> Mapping[str, Any]: ...

    @property
    def BASELINES(self) -> Collection[str]: ...

    def blank_policy(self, method_name: str) -> Policy: ...

    def settings_of(self, policy: Policy) -> msgspec.Struct: ...


def check_method(methods: Methods, policy: Policy) -> None:
    """Raises BadInput, continuing a sentence that names the file."""
    if policy.method not in methods.METHODS:
        raise BadInput(
            f"uses the method {policy.method!r}, which this release does not have. Upgrade Trundle"
        )
    if why := mismatch(policy, methods.blank_policy(policy.method)):
        raise BadInput(why)
    try:
        methods.settings_of(policy)
    except msgspec.ValidationError as error:
        raise BadInput(f"has bad learning settings ({error}). Train it again") from error


def starting_policy(methods: Methods, method: str | None, parent: Path | None, changes: list[str]) -> Policy:
    if method is not None and method not in methods.METHODS:
        raise BadInput(f"Unknown method {method!r}. {suggest(method, methods.METHODS)}")
    policy = read_policy(parent, methods.JOB) if parent else methods.blank_policy(method or "default")
    if method not in (None, policy.method):
        raise BadInput(
            f"{parent} was trained by the {policy.method!r} method, not {method!r}. Leave out --method."
        )
    settings = apply_settings(policy.settings, changes, type(methods.settings_of(policy)))
    return dataclasses.replace(policy, settings=msgspec.to_builtins(settings))


def policy_or_baseline(methods: Methods, name: str | None) -> tuple[Policy | None, str | None]:
    """What `--policy` names: a file, a baseline, or neither for the factory policy."""
    if name is None or name in methods.BASELINES:
        return None, name
    if name == FACTORY and not os.path.exists(name):
        return None, None
    if not os.path.exists(name):
        raise BadInput(
            f"{name} is neither a file nor a baseline. {suggest(name, [*methods.BASELINES, FACTORY])}"
        )
    return read_policy(Path(name), methods.JOB), None
