"""A serial port that never blocks the tick, and fails in only one way."""

import contextlib
import errno
import io
import os
import re
import socket
import termios
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Protocol

import serial

from trundle.hal.addresses import public_name
from trundle.hal.errors import DeviceError
from trundle.hal.guardian import Guardian
from trundle.hal.udp import UdpLines, is_udp

READ_BYTES = 4096
WRITE_TIMEOUT_S = 0.02  # pyserial spins for ever on a full buffer when this is 0
REOPEN_WAIT_S = 0.05  # enough for a local port; nothing moves while a port is lost
_TELNET_ESCAPE = b"\xff"
_REMEDIES = {
    errno.ENOENT: "does not exist. Check the cable, and the port in the config",
    errno.EACCES: "may not be opened by this user. Join its group, which is mostly dialout, and log in again",
    errno.EAGAIN: "is busy. Stop the other program that has it open",
    errno.EBUSY: "is busy. Stop the other program that has it open",
}


def windows_name(path: str) -> str | None:
    """The remedy, if a port that is not there was named as on Windows."""
    if re.search(r"(^|[/\\])COM[0-9]+:?$", path, re.IGNORECASE):
        return "is named as on Windows. Here it is a path such as /dev/ttyUSB0: see trundle ports"
    return None


class Port(Protocol):
    """Every method but `close` raises DeviceError."""

    name: str

    def open(self) -> None: ...

    def read(self) -> bytes:
        """Whatever has arrived."""

    def write(self, data: bytes) -> None: ...

    def close(self) -> None: ...


class SerialPort:
    """Opening and closing can take seconds. So once the port has been lost, a thread does both."""

    def __init__(self, name: str, baud: int) -> None:
        """`name` is a path, any pyserial URL, or udp://HOST:PORT."""
        self.name, self._address = public_name(name), name
        self._baud = baud
        self._telnet = name.lower().startswith("rfc2217://")
        self._serial = serial.Serial()
        self._udp: UdpLines | None = None  # in its place
        self._guardian: Guardian | None = None
        self._last_words = b""
        self._lost = False
        self._worker = ThreadPoolExecutor(1, "port")
        self._opening: Future[None] | None = None

    def open(self) -> None:
        if not self._lost:
            self._open()
            return
        opening = self._opening = self._opening or self._worker.submit(self._open)
        if not wait([opening], REOPEN_WAIT_S).done:
            raise DeviceError(f"Port {self.name} does not answer yet. Check its cable and power.")
        self._opening = None
        opening.result()
        self._lost = False

    def guard(self, last_words: bytes) -> None:
        """From now on, whenever the port is open, a guardian holds it too. See `beat`."""
        if self._udp:
            self._close()
            raise DeviceError(
                f"Port {self.name} may lose a stop. Only a link board, which stops by itself, can use udp://."
            )
        self._last_words = last_words
        self._start_guardian(wait=False)  # it starts up while the device is greeted

    def awaits_guardian(self) -> bool:
        with self._in_use():
            try:
                return self._guardian is not None and not self._guardian.is_ready(wait=False)
            except DeviceError as error:
                raise DeviceError(f"Port {self.name} has no guardian: {error}") from error

    def beat(self) -> bool:
        """Tell the guardian that we live. False if we had frozen: nothing has been written since then."""
        with self._in_use():
            return self._guardian is None or self._guardian.beat()

    def read(self) -> bytes:
        if self._udp:
            return self._udp.read()
        with self._in_use():
            if self._telnet:  # which hands over a byte at a time
                return b"".join(self._serial.read(1) for _ in range(max(1, self._serial.in_waiting)))
            return self._serial.read(READ_BYTES)

    def write(self, data: bytes) -> None:
        if self._udp:
            self._udp.write(data)
        elif not (self._guardian and self._guardian.lapsed):  # a command from before a freeze must not go out
            with self._in_use():
                if rest := data[self._write_at_once(data) :]:
                    self._serial.write(rest)

    def set_modem_lines(self, asserted: bool) -> None:
        """RTS and DTR, on a port that has them. Over telnet each change would block for 50 ms."""
        if not (self._telnet or self._lost):
            with contextlib.suppress(OSError, termios.error, ValueError):
                self._serial.rts = self._serial.dtr = asserted

    def close(self) -> None:
        if self._lost:
            self._opening = None
            self._worker.submit(self._close)
        else:
            self._close()

    def _write_at_once(self, data: bytes) -> int:
        """pyserial reports a timeout whenever we are descheduled in a write, even if all of it went out."""
        if type(self._serial) is serial.Serial or (self._socket and not self._telnet):
            with contextlib.suppress(BlockingIOError):
                return os.write(self._serial.fileno(), data)
        return 0

    def _open(self) -> None:
        if is_udp(self._address):
            try:
                self._udp = UdpLines(self._address)
            except (OSError, ValueError) as error:
                raise DeviceError(
                    f"Port {self.name} cannot be found. Check its name and number, or give its IP address."
                ) from error
            return
        write_timeout_s = None if self._telnet else WRITE_TIMEOUT_S  # which has none
        try:
            self._serial = serial.serial_for_url(
                self._address, self._baud, timeout=0, write_timeout=write_timeout_s, exclusive=True
            )
        except Exception as error:  # noqa: BLE001 - each kind of URL fails in its own way
            raise DeviceError(f"Port {self.name} {self._why_unopened(error)}.") from None
        if self._socket:  # or TCP would hold a stop back until the command before it is acknowledged
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        if self._last_words:
            self._start_guardian(wait=True)  # in the worker, so that no tick has to

    def _why_unopened(self, error: Exception) -> str:
        """The library's own words quote the address, which may hold a password."""
        if remedy := windows_name(self._address) or _REMEDIES.get(getattr(error, "errno", 0)):
            return remedy
        if self.name == self._address:
            return f"cannot be opened ({error}). Check the port in the config"
        if cause := getattr(error.__context__, "strerror", None):
            return f"cannot be opened ({cause}). Check the port in the config"
        return (
            "is no serial port. Give a device's path, socket:// or rfc2217://; a video stream is a `source`"
        )

    @property
    def _socket(self) -> socket.socket | None:
        return getattr(self._serial, "_socket", None)

    def _start_guardian(self, *, wait: bool) -> None:
        words = self._last_words.replace(_TELNET_ESCAPE, _TELNET_ESCAPE * (1 + self._telnet))
        try:
            self._guardian = Guardian.of_port((self._socket or self._serial).fileno(), words)
            self._guardian.is_ready(wait=wait)
        except (OSError, DeviceError) as error:
            self._close()
            if isinstance(error, io.UnsupportedOperation):
                raise DeviceError(
                    f"Port {self.name} cannot be shared with the guardian, which stops the robot after a "
                    "crash. Use a device's path, socket:// or rfc2217://."
                ) from error
            raise DeviceError(f"Port {self.name} has no guardian: {error}") from error

    def _close(self) -> None:
        if self._udp:
            self._udp.close()
            self._udp = None
        guardian, self._guardian = self._guardian, None
        if guardian:
            if guardian.lapsed:  # so `write` has dropped the driver's own stop
                with contextlib.suppress(OSError, termios.error):
                    self._serial.write(self._last_words)
            guardian.dismiss(stopped=not self._lost)
        with contextlib.suppress(OSError, termios.error):
            self._serial.close()

    @contextlib.contextmanager
    def _in_use(self) -> Iterator[None]:
        try:
            yield
        except DeviceError:
            self._lost = True
            raise
        except (OSError, termios.error) as error:
            self._lost = True
            raise DeviceError(f"Port {self.name} was lost ({error}). Check its cable and power.") from error
