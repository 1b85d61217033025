"""Reading the TOML file that describes a robot."""

import itertools
import os
import tomllib
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from trundle.hal.addresses import public_name
from trundle.hal.errors import BadInput
from trundle.hal.network import is_loopback
from trundle.tools.config import (
    REMOTE,
    Config,
    GyroSection,
    LearningSection,
    LidarSection,
    MqttSection,
    NetworkSection,
)
from trundle.tools.drivers.keys import CameraSection, Location, RobotSection, Section
from trundle.tools.drivers.registry import OWN_KEYS, SIM, drivers_for, is_own, keys_of
from trundle.tools.files import read_text
from trundle.tools.missions import MISSIONS, wiring
from trundle.tools.strict import convert, suggest
from trundle.tools.team_config import team_problem, with_markers
from trundle.tools.toml_advice import advise

MAX_DOTS = 2000  # a dotted key takes memory by the square of its parts
Device = TypeVar("Device", bound=Section)


class _File(Section, frozen=True, kw_only=True):
    job: str
    flash: Location
    robot: dict[str, Any] | list[dict[str, Any]] | None = None
    camera: dict[str, Any] | None = None
    learning: LearningSection = LearningSection()
    network: NetworkSection | None = None
    gyro: GyroSection | None = None
    lidar: LidarSection | None = None
    mqtt: MqttSection | None = None


def load_config(path: Path) -> Config:
    return parse_config(read_toml(path), path)


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    if text.count(".") > MAX_DOTS:
        raise BadInput(
            f"{path} has more than {MAX_DOTS} dots, which is the limit. Check that it is a config."
        )
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path} is not valid TOML: {error}. {advise(text, str(error))}") from error


def parse_config(data: dict[str, Any], path: Path) -> Config:
    """`path` is where the data came from."""
    file = convert({key: value for key, value in data.items() if key not in MISSIONS}, _File, str(path))
    if file.job not in MISSIONS:
        raise BadInput(f"{path}: unknown job {file.job!r}. {suggest(file.job, MISSIONS)}")
    if stray := MISSIONS.keys() & data.keys() - {file.job}:
        raise BadInput(f"{path}: [{min(stray)}] has no use in the {file.job} job. Remove it.")
    job_wiring = wiring(file.job)
    if problem := _shape_problem(file):
        raise BadInput(f"{path}: {problem}")
    robots: tuple[RobotSection, ...] = ()
    if isinstance(file.robot, list):
        robots = tuple(
            _device(path, "robot", it, RobotSection, f"[[robot]] {at}") for at, it in enumerate(file.robot, 1)
        )
        robot = robots[0]
    elif file.robot is None:
        robot = RobotSection(driver=REMOTE)
    else:
        robot = _device(path, "robot", file.robot, RobotSection)
    camera = None
    if file.camera is not None:
        camera = _device(path, "camera", file.camera, CameraSection)
        if any((camera.driver == SIM) != (it.driver == SIM) for it in robots or [robot]):
            raise BadInput(
                f'{path}: a camera must see the robot that is driven. Make both drivers "sim", or neither.'
            )
    flash = Path(locate(file.flash, path))
    if not flash.name or flash == path.absolute():
        raise BadInput(f'{path}: flash: the image needs a name of its own, such as "robot.flash".')
    job_keys = _located(convert(data.get(file.job, {}), job_wiring.Keys, f"{path}: [{file.job}]"), path)
    config = Config(
        file.job,
        flash,
        robot,
        camera,
        file.learning,
        job_keys,
        file.network and _located(file.network, path),
        file.gyro and _located(file.gyro, path),
        file.lidar and _located(file.lidar, path),
        file.mqtt and _located(file.mqtt, path),
        robots,
    )
    if problem := _sensor_problem(config) or team_problem(config, file.camera or {}):
        raise BadInput(f"{path}: {problem}")
    for alone in config.each_robot():
        if problem := job_wiring.config_problem(alone):
            raise BadInput(
                f"{path}: {f'{alone.robot.name}: ' if robots and config.job == 'sweep' else ''}{problem}"
            )
    return with_markers(config) if robots else config


def _sensor_problem(config: Config) -> str | None:
    lidar = config.lidar
    if lidar and config.job != "sweep":
        return f"[lidar] has no use in the {config.job} job. Remove it."
    if lidar and not (lidar.port or is_own(lidar.driver) or config.robot.driver == SIM):
        return "[lidar] has no port. See trundle ports."
    devices = {"robot": config.robot, "gyro": config.gyro, "lidar": lidar}
    ports = [(name, port) for name, it in devices.items() if (port := getattr(it, "port", None))]
    for (one, port), (other, same) in itertools.combinations(ports, 2):
        if port == same:
            return f"the {one} and the {other} have one port. See trundle ports."
    return None


def _shape_problem(file: _File) -> str | None:
    if isinstance(file.robot, list):
        if file.network or not file.robot:
            return "[[robot]] is for robots under one [camera], and in no [network]. Write [robot]."
        return None
    if file.network is None:
        return (
            "[robot] is missing. Add it, or a [network] table if this is a camera's node."
            if file.robot is None
            else None
        )
    if file.job != "navigate" or (file.robot is None) == (file.camera is None):
        return "a node of a network navigates, and has either a [robot] or a [camera]. Give each a config."
    if (file.robot or file.camera or {}).get("driver") == SIM:
        return 'nodes cannot share a "sim" world. Try trundle demo network.'
    if not (file.network.certificates or is_loopback(file.network.address)):
        return f"{file.network.address} needs certificates. Make them with trundle network certify."
    return None


def locate(name: str, config_path: Path) -> str:
    """A URL as it is, and a path from the config's folder."""
    return name if "://" in name else str(config_path.absolute().parent / os.path.expanduser(name))


def _located(keys: Device, path: Path) -> Device:
    files = "port", "source", "map", "certificates", "key_file", "password_file", "ca_file"
    names = {key: getattr(keys, key, None) for key in files}
    if is_own(driver := getattr(keys, "driver", "")):
        names["driver"] = driver
    return msgspec.structs.replace(
        keys, **{key: locate(it, path) for key, it in names.items() if isinstance(it, str)}
    )


def _device(path: Path, section: str, table: dict[str, Any], common: type[Device], title: str = "") -> Device:
    where, driver = f"{path}: {title or f'[{section}]'}", table.get("driver")
    if kind := keys_of(str(driver), section):
        keys: Device = _located(convert(table, kind, where), path)
        return keys
    drivers = drivers_for(section)
    if driver not in (SIM, None):
        raise BadInput(
            f"{where}: unknown driver {public_name(str(driver))!r}. {suggest(str(driver), [*drivers, SIM])}"
        )
    # A real robot's keys may stay, so that one word swaps the simulator in.
    kinds = [*drivers.values(), OWN_KEYS[section]]
    real_only = {key for kind in kinds for key in kind.__struct_fields__} - {*common.__struct_fields__}
    for key in table.keys() - real_only - {*common.__struct_fields__}:
        raise BadInput(
            f"{where}: unknown key {key!r}. {suggest(key, [*real_only, *common.__struct_fields__])}"
        )
    return convert({key: value for key, value in table.items() if key not in real_only}, common, where)
