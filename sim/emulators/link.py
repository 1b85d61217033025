"""Boards that speak the link protocol. They run the real firmware's logic, on emulated pins."""

import math
from dataclasses import dataclass

from trundle.hal.link import codec
from trundle.hal.link.board import CameraBoard, MotorBoard
from trundle.sim.emulators.chassis import Chassis, Look

TOP_SPEED_M_S, START_POWER = 0.6, 0.15  # as in the firmware's own settings
BOOT_S = 0.3
FEEL_EVERY_S = 0.009  # casting the rays at every step would take most of the time
CLOCK_START_MS = codec.CLOCK - 2000  # so that every test of any length meets the wrap
WIDTH_PX, HEIGHT_PX = 320, 240
FRAME_S = 1 / 30


@dataclass
class RobotSpec:
    """How the robot was built and wired."""

    wheel_base_m: float = 0.2
    counts_per_m: float = 9400.0
    encoder_signs: tuple[int, int] = (1, 1)  # 0 for a missing encoder, -1 for a reversed one
    strengths: tuple[float, float] = (1.0, 1.0)  # of each motor, against the firmware's settings
    start_power: float = START_POWER  # what the motors really need
    gyro: bool = False


class EmulatedPins:
    """The firmware's Hardware, on a chassis."""

    def __init__(self, build: RobotSpec, chassis: Chassis) -> None:
        self.build = build
        self.powers, self.brushes = (0.0, 0.0), False
        self._chassis = chassis
        self._counts = [0.0, 0.0]
        self._turned_rad = self._unfelt_s = 0.0
        self._around = chassis.feel()

    def run(self, elapsed_s: float) -> None:
        build, gain = self.build, TOP_SPEED_M_S / (1 - START_POWER)
        left, right = (
            math.copysign(strength * gain * max(0.0, abs(power) - build.start_power), power)
            for power, strength in zip(self.powers, build.strengths, strict=True)
        )
        self._chassis.brushing = self.brushes
        forward_m, turned_rad = self._chassis.move(
            (left + right) / 2, (right - left) / build.wheel_base_m, elapsed_s
        )
        self._turned_rad += turned_rad
        self._unfelt_s += elapsed_s
        if self._unfelt_s >= FEEL_EVERY_S:
            self._around, self._unfelt_s = self._chassis.feel(), 0.0
        for wheel, side in enumerate((-1, 1)):
            rolled_m = forward_m + side * turned_rad * build.wheel_base_m / 2
            self._counts[wheel] += build.encoder_signs[wheel] * rolled_m * build.counts_per_m

    def power(self, left: float, right: float, brushes: bool) -> None:
        self.powers, self.brushes = (left, right), brushes

    def counts(self) -> tuple[int, int]:
        return math.floor(self._counts[0]), math.floor(self._counts[1])

    def bumps(self) -> tuple[bool, bool]:
        return self._around.bumps

    def ranges_mm(self) -> list[int] | None:
        ranges_m = self._around.ranges_m
        return ranges_m and [round(min(codec.NOTHING_IN_RANGE_MM, 1000 * it)) for it in ranges_m]

    def turned_mrad(self) -> int | None:
        return round(1000 * self._turned_rad) if self.build.gyro else None


class LinkBoardEmulator:
    def __init__(self, build: RobotSpec, chassis: Chassis, baud: int = codec.BAUD) -> None:
        self.baud = baud
        self.pins = EmulatedPins(build, chassis)
        self._firmware = MotorBoard(self.pins, 1000 * TOP_SPEED_M_S, START_POWER)
        self._began_s: float | None = None
        self._now_s = 0.0

    @property
    def brushes(self) -> bool:
        return self.pins.brushes

    def port_opened(self, now_s: float) -> None:
        """A Pico does not restart."""

    def exchange(self, received: bytes, now_s: float) -> bytes:
        if self._began_s is None:
            self._began_s = self._now_s = now_s
        if now_s > self._now_s:
            self.pins.run(now_s - self._now_s)
            self._now_s = now_s
        awake_s = now_s - self._began_s - BOOT_S
        return self._firmware.exchange(received, CLOCK_START_MS + int(1000 * awake_s)) if awake_s > 0 else b""


class LinkCameraEmulator:
    def __init__(self, look: Look, baud: int = codec.BAUD) -> None:
        self.baud = baud
        self._look = look
        self._firmware = CameraBoard(WIDTH_PX, HEIGHT_PX)
        self._exposed: tuple[float, float, float] | None = None
        self._next_frame_s = -math.inf

    def port_opened(self, now_s: float) -> None:
        """It does not restart."""

    def exchange(self, received: bytes, now_s: float) -> bytes:
        sent = self._firmware.exchange(received, int(1000 * now_s))
        if now_s >= self._next_frame_s:
            first = math.isinf(self._next_frame_s)
            self._next_frame_s = max(self._next_frame_s + FRAME_S, now_s + FRAME_S / 2)
            sent += (
                b"" if first else self._firmware.report(self._exposed)
            )  # a picture takes a frame to search
            self._exposed = self._look()
        return sent
