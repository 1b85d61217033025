"""What a robot has learned, and whether that has helped, in sentences. All of it lasts through a restart."""

import math
from collections.abc import Sequence
from statistics import fmean, variance
from typing import Any

FEWEST, MOST = 3, 10  # of the first pieces of work and of the latest, which are compared
CLEAR_ERRORS = 2.5  # standard errors; a little more than two, for so few


def learned(status: dict[str, Any], scene: dict[str, Any]) -> list[str]:
    floor = scene.get("floor", {})
    rooms, cleans = len(status.get("rooms", ())), status.get("cleans")
    source = f"from {_count(cleans, 'clean')}" if cleans else "from an imported plan"
    facts = [
        (
            status.get("commissioned"),
            "How the camera sees the floor, and how the robot answers its commands.",
        ),
        (status.get("adapted"), "Steering that makes up for a worn wheel or a deep carpet."),
        (it := len(scene.get("barriers", ())), f"{_count(it, 'spot')} where something is in the way."),
        (scene.get("slow_floor"), "Where the floor slows it down."),
        (it := len(scene.get("blind_spots", ())), f"{_count(it, 'spot')} where the camera cannot see it."),
        (floor.get("home"), f"A map of {_count(rooms, 'room')}, {source}."),
        (
            it := len(floor.get("stuck", ())),
            f"{_count(it, 'place')} where it got stuck, which it now avoids.",
        ),
    ]
    return [words for known, words in facts if known]


def record(job: str, results: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """`results` has the newest first. Cleans of single rooms, and unfinished ones, do not compare."""
    if job == "sweep":
        whole = [it for it in results if it.get("swept_m2") and it["outcome"] == "done" and not it["rooms"]]
        values = [it["seconds"] / it["swept_m2"] for it in reversed(whole)]
        noun, measure = "whole clean", "seconds for each square metre"
    else:
        values = [ratio for it in reversed(results) for ratio in it.get("time_ratios", ())]
        noun, measure = "trip", "times as long as a perfect driver"
    return {"noun": noun, "measure": measure, "values": values, "verdict": _verdict(values, noun, measure)}


def _verdict(values: Sequence[float], noun: str, measure: str) -> str:
    count = min(MOST, len(values) // 2)
    if count < FEWEST:
        return f"Too early to tell: that takes {2 * FEWEST} {noun}s, and it has timed {len(values)}."
    first, last = values[:count], values[-count:]
    change, error = fmean(last) - fmean(first), math.sqrt((variance(first) + variance(last)) / count)
    figures = f"Its first {count} {noun}s took {fmean(first):.3g} {measure}, "
    figures += f"and its last {count} took {fmean(last):.3g}."
    if abs(change) <= CLEAR_ERRORS * error:
        return f"No clear change. {figures}"
    return f"It is {'slower' if change > 0 else 'faster'} than it was. {figures}"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
