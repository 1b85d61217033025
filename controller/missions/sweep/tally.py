"""How much of the floor is truly swept, as far as the robot can tell.

Where the pose was in doubt, lanes that touch on the map may have left gaps on the floor. So each stretch
counts with a chance of having missed, and a further pass goes only where that chance is high.
"""

import msgspec

LEAST_MISS, MISS_PER_M, MOST_MISS = 0.012, 0.2, 0.3  # against the doubt of the position, fitted in simulation
ENOUGH, MOST_PASSES = 0.94, 3
ASTRAY_MISS = 0.15
SURE_MISS = 0.03  # a stretch with less is not swept again


def miss_at(doubt_m: float) -> float:
    return min(MOST_MISS, LEAST_MISS + MISS_PER_M * doubt_m)


class Tally(msgspec.Struct):
    passes: int = 0  # finished
    left: float = 1.0  # the share of the reached floor that they missed
    reached: float = 1.0  # the share of the floor that they got to
    floor_m2: float = 0.0  # 0 until it is known
    kept_m2: float = 0.0  # of that, what this pass leaves out
    fresh_m2: float = 0.0  # in this pass
    missed_m2: float = 0.0  # of that
    first_row: int = 0  # of this pass's track; or once it is done, of the way home
    progress: float = 0.0
    done: bool = False
    seconds: float = 0.0
    earlier_m: float = 0.0  # driven before the last restart
    charges: int = 0
    misled: bool = False  # on some way home

    @property
    def miss(self) -> float:
        return self.missed_m2 / self.fresh_m2 if self.fresh_m2 else 0.0

    def credit(self, fresh_m2: float, miss: float) -> None:
        self.fresh_m2, self.missed_m2 = self.fresh_m2 + fresh_m2, self.missed_m2 + miss * fresh_m2

    def distrust(self) -> None:
        """The map has not led home, so it may be wrong about what was swept too."""
        self.misled = True
        self.missed_m2 = max(self.missed_m2, ASTRAY_MISS * self.fresh_m2)
        self.left = max(self.left, ASTRAY_MISS)

    def end_pass(self, *, cut_short: bool) -> None:
        self.left = max(LEAST_MISS, self.left * self._still_missed(0.97 if cut_short else 1.0))
        self.passes, self.fresh_m2, self.missed_m2 = self.passes + 1, 0.0, 0.0

    def coverage(self, swept_m2: float, guessed_m2: float) -> float:
        """`swept_m2` is by the grid. The guess stands for the floor's area, until that is known."""
        under_way = (swept_m2 - self.kept_m2) / max(1.0, (self.floor_m2 or guessed_m2) - self.kept_m2)
        return self.reached * (
            1.0 - self.left * self._still_missed(0.0 if self.done else min(1.0, max(0.0, under_way)))
        )

    def _still_missed(self, share_of_pass: float) -> float:
        """A later pass meets the same trouble again, so it finds only most of what was missed."""
        return 1.0 - share_of_pass * (1.0 - self.miss) * (0.75 if self.passes else 1.0)
