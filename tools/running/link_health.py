"""How often, and how lately, each device has been heard."""

from collections import deque
from typing import Any

from trundle.controller.core.controller import Inputs
from trundle.tools.config import REMOTE, Config

RATE_OVER_S = 2.0


class LinkHealth:
    def __init__(self, config: Config) -> None:
        self._robots = [f"robot {it.name}" for it in config.robots]
        robots = dict(zip(self._robots, config.robots, strict=True)) or {"robot": config.robot}
        sections = {**robots, "camera": config.camera}
        self._stale_s = {name: it.stale_s for name, it in sections.items() if it and it.driver != REMOTE}
        self._heard_s: dict[str, deque[float]] = {name: deque(maxlen=128) for name in sections}

    def note(self, inputs: Inputs) -> None:
        several = zip(self._robots, (it.reading for it in inputs.robots), strict=True)
        for name, reading in (("robot", inputs.robot), ("camera", inputs.frame), *several):
            if reading:
                self._heard_s[name].append(reading.at_s)

    def report(self, now_s: float) -> dict[str, dict[str, Any]]:
        report = {}
        for name, stale_s in self._stale_s.items():
            heard_s = self._heard_s[name]
            report[name] = {
                "fresh": bool(heard_s) and now_s - heard_s[-1] <= stale_s,
                "age_ms": round(1000 * (now_s - heard_s[-1])) if heard_s else None,
                "rate_hz": sum(now_s - at_s < RATE_OVER_S for at_s in heard_s) / RATE_OVER_S,
            }
        return report
