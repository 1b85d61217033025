"""Whom the robot obeys: one agent at a time, under a number that only rises.

A hand-over makes before it breaks. The holder drives on while the next number is on offer, and the first
command under that number voids the old one. So the robot does not stop, and never has two masters.
"""

import math

from trundle.controller.missions.network.messages import Lease, Steer

LEASE_S = 0.25  # from the holder's last command; with 200 ms on the way, a dead agent is obeyed for under 500
OFFER_S = 1.5
ROUND_TRIP_S = 0.7  # a command that answers an older beacon than this is late


class Leases:
    def __init__(self, run: int) -> None:
        self.lease: Lease | None = None
        self.offer: Lease | None = None
        self.expires_s = -math.inf
        self._run = run
        self._number = 0
        self._sequence = -1
        self._offered_s = -math.inf

    def offer_to(self, agent: str, now_s: float) -> None:
        if self.offer is None or self.offer.agent != agent:
            self._number += 1
            self.offer, self._offered_s = Lease(self._number, agent), now_s

    def admit(self, steer: Steer, now_s: float) -> bool:
        """Is this a command to obey? Such a command also renews the lease."""
        self.lapse(now_s)
        if steer.run != self._run or not 0.0 <= now_s - steer.echo_s <= ROUND_TRIP_S:
            return False
        if steer.lease == self.offer:
            self.lease, self.offer = self.offer, None
        elif steer.lease != self.lease or steer.sequence <= self._sequence:
            return False
        self._sequence, self.expires_s = steer.sequence, now_s + LEASE_S
        return True

    def lapse(self, now_s: float) -> None:
        if now_s > self.expires_s:
            self.lease = None
        if now_s - self._offered_s > OFFER_S:
            self.offer = None

    def revoke(self) -> None:
        self.lease = self.offer = None
        self.expires_s = -math.inf
