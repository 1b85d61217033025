"""Keeps the last good copy of all that is learned, and tries it for a trip when trips become clearly slower.

If the copy does better, the learning had gone wrong, and the copy stays. If not, the robot has changed.
"""

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

Learned = TypeVar("Learned")

TRIPS = 3  # judged together
SLOWER, FASTER = 0.25, 0.15  # logs of ratios of times
FAILED = 3.0  # the pace of a trip that ran out of time


class Judged(NamedTuple, Generic[Learned]):
    learned: Learned
    pace: float


class Guard(Generic[Learned]):
    def __init__(self, good: Judged[Learned] | None = None) -> None:
        self.good = good
        self._suspect: Judged[Learned] | None = None  # set aside, while the good copy is tried
        self._began: Learned | None = None  # as these trips did
        self._paces: list[float] = []

    @property
    def trying(self) -> bool:
        return self._suspect is not None

    def report(self, pace: float, copy: Callable[[], Learned]) -> Learned | None:
        """After a trip. Returns what must take the place of what is learned now, if anything."""
        self._paces += [pace] * (TRIPS if pace == FAILED else 1)
        if len(self._paces) < TRIPS and not self._suspect:
            return None
        paces, self._paces = sorted(self._paces), []
        now = Judged(copy(), (paces[(len(paces) - 1) // 2] + paces[len(paces) // 2]) / 2)  # their median
        began, suspect, self._began, self._suspect = self._began, self._suspect, now.learned, None
        if suspect and now.pace >= suspect.pace - FASTER:
            if suspect.pace != FAILED:
                self.good = suspect
            self._began = suspect.learned
            return suspect.learned
        if self.good and now.pace > self.good.pace + SLOWER and not suspect:
            self._suspect = now
            return self.good.learned
        if now.pace != FAILED:  # what these trips taught has yet to be proven
            usual = self.good.pace if self.good and not suspect else now.pace
            self.good = Judged(
                began if began and not suspect else now.learned, round(0.7 * usual + 0.3 * now.pace, 3)
            )
        return None
