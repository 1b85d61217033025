"""A folder of firmware, run by another interpreter on a stand-in chip, with a chassis on its pins."""

import socket
import subprocess
from collections.abc import Sequence
from pathlib import Path

from trundle.hal.errors import DeviceError
from trundle.sim.emulators.air import LOOPBACK
from trundle.sim.emulators.link import CLOCK_START_MS, EmulatedPins

CHIP = Path(__file__).with_name("chip.py")


class WifiBoard:
    """Its main loop turns once in each `serve`, so it keeps any clock's time."""

    def __init__(self, interpreter: Sequence[str], folder: Path, chip: str, pins: EmulatedPins) -> None:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as finder:
            finder.bind((LOOPBACK, 0))
            self.address: tuple[str, int] = finder.getsockname()
        self.pins, self._folder = pins, folder
        self.in_range, self.joined = True, False  # of its access point; `Air` loses the datagrams
        self._command = [*interpreter, str(CHIP), chip, str(self.address[1])]
        self._switch_on()

    def restart(self) -> None:
        """Its clock begins again where it first began."""
        self.close()
        self._switch_on()

    def serve(self, now_s: float) -> None:
        began_s, served_s = self._times_s or (now_s, now_s)
        self._times_s: tuple[float, float] | None = began_s, now_s
        if now_s > served_s:
            self.pins.run(now_s - served_s)
        left, right = (now - then for now, then in zip(self.pins.counts(), self._first_counts, strict=True))
        assert self._process.stdin
        now_ms = CLOCK_START_MS + 1000 * (now_s - began_s)
        self._process.stdin.write(b"%d %d %d %d\n" % (now_ms, left, right, self.in_range))
        self._process.stdin.flush()
        self._take_powers()

    def close(self) -> None:
        with self._process:
            self._process.kill()

    def _switch_on(self) -> None:
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            self._command, cwd=self._folder, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT
        )
        self._times_s, self._first_counts = None, self.pins.counts()
        self._take_powers()

    def _take_powers(self) -> None:
        assert self._process.stdout
        printed = b""
        for line in self._process.stdout:
            if line.startswith(b"powers "):
                left, right, joined = map(float, line.split()[1:])
                self.joined = bool(joined)
                self.pins.power(left, right, False)
                return
            printed += line
        raise DeviceError(f"The firmware has ended: {printed.decode(errors='replace')}")
