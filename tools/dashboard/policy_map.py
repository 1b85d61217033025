"""A picture of a policy: a grid of situations, each with the action that the table prefers there."""

import colorsys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trundle.controller.learning import actions, lane_table, lcrs, paper, steering
from trundle.controller.store.policy import Policy

UNKNOWN = -1
COLOURS = ("#0072b2", "#009e73", "#e69f00", "#d55e00", "#56b4e9", "#f0e442", "#cc79a7", "#6a3d9a")
_TURNS = ("hard right", "right", "straight", "left", "hard left")
_TURN_HUES = (0.02, 0.1, 0.38, 0.53, 0.64)
_SPEEDS = (("on the spot", 0.85), ("slow", 0.66), ("fast", 0.45))  # each with its lightness


def policy_map(policy: Policy) -> dict[str, Any] | None:
    """`cells` holds rows of indexes into `key`, top row first, with -1 where nothing has been learned."""
    tried = policy.sections["visits"] > 0
    if not tried.any():  # trained elsewhere, by a learner that keeps no count
        tried = np.broadcast_to(np.ptp(policy.table, axis=1, keepdims=True) > 0, tried.shape)
    best = np.where(tried.any(axis=1), np.where(tried, policy.table, -np.inf).argmax(axis=1), UNKNOWN)
    match policy.job, policy.method:
        case "navigate", "default":
            cells = _commonest(best.reshape(steering.SHAPE)[..., actions.FAST])[::-1].T[::-1]
            return _steering(cells)
        case "navigate", "paper":
            sectors = paper.SHAPE[-1]
            by_sector = np.moveaxis(best.reshape(paper.SHAPE[0], -1, sectors), 1, 2)
            return _steering(_commonest(by_sector)[:0:-1, np.arange(sectors // 2, -sectors // 2 - 1, -1)])
        case "sweep", "default":
            return _lanes(best)
        case "sweep", _:
            cells = np.minimum(best, lcrs.SINGLES).reshape(-1, 9)
            key = list(zip(("forward", "turn left", "turn right", "a macro-action"), COLOURS, strict=False))
            return _map("The preferred action in each state of the range sensors", cells, key)
    return None


def _steering(cells: NDArray[Any]) -> dict[str, Any]:
    turns, key = sorted(set(actions.TURN_RAD_S)), []
    for level, turn_rad_s in actions.ACTIONS:
        turn, (speed, lightness) = turns.index(turn_rad_s), _SPEEDS[level]
        colour = bytes(round(255 * part) for part in colorsys.hls_to_rgb(_TURN_HUES[turn], lightness, 0.65))
        key.append((f"{_TURNS[turn]}, {speed}", f"#{colour.hex()}"))
    across = ("behind, to the left", "ahead", "behind, to the right")
    return _map("How it steers, by where the target is", cells, key, across, ("far", "near"))


def _lanes(best: NDArray[Any]) -> dict[str, Any]:
    levels = np.indices((lane_table.LEVELS,) * lane_table.LANE_ACTIONS).reshape(lane_table.LANE_ACTIONS, -1)
    left = np.maximum(levels[lane_table.LEFT], levels[lane_table.U_LEFT])
    right = np.maximum(levels[lane_table.RIGHT], levels[lane_table.U_RIGHT])
    leads = range(lane_table.LEVELS - 1, -lane_table.LEVELS, -1)
    cells = [
        [_commonest(best[(levels[lane_table.AHEAD] == ahead) & (left - right == lead)]) for lead in leads]
        for ahead in reversed(range(lane_table.LEVELS))
    ]
    key, across = (
        list(zip(lane_table.ACTIONS, COLOURS, strict=True)),
        ("more on the left", "alike", "more on the right"),
    )
    caption = "Its usual choice, by where unswept floor lies"
    return _map(caption, np.array(cells), key, across, ("much ahead", "none ahead"))


def _commonest(choices: NDArray[Any]) -> NDArray[Any]:
    """Along the last axis."""
    counts = (choices[..., None] == np.arange(max(choices.max(), 0) + 1)).sum(axis=-2)
    return np.where(counts.any(axis=-1), counts.argmax(axis=-1), UNKNOWN)


def _map(
    caption: str,
    cells: NDArray[Any],
    key: Sequence[tuple[str, str]],
    across: Sequence[str] = (),
    down: Sequence[str] = (),
) -> dict[str, Any]:
    return {"caption": caption, "cells": cells.tolist(), "key": key, "across": across, "down": down}
