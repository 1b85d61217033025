"""The names that a user's own driver or script may rely on. docs/python.md explains them."""

from trundle.controller.core.work import Event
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
from trundle.tools.client.client import Client, Work, connect
from trundle.tools.client.status import Status
from trundle.tools.errors import NoAnswer, Refused, RobotError, StillWorking, WorkFailed

__all__ = [
    "BadInput",
    "Camera",
    "Client",
    "DeviceError",
    "Drive",
    "Event",
    "Frame",
    "Lidar",
    "NoAnswer",
    "Refused",
    "Robot",
    "RobotError",
    "RobotReading",
    "Scan",
    "SerialDevice",
    "Sighting",
    "Status",
    "StillWorking",
    "Surroundings",
    "Work",
    "WorkFailed",
    "connect",
    "wheel_speeds",
]
