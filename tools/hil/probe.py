"""Talks to a link board frame by frame, with no driver or controller in between to cover for it.

It only ever turns the robot on the spot, slowly. So a board that obeys what it should not does no harm.
"""

import contextlib
import math
from collections.abc import Callable, Iterator

import pytest

from trundle.controller.core.loop import TICK_S
from trundle.hal.interfaces import Camera, Clock
from trundle.hal.link import codec
from trundle.hal.port import Port, SerialPort
from trundle.tools.drivers import link
from trundle.tools.hil.report import Measurement
from trundle.tools.hil.robot import BOOT_LIMIT_S, COAST_S, MAX_TURN_RAD_S
from trundle.tools.hil.witnesses import Heading

LIFE_MS = 250
STOP_FRAME = codec.encode(b"stop")
SPIN_UP_S, STEADY_S = 0.8, 0.5
WATCH_S = 1.2  # well beyond the longest life of a command
STILL_S = 0.1  # of turning at the test's rate
BLUR_S = 0.2  # the most that a camera's noise may hide; a count is not averaged, so it must be finer
HICCUP_S, TRIES = 0.12, 3


class Probe:
    """What the `link_board` fixture gives a test."""

    def __init__(self, port: Port, keys: link.RobotKeys, clock: Clock, camera: Camera | None = None) -> None:
        """The camera is for a board without encoders."""
        self.port, self.keys = port, keys
        self.measurements: list[Measurement] = []
        self.heard: list[codec.Message] = []
        self.sequence = self.stamp_ms = 0  # of the last request, and the board's clock as last heard
        self.way = 1  # to the left
        self.turn_rad_s = min(MAX_TURN_RAD_S, keys.max_turn_rad_s)
        self._clock, self._camera, self._decoder = clock, camera, codec.Decoder()
        self._heading = Heading(keys.wheel_base_m, keys.counts_per_m)
        self._ticked_s = self._answered_s = clock.now_s()
        self._hiccup = False

    @property
    def now_s(self) -> float:
        return self._clock.now_s()

    @property
    def state(self) -> codec.Message:
        return next(it for it in reversed(self.heard) if it.kind == b"state")

    def begin(self) -> None:
        self.greet()
        if isinstance(self.port, SerialPort):  # only now is it known to be a link board
            self.port.guard(STOP_FRAME)
        self._until(self.zero, lambda: self._heading.known, "Neither encoders nor a camera show how it moves")
        self.rest()
        if self.keys.counts_per_m:  # towards a wrap, so that the test of that finds it near
            self.way = 1 if codec.between(0, self.state.optional[0] or 0, 2**16 - 1) >= 0 else -1

    def finish(self) -> None:
        """The teardown: the robot must be seen to stop."""
        self.port.write(STOP_FRAME)
        self.greet()
        self.rest()
        before_rad = self._heading.rad
        self._recover()
        if self._turned_s(before_rad) > STILL_S:
            pytest.fail("The robot has not stopped. Cut its power.")

    def reopen(self) -> codec.Message:
        """Many boards restart when their port is opened. Returns the first answer to a `drive` after that."""
        self.send(bytes, HICCUP_S)  # for the last answers
        self.port.close()
        self._clock.sleep_until(self.now_s + COAST_S)
        self.port.open()
        before, self._heading = len(self.heard), Heading(self.keys.wheel_base_m, self.keys.counts_per_m)
        self._until(self.zero, lambda: len(self.heard) > before, "The board does not answer `drive`")
        self.greet()
        self.rest()
        return self.heard[before]

    def greet(self) -> None:
        before = len(self.heard)
        self._until(
            self.hello,
            lambda: any(it.kind == b"board" for it in self.heard[before:]),
            "The board does not answer `hello`",
            every_s=0.2,
        )

    def hello(self, version: int = codec.VERSION) -> bytes:
        return codec.encode(b"hello", version, round(self.keys.counts_per_m or 0))

    def spin(self, life_ms: int = LIFE_MS, *, age_ms: int = 0, share: int = 1) -> bytes:
        """A `drive` that turns it on the spot, whose stamp is that old."""
        self.sequence = (self.sequence + 1) & codec.SEQUENCE
        mm_s = share * self.way * round(500 * self.turn_rad_s * self.keys.wheel_base_m)
        stamp_ms = (self.stamp_ms - age_ms) & codec.CLOCK
        return codec.encode(b"drive", self.sequence, stamp_ms, life_ms, -mm_s, mm_s, 0)

    def zero(self) -> bytes:
        return self.spin(share=0)

    def send(self, frames: Callable[[], bytes], for_s: float) -> None:
        """On every tick."""
        end_s = self.now_s + for_s
        while self.now_s < end_s:
            self._tick(frames())

    def rest(self) -> None:
        self.send(self.zero, COAST_S)

    def turns_for_s(self, frames: Callable[[], bytes], *, greet: bool = False) -> float:
        """How far these frames turn a standing robot, in seconds of turning at the test's rate."""

        def trial() -> float:
            before_rad = self._heading.rad
            self.send(frames, COAST_S)
            self._recover(greet)
            return self._turned_s(before_rad)

        return self._undisturbed(trial)

    def runs_on_s(
        self, last: Callable[[], bytes] = bytes, then: Callable[[], bytes] = bytes, life_ms: int = LIFE_MS
    ) -> float:
        """For how much longer a turning robot goes on after `last` and `then` than when it is told zero."""
        told_zero_s = self._undisturbed(lambda: self._run_on_s(self.zero, self.zero, life_ms, TICK_S))
        return self._undisturbed(lambda: self._run_on_s(last, then, life_ms, WATCH_S)) - told_zero_s

    def _turned_s(self, since_rad: float) -> float:
        return max(0.0, abs(self._heading.rad - since_rad) - self._heading.noise_rad) / self.turn_rad_s

    def _run_on_s(
        self, last: Callable[[], bytes], then: Callable[[], bytes], life_ms: int, for_s: float
    ) -> float:
        self.send(lambda: self.spin(life_ms), SPIN_UP_S)
        began_rad, began_s = self._heading.rad, self.now_s
        self.send(lambda: self.spin(life_ms), STEADY_S)
        cut_rad = self._heading.rad
        self._hiccup |= self.now_s - self._answered_s > HICCUP_S
        rate_rad_s = (cut_rad - began_rad) / (self.now_s - began_s)
        for _ in range(1 if isinstance(self.port, SerialPort) else 3):  # a radio may lose one
            self.port.write(last())
        self.send(then, for_s)
        self._recover()
        if abs(rate_rad_s) < 0.3 * self.turn_rad_s and not self._hiccup:
            pytest.fail(f"A sound `drive` turns it at only {abs(rate_rad_s):.2f} rad/s. Check its motors.")
        return (self._heading.rad - cut_rad) / (rate_rad_s or math.inf)

    def _recover(self, greet: bool = False) -> None:
        """A board that has fallen silent would seem to have stood still."""
        if greet:
            self.greet()
        before = len(self.heard)
        self.rest()
        if not any(it.kind == b"state" for it in self.heard[before:]) and not self._hiccup:
            pytest.fail("The board no longer answers `drive` with `state`.")

    def _undisturbed(self, trial: Callable[[], float]) -> float:
        """After a stall, commands have expired or the guardian has spoken, and the trial shows nothing."""
        if self._heading.noise_rad > BLUR_S * self.turn_rad_s / (4 if self.keys.counts_per_m else 1):
            pytest.skip("needs finer encoders, or a higher max_turn_rad_s")
        for _ in range(TRIES):
            self._hiccup, self._ticked_s = False, self.now_s
            result = trial()
            if not self._hiccup:
                return result
        pytest.skip("this computer, or its link, is too busy to time the board")

    def _until(
        self,
        frames: Callable[[], bytes],
        condition: Callable[[], bool],
        trouble: str,
        every_s: float = TICK_S,
    ) -> None:
        end_s = self.now_s + BOOT_LIMIT_S
        while not condition():
            if self.now_s > end_s:
                pytest.fail(f"{trouble}. Check its power, port and firmware.")
            self._tick(frames())
            self.send(bytes, every_s - TICK_S)

    def _tick(self, frames: bytes) -> None:
        if isinstance(self.port, SerialPort):
            self.port.beat()
        if frames:
            self.port.write(frames)
        self._clock.sleep_until(self.now_s + TICK_S)
        self._hiccup |= self.now_s - self._ticked_s > HICCUP_S
        self._ticked_s = self.now_s
        for message in self._decoder.feed(self.port.read()):
            self.heard.append(message)
            if message.kind == b"board":
                self.stamp_ms = message.optional[1] or 0
            elif message.kind == b"state":
                self.stamp_ms, self._answered_s = message.numbers[1], self.now_s
                self._heading.count(*message.optional[:2])
                if any(changes & 1 for changes in message.numbers[2:]):
                    self.port.write(STOP_FRAME)
                    pytest.fail("The bumper is pressed. Put the robot on open floor.")
        if self._camera and (frame := self._camera.poll(self.now_s)) and frame.sighting:
            self._heading.see(frame.sighting)


@contextlib.contextmanager
def probing(port: Port, keys: link.RobotKeys, clock: Clock, camera: Camera | None = None) -> Iterator[Probe]:
    port.open()
    with contextlib.closing(port):
        probe = Probe(port, keys, clock, camera)
        probe.begin()
        try:
            yield probe
        finally:
            port.write(STOP_FRAME)
