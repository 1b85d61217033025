"""Tables on the move: a new agent copies its most experienced neighbour's, and the user can flash any.

The copy comes with what that neighbour knows of how the robot moves.
"""

import contextlib
import math

from trundle.controller.missions.navigate.mission import Navigate
from trundle.controller.missions.network.messages import (
    AskPolicy,
    Letter,
    Message,
    PolicyCopy,
    Seen,
    agent_address,
)
from trundle.controller.store.policy import Policy, decode_policy, encode_policy
from trundle.hal.errors import BadInput

LISTEN_S = 0.3  # for every neighbour that sees the robot to be heard
ASK_EVERY_S = 1.0
COPY_S = 3.0  # the longest that the robot is kept waiting for it
LEND_EVERY_S = 0.5


class Sharing:
    def __init__(self, name: str, *, untrained: bool) -> None:
        self.flashed: int | None = None  # the number of the PolicyCopy that is in use
        self._name, self._untrained = name, untrained
        self._best: Seen | None = None
        self._met_s = self._asked_s = self._lent_s = -math.inf
        self._outbox: list[Letter] = []
        self._arrived: Policy | None = None
        self._awaited: tuple[int, str] | None = None  # a PolicyCopy's number, and its table's hash

    def copying(self, now_s: float) -> bool:
        return self._untrained and self._best is not None and now_s - self._met_s < COPY_S

    def meet(self, seen: Seen, navigate: Navigate, now_s: float) -> None:
        self._untrained &= navigate.updates == 0
        if not self._untrained or seen.updates <= navigate.table_updates:
            return
        if self._best is None:
            self._met_s = now_s
        if self._best is None or seen.updates > self._best.updates or now_s - self._met_s > COPY_S:
            self._best = seen
        if not self._awaited and now_s - self._met_s >= LISTEN_S and now_s - self._asked_s >= ASK_EVERY_S:
            self._asked_s = now_s
            self._outbox.append((agent_address(self._best.agent), AskPolicy(self._name)))

    def hear(self, message: Message, navigate: Navigate, now_s: float) -> None:
        if isinstance(message, AskPolicy) and now_s - self._lent_s >= LEND_EVERY_S:
            self._lent_s = now_s
            copy = PolicyCopy(
                0, encode_policy(navigate.snapshot()[0]), True, navigate.experience.gait(navigate.site)
            )
            self._outbox.append((agent_address(message.agent), copy))
        elif isinstance(message, PolicyCopy):
            known = self._awaited[0] if self._awaited else self.flashed
            if (self._untrained and not self._awaited) if message.copied else message.number != known:
                with contextlib.suppress(BadInput):  # the sender hears nothing, and says so
                    self._arrived = decode_policy(message.policy)
                    self._awaited = message.number, self._arrived.table_sha256()
                    if message.gait:
                        navigate.experience.borrow(message.gait)

    def letters(self) -> list[Letter]:
        letters, self._outbox = self._outbox, []
        return letters

    def take_arrival(self) -> Policy | None:
        """A policy to check and flash. It is adopted when it comes back from the image."""
        policy, self._arrived = self._arrived, None
        return policy

    def adopted(self, policy: Policy) -> None:
        self._untrained, self.flashed = False, None
        if self._awaited and self._awaited[1] == policy.table_sha256():
            self.flashed, self._awaited = self._awaited[0], None
