"""Floor on which the wheels slip, so that the encoders show nothing of it."""

from typing import NamedTuple


class Rug(NamedTuple):
    middle_m: complex
    half_m: complex  # of its sides
    share: float = 0.25  # of its speed that the robot keeps
    uphill: complex = 0j  # if given, it slows only a robot that heads that way, as a threshold does

    def holds(self, point_m: complex) -> bool:
        off_m = point_m - self.middle_m
        return abs(off_m.real) < self.half_m.real and abs(off_m.imag) < self.half_m.imag

    def share_at(self, point_m: complex, heading: complex) -> float:
        slows = self.holds(point_m) and (heading * self.uphill.conjugate()).real >= 0.0
        return self.share if slows else 1.0
