"""What can go wrong with a device's cable: an emulated one, or a real one."""

import contextlib
import math
import random
from collections.abc import Callable
from pathlib import Path

import pytest

from trundle.hal.errors import DeviceError
from trundle.hal.link import codec
from trundle.hal.port import SerialPort
from trundle.sim.emulators.roomba import RoombaEmulator
from trundle.sim.emulators.terminal import Terminal
from trundle.sim.emulators.wire import STRAY_TEXT, Emulator, Noise, OneWay, Towards

MOST_LATE_S = 2.5
LONGEST_CUT_S = 3.0
FORGET_GREETING = codec.encode(b"hello", 0)  # no board has this version


class EmulatedCable:
    def __init__(self, make_device: Callable[[], Emulator], link: Path) -> None:
        self._make_device = make_device
        self.terminal = terminal = Terminal(make_device(), link)
        self.disturb, self.stray = terminal.wire.disturb, terminal.wire.stray
        self.unplug, self.plug_in = terminal.unplug, terminal.plug_in

    @property
    def device(self) -> Emulator:
        return self.terminal.wire.device

    @property
    def brushing(self) -> bool:
        device = self.device
        return bool(getattr(device.body if isinstance(device, RoombaEmulator) else device, "brushes", False))

    def reset(self) -> None:
        """The device restarts, as after a brown-out."""
        self.terminal.wire.reset(self._make_device())

    def mend(self) -> None:
        self.disturb()
        self.plug_in()


class RealCable(SerialPort):
    """A real port, with faults between it and its driver.

    A robot's commands are never garbled: without a sound checksum they could ask for any speed. They are
    cut off or held up only while it stays on the spot, and only for a few seconds.
    """

    brushing = False  # as far as can be seen from here

    def __init__(self, name: str, baud: int, *, to_robot: bool) -> None:
        super().__init__(name, baud)
        self.travelling = False  # the robot has been told to leave the spot
        self.link_writer: Callable[[bytes], None] | None = None  # for a device that speaks the link protocol
        self._to_robot, self._plugged_in = to_robot, True
        rng = random.Random(0)
        self._down, self._up = OneWay(math.inf, rng, None), OneWay(math.inf, rng, None)
        self._now_s, self._cut_s = 0.0, math.inf

    def disturb(
        self, *, drop: float = 0.0, flip: float = 0.0, late_s: float = 0.0, towards: Towards = "both"
    ) -> None:
        if towards != "host":
            self._check_harmless(garbles=flip > 0 or 0 < drop < 1, delays=drop > 0 or late_s > 0)
            if self._to_robot and late_s > MOST_LATE_S:
                pytest.fail(f"A real robot's commands may be at most {MOST_LATE_S} s late.")
            self._down.noise = Noise(drop, flip, late_s)
            self._cut_s = min(self._cut_s, self._now_s) if drop and self._to_robot else math.inf
        if towards != "device":
            self._up.noise = Noise(drop, flip, late_s)

    def stray(self, data: bytes = STRAY_TEXT, towards: Towards = "host") -> None:
        if towards != "host":
            self._check_harmless(garbles=True, delays=False)
            self.write(data)
        if towards != "device":
            self._up.put(data, self._now_s)

    def reset(self) -> None:
        """A link board forgets its greeting, which is all of a restart that its driver sees."""
        if self.link_writer is None:
            pytest.skip("needs a hand on the device's power switch")
        self.link_writer(3 * FORGET_GREETING)  # a radio may lose one

    def unplug(self) -> None:
        """The driver loses the port. A robot is told to stop first, since nothing else could tell it."""
        self._check_harmless(garbles=False, delays=not self._last_words)
        super().write(self._last_words)
        self._plugged_in = False

    def plug_in(self) -> None:
        self._plugged_in = True

    def mend(self) -> None:
        self.disturb()
        self.plug_in()

    def serve(self, now_s: float) -> None:
        self._now_s = now_s

    def open(self) -> None:
        self._check_plug()
        super().open()

    def read(self) -> bytes:
        self._check_plug()
        self._send_what_is_due()
        self._up.put(super().read(), self._now_s)
        return self._up.take(self._now_s)

    def write(self, data: bytes) -> None:
        self._check_plug()
        if self._now_s - self._cut_s > LONGEST_CUT_S:
            self.disturb(towards="device")
        self._down.put(data, self._now_s)
        self._send_what_is_due()

    def close(self) -> None:
        """The driver's own stop may have been dropped, or be still on its way."""
        if self._down.take(math.inf) or self._down.noise.drop:
            with contextlib.suppress(DeviceError):
                super().write(self._last_words)
        super().close()

    def _send_what_is_due(self) -> None:
        if due := self._down.take(self._now_s):
            super().write(due)

    def _check_harmless(self, *, garbles: bool, delays: bool) -> None:
        if self._to_robot and garbles:
            pytest.skip("needs an emulated robot: a real one's commands are never garbled")
        if self._to_robot and delays and self.travelling:
            pytest.fail("A real robot's commands may be held back only while it stays on the spot.")

    def _check_plug(self) -> None:
        if not self._plugged_in:
            raise DeviceError(f"Port {self.name} was lost (unplugged). Check its cable and power.")


Cable = EmulatedCable | RealCable
