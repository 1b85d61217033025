"""What a sweeper says of itself."""

from collections.abc import Sequence
from enum import StrEnum

from msgspec.structs import replace

from trundle.controller.core.status import MissionStatus
from trundle.controller.missions.sweep.clean import Clean
from trundle.controller.missions.sweep.memory import Memory
from trundle.controller.world.home import PlainPose


class Activity(StrEnum):
    SWEEPING = "sweeping"
    ON_ITS_WAY = "on its way"
    GOING_HOME = "going home"
    DOCKING = "docking"
    CHARGING = "charging"
    SAVING = "saving the map"


class SweepStatus(MissionStatus, frozen=True):
    activity: Activity | None = None
    progress: float = 0.0
    estimated_coverage: float = 0.0
    swept_m2: float = 0.0
    passes: int = 0
    driven_m: float = 0.0
    sweeping_s: float = 0.0
    charges: int = 0
    lost: bool = False
    cleans: int = 0  # that the home's map is made from
    rooms: Sequence[str] = ()
    pose_m: PlainPose | None = None  # in the home's frame, with the heading in radians; None while unknown


def sweep_status(
    activity: Activity | None, clean: Clean | None, memory: Memory, pose: PlainPose | None
) -> SweepStatus:
    lost, cleans = bool(clean and clean.chart.adrift), memory.home.cleans if memory.home else 0
    status = SweepStatus(activity, lost=lost, cleans=cleans, rooms=memory.room_names, pose_m=pose)
    if clean is None or clean.is_errand:
        return status
    return replace(
        status,
        progress=round(clean.tally.progress, 3),
        estimated_coverage=round(clean.coverage, 3),
        swept_m2=round(clean.swept_m2, 2),
        passes=clean.tally.passes,
        driven_m=round(clean.driven_m, 2),
        sweeping_s=round(clean.tally.seconds, 1),
        charges=clean.tally.charges,
    )
