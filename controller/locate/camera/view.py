"""The part of a picture in which the robot can be seen."""

from dataclasses import dataclass

from trundle.controller.geometry import length

PAPER_RING_PX = 240.0
SMALLEST_UNIT_PX = 0.75  # cameras that report whole pixels cannot confirm a finer arrival
MARGIN_UNITS = 3.0  # from any edge: six times the noise of a sighting
TOLERANCE_UNITS = 4.0  # the paper's arrival


@dataclass(slots=True)
class View:
    width_px: float
    height_px: float
    centre_x_px: float
    centre_y_px: float
    inner_px: float  # the blind disc of a mirror; 0 for none
    outer_px: float
    mirrored: bool
    unit_px: float = 0.0  # one pixel of the paper's picture: margins and tolerances are counted in it

    def __post_init__(self) -> None:
        self.unit_px = max(SMALLEST_UNIT_PX, self.outer_px / PAPER_RING_PX)


def whole_picture(width_px: float, height_px: float, mirrored: bool) -> View:
    corner_px = length(width_px, height_px) / 2
    return View(width_px, height_px, width_px / 2, height_px / 2, 0.0, corner_px, mirrored)


def clearance_px(view: View, x_px: float, y_px: float) -> float:
    """How far a point is from the nearest edge of the view; negative outside it."""
    radius_px = length(x_px - view.centre_x_px, y_px - view.centre_y_px)
    clearance = min(view.outer_px - radius_px, x_px, view.width_px - x_px, y_px, view.height_px - y_px)
    return min(clearance, radius_px - view.inner_px) if view.inner_px > 0.0 else clearance
