"""An Arduino that runs ros_arduino_bridge, with its quirks, and the motors wired to it."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from trundle.hal.arduino.codec import BAUD, INVALID, MAX_PWM, OK, PID_FRAME_S, PING_TIMEOUT_S
from trundle.hal.arduino.sensors import FARTHEST_M, SONAR_FARTHEST_M, Wiring
from trundle.hal.interfaces import Surroundings

AUTO_STOP_S = 2.0
RECEIVE_BUFFER_BYTES = 64
_LEADING_NUMBER = re.compile(rb"\s*[-+]?\d+")

# Runs the robot for some seconds at a speed and a turn rate; returns the metres and radians of its wheels.
Mover = Callable[[float, float, float], tuple[float, float]]


@dataclass
class Board:
    """How the board was built and wired."""

    wheel_base_m: float = 0.2
    counts_per_m: float = 9400.0
    encoder_signs: tuple[int, int] = (1, 1)  # 0 for a missing encoder, -1 for a reversed one
    top_speed_m_s: float = 0.6
    start_pwm: int = 40
    baud: int = BAUD
    boot_s: float = 1.0  # deaf for this long after the port is opened
    use_base: bool = True  # the stock firmware ships without it
    has_raw_pwm: bool = True  # only a fork has `o`
    auto_stop: bool = True
    crossed: bool = False  # each channel drives the wheel that the other one's encoder counts
    # What is wired to the pins: digital or analogue levels, and sonar ranges in centimetres (0: no echo).
    read_pin: Callable[[bytes, int], int] = field(default=lambda command, pin: 0)
    switch_pins: tuple[int, ...] = ()  # these float, and read low, until they are pulled up


def sensor_pins(wiring: Wiring, feel: Callable[[], Surroundings]) -> Callable[[bytes, int], int]:
    """A `read_pin` for these sensors on a body."""

    def read_pin(command: bytes, pin: int) -> int:
        if command == b"d" and pin in wiring.bump_pins:
            bumps = feel().bumps
            pressed = bumps[wiring.bump_pins.index(pin)] if len(wiring.bump_pins) > 1 else any(bumps)
            return int(pressed == bool(wiring.pressed_level))
        if command != (b"p" if wiring.sonar else b"a") or pin not in wiring.range_pins:
            return 0
        range_m = (feel().ranges_m or [math.inf] * 3)[wiring.range_pins.index(pin)] + wiring.inset_m
        if wiring.sonar:  # one that works gives a long pulse when nothing is in range
            return max(2, round(100 * min(range_m, 1.06 * SONAR_FARTHEST_M)))
        peak_m = 0.08  # nearer than this, an infrared sensor's level falls again
        level = 3 + 67.87 / (max(peak_m, min(range_m, 2 * FARTHEST_M)) + 0.04)
        return round(level * min(1.0, range_m / peak_m))

    return read_pin


@dataclass
class _Wheel:
    counts: float = 0.0
    target: int = 0
    pwm: int = 0
    output: int = 0  # the PID's own memory of the power, which the auto-stop does not always clear
    last_counts: int = 0
    last_step: int = 0
    integral: int = 0

    def reset_pid(self) -> None:
        self.target = self.output = self.last_step = self.integral = 0
        self.last_counts = math.floor(self.counts)


class ArduinoEmulator:
    def __init__(self, board: Board, mover: Mover) -> None:
        self.board, self.baud = board, board.baud
        self._mover = mover
        self._now_s: float | None = None
        self._power_up(-math.inf)

    def _power_up(self, booted_s: float) -> None:
        self._booted_s = booted_s
        self._wheels = _Wheel(), _Wheel()
        self._gains = 20, 12, 0, 50  # P, D, I and the divisor
        self._unread = self._line = self._held = b""
        self._pulled_up: set[int] = set()
        self._moving = False
        self._commanded_s = self._blocked_until_s = -math.inf
        self._next_pid_s: float | None = None

    @property
    def pwm(self) -> tuple[int, int]:
        return self._wheels[0].pwm, self._wheels[1].pwm

    def port_opened(self, now_s: float) -> None:
        self._power_up(now_s + self.board.boot_s)

    def exchange(self, received: bytes, now_s: float) -> bytes:
        self._turn_wheels(now_s)
        if now_s < self._booted_s:
            return b""
        self._unread += received
        if now_s < self._blocked_until_s:  # a sonar ping stops everything, the PID and auto-stop too
            self._unread = self._unread[:RECEIVE_BUFFER_BYTES]
            return b""
        sent, self._held = self._held, b""
        while self._unread and not self._held:
            part, end, self._unread = self._unread.partition(b"\r")
            self._line = (self._line + part)[:RECEIVE_BUFFER_BYTES]
            if end:
                reply, self._line = self._run(self._line, now_s) + b"\r\n", b""
                if now_s < self._blocked_until_s:
                    self._held = reply
                else:
                    sent += reply
        self._regulate(now_s)
        return sent

    def _run(self, line: bytes, now_s: float) -> bytes:
        """The firmware's parser never fails: a torn request runs as whatever it looks like."""
        head, first, rest = [*line.split(b" ", 2), b"", b""][:3]
        command, arguments = head[-1:], (_atoi(first), _atoi(rest.replace(b" ", b"")))
        if command == b"b":
            return b"%d" % self.baud
        if command in (b"a", b"d", b"p"):
            value = self.board.read_pin(command, arguments[0])
            if command == b"d" and arguments[0] in set(self.board.switch_pins) - self._pulled_up:
                value = 0
            if command == b"p":
                self._blocked_until_s = now_s + (value * 58e-6 if value else PING_TIMEOUT_S)
            return b"%d" % value
        if command in (b"c", b"w", b"x"):
            if command == b"w" and arguments[1] == 1:
                self._pulled_up.add(arguments[0])
            elif command != b"x" and arguments[1] == 0:  # pinMode(INPUT) clears the pull-up too
                self._pulled_up.discard(arguments[0])
            return OK
        if not self.board.use_base:
            return INVALID
        if command == b"e":
            return b"%d %d" % tuple(
                (math.floor(wheel.counts) + 2**31) % 2**32 - 2**31 for wheel in self._wheels
            )
        if command == b"m" or (command == b"o" and self.board.has_raw_pwm):
            self._command_motors(command == b"o", arguments, now_s)
        elif command == b"r":
            for wheel in self._wheels:
                wheel.counts = 0.0
                wheel.reset_pid()
        elif command == b"u":
            p, d, i, divisor = [*map(_atoi, first.split(b":")), 0, 0, 0][:4]
            self._gains = p, d, i, divisor or 1
        else:
            return INVALID
        return OK

    def _command_motors(self, raw: bool, levels: tuple[int, int], now_s: float) -> None:
        self._commanded_s = now_s
        self._moving = not raw and levels != (0, 0)
        for wheel, level in zip(self._wheels, levels, strict=True):
            if self._moving:
                wheel.target = level
            else:
                wheel.reset_pid()
                wheel.pwm = max(-MAX_PWM, min(MAX_PWM, level))

    def _regulate(self, now_s: float) -> None:
        if self._next_pid_s is None:
            self._next_pid_s = now_s
        while self._next_pid_s <= now_s:  # frames missed during a ping run back to back
            self._next_pid_s += PID_FRAME_S
            if self._moving:
                for wheel in self._wheels:
                    self._pid_frame(wheel)
            elif any(wheel.last_step for wheel in self._wheels):
                for wheel in self._wheels:
                    wheel.reset_pid()
        if self.board.auto_stop and now_s - self._commanded_s > AUTO_STOP_S:
            self._moving = False
            for wheel in self._wheels:
                wheel.pwm = 0

    def _pid_frame(self, wheel: _Wheel) -> None:
        p, d, i, divisor = self._gains
        counts = math.floor(wheel.counts)
        step = counts - wheel.last_counts
        error = wheel.target - step
        output = wheel.output + int((p * error - d * (step - wheel.last_step) + wheel.integral) / divisor)
        if abs(output) < MAX_PWM:
            wheel.integral += i * error
        wheel.pwm = wheel.output = max(-MAX_PWM, min(MAX_PWM, output))
        wheel.last_counts, wheel.last_step = counts, step

    def _turn_wheels(self, now_s: float) -> None:
        elapsed_s, self._now_s = now_s - (now_s if self._now_s is None else self._now_s), now_s
        if elapsed_s <= 0.0:
            return
        board = self.board
        gain = board.top_speed_m_s / (MAX_PWM - board.start_pwm)
        left, right = (math.copysign(gain * max(0, abs(pwm) - board.start_pwm), pwm) for pwm in self.pwm)
        if board.crossed:
            left, right = right, left
        forward_m, turned_rad = self._mover(
            (left + right) / 2, (right - left) / board.wheel_base_m, elapsed_s
        )
        for wheel, sign, side in zip(self._wheels, board.encoder_signs, (-1, 1), strict=True):
            wheel.counts += (
                sign * (forward_m + side * turned_rad * board.wheel_base_m / 2) * board.counts_per_m
            )


def _atoi(text: bytes) -> int:
    match = _LEADING_NUMBER.match(text)
    return (int(match[0]) + 2**15) % 2**16 - 2**15 if match else 0
