"""Switches on a stand-in Pico W or ESP32, whose firmware is in the current folder. Runs under MicroPython.

It gives the firmware the `machine`, `network` and `time` of that chip, as MicroPython documents them.
Arguments: the chip, and the UDP port on loopback. Whenever the firmware sleeps, the chip writes on stdout its
motors' powers and whether it has joined. It waits on stdin for the time, its wheels' counts, and whether
its access point is in range.
"""

import select  # noqa: F401 - CPython's own modules must be loaded before `time` is replaced
import socket  # noqa: F401
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

FULL = 65535
RANGER_VOLTS = 1.25


class Chip:
    esp32 = False
    now_ms = 0
    in_range = True  # of its access point
    joined = False
    starved_ms: int | None = None  # when the watchdog bites
    levels: dict[int, int] = {}  # noqa: RUF012
    handlers: "dict[int, Callable[[object], None]]" = {}  # noqa: RUF012
    counts = [0, 0]  # noqa: RUF012
    wiring: "Any" = None


class Pin:
    IN, OUT, PULL_UP, IRQ_RISING, IRQ_FALLING = 0, 1, 1, 8, 4

    def __init__(self, number: int, mode: int = 0, pull: int = 0, *, value: int | None = None) -> None:
        if number in ((1, 3, 6, 7, 8, 9, 10, 11, 20, 24) if Chip.esp32 else (23, 24, 25, 29)):
            raise ValueError("invalid pin")  # the console's, the flash's or the radio's
        self.number = number
        if value is not None or pull:
            Chip.levels[number] = pull if value is None else value

    def value(self, level: int | None = None) -> int:
        if level is not None:
            Chip.levels[self.number] = level
        return Chip.levels[self.number]

    def irq(self, handler: "Callable[[object], None]", trigger: int, **options: bool) -> None:
        if Chip.esp32 and "hard" in options:
            raise TypeError("extra keyword arguments given")
        Chip.handlers[self.number] = handler


class PWM:
    def __init__(self, pin: Pin, *, freq: int = 5000, duty_u16: int | None = None) -> None:
        assert duty_u16 == 0 or not Chip.esp32, "an ESP32's output begins at half power"
        self.duty_u16 = pin.value

    def freq(self, hertz: int) -> None:
        assert 8 <= hertz <= 40_000_000


class PicoADC:
    def __init__(self, pin: Pin) -> None:
        assert 26 <= pin.number <= 28

    def read_u16(self) -> int:
        return round(FULL * RANGER_VOLTS / 3.3)


class Esp32ADC:
    ATTN_11DB = 3

    def __init__(self, pin: Pin, *, atten: int = 0) -> None:
        assert 32 <= pin.number <= 39, "the other converter does not work beside Wi-Fi"
        self._most_volts = 2.45 if atten == self.ATTN_11DB else 0.95

    def read_uv(self) -> int:
        return round(1e6 * min(RANGER_VOLTS, self._most_volts))


class WDT:
    def __init__(self, timeout: int) -> None:
        self._timeout_ms = timeout

    def feed(self) -> None:
        Chip.starved_ms = Chip.now_ms + self._timeout_ms


class WLAN:
    """It joins at once, if it is in range, and never again by itself."""

    PM_NONE = 0

    def __init__(self, interface: int) -> None:
        self._active = False

    def active(self, on: bool) -> None:
        self._active = on

    def config(self, *, pm: int) -> None:
        assert self._active

    def connect(self, ssid: str, key: str) -> None:
        Chip.joined = self._active and Chip.in_range

    def disconnect(self) -> None:
        Chip.joined = False

    def isconnected(self) -> bool:
        Chip.joined = Chip.joined and Chip.in_range
        return Chip.joined

    def ifconfig(self) -> tuple[str, ...]:
        return "127.0.0.1", "255.0.0.0", "127.0.0.1", "127.0.0.1"


class Module:
    def __init__(self, name: str, **members: object) -> None:
        for member, value in members.items():
            setattr(self, member, value)
        sys.modules[name] = self  # type: ignore[assignment]


def sleep_ms(ms: int) -> None:
    assert Chip.starved_ms is None or Chip.now_ms < Chip.starved_ms, "the watchdog was not fed"
    wiring, levels = Chip.wiring, Chip.levels
    powers = [(levels[one] - levels[other]) / FULL for one, other in (wiring.LEFT_MOTOR, wiring.RIGHT_MOTOR)]
    print("powers", *powers, int(Chip.joined))
    if not (news := sys.stdin.readline()):
        raise SystemExit
    Chip.now_ms, left, right, in_range = [int(word) for word in news.split()]
    Chip.in_range = bool(in_range)
    for wheel, (a, b), total in ((0, wiring.LEFT_ENCODER, left), (1, wiring.RIGHT_ENCODER, right)):
        while Chip.counts[wheel] != total:
            forwards = total > Chip.counts[wheel]
            Chip.counts[wheel] += 1 if forwards else -1
            levels[a] ^= 1
            levels[b] = levels[a] ^ forwards
            Chip.handlers[a](None)


def switch_on() -> None:
    Chip.esp32 = sys.argv[1] == "esp32"
    Module("machine", Pin=Pin, PWM=PWM, WDT=WDT, ADC=Esp32ADC if Chip.esp32 else PicoADC, I2C=None)
    Module("network", WLAN=WLAN, STA_IF=0, hostname=str)
    Module("time", sleep_ms=sleep_ms, ticks_ms=lambda: Chip.now_ms & (2**30 - 1))
    sys.path[0] = "."
    firmware = __import__("trundle_link.radio")
    firmware.radio.EVERY_ADDRESS, firmware.wifi.PORT = "127.0.0.1", int(sys.argv[2])
    Chip.wiring = __import__("trundle_link.settings").settings
    __import__("main")


if __name__ == "__main__":
    switch_on()
