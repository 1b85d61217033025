"""A serial cable to an emulated device, with the time that bytes really take, and faults on request."""

import random
from collections import deque
from typing import Literal, NamedTuple, Protocol

from trundle.hal.errors import DeviceError
from trundle.hal.interfaces import Clock

BITS_PER_BYTE = 10  # 8N1
STEP_S = 0.002
STRAY_TEXT = b"Brownout detector was triggered\r\nbat: 14872 mV, -312 mA\r\n"

Towards = Literal["host", "device", "both"]


class Emulator(Protocol):
    """A device without I/O."""

    baud: int

    def port_opened(self, now_s: float) -> None: ...

    def exchange(self, received: bytes, now_s: float) -> bytes:
        """Run until `now_s`, take in these bytes, and return what the device sends."""


class Noise(NamedTuple):
    drop: float = 0.0  # the share of bytes that are lost; 1 is a cut wire
    flip: float = 0.0  # the share of bytes that have one bit flipped
    late_s: float = 0.0  # added to every byte's journey


class OneWay:
    def __init__(self, baud: float, rng: random.Random, held_bytes: int | None = 4096) -> None:
        self.noise = Noise()
        self._rng = rng
        self._byte_s = BITS_PER_BYTE / baud
        self._bytes: deque[tuple[float, int]] = deque(maxlen=held_bytes)

    def put(self, data: bytes, now_s: float) -> None:
        if not data:
            return
        drop, flip, late_s = self.noise
        if drop or flip:
            chance = self._rng.random
            data = bytes(
                byte ^ 1 << self._rng.randrange(8) if chance() < flip else byte
                for byte in data
                if chance() >= drop
            )
        start_s = max(now_s + late_s, self._bytes[-1][0]) if self._bytes else now_s + late_s
        self._bytes.extend((start_s + count * self._byte_s, byte) for count, byte in enumerate(data, 1))

    def take(self, now_s: float) -> bytes:
        arrived = bytearray()
        while self._bytes and self._bytes[0][0] <= now_s:
            arrived.append(self._bytes.popleft()[1])
        return bytes(arrived)


class Wire:
    """A fault begins at the time of the last `send` or `receive`. The same seed gives the same damage."""

    def __init__(self, device: Emulator, seed: int = 0) -> None:
        self.device = device
        rng = random.Random(seed)
        self._down, self._up = OneWay(device.baud, rng), OneWay(device.baud, rng)
        self._now_s: float | None = None

    def send(self, data: bytes, now_s: float) -> None:
        self._run_until(now_s)
        self._down.put(data, now_s)

    def receive(self, now_s: float) -> bytes:
        self._run_until(now_s)
        return self._up.take(now_s)

    def disturb(
        self, *, drop: float = 0.0, flip: float = 0.0, late_s: float = 0.0, towards: Towards = "both"
    ) -> None:
        """Set the Noise from now on. With no arguments, the wire is sound again."""
        for way in self._ways(towards):
            way.noise = Noise(drop, flip, late_s)

    def stray(self, data: bytes = STRAY_TEXT, towards: Towards = "host") -> None:
        """Bytes that are no part of the conversation, such as a boot banner."""
        for way in self._ways(towards):
            way.put(data, self._now_s or 0.0)

    def reset(self, fresh: Emulator) -> None:
        """The device restarts, with its port still open: a newly made one takes its place."""
        self.device = fresh
        fresh.port_opened(self._now_s or 0.0)

    def _ways(self, towards: Towards) -> list[OneWay]:
        return {"host": [self._up], "device": [self._down], "both": [self._up, self._down]}[towards]

    def _run_until(self, now_s: float) -> None:
        time_s = now_s - STEP_S if self._now_s is None else self._now_s
        while time_s < now_s:
            time_s = min(now_s, time_s + STEP_S)
            self._up.put(self.device.exchange(self._down.take(time_s), time_s), time_s)
        self._now_s = time_s


class WirePort:
    """The host's end as a Port, so that real drivers can run against emulators in virtual time."""

    def __init__(self, name: str, device: Emulator, clock: Clock, seed: int = 0) -> None:
        self.name = name
        self.wire = Wire(device, seed)
        self.plugged_in = True
        self._clock = clock

    def open(self) -> None:
        self.read()  # as pyserial does, drop what is pending
        self.wire.device.port_opened(self._clock.now_s())

    def read(self) -> bytes:
        self._check_plug()
        return self.wire.receive(self._clock.now_s())

    def write(self, data: bytes) -> None:
        self._check_plug()
        self.wire.send(data, self._clock.now_s())

    def close(self) -> None:
        """The device does not notice."""

    def unplug(self) -> None:
        self.plugged_in = False

    def plug_in(self) -> None:
        self.plugged_in = True

    def _check_plug(self) -> None:
        if not self.plugged_in:
            self.wire.receive(self._clock.now_s())  # the device runs on, and talks to nobody
            raise DeviceError(f"Port {self.name} was lost (unplugged). Check its cable and power.")
