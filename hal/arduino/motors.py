"""The two ways of turning wheel speeds into requests: with encoders, and without."""

import math
from dataclasses import dataclass

from trundle.hal.arduino import codec

STOCK_P, STOCK_D, STOCK_DIVISOR = 20, 12, 50  # the board's PID gains
STOCK_COUNTS_PER_M = 9400  # the encoders that those suit
NOISE_TICKS = 3
MAX_TICKS = 32767  # the board reads a 16-bit number
# A wheel gets this long, and this much power from the board's PID, to follow its order. Behind an L298, a
# sound motor may need 130 of 255 to start.
PATIENCE_S = 0.5
STIFFEST_PWM, SPARE_PWM = 130, 30
URGE_AFTER_S, URGE_PWM = 0.4, 10  # more with each frame
WINDOW_S = 0.19  # a single reading of a coarse encoder says too little about speed
NEARING_SHARE = 0.95


@dataclass(frozen=True)
class ClosedLoop:
    counts_per_m: float
    start_pwm: int = 0

    @property
    def starting_pwm(self) -> int:
        """At which any sound wheel has begun to turn."""
        return min(codec.MAX_PWM, max(STIFFEST_PWM, self.start_pwm) + SPARE_PWM)

    def added_pwm(self, error_ticks: float, frames: float) -> float:
        """What the board's PID adds to a wheel that is this far behind. It rounds each frame's share down."""
        return math.trunc(STOCK_P * error_ticks / self.divisor) * frames

    @property
    def divisor(self) -> int:
        """The PID works in ticks, so with coarse encoders the stock gains take seconds to start a wheel."""
        return max(1, min(STOCK_DIVISOR, round(STOCK_DIVISOR * self.counts_per_m / STOCK_COUNTS_PER_M)))

    def setup(self) -> bytes:
        """The request, if any, to send after the greeting. The board forgets it when it restarts."""
        return b"u %d:%d:0:%d\r" % (STOCK_P, STOCK_D, self.divisor) if self.divisor < STOCK_DIVISOR else b""

    def level(self, speed_m_s: float) -> int:
        if speed_m_s == 0.0:
            return 0
        slowest = math.ceil(self.divisor / STOCK_P)  # less than this adds no power, and never starts a wheel
        ticks = round(abs(speed_m_s) * self.counts_per_m * codec.PID_FRAME_S)
        return int(math.copysign(min(MAX_TICKS, max(slowest, ticks)), speed_m_s))

    def request(self, left: int, right: int) -> bytes:
        return codec.speeds(left, right)


@dataclass(frozen=True)
class OpenLoop:
    top_speed_m_s: float  # at full power
    start_pwm: int  # below which the wheels do not turn

    def level(self, speed_m_s: float) -> int:
        if speed_m_s == 0.0:
            return 0
        share = min(1.0, abs(speed_m_s) / self.top_speed_m_s)
        return round(math.copysign(self.start_pwm + share * (codec.MAX_PWM - self.start_pwm), speed_m_s))

    def request(self, left: int, right: int) -> bytes:
        return codec.powers(left, right)


class WheelWatch:
    """Notices a missing or reversed encoder, with which the board's PID runs a wheel up to full power."""

    def __init__(self, motors: ClosedLoop) -> None:
        self.opposed = False  # in the last window, it turned against its order
        self._motors = motors
        self._still_s = 0.0  # since it was told to turn
        self._wanted = self._counted = self._frames = 0.0  # in this window
        self._speed_ticks = 0.0  # in the one before
        self._astray_s = self._wound_pwm = 0.0

    def urged(self, level: int) -> int:
        """A slow order winds the power up slowly. So a wheel that does not start is told more."""
        if self._still_s < URGE_AFTER_S or level == 0:
            return level
        return int(
            math.copysign(max(abs(level), math.ceil(URGE_PWM * self._motors.divisor / STOCK_P)), level)
        )

    def astray(self, target_ticks: int, counts: int, elapsed_s: float) -> bool:
        """Has the wheel failed for too long to do as it was told, or at least to get nearer to it?"""
        self._still_s = self._still_s + elapsed_s if target_ticks and not counts else 0.0
        if target_ticks == 0:
            self._wanted = self._counted = self._frames = self._astray_s = self._wound_pwm = 0.0
            return False
        frames = elapsed_s / codec.PID_FRAME_S
        self._wanted += target_ticks * frames
        self._counted += counts
        self._frames += frames
        if self._frames * codec.PID_FRAME_S < WINDOW_S:
            return False
        target, speed = self._wanted / self._frames, self._counted / self._frames
        following = speed * target > 0 and abs(speed) <= 2 * abs(target) + NOISE_TICKS
        nearing = abs(target - speed) < NEARING_SHARE * abs(target - self._speed_ticks)
        if following or nearing:
            self._astray_s = self._wound_pwm = 0.0
        else:
            self._astray_s += self._frames * codec.PID_FRAME_S
            self._wound_pwm += self._motors.added_pwm(target - speed, self._frames)
        self._speed_ticks, self.opposed = speed, speed * target < 0
        self._wanted = self._counted = self._frames = 0.0
        return self._astray_s >= PATIENCE_S and abs(self._wound_pwm) >= self._motors.starting_pwm + SPARE_PWM
