"""Stands in for a Pico's `machine` and `time`, with a robot on its pins. Runs under MicroPython too.

The board's time passes only while it sleeps. It tells stderr when its outputs go on and off.
"""

import struct
import sys
import time

TICKS = 2**30
MM_PER_COUNT, WHEEL_BASE_MM, GYRO_BIAS = 1.0, 200, 150
levels, handlers = {14: 0, 15: 1, 26: 24824, 27: 0, 28: 65535}, {}  # left bumper down; 100 mm, far, near


class World:
    now_ms = TICKS - 400  # stands still until the first greeting, so the wrap comes while driving
    watchdog_ms = None
    moving = False
    rate_rad_s = 0.0
    rolled_mm = [0.0, 0.0]  # noqa: RUF012


def ticks_ms():
    return World.now_ms


def sleep_ms(ms):
    time.sleep(0.0002)
    if World.watchdog_ms is None:
        return
    time.sleep(0.0008)
    World.now_ms = (World.now_ms + ms) % TICKS
    World.watchdog_ms -= ms
    assert World.watchdog_ms > 0, "the watchdog was not fed"
    left, right = _roll(0, 2, 10, ms), _roll(1, 4, 12, ms)
    World.rate_rad_s = (right - left) / WHEEL_BASE_MM


def _roll(wheel, motor_pin, encoder_pin, ms):
    power = (levels[motor_pin] - levels[motor_pin + 1]) / 65535
    speed_mm_s = (1 if power > 0 else -1) * max(0, abs(power) - 0.2) * 650  # not quite as in the settings
    World.rolled_mm[wheel] += speed_mm_s * ms / 1000
    while abs(World.rolled_mm[wheel]) >= MM_PER_COUNT:
        forwards = World.rolled_mm[wheel] > 0
        World.rolled_mm[wheel] -= MM_PER_COUNT if forwards else -MM_PER_COUNT
        levels[encoder_pin] = a = 1 - levels.get(encoder_pin, 0)
        levels[encoder_pin + 1] = 1 - a if forwards else a
        handlers[encoder_pin](None)
    return speed_mm_s


def _set(pin, level):
    levels[pin] = level
    moving = any(levels.get(output) for output in (2, 3, 4, 5, 6))
    if moving != World.moving:
        World.moving = moving
        sys.stderr.write(f"{'on' if moving else 'off'} {World.now_ms}\n")


class Pin:
    IN, OUT, PULL_UP, IRQ_RISING, IRQ_FALLING = 0, 1, 1, 8, 4

    def __init__(self, number, mode=None, pull=None, *, value=None):
        self.number = number

    def value(self, level=None):
        return levels[self.number] if level is None else _set(self.number, level)

    def irq(self, handler, trigger, hard=False):
        handlers[self.number] = handler


class PWM:
    def __init__(self, pin):
        """As in MicroPython 1.20, which takes no keywords."""
        self._pin = pin

    def freq(self, hertz):
        assert 8 <= hertz <= 62_500_000

    def duty_u16(self, duty):
        assert isinstance(duty, int) and 0 <= duty <= 65535
        _set(self._pin.number, duty)


class ADC:
    def __init__(self, pin):
        self.read_u16 = pin.value


class I2C:
    def __init__(self, bus, *, sda, scl):
        self._registers = {}

    def writeto_mem(self, address, register, data):
        self._registers[register] = data[0]

    def readfrom_mem(self, address, register, size):
        assert (address, register, size, self._registers[0x6B] & 0x40) == (0x68, 0x47, 2, 0)
        if World.rate_rad_s < -2:
            raise OSError(5)  # a hard right turn pulls the gyro's lead off
        units_per_deg_s = 131 / 2 ** (self._registers[0x1B] >> 3)
        return struct.pack(">h", GYRO_BIAS + round(World.rate_rad_s * 57.2958 * units_per_deg_s))


class WDT:
    def __init__(self, timeout):
        self._timeout_ms = timeout

    def feed(self):
        World.watchdog_ms = self._timeout_ms
