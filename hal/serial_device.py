"""The life of a serial connection, which every driver shares: greet, work, fail, try again."""

import contextlib
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Generic, TypeVar

from trundle.hal.errors import DeviceError
from trundle.hal.port import Port, SerialPort

Reading = TypeVar("Reading")

GREETING_LIMIT_S = 5.0  # an Arduino restarts for up to 3 s when its port is opened, and a Pixy2 for 5 s
SILENCE_LIMIT_S = 1.0  # after which the device may have restarted, so it is greeted again
REOPEN_EVERY_S = 1.0


class SerialDevice(ABC, Generic[Reading]):
    """A driver supplies `_restart`, `_exchange` and `_silence_message`, and sends through `_write`.

    One that moves something also supplies `last_words`, and on a real port that gives it a guardian.
    """

    silence_limit_s = SILENCE_LIMIT_S

    def __init__(self, port: Port) -> None:
        self.port = port
        port.open()
        self._reopen_at_s: float | None = None  # set while the port is lost
        self._deadline_s: float | None = None  # for the next reading
        self._working = False
        self._recognised = False  # since the port was opened; until then it may be any device, at any baud
        self._now_s = -math.inf
        self._restart()
        if isinstance(port, SerialPort) and self.last_words():
            port.guard(self.last_words())

    def poll(self, now_s: float) -> Reading | None:
        self._now_s = now_s
        if self._reopen_at_s is not None:
            if now_s < self._reopen_at_s:
                return None
            self._reopen_at_s = now_s + REOPEN_EVERY_S
            self.port.open()
            self._reopen_at_s = None
        if not self._beat():  # we were frozen, and the guardian has probably spoken in our place
            self._read()
            self._write(self.last_words())
            self._begin_again()
            return None
        if self._deadline_s is None:
            self._deadline_s = now_s + GREETING_LIMIT_S
        reading = self._exchange(self._read(), now_s)
        if reading is not None:
            self._working, self._deadline_s = True, now_s + self.silence_limit_s
            if not self._recognised:
                if self._awaits_guardian():
                    return None  # without a reading, the controller moves nothing
                self._recognised = True
                self._beat()  # arms the guardian before anything can move
        elif now_s > self._deadline_s:
            message = None if self._working else self._silence_message()
            if self._working:  # it may still hear us, and a driver that is greeting sends no stop
                self._write(self._farewell())
            self._begin_again()
            if message:
                raise DeviceError(message)
        return reading

    def close(self) -> None:
        if self._reopen_at_s is None:
            with contextlib.suppress(DeviceError):
                self.port.write(self._farewell())
        self.port.close()
        self._reopen_at_s = math.inf

    def last_words(self) -> bytes:
        """What leaves the device safe, whatever was half sent before. Always the same, and safe to repeat."""
        return b""

    def _farewell(self) -> bytes:
        """What leaves it safe, given what the driver knows of it."""
        return self.last_words()

    @abstractmethod
    def _restart(self) -> None:
        """Forget the conversation: the next `_exchange` begins with a greeting."""

    @abstractmethod
    def _exchange(self, received: bytes, now_s: float) -> Reading | None:
        """Take in what arrived, and send what is due."""

    @abstractmethod
    def _silence_message(self) -> str:
        """What to tell the user when greeting gave no reading in time."""

    def _write(self, data: bytes) -> None:
        if self._reopen_at_s is None:
            with self._using_port():
                self.port.write(data)

    def _read(self) -> bytes:
        with self._using_port():
            return self.port.read()

    def _awaits_guardian(self) -> bool:
        with self._using_port():
            return isinstance(self.port, SerialPort) and self.port.awaits_guardian()

    def _beat(self) -> bool:
        if not (self._recognised and isinstance(self.port, SerialPort)):
            return True
        with self._using_port():
            return self.port.beat()

    @contextlib.contextmanager
    def _using_port(self) -> Iterator[None]:
        try:
            yield
        except DeviceError:
            self.close()  # a write that merely timed out may still be followed by a stop
            self._reopen_at_s, self._recognised = self._now_s + REOPEN_EVERY_S, False
            self._begin_again()
            raise

    def _begin_again(self) -> None:
        self._working, self._deadline_s = False, None
        self._restart()
