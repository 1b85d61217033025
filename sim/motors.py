"""A simulated robot's motors, and how they are wired."""

import math
from dataclasses import dataclass

from numpy.random import Generator

from trundle.hal.interfaces import Drive
from trundle.hal.wheels import wheel_speeds
from trundle.sim.wear import Wear


@dataclass(frozen=True)
class Motors:
    """How the robot was built. The defaults are a robot that does as it is told."""

    wheel_base_m: float = 0.2
    signs: tuple[int, int] = (1, 1)  # of the two channels
    swapped: bool = False
    encoders: bool = True
    # These two show only without speed control.
    dead_m_s: tuple[float, float] = (0.0, 0.0)
    gain: float = 1.0
    wear: Wear = Wear()  # noqa: RUF009 - frozen

    def channels(self, drive: Drive) -> tuple[float, float]:
        """How fast each channel's motor turns, by its own sense of forwards."""
        told = wheel_speeds(drive.speed_m_s, drive.turn_rad_s, drive.trim, self.wheel_base_m)
        if self.encoders and not drive.trim.open_loop:
            return self.wear.wheels(told)
        left, right = (
            math.copysign(self.gain * max(0.0, abs(speed) - dead), speed) if speed else 0.0
            for speed, dead in zip(told, self.dead_m_s, strict=True)
        )
        return self.wear.wheels((left, right))

    def motion(self, channels: tuple[float, float]) -> tuple[float, float]:
        """The robot's speed and turn rate."""
        left, right = self.signs[0] * channels[0], self.signs[1] * channels[1]
        speed_m_s, apart_m_s = (left + right) / 2, left - right if self.swapped else right - left
        return speed_m_s, self.wear.turn_rad_s(speed_m_s, apart_m_s / self.wheel_base_m)


def random_motors(rng: Generator) -> Motors:
    """Wired any way round. Half have no encoders; all have a dead zone that only speed control hides."""
    dead_m_s = rng.uniform(0.02, 0.15)
    return Motors(
        rng.uniform(0.15, 0.3),
        (int(rng.choice([1, -1])), int(rng.choice([1, -1]))),
        swapped=bool(rng.random() < 0.5),
        encoders=bool(rng.random() < 0.5),
        dead_m_s=(dead_m_s * rng.uniform(0.95, 1.05), dead_m_s * rng.uniform(0.95, 1.05)),
        gain=rng.uniform(0.7, 1.4),
    )
