"""Real nodes in real processes, over Zenoh on loopback, with emulated devices that share one floor.

The tests and the benchmark use it. Run as a module, it is `trundle` on a network that loses and delays.
"""

import contextlib
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from trundle.controller.core.orders import AskStatus
from trundle.hal.clock import MonotonicClock
from trundle.sim.emulators.arduino import ArduinoEmulator
from trundle.sim.emulators.terminal import Terminal
from trundle.sim.network.bus import Spoilt
from trundle.tools.drivers import arduino_bridge, pixy2
from trundle.tools.errors import NoAnswer
from trundle.tools.labs.ports import free_port
from trundle.tools.navigate.rig import open_floor
from trundle.tools.running import channel

PATIENCE_S = 90.0
ROBOT: dict[str, Any] = {"driver": "arduino-bridge", "wheel_base_m": 0.2, "counts_per_m": 9400}


class Lab:
    """Every camera sees the same floor."""

    def __init__(self, folder: Path, cameras: Sequence[str], certificates: Path | None = None) -> None:
        self.folder = folder
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        keys = pixy2.CameraKeys(driver="pixy2", port="-")
        self.floor = open_floor(keys, np.random.default_rng(0))
        board = arduino_bridge.RobotKeys(port="-", **ROBOT)
        self.board: ArduinoEmulator = arduino_bridge.emulate_robot(board, self.floor)
        self._terminals = {"robot": Terminal(self.board)}
        self._terminals |= {name: Terminal(pixy2.emulate_camera(keys, self.floor.look)) for name in cameras}
        self.address = f"127.0.0.1:{free_port()}"
        network = {"address": self.address} | ({"certificates": str(certificates)} if certificates else {})
        for name, terminal in self._terminals.items():
            # A starved test machine must not look like a dead device.
            device = {"port": terminal.path, "stale_s": 2.0}
            section = (
                {"robot": ROBOT | device} if name == "robot" else {"camera": {"driver": "pixy2"} | device}
            )
            config = {
                "job": "navigate",
                "flash": f"{name}.flash",
                "network": network | {"name": name},
            } | section
            self.config(name).write_text(tomli_w.dumps(config))

    def config(self, name: str) -> Path:
        return self.folder / f"{name}.toml"

    def start(self, name: str, *options: str, loss: float = 0.0, delay_s: float = 0.0) -> None:
        command = [
            sys.executable,
            "-m",
            __name__,
            str(loss),
            str(delay_s),
            "run",
            str(self.config(name)),
            *options,
        ]
        with (self.folder / f"{name}.log").open("ab") as log:
            self.processes[name] = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def status(self, name: str = "robot") -> dict[str, Any]:
        try:
            return channel.send(self.config(name), AskStatus("the lab")).status
        except NoAnswer:
            return {}

    def until(self, condition: Callable[[], object], every_s: float = 0.05) -> float:
        """Returns the seconds that it took."""
        began_s = time.monotonic()
        while not condition():
            if time.monotonic() - began_s > PATIENCE_S:
                logs = {path.stem: path.read_text() for path in self.folder.glob("*.log")}
                raise TimeoutError(f"{self.status()} {logs}")
            time.sleep(every_s)
        return time.monotonic() - began_s

    @contextlib.contextmanager
    def serving(self) -> Iterator["Lab"]:
        done = threading.Event()

        def serve() -> None:
            while not done.wait(0.003):
                for terminal in self._terminals.values():
                    terminal.serve(time.monotonic())

        server = threading.Thread(target=serve)
        server.start()
        try:
            yield self
        finally:
            for process in self.processes.values():
                process.kill()
                process.wait()
            done.set()
            server.join()
            for terminal in self._terminals.values():
                terminal.close()


def _run_spoilt(loss: float, delay_s: float, arguments: list[str]) -> None:
    from trundle.tools import cli
    from trundle.tools.network import nodes

    connect, rng = nodes.connect, np.random.default_rng()
    vars(nodes)["connect"] = lambda *given, **named: Spoilt(
        connect(*given, **named), MonotonicClock(), rng, loss, delay_s
    )
    cli.main(arguments)


if __name__ == "__main__":
    _run_spoilt(float(sys.argv[1]), float(sys.argv[2]), sys.argv[3:])
