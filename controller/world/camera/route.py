"""Which way the target lies, and how far, by the shortest way that stays in view."""

import math

from trundle.controller.geometry import length, wrap
from trundle.controller.locate.camera.calibration import Calibration, to_floor, to_picture
from trundle.controller.locate.camera.pose_estimate import Eye, PoseEstimate
from trundle.controller.locate.camera.view import View

BERTH_UNITS = 6.0  # twice the hazard filter's margin, so that a route does not brush it


def round_disc(x: float, y: float, to_x: float, to_y: float, radius: float) -> tuple[float, float]:
    """The first direction and the length of the shortest path that avoids a disc at the origin."""
    dx, dy = to_x - x, to_y - y
    straight = length(dx, dy)
    cross = x * to_y - y * to_x
    passes_centre = x * dx + y * dy < 0.0 < to_x * dx + to_y * dy
    if not (passes_centre and abs(cross) < radius * straight):
        return math.atan2(dy, dx), straight
    near, far = length(x, y), length(to_x, to_y)
    leave, join = math.acos(min(1.0, radius / near)), math.acos(min(1.0, radius / far))
    arc = abs(math.atan2(cross, x * to_x + y * to_y)) - leave - join
    direction = math.atan2(y, x) + math.copysign(leave + math.pi / 2.0, cross)
    return direction, near * math.sin(leave) + radius * arc + far * math.sin(join)


def way_to(eye: Eye, x_px: float, y_px: float) -> tuple[float, float]:
    """The bearing to steer (left is positive) and the metres still to go."""
    view, lens, _, estimate = eye
    to_x, to_y = to_floor(view, lens, x_px, y_px)
    disc_m = 0.0
    if view.inner_px > 0.0:
        # The model's floor may be a little oval: measure the disc on the robot's side.
        here_x, here_y = to_picture(view, lens, estimate.x_m, estimate.y_m)
        dx, dy = here_x - view.centre_x_px, here_y - view.centre_y_px
        share = (view.inner_px + BERTH_UNITS * view.unit_px) / max(1.0, length(dx, dy))
        edge_x, edge_y = to_floor(view, lens, view.centre_x_px + share * dx, view.centre_y_px + share * dy)
        disc_m = length(edge_x, edge_y)
    direction, remaining_m = round_disc(estimate.x_m, estimate.y_m, to_x, to_y, disc_m)
    if _bulges_out_of_frame(view, lens, estimate, to_x, to_y):
        # A line that is straight in the picture cannot leave it.
        here_x, here_y = to_picture(view, lens, estimate.x_m, estimate.y_m)
        to_x, to_y = to_floor(view, lens, 0.75 * here_x + 0.25 * x_px, 0.75 * here_y + 0.25 * y_px)
        direction = round_disc(estimate.x_m, estimate.y_m, to_x, to_y, disc_m)[0]
    return wrap(direction - estimate.heading_rad), remaining_m


def _bulges_out_of_frame(
    view: View, lens: Calibration, estimate: PoseEstimate, to_x: float, to_y: float
) -> bool:
    """A wide lens bends straight paths outwards, which matters where the frame cuts its ring."""
    for share in (0.15, 0.4, 0.7):
        x_m, y_m = estimate.x_m + share * (to_x - estimate.x_m), estimate.y_m + share * (to_y - estimate.y_m)
        x_px, y_px = to_picture(view, lens, x_m, y_m)
        if min(x_px, view.width_px - x_px, y_px, view.height_px - y_px) < BERTH_UNITS * view.unit_px:
            return True
    return False
