"""The ways of learning to sweep, and the sweeper that each makes of a policy."""

from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from trundle.controller.behaviours.dock_search import DockSearch
from trundle.controller.behaviours.go_to import new_go_to
from trundle.controller.behaviours.lane import new_lane
from trundle.controller.behaviours.leg import Leg
from trundle.controller.behaviours.search import new_search
from trundle.controller.behaviours.spin import Spin
from trundle.controller.behaviours.stride import Stride
from trundle.controller.behaviours.wall_follower import new_edge
from trundle.controller.learning import lane_table, lcrs
from trundle.controller.learning.referee import Referee, new_referee
from trundle.controller.learning.sarsa import Rule, new_learner
from trundle.controller.learning.settings import Share, Use
from trundle.controller.locate.locator import new_locator
from trundle.controller.locate.range_sensors import new_sensors
from trundle.controller.missions.sweep.modes import Chooser, Plan
from trundle.controller.missions.sweep.passes import LONGEST_WANDER, Pass
from trundle.controller.missions.sweep.sweeper import Behaviours, Sweeper, Tables
from trundle.controller.reflex.brink import Brink
from trundle.controller.reflex.contact import Contact, ReflexState
from trundle.controller.reflex.feel import Feel, Motion
from trundle.controller.robot_spec import RobotSpec, strays
from trundle.controller.store.policy import Policy, fingerprint
from trundle.controller.world.coverage import Coverage
from trundle.controller.world.floor_grid import new_grid

JOB = "sweep"
LIDAR_OVERLAP_M, CAMERA_OVERLAP_M, GYRO_OVERLAP_M, WHEELS_OVERLAP_M = 0.005, 0.015, 0.025, 0.045
UNTRIED = -60.0  # below any lane's value, so that a frozen table keeps to what it knows
Metres = Annotated[float, Meta(ge=0.05, le=2.0)]


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename={"lam": "lambda"}):
    """What `--set` can change for the default method. docs/training.md explains each."""

    alpha: Share = 1.0
    alpha_decay: Share = 0.8
    gamma: Share = 0.97
    lam: Share = 0.5
    epsilon: Share = 0.3
    final_epsilon: Share = 0.05
    outline_weight: Annotated[float, Meta(ge=0.0, le=10.0)] = 0.3
    online_alpha: Share = 0.005
    online_row_alpha: Share = 0.05
    online_epsilon: Share = 0.01


class LcrsSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """And for the methods of the slides."""

    alpha: Share = 0.1
    gamma: Share = 0.9
    tau: Annotated[float, Meta(ge=0.001, le=100.0)] = 0.5
    theta: Share = 1.0
    graft_rate: Share = 0.002
    surprise: Annotated[float, Meta(ge=-100.0, le=100.0)] = 1.0
    step_m: Annotated[float, Meta(ge=0.05, le=0.5)] = 0.3
    near_m: Metres = 0.3
    mid_m: Metres = 0.89


@dataclass(frozen=True)
class Method:
    settings: Settings | LcrsSettings
    episodes: int  # by default
    swept_bit: bool = False
    macros: bool = False


METHODS = {
    "default": Method(Settings(), 500),
    "lcrs": Method(LcrsSettings(), 200, swept_bit=True, macros=True),
    "sarsa-s": Method(LcrsSettings(), 200, swept_bit=True),
    "sarsa-m": Method(LcrsSettings(), 200, macros=True),
    "sarsa": Method(LcrsSettings(), 200),
}
BASELINES = {"bounce": Chooser.BOUNCE, "spiral": Chooser.LEFT_FIRST, "nearest": Chooser.NEAREST}


def blank_policy(method_name: str) -> Policy:
    method = METHODS[method_name]
    sections: dict[str, NDArray[Any]]
    layout: object
    if isinstance(method.settings, Settings):
        table = np.full((lane_table.STATES, len(lane_table.ACTIONS)), UNTRIED, np.float32)
        referee, layout = new_referee(table), lane_table.LAYOUT
        sections = {"good_table": referee.good_q, "costs": referee.costs}
    else:
        shape = lcrs.RANGE_STATES * (1 + method.swept_bit), lcrs.SINGLES + lcrs.POOL * method.macros
        table, layout = np.zeros(shape, np.float32), ("left, front, right, swept", shape, lcrs.NODES)
        sections = {"pool": _empty_pool()} if method.macros else {}
    sections = {"table": table, "visits": np.zeros(table.shape, np.uint32)} | sections
    return Policy(
        JOB, method_name, fingerprint(layout), msgspec.to_builtins(method.settings), {}, 0, sections
    )


