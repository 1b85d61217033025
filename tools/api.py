"""The names that a user's own driver or script may rely on. docs/python.md explains them."""

from trundle.hal.errors import BadInput, DeviceError
from trundle.hal.interfaces import (
    Camera,
    Drive,
    Frame,
    Lidar,
    Robot,
    RobotReading,
    Scan,
    Sighting,
    Surroundings,
)
from trundle.hal.serial_device import SerialDevice
from trundle.hal.wheels import wheel_speeds

__all__ = [
    "BadInput",
    "Camera",
    "DeviceError",
    "Drive",
    "Frame",
    "Lidar",
    "Robot",
    "RobotReading",
    "Scan",
    "SerialDevice",
    "Sighting",
    "Surroundings",
    "wheel_speeds",
]
