"""Real drivers against emulators, in virtual time."""

import tomllib

from trundle.controller.core.states import State
from trundle.tools.labs.wired import Wired

NAVIGATE = """\
job = "navigate"
flash = "robot.flash"

[robot]
driver = "arduino-bridge"
port = "robot"
wheel_base_m = 0.20
counts_per_m = 9400

[camera]
driver = "pixy2"
port = "camera"
marker = "12"
"""
SIMULATED = NAVIGATE.replace('"arduino-bridge"', '"sim"').replace('"pixy2"', '"sim"')


class Bench(Wired):
    def __init__(self, text=NAVIGATE, seed=0):
        super().__init__(tomllib.loads(text), seed)

    def until(self, condition, limit_s=60):
        """Returns the seconds that it took."""
        began_s = self.clock.now_s()
        while not condition():
            assert self.clock.now_s() - began_s < limit_s, self.controller.status()
            self.loop.step()
        return self.clock.now_s() - began_s

    def until_state(self, *states, limit_s=60):
        return self.until(lambda: self.controller.state in states, limit_s)

    def boot(self):
        self.until_state(State.IDLE)
        return self
