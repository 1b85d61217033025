"""The firmware of a motor board on a Pico, a Pico W or an ESP32: its pins and main loop. MicroPython only."""

import select
import struct
import sys
from time import sleep_ms, ticks_ms  # type: ignore[attr-defined]

from machine import ADC, I2C, PWM, WDT, Pin

from . import codec, settings
from .board import MotorBoard

PWM_HZ = 20_000  # too high to hear
FULL = 65535  # of a PWM or an ADC
ADC_VOLTS = 3.3
WATCHDOG_MS = 400  # the PWM runs on by itself if this program hangs


class Motor:
    def __init__(self, pins: tuple[int, int]) -> None:
        try:  # or an ESP32 would begin at half power
            self._inputs = [PWM(Pin(pin), freq=PWM_HZ, duty_u16=0) for pin in pins]
        except TypeError:  # MicroPython 1.20 on a Pico takes no settings here
            self._inputs = [PWM(Pin(pin)) for pin in pins]
        for pwm in self._inputs:
            pwm.freq(PWM_HZ)
            pwm.duty_u16(0)

    def power(self, level: float) -> None:
        # The bridge brakes between pulses, which keeps speed in proportion to power.
        braking = FULL - round(FULL * abs(level))
        duties = (FULL, braking) if level > 0 else (braking, FULL) if level < 0 else (0, 0)
        self._inputs[0].duty_u16(duties[0])
        self._inputs[1].duty_u16(duties[1])


class Encoder:
    """Counts both edges of channel A."""

    def __init__(self, pins: tuple[int, int] | None) -> None:
        self.total = 0
        if pins:
            self._a, self._b = [Pin(pin, Pin.IN, Pin.PULL_UP) for pin in pins]
            try:
                self._a.irq(self._count, Pin.IRQ_RISING | Pin.IRQ_FALLING, hard=True)
            except TypeError:  # an ESP32 has only soft ones
                self._a.irq(self._count, Pin.IRQ_RISING | Pin.IRQ_FALLING)

    def _count(self, pin: object) -> None:
        """A hard interrupt may not allocate, so the total stays a small number."""
        self.total = (self.total + (1 if self._a.value() != self._b.value() else -1)) & codec.TOTAL


class Gyro:
    """The vertical axis of an MPU-6050. The robot must stand still while it is switched on."""

    ADDRESS, RATE_Z = 0x68, 0x47
    SETUP = (
        (0x6B, b"\x01"),
        (0x1A, b"\x03"),
        (0x1B, b"\x08"),
    )  # awake, filtered to 42 Hz, 500 degrees a second
    RAD_S_PER_UNIT = 0.0174533 / 65.5
    EVERY_MS = 5
    STILL_RAD_S, BIAS_MS = 0.02, 5000  # an unpowered robot that turns slower than this is really at rest

    def __init__(self, bus: int, sda: int, scl: int) -> None:
        self._i2c = I2C(bus, sda=Pin(sda), scl=Pin(scl))
        for register, value in self.SETUP:
            self._i2c.writeto_mem(self.ADDRESS, register, value)
        sleep_ms(100)
        self._bias_rad_s = 0.0
        for _ in range(100):
            sleep_ms(self.EVERY_MS)
            self._bias_rad_s += self._rate_rad_s() / 100
        self.turned_mrad = 0
        self._fraction_mrad = 0.0  # kept apart, since the board's floats have only seven digits
        self._sampled_ms: int = ticks_ms()

    def sample(self, now_ms: int, unpowered: bool) -> None:
        elapsed_ms = (now_ms - self._sampled_ms) & codec.CLOCK
        if elapsed_ms >= self.EVERY_MS:
            rate_rad_s, self._sampled_ms = self._rate_rad_s() - self._bias_rad_s, now_ms
            if unpowered and abs(rate_rad_s) < self.STILL_RAD_S:
                self._bias_rad_s += rate_rad_s * elapsed_ms / self.BIAS_MS
            else:
                whole, self._fraction_mrad = divmod(self._fraction_mrad + rate_rad_s * elapsed_ms, 1)
                self.turned_mrad = (self.turned_mrad + int(whole)) & codec.TOTAL

    def _rate_rad_s(self) -> float:
        units: int = struct.unpack(">h", self._i2c.readfrom_mem(self.ADDRESS, self.RATE_Z, 2))[0]
        return units * self.RAD_S_PER_UNIT


