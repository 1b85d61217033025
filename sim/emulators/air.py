"""Bad Wi-Fi: a relay on loopback that loses, reorders and holds up datagrams."""

import contextlib
import heapq
import itertools
import math
import random
import socket

from trundle.sim.emulators.wire import Towards

LOOPBACK = "127.0.0.1"
OVERTAKEN_S = 0.025, 0.08  # the delay of a datagram that later ones pass


class Air:
    """`loss` and `reordering` are shares of the datagrams, each way. Hosts send to `url`."""

    def __init__(self, board: tuple[str, int], seed: int = 0) -> None:
        self.loss = self.reordering = 0.0
        self.overheard: list[tuple[float, bytes]] | None = None  # if a list: all that is sent, and when
        self._board = self._host = board
        self._rng = random.Random(seed)
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        self._socket.bind((LOOPBACK, 0))
        self.url = "udp://{}:{}".format(*self._socket.getsockname())
        self._flying: list[tuple[float, int, bytes, tuple[str, int]]] = []
        self._numbers = itertools.count()  # which keep datagrams of one moment in order
        self.stall(-math.inf)

    def stall(self, until_s: float, towards: Towards = "both", *, holds: bool = False) -> None:
        """Nothing passes until then. What it `holds` arrives afterwards, all at once."""
        self._until_s, self._towards, self._holds = until_s, towards, holds

    def inject(self, datagram: bytes) -> None:
        self._socket.sendto(datagram, self._board)

    def serve(self, now_s: float) -> None:
        with contextlib.suppress(BlockingIOError):
            while True:
                self._launch(*self._socket.recvfrom(2048), now_s)
        while self._flying and self._flying[0][0] <= now_s:
            _, number, datagram, receiver = heapq.heappop(self._flying)
            towards = "device" if receiver == self._board else "host"
            if now_s >= self._until_s or self._towards not in (towards, "both"):
                self._socket.sendto(datagram, receiver)
            elif self._holds:
                heapq.heappush(self._flying, (self._until_s, number, datagram, receiver))

    def close(self) -> None:
        self._socket.close()

    def _launch(self, datagram: bytes, sender: tuple[str, int], now_s: float) -> None:
        if self.overheard is not None:
            self.overheard.append((now_s, datagram))
        if sender != self._board:
            self._host = sender
        if self._rng.random() >= self.loss:
            late_s = self._rng.uniform(*OVERTAKEN_S) if self._rng.random() < self.reordering else 0.0
            receiver = self._host if sender == self._board else self._board
            heapq.heappush(self._flying, (now_s + late_s, next(self._numbers), datagram, receiver))
