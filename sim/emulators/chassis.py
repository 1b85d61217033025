"""The world as an emulator meets it, so that any device can be emulated in any job's world."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

from trundle.hal.interfaces import Sighting, Surroundings

if TYPE_CHECKING:  # a real run imports this too
    from trundle.sim.dock import Dock

Look = Callable[[], Sighting | None]  # the marker as a camera measures it now


class Chassis(Protocol):
    brushing: bool = True  # an emulator whose brushes can be switched sets this

    def move(self, speed_m_s: float, turn_rad_s: float, elapsed_s: float) -> tuple[float, float]:
        """Run the motors for a while. Returns the metres and radians that the encoders count."""

    def feel(self) -> Surroundings:
        """What the body's sensors read now."""


class Located(Chassis, Protocol):
    dock: "Dock | None"  # None: wherever the robot begins
    battery_s: float | None  # of work; None: the robot's own

    def sees(self, dock: "Dock") -> bool:
        """Nothing stands between."""

    def truth(self) -> dict[str, Any]:
        """With the true `pose`, as `x_m`, `y_m` and `heading_rad`, by which a dock's beam is emulated."""
