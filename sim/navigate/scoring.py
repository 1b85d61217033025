"""The judge of an episode. It alone sees the truth."""

import math
from dataclasses import dataclass

from trundle.controller.geometry import length
from trundle.controller.learning.actions import FAST_M_S
from trundle.controller.locate.camera.view import TOLERANCE_UNITS, clearance_px
from trundle.controller.world.camera.route import round_disc
from trundle.hal.errors import BadInput
from trundle.sim.body import place
from trundle.sim.camera.lens import project, unproject
from trundle.sim.camera.world import CameraWorld

TIME_OUT, SUCCESS, COLLISION, EXIT, MISS = 0, 1, 2, 3, 4
OUTCOME_NAMES = ("time-out", "success", "collision", "exit", "stopped off the target")

Task = tuple[float, float, float, float, float]  # start x, y (px), heading in the picture; target x, y (px)


@dataclass(slots=True)
class Score:
    target_x_px: float = 0.0
    target_y_px: float = 0.0
    outcome: int = TIME_OUT  # until something else happens
    on_target: bool = False
    reached_s: float = 0.0  # when the robot last came within the tolerance
    shortest_s: float = 0.0


def set_up(world: CameraWorld, score: Score, task: Task) -> None:
    """Put the robot at rest at the start of a task."""
    view, lens = world.fov, world.lens
    x_px, y_px, heading_rad, score.target_x_px, score.target_y_px = task
    x_m, y_m = unproject(lens, view, x_px, y_px)
    nose_x, nose_y = unproject(lens, view, x_px + math.cos(heading_rad), y_px + math.sin(heading_rad))
    place(world.body, x_m, y_m, math.atan2(nose_y - y_m, nose_x - x_m))
    to_x, to_y = unproject(lens, view, score.target_x_px, score.target_y_px)
    disc_m = unproject(lens, view, view.centre_x_px + view.inner_px, view.centre_y_px)[0]
    score.shortest_s = round_disc(x_m, y_m, to_x, to_y, disc_m)[1] / FAST_M_S
    score.outcome, score.on_target, score.reached_s = TIME_OUT, False, 0.0


def park(world: CameraWorld) -> None:
    """Put the robot somewhere well inside the view, towards its left."""
    view = world.fov
    spots = [(view.width_px * x / 16, view.height_px * y / 16) for x in range(16) for y in range(16)]
    room_px = 0.6 * max(clearance_px(view, *spot) for spot in spots)
    if room_px <= 0.0:
        raise BadInput(
            f"The ring lies outside the {view.width_px:g} x {view.height_px:g} picture. Check its centre."
        )
    x_px, y_px = next(spot for spot in spots if clearance_px(view, *spot) >= room_px)
    place(world.body, *unproject(world.lens, view, x_px, y_px), 0.0)


def watch(world: CameraWorld, score: Score, now_s: float) -> bool:
    """Look at the true pose. False once the robot has left the view."""
    view = world.fov
    x_px, y_px = project(world.lens, view, world.body.x_m, world.body.y_m)
    if clearance_px(view, x_px, y_px) < 0.0:
        inside = length(x_px - view.centre_x_px, y_px - view.centre_y_px) < view.inner_px
        score.outcome = COLLISION if inside else EXIT
        return False
    on_target = length(x_px - score.target_x_px, y_px - score.target_y_px) <= TOLERANCE_UNITS * view.unit_px
    if on_target and not score.on_target:
        score.reached_s = now_s
    score.on_target = on_target
    return True


def hear_arrival(score: Score) -> None:
    """The controller says that it has arrived: a success only if that is so."""
    score.outcome = SUCCESS if score.on_target else MISS