class Ranger:
    def __init__(self, pin: int) -> None:
        self._calibrated = hasattr(ADC, "ATTN_11DB")  # an ESP32's, which reads under a volt without this
        self._adc = ADC(Pin(pin), atten=ADC.ATTN_11DB) if self._calibrated else ADC(Pin(pin))

    def range_mm(self) -> int:
        volts: float = (
            self._adc.read_uv() / 1e6 if self._calibrated else self._adc.read_u16() * ADC_VOLTS / FULL
        )
        distance_mm = round(settings.RANGER_MM_VOLTS / max(0.001, volts))
        if distance_mm > settings.RANGER_REACH_MM:
            return codec.NOTHING_IN_RANGE_MM
        return max(0, distance_mm - settings.RANGER_INSET_MM)


class Pins:
    """The board's Hardware."""

    def __init__(self) -> None:
        self._motors = Motor(settings.LEFT_MOTOR), Motor(settings.RIGHT_MOTOR)
        self._brushes = None if settings.BRUSHES is None else Pin(settings.BRUSHES, Pin.OUT, value=0)
        self._encoders = Encoder(settings.LEFT_ENCODER), Encoder(settings.RIGHT_ENCODER)
        self._bumpers = [Pin(pin, Pin.IN, Pin.PULL_UP) for pin in settings.BUMPERS or ()]
        self._rangers = [Ranger(pin) for pin in settings.RANGERS or ()]
        self._gyro = Gyro(*settings.GYRO) if settings.GYRO else None
        self._unpowered = True

    def sample(self, now_ms: int) -> None:
        if self._gyro:
            self._gyro.sample(now_ms, self._unpowered)

    def power(self, left: float, right: float, brushes: bool) -> None:
        self._motors[0].power(left)
        self._motors[1].power(right)
        if self._brushes:
            self._brushes.value(brushes)
        self._unpowered = not (left or right)

    def counts(self) -> tuple[int, int]:
        return self._encoders[0].total, self._encoders[1].total

    def bumps(self) -> tuple[bool, bool]:
        switches = self._bumpers
        return (not switches[0].value(), not switches[1].value()) if switches else (False, False)

    def ranges_mm(self) -> list[int] | None:
        return [ranger.range_mm() for ranger in self._rangers] or None

    def turned_mrad(self) -> int | None:
        return self._gyro.turned_mrad if self._gyro else None


class Usb:
    def __init__(self) -> None:
        self._waiting = select.poll()
        self._waiting.register(sys.stdin, select.POLLIN)

    def serve(self, board: MotorBoard, now_ms: int) -> bool:
        """False once the port has closed for good."""
        received = b""
        while len(received) < codec.MAX_FRAME_BYTES and self._waiting.poll(0):
            if not (byte := sys.stdin.buffer.read(1)):
                return False
            received += byte
        if sent := board.exchange(received, now_ms):
            sys.stdout.buffer.write(sent)
        return True


def main(wifi: bool = False) -> None:
    """Serve the host over USB, or else over Wi-Fi alone. The motors are off after any exception or Ctrl-C."""
    pins = Pins()
    board = MotorBoard(pins, settings.TOP_SPEED_MM_S, settings.START_POWER)
    watchdog = None
    try:
        if wifi:
            from .radio import Radio
        host = Radio(ticks_ms()) if wifi else Usb()
        while host.serve(board, ticks_ms()):
            pins.sample(ticks_ms())
            if board.greeted:  # a watchdog cannot be stopped, and would cut short the copying of files
                watchdog = watchdog or WDT(timeout=WATCHDOG_MS)
            if watchdog:
                watchdog.feed()
            sleep_ms(1)
    finally:
        pins.power(0.0, 0.0, False)
