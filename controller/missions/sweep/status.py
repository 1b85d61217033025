"""What a sweeper says of itself."""

from collections.abc import Sequence
from enum import StrEnum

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
    home = (
        bool(clean and clean.chart.adrift),
        memory.home.cleans if memory.home else 0,
        memory.room_names,
        pose,
    )
    if clean is None or clean.is_errand:
        return SweepStatus(activity, 0.0, 0.0, 0.0, 0, 0.0, 0.0, 0, *home)
    tally = clean.tally
    shares = round(tally.progress, 3), round(clean.coverage, 3)
    work = (
        round(clean.swept_m2, 2),
        tally.passes,
        round(clean.driven_m, 2),
        round(tally.seconds, 1),
        tally.charges,
    )
    return SweepStatus(activity, *shares, *work, *home)
