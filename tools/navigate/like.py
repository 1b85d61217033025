"""A simulated world like a real robot's: its limits, its fitted lens and its measured motion."""

import dataclasses
import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from trundle.controller.learning.motion_model import TURN, MotionModel
from trundle.controller.locate.camera.calibration import all_to_floor, beyond_horizon
from trundle.controller.locate.camera.pose_estimate import Eye
from trundle.controller.locate.camera.view import View, clearance_px
from trundle.controller.missions.navigate.experience import WEAR_KEY
from trundle.controller.missions.navigate.methods import JOB
from trundle.controller.missions.navigate.mission import SITE_KEY
from trundle.controller.world.camera.site import Mounting, Site
from trundle.hal.errors import BadInput
from trundle.sim.body import Body
from trundle.sim.camera.lens import WIDEST_DEG, Lens, farthest_deg, project, tilted, unified
from trundle.sim.camera.world import FRAME_S, MAX_DELAY_FRAMES, CameraWorld, Conditions
from trundle.sim.response import measured_response
from trundle.tools.config_file import load_config
from trundle.tools.store.robots import stored_site


def world_like(path: Path) -> CameraWorld:
    config = load_config(path)
    stored, limits = stored_site(config, JOB, path), config.limits
    view = stored.get(SITE_KEY, {}).get("view")
    site = view and Site(
        Mounting(Mounting.of(View(**view)).ring), view["width_px"], view["height_px"], stored[SITE_KEY]
    )
    if not (site and site.commissioned):
        raise BadInput(
            f"{config.flash} knows nothing of a camera yet. Drive to a few targets with {path} first."
        )
    model, handling = MotionModel(limits, stored.get(WEAR_KEY)), site.eye.handling
    errors = model.motion - model.told
    if not model.worn:
        errors[TURN] = (handling.pull_rad_m, handling.turn_gain - 1.0) @ model.told
    lag_s = min(Body().lag_s, handling.latency_s / 2)  # only their sum is measured
    delay_frames = min(MAX_DELAY_FRAMES, round((handling.latency_s - lag_s) / FRAME_S))
    lens, fov = lens_like(site.eye), site.eye.fov
    while farthest_deg(lens, fov) > WIDEST_DEG + 1 and fov.outer_px > 2 * fov.inner_px + 40:
        fov = dataclasses.replace(fov, outer_px=0.95 * fov.outer_px)
    response = measured_response(limits.speed_m_s, limits.turn_rad_s, errors)
    return CameraWorld(fov, lens, Body(lag_s), Conditions(delay_frames), response)


def lens_like(eye: Eye) -> Lens:
    """The true lens that puts each point of the floor nearest to where the fitted model does."""
    view = eye.fov
    pixels = np.array(
        [
            complex(x, y)
            for x in np.linspace(0, view.width_px, 15)
            for y in np.linspace(0, view.height_px, 11)
            if clearance_px(view, x, y) > 0 and not beyond_horizon(view, eye.lens, x, y)
        ]
    )
    floor_m = all_to_floor(view, eye.lens, pixels)

    def made(values: NDArray[np.float64]) -> Lens:
        xi, rim_deg, height_m, tilt_deg, roll_rad = values.tolist()
        lens = tilted(unified(xi, view.outer_px, rim_deg, height_m), tilt_deg)
        return dataclasses.replace(lens, roll_sin=math.sin(roll_rad), roll_cos=math.cos(roll_rad))

    def misses_px(values: NDArray[np.float64]) -> NDArray[np.float64]:
        # The model's floor begins in the middle of the picture, and the true one beneath the camera.
        lens = made(values)
        points_m = (
            floor_m * complex(lens.roll_cos, -lens.roll_sin)
            + 1j * lens.height_m * lens.tilt_sin / lens.tilt_cos
        )
        seen = np.array([complex(*project(lens, view, it.real, it.imag)) for it in points_m.tolist()])
        return np.asarray((seen - pixels).view(float))

    bounds = (0.0, 5.0, 0.2, 0.0, -9.0), (2.0, 87.0, 30.0, 75.0, 9.0)
    starts = [
        (0.5, 45.0, min(20.0, max(0.3, eye.lens.scale_m)), 10.0, quarter * math.pi / 2)
        for quarter in range(4)
    ]
    fits = [least_squares(misses_px, start, bounds=bounds, max_nfev=40) for start in starts]
    return made(min(fits, key=lambda it: it.cost).x)
