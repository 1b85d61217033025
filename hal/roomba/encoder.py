"""A Roomba's encoders have one channel. It signs their counts by the command, and counts up at zero.

So a wheel that is reversed while it rolls counts the wrong way, by some degrees of heading each time. It is
told zero until it has all but stopped. These are kernels, so that the compiled simulation runs them too.
"""

from dataclasses import dataclass

COAST_S = 0.75
SMOOTH_S = 0.02  # one frame's counts are too coarse a speed
STOPPED_M_S = 0.06  # two counts a frame, some frames ago; waiting for less costs more time than it saves


@dataclass(slots=True)
class Encoder:
    speed_m_s: float = 0.0
    coast_s: float = 0.0  # for which the wheel may still be rolling backwards


def true_step_m(encoder: Encoder, counted_m: float, told_m_s: float, elapsed_s: float) -> float:
    """The wheel's travel, from what was counted while the robot had that command."""
    if told_m_s != 0.0:
        encoder.coast_s = COAST_S if told_m_s < 0.0 and counted_m <= 0.0 else 0.0
    elif encoder.coast_s > 0.0:
        encoder.coast_s, counted_m = encoder.coast_s - elapsed_s, -abs(counted_m)
    encoder.speed_m_s += (counted_m / elapsed_s - encoder.speed_m_s) * elapsed_s / (elapsed_s + SMOOTH_S)
    return counted_m


def without_reversal(encoder: Encoder, wanted: float) -> float:
    """The speed that the wheel may be told now, in any unit."""
    return 0.0 if wanted * encoder.speed_m_s < 0.0 and abs(encoder.speed_m_s) > STOPPED_M_S else wanted
