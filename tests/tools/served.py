"""A config's emulated devices on pseudo-terminals, served by a thread so that a test can look into them."""

import json
import threading
import time

import numpy as np

from tests.processes import wait_for
from trundle.controller.core.orders import AskStatus, Reset
from trundle.sim.emulators.terminal import Terminal
from trundle.tools.bringup.emulate import emulators
from trundle.tools.config_file import load_config
from trundle.tools.missions import wiring
from trundle.tools.running import channel


class Tap:
    """Notes what a device receives. It does not restart when its port is opened, which saves a second."""

    def __init__(self, device):
        self.device, self.baud, self.received = device, device.baud, b""

    def port_opened(self, now_s):
        pass

    def exchange(self, received, now_s):
        sent = self.device.exchange(received, now_s)
        self.received += received  # only now, so that whoever sees it finds it obeyed
        return sent


class Served:
    def __init__(self, path, text):
        """The config's ports must be named "robot" and "camera"."""
        path.write_text(text)
        self.path, config = path, load_config(path)
        self.rig = wiring(config.job).emulated_rig(config, np.random.default_rng(0))
        self.powered, self._move, self.rig.move = False, self.rig.move, self._note_power
        devices = emulators(config, self.rig)
        self.robot = Tap(devices["robot"])
        self.terminals = {
            name: Terminal(self.robot if name == "robot" else device, path.with_name(name))
            for name, device in devices.items()
        }
        self.lock = threading.Lock()  # hold it to touch a terminal
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def _note_power(self, speed_m_s, turn_rad_s, elapsed_s):
        self.powered = bool(speed_m_s or turn_rad_s)
        return self._move(speed_m_s, turn_rad_s, elapsed_s)

    def commands(self):
        """Each command that the robot has been sent so far, with those still on the wire."""
        with self.lock:
            for ahead_s in (0.0, 0.2):
                self.terminals["robot"].serve(time.monotonic() + ahead_s)
            return set(self.robot.received.split(b"\r")[:-1])

    def _serve(self):
        while not self._closing.wait(0.002):
            with self.lock:
                for terminal in self.terminals.values():
                    terminal.serve(time.monotonic())

    def close(self):
        self._closing.set()
        self._thread.join()
        for terminal in self.terminals.values():
            terminal.close()


def patient(text):
    """That config, for a busy machine: the readings of each device that has a port may be old."""
    return text.replace("\nport =", "\nstale_s = 2\nport =")


def status(path):
    """Empty while no controller answers."""
    try:
        return channel.send(path, AskStatus("the test")).status
    except channel.NoAnswer:
        return {}


def wait_for_state(path, state):
    return wait_for(lambda: (found := status(path)).get("state") == state and found, state)


def reset_until_idle(path):
    """A port that is still being opened again is another fault."""
    wait_for(lambda: channel.send(path, Reset("the test")).status["state"] == "idle", "idle")


def report(outcome):
    """The JSON of a command, whatever its exit code."""
    return json.loads(outcome.out)
