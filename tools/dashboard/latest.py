"""All that the dashboard knows of its controller: the newest of each message, and a bounded history."""

import math
import threading
from collections import deque
from typing import Any

import numpy as np

from trundle.controller.core.states import State
from trundle.controller.learning.referee import COUNT, GOOD, LEARNING, SUM
from trundle.tools.dashboard.messages import Learned, Message, News, Picture, Setup

MAX_TRAIL_POINTS = 400
MAX_SITE_POINTS = 1200  # of all cameras together: a browser gets them ten times a second
TRAIL_STEP_PX = 3.0
MAX_CURVE_POINTS = 1000
ONLY_CAMERA = ""


class Latest:
    """One thread writes it. Readers get whole objects, which are never changed afterwards."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.news: News | None = None
        self.learned: Learned | None = None
        self.looked_s = -math.inf  # when a page last asked for the status
        self.gave_last_status, self.gave_last_result = False, threading.Event()  # to a page
        self.jpeg: bytes | None = None
        self.cameras: dict[str, dict[str, Any]] = {}
        self.curve: list[dict[str, Any]] = []
        self._trails: dict[str, deque[tuple[float, float]]] = {}  # the last to have grown comes last

    @property
    def has_ended(self) -> bool:
        return self.news is not None and self.news.status["state"] == State.SHUT_DOWN

    def take(self, message: Message) -> None:
        match message:
            case News(_, status, _, scene):
                own = {ONLY_CAMERA: {"targets_px": status.get("targets_px", [])} | scene}
                cameras = scene.get("cameras", own if "view" in scene else {})
                for name, it in cameras.items():
                    if it["sighting"]:
                        self._extend_trail(name, it["sighting"])
                self.cameras = {
                    name: it | {"path_px": list(self._trails.get(name, ()))} for name, it in cameras.items()
                }
                self.news = message
            case Learned():
                self._extend_curve(self.learned or message, message)
                self.learned = message
            case Picture(jpeg):
                self.jpeg = jpeg

    def _extend_trail(self, name: str, sighting: dict[str, float]) -> None:
        trails, point_px = self._trails, (round(sighting["x_px"], 1), round(sighting["y_px"], 1))
        if name in trails and math.dist(trails[name][-1], point_px) < TRAIL_STEP_PX:
            return
        trails[name] = trails.pop(name, deque(maxlen=MAX_TRAIL_POINTS))
        trails[name].append(point_px)
        if sum(map(len, trails.values())) > MAX_SITE_POINTS:
            oldest = next(iter(trails))
            trails[oldest].popleft()
            if not trails[oldest]:
                del trails[oldest]

    def _extend_curve(self, before: Learned, now: Learned) -> None:
        """The referee adds each episode's cost to a sum, so the change in that sum is the episode."""
        if before.policy.updates - before.run_updates != now.policy.updates - now.run_updates:
            self.curve = []  # another policy has taken over
            return
        nothing = np.zeros((2, 3))
        change = now.policy.sections.get("costs", nothing) - before.policy.sections.get("costs", nothing)
        for side, table in ((LEARNING, "learning"), (GOOD, "last good")):
            if (count := int(change[side, COUNT])) > 0:
                episode = count + (self.curve[-1]["episode"] if self.curve else 0)
                point = {
                    "episode": episode,
                    "table": table,
                    "cost": round(change[side, SUM].item() / count, 3),
                }
                self.curve = [*self.curve, point][-MAX_CURVE_POINTS:]
