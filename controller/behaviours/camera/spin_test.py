"""Turning on the spot, which is safe anywhere, to see whether the marker follows and which way."""

from trundle.controller.behaviours.camera.journey import Stalled
from trundle.controller.behaviours.camera.pulse import Pulse
from trundle.controller.behaviours.camera.stall import MOVED_RAD
from trundle.controller.learning.actions import FAST_RAD_S
from trundle.controller.world.camera.site import Site
from trundle.hal.interfaces import Drive, Sighting

PULSES_RAD = (0.8, 1.6, 3.2)  # more and more, for a robot that hardly turns on the spot
CLEAR_RAD = MOVED_RAD / 2


class SpinTest:
    def __init__(self, site: Site) -> None:
        self.mirrored: bool | None = None  # once the marker has followed
        self._drive = Drive(0.0, min(FAST_RAD_S, site.mounting.limits.turn_rad_s), trim=site.trim)
        self._unit_px, self._tries = site.eye.fov.unit_px, 0
        self.interrupt()

    def command(self, now_s: float) -> Drive:
        return self._pulse.command(now_s)

    def interrupt(self) -> None:
        self._pulse = Pulse(self._drive, PULSES_RAD[self._tries] / self._drive.turn_rad_s, self._unit_px)

    def see(self, now_s: float, sighting: Sighting) -> None:
        """Raises Stalled."""
        effect = self._pulse.see(now_s, sighting, None)
        if effect and abs(effect.turned_rad) > CLEAR_RAD:
            self.mirrored = effect.turned_rad > 0.0
        elif effect:
            if self._tries + 1 == len(PULSES_RAD):
                raise Stalled
            self._tries += 1
            self.interrupt()
