"""From a config to open devices."""

import contextlib
import math
from collections.abc import Iterator

from numpy.random import Generator

from trundle.hal.bno085 import BAUD, Bno085
from trundle.hal.errors import BadInput, DeviceError
from trundle.hal.interfaces import Camera, Lidar, Robot
from trundle.hal.port import SerialPort
from trundle.hal.with_gyro import WithGyro
from trundle.hal.with_lidar import WithLidar
from trundle.tools.config import Config, LidarSection
from trundle.tools.drivers.keys import CameraSection
from trundle.tools.drivers.registry import SIM, PortMaker, camera_driver, is_own, is_simulated, robot_driver
from trundle.tools.missions import wiring


@contextlib.contextmanager
def open_devices(
    config: Config, rng: Generator, make_port: PortMaker = SerialPort
) -> Iterator[tuple[Robot, Camera | None]]:
    """On the way out, for any reason, the robot is stopped first."""
    if config.robots:
        raise BadInput("This takes one robot, and the config has [[robot]]. Give it a config with [robot].")
    with contextlib.ExitStack() as stack:
        camera: Camera | None = None
        if config.robot.driver == SIM:
            robot, camera = wiring(config.job).simulated_devices(config, rng)
        else:
            if config.camera:
                camera = stack.enter_context(open_camera(config.camera, make_port))
            robot = _open_robot(config, make_port)
        with contextlib.closing(robot):
            yield robot, camera


def _open_robot(config: Config, make_port: PortMaker) -> Robot:
    """With its sensors, which it closes after itself."""
    with contextlib.ExitStack() as on_failure, _as_bad_input():
        robot = robot_driver(config.robot.driver).open_robot(config.robot, make_port)
        on_failure.callback(lambda: robot.close())  # whichever wrapper it has become
        if config.gyro:
            robot = WithGyro(robot, Bno085(make_port(config.gyro.port, BAUD)), config.limits.wheel_base_m)
        if keys := config.lidar:
            mount = complex(keys.x_m, keys.y_m), math.radians(keys.yaw_deg)
            robot = WithLidar(robot, open_lidar(keys, make_port), *mount)
        on_failure.pop_all()
    return robot


@contextlib.contextmanager
def open_team(
    config: Config, rng: Generator, make_port: PortMaker = SerialPort
) -> Iterator[tuple[dict[str, Robot], Camera]]:
    """The robots by name. On the way out each is stopped, whatever becomes of the others."""
    assert config.camera
    if config.camera.driver == SIM:
        from trundle.sim.hal import SimRobot

        arena = wiring(config.job).team_rig(config, rng)
        yield {str(it.name): SimRobot(arena.simulators[str(it.marker)]) for it in config.robots}, arena
        return
    with contextlib.ExitStack() as stack:
        camera, robots = stack.enter_context(open_camera(config.camera, make_port)), {}
        for keys in config.robots:
            with _as_bad_input(f"{keys.name}: "):
                robots[str(keys.name)] = robot = robot_driver(keys.driver).open_robot(keys, make_port)
            stack.callback(robot.close)
        yield robots, camera


def require_simulated(config: Config) -> None:
    """For a run in virtual time, whose clock no real device or other process keeps."""
    if config.network:
        raise BadInput("The nodes of a network share no virtual clock. Leave out --virtual-time.")
    sensors = () if config.robot.driver == SIM else (config.gyro, config.lidar)
    for device in (config.robot, *config.robots, config.camera, *sensors):
        if device and not is_simulated(device.driver):
            raise BadInput(
                f"--virtual-time takes only simulated devices, and {device.driver} may be real. "
                'Use the driver "sim", or an own driver whose file sets SIMULATED = True.'
            )


def open_camera(keys: CameraSection, make_port: PortMaker = SerialPort) -> contextlib.closing[Camera]:
    with _as_bad_input():
        return contextlib.closing(camera_driver(keys.driver).open_camera(keys, make_port))


def open_lidar(keys: LidarSection, make_port: PortMaker = SerialPort) -> Lidar:
    with _as_bad_input():
        if is_own(keys.driver):
            from trundle.tools.drivers.own_driver import own_driver

            return own_driver(keys.driver).open_lidar(keys, make_port)
        from trundle.hal import ld06

        assert keys.port
        return ld06.Ld06(make_port(keys.port, ld06.BAUD))


@contextlib.contextmanager
def _as_bad_input(whose: str = "") -> Iterator[None]:
    """A device that cannot even be opened is a mistake in the config, and not a fault."""
    try:
        yield
    except DeviceError as error:
        raise BadInput(f"{whose}{error}") from error
