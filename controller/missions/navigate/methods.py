"""The ways of learning to navigate, and the pilot that each makes of a policy."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from trundle.controller.behaviours.camera.pilot import PAPER, PURSUIT, STEERING, Pilot, PilotSettings, Trip
from trundle.controller.learning import paper, steering
from trundle.controller.learning.actions import ACTIONS, LEVEL_M_S, MIRROR_ACTIONS
from trundle.controller.learning.referee import Referee, new_referee
from trundle.controller.learning.sarsa import Rule, new_learner
from trundle.controller.learning.settings import Share, Use
from trundle.controller.locate.camera.pose_estimate import Eye
from trundle.controller.store.policy import Policy, fingerprint

JOB = "navigate"


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename={"lam": "lambda"}):
    """What `--set` can change. The defaults are the default method's; docs/training.md explains each."""

    alpha: Share = 1.0
    alpha_decay: Share = 0.8
    gamma: Share = 1.0
    lam: Share = 0.8
    epsilon: Share = 0.1
    final_epsilon: Share = 0.02
    bootstrap_best: bool = True
    mirror: bool = True
    hold_s: Annotated[float, Meta(ge=0.05, le=120.0)] = 1.0
    lem: bool = True
    lem_missions: Literal[7, 1120] = 7  # by distance alone, or by all but the target's zone
    lem_share: Share = 0.2  # of the episodes
    lem_threshold: Annotated[float, Meta(ge=0.0, le=1e6)] = 0.0
    online_alpha: Share = 0.002
    online_row_alpha: Share = 0.05
    online_epsilon: Share = 0.01


@dataclass(frozen=True)
class Method:
    steering: int
    layout: tuple[Any, ...]
    mirror_states: NDArray[np.int64]
    settings: Settings
    episodes: int  # by default


_PAPER_SETTINGS = Settings(
    alpha=0.5,
    alpha_decay=0.0,
    gamma=0.95,
    lam=0.2,
    epsilon=0.1,
    final_epsilon=0.001,
    bootstrap_best=False,
    mirror=False,
    hold_s=30.0,
    lem_missions=1120,
    lem_share=1.0,
    lem_threshold=0.1,
)
METHODS = {
    "default": Method(STEERING, steering.LAYOUT, steering.MIRROR_STATES, Settings(), 20_000),
    "paper": Method(PAPER, paper.LAYOUT, paper.MIRROR_STATES, _PAPER_SETTINGS, 16_744),
}
BASELINES = {"pursuit": PURSUIT}


def blank_policy(method_name: str) -> Policy:
    method = METHODS[method_name]
    table = np.zeros((len(method.mirror_states), len(ACTIONS)), np.float32)
    referee = new_referee(table)
    sections: dict[str, NDArray[Any]] = {
        "table": table,
        "visits": np.zeros(table.shape, np.uint32),
        "good_table": referee.good_q,
        "costs": referee.costs,
    }
    layout = fingerprint((method.layout, ACTIONS, LEVEL_M_S))
    return Policy(JOB, method_name, layout, msgspec.to_builtins(method.settings), {}, 0, sections)


def settings_of(policy: Policy) -> Settings:
    return msgspec.convert(policy.settings, Settings)


def new_pilot(policy: Policy, use: Use, eye: Eye) -> Pilot:
    """A pilot that learns in the policy's own arrays."""
    method, settings, arrays = METHODS[policy.method], settings_of(policy), policy.sections
    learner = new_learner(
        policy.table, arrays["visits"], _rule(settings, use), method.mirror_states, MIRROR_ACTIONS
    )
    pilot_settings = PilotSettings(method.steering, settings.hold_s, refereed=use == "online")
    return Pilot(pilot_settings, eye, Trip(), learner, Referee(arrays["good_table"], arrays["costs"]))


def _rule(settings: Settings, use: Use) -> Rule:
    if use == "frozen":
        return Rule(0.0, settings.gamma, settings.lam, 0.0)
    if use == "online":
        # Small steps and no mirroring: the table is already good, and a real robot is lopsided.
        return Rule(
            settings.online_alpha,
            settings.gamma,
            settings.lam,
            settings.online_epsilon,
            row_alpha=settings.online_row_alpha,
            bootstrap_best=True,
        )
    return Rule(
        settings.alpha,
        settings.gamma,
        settings.lam,
        settings.epsilon,
        alpha_decay=settings.alpha_decay,
        bootstrap_best=settings.bootstrap_best,
        mirror=settings.mirror,
    )
