"""Following a running total, such as a wheel's travel, through readings that cannot be true."""

import math

READINGS_TO_BELIEVE = 3


class Odometer:
    """A total that leaps is ignored. If it then goes on from there, the counter has restarted."""

    def __init__(self, top_rate: float, slack_s: float, period: float = math.inf) -> None:
        """It changes by at most `top_rate` a second, is timed to within `slack_s`, and wraps at `period`."""
        self._top_rate, self._slack_s, self._period = top_rate, slack_s, period
        self._last: tuple[float, float] | None = None
        self._suspects: list[tuple[float, float]] = []

    @property
    def doubtful(self) -> bool:
        """The newest reading was ignored."""
        return bool(self._suspects)

    def step(self, total: float, at_s: float) -> float:
        """The change since the last reading that was believed."""
        if self._last is None and math.isfinite(total):
            self._last = total, at_s
        step = self._step_from(self._last, total, at_s) if self._last else None
        if step is None:
            step = self._step_from(self._suspects[0], total, at_s) if self._suspects else None
            self._suspects = [*self._suspects, (total, at_s)] if step is not None else [(total, at_s)]
            if step is None or len(self._suspects) < READINGS_TO_BELIEVE:
                return 0.0
        self._last, self._suspects = (total, at_s), []
        return step

    def _step_from(self, then: tuple[float, float], total: float, at_s: float) -> float | None:
        if not math.isfinite(total - then[0]):
            return None
        step = math.remainder(total - then[0], self._period)
        return step if abs(step) <= self._top_rate * (at_s - then[1] + self._slack_s) else None
