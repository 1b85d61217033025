"""The floors that a sweeper's config describes, for the "sim" drivers and for emulated devices."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.random import Generator

from trundle.controller.robot_spec import RobotSpec
from trundle.sim.room.floor import Floor
from trundle.sim.room.homes import random_home, starting_pose
from trundle.sim.room.layouts import random_room
from trundle.sim.room.world import new_world
from trundle.sim.simulator import Simulator
from trundle.sim.sweep.outlook import Outlook
from trundle.sim.sweep.overhead import hang_camera
from trundle.sim.team.hall import Hall
from trundle.tools.config import Config
from trundle.tools.drivers.registry import SIM, camera_driver

ROOM_M, TEAMMATE_M = 2.0, 0.5  # the room's side, unless the config gives it; and more for each of several


def lone_sweeper(config: Config, spec: RobotSpec, home_rng: Generator, rng: Generator) -> Simulator:
    floor = _floor(config, home_rng)
    world = new_world(floor, spec, starting_pose(floor, home_rng, docked=spec.light_bumpers), home_rng)
    world.dock.fitted = spec.light_bumpers
    simulator = Outlook(world, home_rng, troubled=False, size_px=_picture_px(config)).simulator(world, rng)
    simulator.battery_s = _battery_s(config)
    return simulator


def several_sweepers(config: Config, specs: Mapping[str, RobotSpec], rng: Generator) -> Hall:
    """The floor and the camera are the same on every run, as real ones are."""
    floor = _floor(config, home_rng := np.random.default_rng(0))
    hall = Hall(floor, hang_camera(floor, home_rng, _picture_px(config), 0.0), specs, home_rng, rng)
    for simulator in hall.simulators.values():
        simulator.battery_s = _battery_s(config)
    return hall


def _floor(config: Config, rng: Generator) -> Floor:
    keys = config.job_keys
    if keys.map:
        from trundle.tools.sweep.plan_file import load_plan

        return load_plan(Path(keys.map)).floor
    side_m = keys.room_m or ROOM_M + TEAMMATE_M * len(config.robots)
    return random_home(rng, keys.home_m2).floor if keys.home_m2 else random_room(rng, side_m)


def _battery_s(config: Config) -> float | None:
    minutes: float | None = config.job_keys.battery_min
    return minutes and 60 * minutes


def _picture_px(config: Config) -> tuple[int, int]:
    if config.camera is None or config.camera.driver == SIM:
        return 640, 480
    size_px: tuple[int, int] = (
        getattr(config.camera, "size_px", None) or camera_driver(config.camera.driver).EMULATED_SIZE_PX
    )
    return size_px
