"""A guardian for an own driver that gives a `stop_robot` function. It runs the driver's file again."""

import os
import sys
from collections.abc import Callable

import msgspec

from trundle.hal.errors import DeviceError
from trundle.hal.guardian import Guardian
from trundle.tools.drivers.keys import OwnRobotKeys

_PROGRAM = """\
import os, sys
os.chdir({folder!r})
sys.path[:] = {path!r}
from trundle.tools.drivers.own_driver import guard_with
guard_with({keys!r})
"""


class OwnGuardian:
    """One that fails is a fault, and is replaced on the next tick."""

    def __init__(self, keys: OwnRobotKeys) -> None:
        values = {"folder": os.getcwd(), "path": sys.path, "keys": msgspec.json.encode(keys)}
        self._program = _PROGRAM.format(**values).encode()
        self._guardian: Guardian | None = Guardian(self._program)
        self._guardian.is_ready(wait=True)

    @property
    def lapsed(self) -> bool:
        return self._guardian is None or self._guardian.lapsed

    def beat(self, stop: Callable[[], None]) -> None:
        """Raises DeviceError, once the robot is stopped, if it is no longer guarded."""
        try:
            self._guardian = self._guardian or Guardian(self._program)
            self._guardian.beat()
        except DeviceError:
            stop()
            self.dismiss(stopped=True)
            raise

    def dismiss(self, *, stopped: bool) -> None:
        if self._guardian:
            self._guardian.dismiss(stopped=stopped)
        self._guardian = None
