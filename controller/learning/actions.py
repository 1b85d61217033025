"""The paper's 14 actions: three speeds by five turn rates, without (stop, stop)."""

import numpy as np

SLOW_M_S, FAST_M_S = 0.1, 0.4
SLOW_RAD_S, FAST_RAD_S = 0.4, 1.2
TURN_ONLY, SLOW, FAST = 0, 1, 2  # speed levels
LEVEL_M_S = (0.0, SLOW_M_S, FAST_M_S)
_TURNS_RAD_S = (-FAST_RAD_S, -SLOW_RAD_S, 0.0, SLOW_RAD_S, FAST_RAD_S)  # positive is to the left

ACTIONS = [(level, turn) for level in (TURN_ONLY, SLOW, FAST) for turn in _TURNS_RAD_S if level or turn]
LEVEL = tuple(level for level, _ in ACTIONS)
TURN_RAD_S = tuple(turn for _, turn in ACTIONS)
MIRROR_ACTIONS = np.array([ACTIONS.index((level, -turn)) for level, turn in ACTIONS], np.int64)
ALLOWED = np.array([[level <= top for level in LEVEL] for top in (TURN_ONLY, SLOW, FAST)])  # by top level
ACTION_OF = {
    (LEVEL_M_S[level], turn): at for at, (level, turn) in enumerate(ACTIONS)
}  # by speed and turn rate
