"""Which agents the robot's node has lately heard from, and which of them see the robot."""

from typing import Any

from trundle.controller.missions.network.messages import MAX_AGENTS, Hello, Seen

SEEN_HOLDS_S, HELLO_HOLDS_S = 0.55, 5.0  # several may be lost in a row


class Roster:
    def __init__(self) -> None:
        self.agents: dict[str, Hello] = {}
        self.seen: dict[str, Seen] = {}
        self.changed = False  # in a way that matters to routes
        self._former: dict[str, int] = {}
        self._clash: tuple[str, float] | None = None
        self._hello_s: dict[str, float] = {}
        self._seen_s: dict[str, float] = {}

    def hear(self, message: Hello | Seen, now_s: float) -> None:
        name = message.agent
        if isinstance(message, Seen):
            if name in self.agents:
                self.seen[name], self._seen_s[name] = message, now_s
        elif name in self.agents or len(self.agents) < MAX_AGENTS:
            if name in self.agents and message.instance != self.agents[name].instance:
                # A restart changes the number once. It changes back only if both are still running.
                if message.instance == self._former.get(name):
                    self._clash = name, now_s
                self._former[name] = self.agents[name].instance
            self.changed |= name not in self.agents or _plan_of(self.agents[name]) != _plan_of(message)
            self.agents[name], self._hello_s[name] = message, now_s

    def expire(self, now_s: float) -> None:
        for name in [name for name, at_s in self._seen_s.items() if now_s - at_s > SEEN_HOLDS_S]:
            del self.seen[name], self._seen_s[name]
        for name in [name for name, at_s in self._hello_s.items() if now_s - at_s > HELLO_HOLDS_S]:
            del self.agents[name], self._hello_s[name]
            self._former.pop(name, None)
            self.changed = True
        if self._clash and now_s - self._clash[1] > HELLO_HOLDS_S:
            self._clash = None

    @property
    def clash(self) -> str | None:
        return f"Two agents are named {self._clash[0]!r}. Give each its own name." if self._clash else None

    def why_absent(self, camera: str) -> str:
        if len(self.agents) >= MAX_AGENTS:
            return f"No camera named {camera!r} is among the {MAX_AGENTS} that a site can have. Stop another."
        answering = ", ".join(sorted(self.agents)) or "none"
        return f"No camera named {camera!r} answers. Those that do: {answering}."

    def nearest(self, wanted: set[str]) -> str | None:
        """The wanted agent that is the fewest hand-overs from one that sees the robot."""
        agents = self.agents
        ring = sorted(self.seen.keys() & agents.keys())
        met = set(ring)
        while ring:
            if found := [name for name in ring if name in wanted]:
                return found[0]
            doors = {door for name in ring for door in agents[name].doors}
            ring = sorted(name for name in agents.keys() - met if not doors.isdisjoint(agents[name].doors))
            met.update(ring)
        return None

    def scenes(self) -> dict[str, dict[str, Any]]:
        keys = "x_px", "y_px", "heading_rad"
        sightings = {name: dict(zip(keys, seen.sighting, strict=True)) for name, seen in self.seen.items()}
        return {name: hello.scene | {"sighting": sightings.get(name)} for name, hello in self.agents.items()}


def _plan_of(hello: Hello) -> tuple[Any, ...]:
    return hello.doors, hello.task, hello.to_target
