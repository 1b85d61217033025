"""What a robot makes of a command: its limits, and then its motion as that was measured."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from trundle.controller.geometry import clip
from trundle.controller.learning.actions import ACTIONS, FAST_M_S, FAST_RAD_S, SLOW_M_S, SLOW_RAD_S

STANDING = sum(level == 0 and turn < 0 for level, turn in ACTIONS)  # its place among the actions, were it one


@dataclass(slots=True)
class Response:
    top_m_s: float = 9.0
    top_rad_s: float = 9.0
    measured: bool = False
    # What is added to the speed and to the turn rate, at each speed and turn rate of the actions.
    errors: NDArray[np.float64] = field(default_factory=lambda: np.zeros((2, 3, 5)))


def measured_response(top_m_s: float, top_rad_s: float, errors: NDArray[np.float64]) -> Response:
    """`errors` has a column for each action."""
    return Response(top_m_s, top_rad_s, True, np.insert(errors, STANDING, 0.0, axis=1).reshape(2, 3, 5))


def allowed(response: Response, speed_m_s: float, turn_rad_s: float) -> tuple[float, float]:
    return min(speed_m_s, response.top_m_s), clip(turn_rad_s, -response.top_rad_s, response.top_rad_s)


def respond(response: Response, speed_m_s: float, turn_rad_s: float) -> tuple[float, float]:
    speed, turn = allowed(response, speed_m_s, turn_rad_s)
    if response.measured:
        at_speed, at_turn = (
            _place(speed_m_s, SLOW_M_S, FAST_M_S),
            _place(abs(turn_rad_s), SLOW_RAD_S, FAST_RAD_S),
        )
        at_turn = 2.0 + (at_turn if turn_rad_s > 0.0 else -at_turn)
        for i in range(3):
            for j in range(5):
                share = max(0.0, 1.0 - abs(i - at_speed)) * max(0.0, 1.0 - abs(j - at_turn))
                speed, turn = (
                    speed + share * response.errors[0, i, j],
                    turn + share * response.errors[1, i, j],
                )
    return speed, turn


def _place(value: float, slow: float, fast: float) -> float:
    return value / slow if value < slow else min(2.0, 1.0 + (value - slow) / (fast - slow))
