"""Ways in which a robot wears out."""

from typing import NamedTuple

from numpy.random import Generator

from trundle.controller.geometry import clip


class Wear(NamedTuple):
    """The defaults are a sound robot."""

    side: int = 0  # of the worn wheel: 0 is the left, and 1 the right
    share: float = 1.0  # that it gives, of what it is told
    top_m_s: float = 9.0
    one_way: bool = False  # it cannot reverse
    spot_share: float = 1.0  # of a turn on the spot: the wheels slip, as on deep carpet, so they still count
    battery_m_s: float = 9.0  # the most that either wheel can do on a sagging battery

    def wheels(self, told_m_s: tuple[float, float]) -> tuple[float, float]:
        (left, right), most_m_s = told_m_s, self.battery_m_s
        speeds = [clip(left, -most_m_s, most_m_s), clip(right, -most_m_s, most_m_s)]
        lowest_m_s = 0.0 if self.one_way else -self.top_m_s
        speeds[self.side] = clip(self.share * speeds[self.side], lowest_m_s, self.top_m_s)
        return speeds[0], speeds[1]

    def turn_rad_s(self, speed_m_s: float, turn_rad_s: float) -> float:
        rolling = min(1.0, abs(speed_m_s) / 0.1)
        return (
            turn_rad_s
            if rolling == 1.0
            else turn_rad_s * (self.spot_share + (1.0 - self.spot_share) * rolling)
        )


def random_wear(rng: Generator) -> Wear:
    """One or two troubles, of any strength, on either side."""
    troubles = {
        "share": rng.uniform(0.5, 0.85),
        "top_m_s": rng.uniform(0.18, 0.32),
        "one_way": True,
        "spot_share": rng.uniform(0.1, 0.5),
        "battery_m_s": rng.uniform(0.25, 0.38),
    }
    chosen = rng.choice(list(troubles), rng.integers(1, 3), replace=False)
    return Wear(int(rng.integers(2)))._replace(**{str(name): troubles[name] for name in chosen})  # type: ignore[arg-type]