def settings_of(policy: Policy) -> Settings | LcrsSettings:
    settings: Settings | LcrsSettings = msgspec.convert(
        policy.settings, type(METHODS[policy.method].settings)
    )
    return settings


def counted_width_m(spec: RobotSpec) -> float:
    """Lanes overlap by as much as they may stray apart."""
    if not strays(spec):
        return spec.width_m - LIDAR_OVERLAP_M * spec.has_lidar - CAMERA_OVERLAP_M * spec.has_camera
    return max(0.5 * spec.width_m, spec.width_m - (GYRO_OVERLAP_M if spec.has_gyro else WHEELS_OVERLAP_M))


def new_sweeper(
    policy: Policy, use: Use, spec: RobotSpec, baseline: str | None = None, passes: int | None = None
) -> Sweeper:
    """A sweeper at the start of a floor, which learns in the policy's own arrays."""
    plan, this_pass, width_m = Plan(), Pass(), counted_width_m(spec)
    if baseline:
        plan.chooser = BASELINES[baseline]
    elif isinstance(settings_of(policy), LcrsSettings):
        plan.chooser, width_m = Chooser.LCRS, spec.width_m
        this_pass.longest = LONGEST_WANDER * (passes or 1 + strays(spec))
    return Sweeper(
        spec,
        ReflexState(Feel(), Motion(), Contact(), Brink()),
        new_sensors(spec),
        new_locator(),
        new_grid(),
        Coverage(width_m),
        Behaviours(
            Leg(),
            new_lane(spec, width_m),
            new_edge(spec),
            new_go_to(spec),
            new_search(),
            Stride(),
            DockSearch(),
            Spin(),
        ),
        _tables(policy, use),
        plan,
        this_pass,
    )


def _tables(policy: Policy, use: Use) -> Tables:
    method, settings, arrays = METHODS[policy.method], settings_of(policy), policy.sections
    account, trees = (
        lane_table.Account(),
        lcrs.TreeSettings(method.swept_bit, method.macros and use != "frozen"),
    )
    if isinstance(settings, Settings):
        rule, referee = _rule(settings, use), Referee(arrays["good_table"], arrays["costs"])
        account.refereed, account.outline_weight = use == "online", settings.outline_weight
    else:
        rule = Rule(0.0 if use == "frozen" else settings.alpha, settings.gamma, 0.0, 0.0)
        referee = new_referee(policy.table)
        for name in ("theta", "tau", "graft_rate", "surprise", "step_m", "near_m", "mid_m"):
            setattr(trees, name, getattr(settings, name))
    mirror = lane_table.MIRROR_STATES, lane_table.MIRROR_ACTIONS
    learner = new_learner(policy.table, arrays["visits"], rule, *mirror)
    allowed, pool = np.zeros(len(lane_table.ACTIONS), np.bool_), arrays.get("pool", _empty_pool())
    return Tables(
        learner, referee, account, allowed, np.zeros(lane_table.LANE_ACTIONS), lcrs.new_trees(pool, trees)
    )


def _empty_pool() -> NDArray[np.int16]:
    return np.zeros((lcrs.POOL, lcrs.NODES, 4), np.int16)


def _rule(settings: Settings, use: Use) -> Rule:
    gamma, lam = settings.gamma, settings.lam
    if use == "frozen":
        return Rule(0.0, gamma, lam, 0.0)
    if use == "online":
        alpha, row_alpha = settings.online_alpha, settings.online_row_alpha
        return Rule(alpha, gamma, lam, settings.online_epsilon, row_alpha=row_alpha, bootstrap_best=True)
    return Rule(settings.alpha, gamma, lam, settings.epsilon, settings.alpha_decay, mirror=True)
