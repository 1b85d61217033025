"""All that the controller knows of hardware.

No method blocks. Times are seconds on the one clock that the caller passes in.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from trundle.hal.wheels import Trim


class Drive(NamedTuple):
    speed_m_s: float = 0.0
    turn_rad_s: float = 0.0  # positive is to the left
    brushes: bool = False
    dock: bool = False  # the robot drives itself to its dock; any later Drive without this takes control back
    trim: Trim = Trim()


STOP = Drive()


class Surroundings(NamedTuple):
    """Each tuple runs from the robot's left to its right, and is None on a robot without those sensors.

    Ranges from sonars are also None between one look and the next.
    """

    bumps: tuple[bool, bool] = (False, False)
    ranges_m: tuple[float, float, float] | None = None  # from the body's edge; inf where nothing is in range
    light: tuple[int, ...] | None = None  # a Roomba's six light bumpers: reflected strength, 0 to 4095
    cliffs: tuple[bool, ...] | None = None  # a Roomba's four
    virtual_wall: bool = False


class Scan(NamedTuple):
    """One turn of a lidar, as two arrays in the order of measuring."""

    at_s: float  # of its last point
    bearings_rad: Any  # from the nose, to the left
    ranges_m: Any  # from the sensor's middle; inf for no return


class RobotReading(NamedTuple):
    at_s: float  # the earliest time at which it can have been measured
    wheels_m: tuple[float, float] | None = None  # left and right travel so far; None without encoders
    around: Surroundings = Surroundings()  # a bump or a cliff since the last poll is never missed
    gyro_rad: float | None = None  # turned so far, leftwards
    battery: float | None = None  # 0 to 1
    docked: bool | None = None  # None on a robot that cannot dock
    stalled: bool = False  # a wheel is pushing and not getting anywhere
    button: bool = False  # the start and stop button went down since the last poll
    lifted: bool = False  # off the floor; the driver raises DeviceError if it is told to move meanwhile
    advancing: bool | None = None  # an undriven wheel, such as a caster, rolls forwards; None without one
    near_dock: bool = False  # it sees the dock's near field, which is about half a metre across
    scan: Scan | None = None  # a lidar's newest turn, on the one reading after it has ended


class Sighting(NamedTuple):
    """The marker in the picture: x to the right, y down, and the heading as atan2(dy, dx)."""

    x_px: float
    y_px: float
    heading_rad: float


NO_MARKERS: Mapping[str, Sighting] = {}


class Frame(NamedTuple):
    at_s: float  # the earliest time at which it can have left the camera
    width_px: int
    height_px: int
    sighting: Sighting | None = None  # None: the camera works, and does not see the marker
    background: bytes | None = None  # now and then, from a camera that has a picture: see hal/background.py
    markers: Mapping[str, Sighting] = (
        NO_MARKERS  # for several robots: those in view, as the config names them
    )


class Robot(Protocol):
    def poll(self, now_s: float) -> RobotReading | None:
        """The newest reading since the last call, if any. Raises DeviceError."""

    def drive(self, drive: Drive, now_s: float) -> None:
        """Called on every tick, with STOP unless the robot should move. Raises DeviceError."""

    def close(self) -> None:
        """Stop all motors, and let go of the device."""


class Camera(Protocol):
    def poll(self, now_s: float) -> Frame | None:
        """The newest frame since the last call, if any. Raises DeviceError."""

    def close(self) -> None: ...


class Lidar(Protocol):
    def poll(self, now_s: float) -> Scan | None:
        """The newest whole turn since the last call, if any. Raises DeviceError."""

    def close(self) -> None: ...


class Clock(Protocol):
    def now_s(self) -> float: ...

    def sleep_until(self, time_s: float) -> None: ...
