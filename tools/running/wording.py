"""A status in plain words, for the front ends that have buttons and no command line."""

import re
from typing import Any

from trundle.controller.failure import Code

_BUTTONS = {"commission": "Relearn camera", "stop": "STOP"}
_COMMAND = re.compile(r"\b([Ss])end (stop|start|reset|confirm|commission|survey)\b")
_AT_REST = {
    "booting": "Waiting for its devices",
    "paused": "Paused",
    "fault": "Stopped by a fault",
    "shut_down": "Switched off",
}


def for_buttons(sentence: str) -> str:
    def press(found: re.Match[str]) -> str:
        return f"{'P' if found[1] == 'S' else 'p'}ress {_BUTTONS.get(found[2], found[2].title())}"

    return re.sub(r" with goto \S*X,Y", " on the map", _COMMAND.sub(press, sentence))


def doing(status: dict[str, Any]) -> str:
    state, activity, place = status["state"], status.get("activity"), status.get("bound_for")
    verb = next(iter(status["open_verbs"]), None)
    if status["warning"]:
        return "May still be moving"
    if state in _AT_REST:
        return _AT_REST[state]
    if state == "idle":
        docked = "On their docks" if status.get("robots") else "On its dock"
        return "Did not finish" if needs_help(status) else docked if status["docked"] else "Ready"
    if state == "running" and status["waiting"]:
        return "Waiting"
    if activity == "driving" and status.get("lap"):
        return f"Patrolling, lap {status['lap']}"
    if activity == "driving" and place:
        return f"Driving to {place}"
    if robots := status.get("robots"):
        working = sum(it["state"] in ("running", "docking") for it in robots.values())
        return f"{working} of {len(robots)} robots at work"
    unnamed = {"survey": "surveying", "goto": "driving", "dock": "docking"}.get(verb or "", "working")
    return str(activity or unnamed).capitalize()


def needs_help(status: dict[str, Any]) -> bool:
    """Work has failed, and nobody has put the robot on its dock since."""
    failed = status["state"] in ("idle", "shut_down") and status["failure_code"] not in (None, Code.STOPPED)
    return bool(status["fault"] or status["warning"] or (failed and not status["docked"]))


def trouble(status: dict[str, Any]) -> str | None:
    """What is wrong now, with its remedy."""
    failed = needs_help(status) and status["failure_code"] not in (None, Code.STOPPED)
    failure = f"Why it gave up: {status['failure']}" if failed else None
    remedy = "Then press Reset." if status["fault"] and status["state"] != "shut_down" else None
    sentences = status["warning"], status["fault"] or failure, remedy, status["flash_error"]
    return for_buttons(" ".join(filter(None, sentences))) or None


def result_in_words(result: dict[str, Any]) -> dict[str, Any]:
    """An entry of the history, with a headline."""
    work = {"start": "Clean" if "swept_m2" in result else "Job", "goto": "Trip", "dock": "Docking"}
    ending = {"done": "finished", Code.STOPPED: "stopped"}.get(result["outcome"], "failed")
    says = f"{work.get(result['verb'], result['verb'].title())} {ending}"
    return result | {"says": says, "why": result["why"] and for_buttons(result["why"])}
