"""What one of several sweepers remembers: its wheels, and its dock. Each clean maps the floor afresh."""

import cmath
from collections.abc import Sequence
from typing import Any

from trundle.controller.missions.sweep.charting import Charting
from trundle.controller.missions.sweep.clean import Clean
from trundle.controller.missions.sweep.draft import Draft
from trundle.controller.missions.sweep.memory import SPUN_KEY, WHEELS_KEY, Memory
from trundle.controller.missions.sweep.scope import Scope
from trundle.controller.missions.sweep.sweeper import Sweeper
from trundle.controller.missions.sweep.tally import Tally
from trundle.controller.missions.team.sweeping.peer import Peer
from trundle.controller.missions.team.sweeping.shared_clean import SharedClean
from trundle.controller.world.home import NO_ROWS, Place, PlainPose


class MemberMemory(Memory):
    def __init__(self, site: dict[str, Any], passes: int | None, own: Peer, peers: Sequence[Peer]) -> None:
        super().__init__({key: site[key] for key in (WHEELS_KEY, SPUN_KEY) if key in site}, passes=passes)
        self._own, self._peers = own, peers

    def begin(
        self, sweeper: Sweeper, rooms: tuple[str, ...] | None, *, docked: bool | None, pose: PlainPose | None
    ) -> Clean:
        if pose and not docked and self._own.clean and (dock := self._own.clean.chart.dock):
            at_m = (complex(*dock[:2]) - complex(*pose[:2])) * cmath.rect(1.0, -pose[2])
            self.draft = Draft(
                NO_ROWS, NO_ROWS, None, (at_m.real, at_m.imag, dock[2] - pose[2]), None, (), Tally()
            )
        self._own.put_by()
        self._own.clean = clean = super().begin(sweeper, rooms, docked=docked, pose=pose)
        self.draft = None
        return clean

    def keep_draft(self, draft: Draft | None) -> None:
        """The others go on with its share."""

    def keep_stuck(self, clean: Clean, here: Place) -> None:
        """The next clean has another frame."""

    def holds_on_map(self, clean: Clean, off_m: float) -> bool:
        return True

    def conclude(self, clean: Clean, off_m: float) -> None:
        self.keep_wheels(clean.sweeper)

    def _new_clean(self, sweeper: Sweeper, chart: Charting, scope: Scope, draft: Draft) -> Clean:
        return SharedClean(sweeper, chart, draft, self._passes, self._own, self._peers)
