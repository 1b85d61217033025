"""A guardian for an own driver that gives a `stop_robot` function. It runs the driver's file again."""

import contextlib
import os
import sys
from collections.abc import Callable

import msgspec

from trundle.hal.errors import DeviceError
from trundle.hal.guardian import Guardian
from trundle.tools.drivers.registry import OwnRobotKeys

_PROGRAM = """\
import os, sys
os.chdir({folder!r})
sys.path[:] = {path!r}
from trundle.tools.drivers.own_guardian import guard_with
guard_with({keys!r})
"""


class OwnGuardian:
    """One that fails is a fault, and is replaced on the next tick."""

    def __init__(self, keys: OwnRobotKeys) -> None:
        values = {"folder": os.getcwd(), "path": sys.path, "keys": msgspec.json.encode(keys)}
        self._program = _PROGRAM.format(**values).encode()
        self._guardian: Guardian | None = Guardian(self._program)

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


def guard_with(keys_json: bytes) -> None:
    """In the guardian's process."""
    from trundle.hal.guardian_process import guard
    from trundle.tools.drivers.own_driver import own_driver

    keys = msgspec.json.decode(keys_json, type=OwnRobotKeys)
    driver = own_driver(keys.driver)

    def stop() -> None:
        with contextlib.suppress(Exception):  # it is tried again
            driver.stop_robot(keys)

    _, _, line, controller, silence_s, *_ = sys.argv
    guard(int(line), int(controller), float(silence_s), stop)
