"""Waiting out the stalls of a radio link, for a robot that stops by itself when its commands do."""

import math

MOST_OWED_S = 30.0  # by which stalls may outlast the time between them; or work might never end


class StallWatch:
    def __init__(self, limit_s: float) -> None:
        self.device: str | None = None  # that is being waited for
        self._limit_s = limit_s
        self._owed_s, self._noted_s = 0.0, math.inf

    def note(self, now_s: float, overdue_s: dict[str, float], *, working: bool) -> str | None:
        """Given by how long each silent device is stale. Returns the fault, once waiting is of no use."""
        if not (overdue_s or self._owed_s):
            self.device, self._noted_s = None, now_s
            return None
        elapsed_s, self._noted_s = max(0.0, now_s - self._noted_s), now_s
        self.device = max(overdue_s, key=overdue_s.__getitem__, default=None) if working else None
        if self.device is None:
            self._owed_s = max(0.0, self._owed_s - elapsed_s) if working else 0.0
            return None
        self._owed_s += elapsed_s
        if overdue_s[self.device] > self._limit_s:
            return (
                f"The {self.device} has been silent for over {self._limit_s:g} s. Check its power and signal."
            )
        if self._owed_s > MOST_OWED_S:
            return f"The {self.device} is silent more than it is heard. Check its signal."
        return None
