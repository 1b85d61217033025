"""What each action really does on this robot: its speed and its turn rate, as the camera sees them.

Actions change faster than a sighting can show, so a Kalman filter shares each half second of motion among
those that ran in it. Its prior knows that a robot has two wheels: what one action shows tells of the others.
"""

import numpy as np
from numpy.typing import NDArray

from trundle.controller.command import Limits
from trundle.controller.learning.actions import LEVEL, LEVEL_M_S, TURN_RAD_S

Floats = NDArray[np.float64]
SPEED, TURN = 0, 1  # the rows of a motion; its columns are the actions
# Standard deviations, as shares of what is told: of a wheel at all speeds and near one, and of one action.
WHEEL, NEAR_SPEED, ACTION, SCALE = 0.25, 0.2, 0.12, 0.2
SPOT_TURN = 0.3
NEAR_M_S = 0.15
NOISE = 0.02, 0.11  # of one window's metres and radians
FIRST_SHARE = 0.1  # of the prior's variance: most robots are sound
SURPRISE, CHANGED_SHARE = 2.5, 0.3
MEMORY_S = 300.0  # of driving, in which an action that is shunned comes to be worth another try
WORN_RAD_S, SOUND_RAD_S = 0.3, 0.15
_EYE, _NOISE = np.eye(2)[..., None], np.diag(np.square(NOISE))


class MotionModel:
    def __init__(self, limits: Limits, stored: object = None) -> None:
        speeds = np.minimum(np.take(LEVEL_M_S, LEVEL), limits.speed_m_s)
        self.told: Floats = np.array([speeds, np.clip(TURN_RAD_S, -limits.turn_rad_s, limits.turn_rad_s)])
        self._prior = _prior(self.told, limits.wheel_base_m)
        self._off, self._covariance = np.zeros(self.told.size), FIRST_SHARE * self._prior
        self._surprised = self.worn = False
        if isinstance(stored, list) and len(stored) == self.told.size:
            self._off, self.worn = np.array(stored, np.float64), True

    @property
    def motion(self) -> Floats:
        return self.told + self._off.reshape(self.told.shape)

    def store(self) -> list[float] | None:
        """A sound robot has nothing to keep."""
        return self._off.round(3).tolist() if self.worn else None

    def learn(self, spent_s: Floats, forward_m: float, turned_rad: float) -> bool:
        """From a window in which each action ran for so long. True if the robot seems to have changed."""
        fade = float(spent_s.sum()) / MEMORY_S
        self._off *= 1.0 - fade
        self._covariance += fade * (self._prior - self._covariance)
        weights, errors = (_EYE * spent_s).reshape(2, -1), (forward_m, turned_rad) - self.motion @ spent_s
        variances = (weights @ self._covariance @ weights.T + _NOISE).diagonal()
        before, self._surprised = self._surprised, bool((errors**2 > SURPRISE**2 * variances).any())
        if self._surprised:
            if not before:  # once may be a false sighting, or a push
                return False
            self._covariance += CHANGED_SHARE * (self._prior - self._covariance)
        shared = self._covariance @ weights.T
        gain = shared @ np.linalg.inv(weights @ shared + _NOISE)
        self._off += gain @ errors
        self._covariance -= gain @ shared.T
        self._covariance = (self._covariance + self._covariance.T) / 2  # or rounding errors grow without end
        self._judge()
        return self._surprised

    def _judge(self) -> None:
        """By turns alone, since speeds depend on how well the lens is known."""
        turns = slice(len(LEVEL), None)
        off, doubt = np.abs(self._off[turns]), np.sqrt(self._covariance.diagonal()[turns])
        self.worn = bool((off - 2.0 * doubt).max() > (SOUND_RAD_S if self.worn else WORN_RAD_S))


def _prior(told: Floats, wheel_base_m: float) -> Floats:
    speeds, turns = told
    covariance = np.diag(np.square(ACTION * told).ravel())
    for side in (-1.0, 1.0):
        wheel = speeds + side * turns * wheel_base_m / 2
        alike = WHEEL**2 + NEAR_SPEED**2 * np.exp(-0.5 * (np.subtract.outer(wheel, wheel) / NEAR_M_S) ** 2)
        effect = np.array([0.5, side / wheel_base_m])  # of that wheel, on the speed and on the turn rate
        covariance += np.kron(np.outer(effect, effect), np.outer(wheel, wheel) * alike)
    nothing = np.zeros_like(speeds)
    for part in ([SCALE * speeds, nothing], [nothing, SPOT_TURN * turns * (speeds == 0)]):
        covariance += np.outer(part, part)
    return covariance
