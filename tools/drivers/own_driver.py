"""A driver in a user's own Python file. Whatever goes wrong in it is told by file and line."""

import contextlib
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from trundle.hal.errors import BadInput, DeviceError
from trundle.hal.interfaces import NO_MARKERS, STOP, Drive, Frame, RobotReading, Scan, Sighting
from trundle.hal.serial_device import SerialDevice
from trundle.tools.drivers.keys import OwnRobotKeys
from trundle.tools.drivers.own_guardian import OwnGuardian
from trundle.tools.files import naming, require_plain

_loaded: dict[tuple[Path, bytes], "OwnDriver"] = {}


def own_driver(name: str) -> "OwnDriver":
    """A file is run once, so the devices that it drives can share a world."""
    path = Path(name)
    with naming(path):
        require_plain(path)
        key = path.resolve(), path.read_bytes()
    if key not in _loaded:
        _loaded[key] = OwnDriver(path)
    return _loaded[key]


class OwnDriver:
    """Making one runs the file."""

    def __init__(self, path: Path) -> None:
        self._path = path
        spec = importlib.util.spec_from_file_location(f"trundle_driver_{path.stem}", path)
        assert spec and spec.loader
        self._module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))  # last, so that no file beside it can stand in for a library
        with _blaming(path, BadInput):
            spec.loader.exec_module(self._module)
        self.EMULATED_SIZE_PX = getattr(self._module, "EMULATED_SIZE_PX", (640, 480))
        self.simulated = getattr(self._module, "SIMULATED", False) is True

    def open_robot(self, keys: Any, make_port: Any) -> "_Device":
        guardian = None
        if not self.simulated and (stop := getattr(self._module, "stop_robot", None)):
            self._check_arguments(stop, [keys], {})  # now, and not when it is needed
            guardian = OwnGuardian(keys)
        try:
            return _Device(self._path, self._call("open_robot", keys, make_port), RobotReading, guardian)
        except BaseException:
            if guardian:
                guardian.dismiss(stopped=True)
            raise

    def stop_robot(self, keys: Any) -> None:
        self._module.stop_robot(keys)

    def open_camera(self, keys: Any, make_port: Any) -> "_Device":
        return _Device(self._path, self._call("open_camera", keys, make_port), Frame)

    def open_lidar(self, keys: Any, make_port: Any) -> "_Device":
        return _Device(self._path, self._call("open_lidar", keys, make_port), Scan)

    def emulate_robot(self, keys: Any, chassis: Any) -> Any:
        return self._call("emulate_robot", keys, chassis)

    def emulate_camera(self, keys: Any, look: Any) -> Any:
        return self._call("emulate_camera", keys, look)

    def _call(self, name: str, keys: Any, second: Any) -> Any:
        """The config's `options` go to the `open_` functions as keyword arguments."""
        function = getattr(self._module, name, None)
        if not callable(function):
            raise BadInput(f"{self._path} has no function {name}. Add one, as docs/python.md shows.")
        options = keys.options if name.startswith("open_") else {}
        self._check_arguments(function, [keys, second], options)
        with _blaming(self._path, BadInput):
            return function(keys, second, **options)

    def _check_arguments(self, function: Any, arguments: list[Any], options: dict[str, Any]) -> None:
        try:
            inspect.signature(function).bind(*arguments, **options)
        except TypeError as error:
            name, remedy = (
                getattr(function, "__name__", function),
                "its arguments, and `options` in the config",
            )
            raise BadInput(f"{self._path}: {name}: {error}. Check {remedy}.") from error


class _Device:
    """An exception becomes a fault, and the device goes on being told to stop."""

    def __init__(
        self,
        path: Path,
        device: Any,
        reading: type[RobotReading | Frame | Scan],
        guardian: OwnGuardian | None = None,
    ) -> None:
        for method in ("poll", "drive", "close") if reading is RobotReading else ("poll", "close"):
            if not hasattr(device, method):
                raise BadInput(
                    f"{path}: the device that it returns has no method {method}. See docs/python.md."
                )
        self._path, self._device, self._reading, self._guardian = path, device, reading, guardian
        self.guarded = bool(guardian or (isinstance(device, SerialDevice) and device.last_words()))

    def poll(self, now_s: float) -> Any:
        if self._guardian:
            self._guardian.beat(lambda: self.drive(STOP, now_s))
        with _blaming(self._path, DeviceError):
            found = self._device.poll(now_s)
        if found is not None and not (isinstance(found, self._reading) and found.at_s <= now_s):
            # A time from another clock, such as time.time(), would never go stale.
            raise DeviceError(
                f"{self._path}: poll must return None, or a {self._reading.__name__} "
                "whose at_s is no later than the now_s that it was given."
            )
        if (
            isinstance(found, Frame) and found.markers is not NO_MARKERS
        ):  # a copy, since the file may reuse its own
            with _blaming(self._path, DeviceError):
                found = found._replace(
                    markers={str(key): Sighting(*it) for key, it in found.markers.items() if it}
                )
        if isinstance(found, Scan):
            with _blaming(self._path, DeviceError):
                found = Scan(found.at_s, *(np.array(it, float).ravel() for it in found[1:]))
            if not 0 < len(found.ranges_m) == len(found.bearings_rad):
                raise DeviceError(f"{self._path}: a Scan must have some bearings, and as many ranges.")
        return found

    def drive(self, drive: Drive, now_s: float) -> None:
        if self._guardian and self._guardian.lapsed:  # a command from before a freeze must not go out
            drive = STOP
        with _blaming(self._path, DeviceError):
            self._device.drive(drive, now_s)

    def close(self) -> None:
        stopped = False
        try:
            with _blaming(self._path, DeviceError):
                self._device.close()
            stopped = True
        finally:
            if self._guardian:
                self._guardian.dismiss(stopped=stopped)


@contextlib.contextmanager
def _blaming(path: Path, kind: type[Exception]) -> Iterator[None]:
    try:
        yield
    except (BadInput, DeviceError):
        raise
    except Exception as error:
        lines = [it.lineno for it in traceback.extract_tb(error.__traceback__) if it.filename == str(path)]
        where = f"{path}, line {lines[-1]}" if lines else path
        raise kind(f"{where}: {type(error).__name__}: {error}. Mend the driver.") from error


def guard_with(keys_json: bytes) -> None:
    """In the guardian's process."""
    from trundle.hal.guardian_process import guard

    keys = msgspec.json.decode(keys_json, type=OwnRobotKeys)
    driver = own_driver(keys.driver)

    def stop() -> None:
        with contextlib.suppress(Exception):  # it is tried again
            driver.stop_robot(keys)

    _, _, line, controller, silence_s, *_ = sys.argv
    guard(int(line), int(controller), float(silence_s), stop)
