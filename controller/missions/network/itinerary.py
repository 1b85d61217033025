"""The shortest chain of hand-overs to a target. Each agent's metres are its own, so no map is shared."""

import heapq
from collections.abc import Mapping

from trundle.controller.missions.network.messages import Exit, Hello

HAND_OVER_M = 0.3  # so that the robot is not passed on for nothing
STEPS_PER_TICK = 25


class Itinerary:
    """Dijkstra's search back from the target, over (agent, door), a little on each tick."""

    def __init__(self, agents: Mapping[str, Hello], target: str) -> None:
        self._doors = {name: hello.doors for name, hello in agents.items()}
        self._sharers: dict[int, list[str]] = {}
        for name, doors in self._doors.items():
            for door in doors:
                self._sharers.setdefault(door, []).append(name)
        self._queue = sorted((cost_m, target, door) for door, cost_m in agents[target].to_target.items())
        self._settled: set[tuple[str, int]] = set()
        self._exits: dict[str, dict[int, Exit]] = {name: {} for name in agents}

    def advance(self) -> bool:
        """True once it is complete."""
        for _ in range(STEPS_PER_TICK):
            while self._queue and self._queue[0][1:] in self._settled:
                heapq.heappop(self._queue)
            if not self._queue:
                return True
            cost_m, agent, door = heapq.heappop(self._queue)
            self._settled.add((agent, door))
            for before in self._sharers.get(door, ()):
                if before != agent and door not in self._exits[before]:
                    self._exits[before][door] = way_out = Exit(door, agent, round(cost_m + HAND_OVER_M, 2))
                    for entrance, across_m in self._doors[before][door].items():
                        if (before, entrance) not in self._settled:
                            heapq.heappush(self._queue, (way_out.beyond_m + across_m, before, entrance))
        return False

    def exits(self, agent: str) -> list[Exit]:
        """The doors by which this agent can pass the robot on, each with the metres that then remain."""
        return list(self._exits.get(agent, {}).values())
