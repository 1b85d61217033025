"""Serves an emulated device on a pseudo-terminal, which any program can open as a serial port."""

import contextlib
import os
import select
import tty
from pathlib import Path

from trundle.sim.emulators.wire import Emulator, Wire


class Terminal:
    def __init__(self, device: Emulator, link: Path | None = None) -> None:
        """`path` changes at each plugging in. Like a udev rule, `link` names it for as long as it exists."""
        self.wire = Wire(device)
        self._link = link
        self._master: int | None = None
        self.plug_in()

    def plug_in(self) -> None:
        if self._master is not None:
            return
        self._master, slave = os.openpty()
        self.path = os.ttyname(slave)
        tty.setraw(slave)  # or it would echo, and rewrite CR
        os.close(slave)  # the master now reports a hang-up until a program opens the port
        os.set_blocking(self._master, False)
        self._poll = select.poll()
        self._poll.register(self._master, select.POLLIN)
        self._in_use = False
        if self._link:
            self._link.symlink_to(self.path)

    def unplug(self) -> None:
        """The program on the port loses it. The device runs on for as long as `serve` is called."""
        if self._master is not None:
            if self._link:
                self._link.unlink(missing_ok=True)
            os.close(self._master)
            self._master = None

    def serve(self, now_s: float) -> None:
        """Move the bytes that are due. Call it every few milliseconds."""
        if self._master is None:
            self.wire.receive(now_s)
            return
        events = dict(self._poll.poll(0)).get(self._master, 0)
        in_use = not events & select.POLLHUP
        if in_use and not self._in_use:
            self.wire.device.port_opened(now_s)
        self._in_use = in_use
        if events & select.POLLIN:
            with contextlib.suppress(OSError):  # the program has just closed the port
                self.wire.send(os.read(self._master, 4096), now_s)
        if (sent := self.wire.receive(now_s)) and in_use:
            with contextlib.suppress(OSError):  # nobody reads: a real device's bytes are lost too
                os.write(self._master, sent)

    def close(self) -> None:
        self.unplug()
