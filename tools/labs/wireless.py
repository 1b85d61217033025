"""A whole controller that drives the firmware's own files over UDP, through bad Wi-Fi on loopback."""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path

from trundle.hal.interfaces import Clock
from trundle.hal.port import Port, SerialPort
from trundle.hal.udp import is_udp
from trundle.sim.clock import VirtualClock
from trundle.sim.emulators.air import Air
from trundle.sim.emulators.link import EmulatedPins, RobotSpec
from trundle.sim.emulators.serving import Server, ServingClock
from trundle.sim.emulators.wifi_board import WifiBoard
from trundle.tools.bringup.firmware import write_firmware
from trundle.tools.labs.wired import Wired

BUILD = RobotSpec(wheel_base_m=0.2, counts_per_m=2000)
STEP_S = 0.005


def micropython() -> list[str] | None:
    """The Unix port, with a Pico's heap, though pointers are twice as wide here."""
    found = shutil.which(os.environ.get("MICROPYTHON", "micropython"))
    return [found, "-X", "heapsize=200k"] if found else None


class Wireless(Wired):
    """It navigates, under an emulated camera on a wire."""

    def __init__(self, interpreter: list[str], chip: str, seed: int = 0, clock: Clock | None = None) -> None:
        self._owned = contextlib.ExitStack()
        self.folder = Path(self._owned.enter_context(tempfile.TemporaryDirectory(prefix="trundle-")))
        self._interpreter, self._chip = interpreter, chip
        self.servers: list[Server] = []
        robot = {
            "driver": "link",
            "port": "udp://board",
            "key_file": write_firmware(self.folder, chip, wifi=True)["key_file"],
            "wheel_base_m": BUILD.wheel_base_m,
            "counts_per_m": BUILD.counts_per_m,
        }
        data = {"job": "navigate", "robot": robot, "camera": {"driver": "link", "port": "camera"}}
        super().__init__(data, seed, ServingClock(clock or VirtualClock(), self.servers, STEP_S))

    def close(self) -> None:
        self.stack.close()
        self._owned.close()

    def _plug_in(self, seed: int) -> None:
        super()._plug_in(seed)
        self.board = WifiBoard(self._interpreter, self.folder, self._chip, EmulatedPins(BUILD, self.rig))
        self._owned.callback(self.board.close)
        self.air = self._owned.enter_context(contextlib.closing(Air(self.board.address, seed)))
        self.servers += [self.air, self.board, self.air]

    def make_port(self, name: str, baud: int) -> Port:
        return SerialPort(self.air.url, baud) if is_udp(name) else super().make_port(name, baud)
