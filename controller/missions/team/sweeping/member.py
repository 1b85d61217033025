"""The sweep mission of one robot among several."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from trundle.controller.command import NO_COMMAND
from trundle.controller.core.mission import Progress, Senses
from trundle.controller.core.orders import Order, Refused
from trundle.controller.core.states import MOVING, State
from trundle.controller.failure import Code, Failure, GaveUp
from trundle.controller.missions.orders import Dock
from trundle.controller.missions.sweep.clean import Clean
from trundle.controller.missions.sweep.mission import Sweep
from trundle.controller.missions.sweep.modes import Mode, stands
from trundle.controller.missions.sweep.status import Activity
from trundle.controller.missions.team.sweeping.memory import MemberMemory
from trundle.controller.missions.team.sweeping.peer import Peer, Role
from trundle.controller.missions.team.sweeping.right_of_way import Other, RightOfWay
from trundle.controller.missions.team.sweeping.shared_clean import SharedClean
from trundle.controller.robot_spec import RobotSpec
from trundle.controller.store.policy import Policy
from trundle.hal.interfaces import RobotReading

SEEN_S = 0.5  # for which a sighting says where it is
AGREED_UNITS = 25.0  # between a late sighting and its pose
OWN_DOCK_M = 0.9  # any farther, and the dock that it senses is another's
CROWDED_S = 60.0  # of waiting for room to dock in
SAME_FLOOR_M = 1.0  # from another's track, within which that one could reach its floor too
MOST_BLIND_M = 6.0  # without a lens. Learning one takes 1 to 2.5 m
BLIND = Failure(
    Code.CAMERA, "The camera does not follow it, so it cannot keep clear of the others. Show its marker."
)


class Member(Sweep):
    orders, has_rooms, in_team = (Dock,), False, True

    def __init__(
        self,
        policy: Policy,
        stored: dict[str, Any],
        spec: RobotSpec,
        rng: Generator,
        passes: int | None,
        own: Peer,
        peers: Sequence[Peer],
    ) -> None:
        """Its table is not updated: among others, a lane's reward says little."""
        super().__init__(policy, {}, spec, rng, "frozen", passes=passes)
        self.memory, self.peer, self._peers = MemberMemory(stored, passes, own, peers), own, peers
        self.floor_is_done = False  # the crew says so
        self._way = RightOfWay(self.sweeper, own, peers, rng)
        self._seen_px, self._seen_s, self._crowded_s = 0j, -math.inf, 0.0
        self._had_lens, self._blind_from_m = False, 0.0  # on the odometer

    def sense(self, senses: Senses) -> None:
        self.peer.now_s, pose, feel = senses.now_s, self.sweeper.locator.pose, senses.reflex.feel
        if senses.robot:
            self.peer.has_dock = senses.robot.docked is not None
        if senses.frame and (sighting := senses.frame.sighting):
            self._seen_px, self._seen_s = complex(sighting.x_px, sighting.y_px), senses.now_s
        if feel.near_dock and self._knows_place and self.clean and (dock := self.clean.chart.dock):
            feel.near_dock = math.dist(dock[:2], (pose.x_m, pose.y_m)) < OWN_DOCK_M
        super().sense(senses)

    def check(self, order: Order) -> None:
        if isinstance(order, Dock) and not (self._knows_place or self._is_docked):
            raise Refused(
                "It does not know the way, so it could not keep clear of the others. Carry it there."
            )
        super().check(order)

    def step(self, senses: Senses) -> Progress:
        if self._activity is Activity.CHARGING and self._is_needless:
            return self._end(None)
        if stands(self.sweeper.plan):
            senses.reflex.wait()
        self._way.look()
        progress = super().step(senses)
        if progress.blame:  # the others may be what has hemmed it in
            return progress._replace(blame=False)
        if progress.command is NO_COMMAND or self._activity not in (Activity.SWEEPING, Activity.GOING_HOME):
            return progress
        drive = progress.command.drive
        if motion := self._way.move():
            drive = drive._replace(speed_m_s=motion.speed_m_s, turn_rad_s=motion.turn_rad_s)
        # Ahead of the reflex, which must judge the arc as driven. Its retreats are shorter than the gap.
        if drive.speed_m_s:
            drive = drive._replace(speed_m_s=self._way.safe_speed_m_s(drive.speed_m_s))
        return progress._replace(command=progress.command._replace(drive=drive))

    def show(self, state: State) -> None:
        """After its tick: tell the others."""
        peer, clean = self.peer, self.clean
        leaving = self.sweeper.plan.homing or (clean and clean.tally.done)
        if state not in MOVING:
            peer.role, peer.waits_for = Role.PARKED, None
        elif self._activity is not Activity.SWEEPING or leaving:
            peer.role = Role.TRAVELLING
        elif isinstance(clean, SharedClean) and clean.standing_by:
            peer.role = Role.STANDING_BY
        else:
            peer.role, peer.swept_s = Role.SWEEPING, peer.now_s
        peer.claims_px, peer.docking_px = [], []
        if self._had_lens and not peer.lens:
            peer.lost_lens_s = peer.now_s
        self._had_lens = peer.lens is not None
        self._show_place()

    def _show_place(self) -> None:
        peer, lens, sweeper = self.peer, self.peer.lens, self.sweeper
        seen_px = [self._seen_px] if peer.now_s - self._seen_s < SEEN_S else []
        if not (lens and lens.view and self.clean and self._placed):
            lifted = self._reading and self._reading.lifted
            peer.points_px, peer.doubt_m = seen_px or ([] if lifted else peer.points_px), 0.0
            return
        pose, goal = sweeper.locator.pose, sweeper.behaviours.search.state
        places = [complex(pose.x_m, pose.y_m)]
        if sweeper.plan.mode == Mode.GOING:
            places.append(complex(goal.goal_x_m, goal.goal_y_m))
        pixels = lens.to_picture(np.array(places)).tolist()
        if seen_px and abs(pixels[0] - self._seen_px) < AGREED_UNITS * lens.view.unit_px:
            peer.points_px, peer.doubt_m, peer.agreed_s = pixels[:1], 0.0, peer.now_s
        elif seen_px and peer.role is Role.PARKED:  # someone has moved it
            peer.points_px, peer.doubt_m = seen_px, 0.0
        else:
            peer.points_px, peer.doubt_m = pixels[:1] + seen_px, self.clean.chart.localiser.local_doubt_m
        if self._waits_to_dock and (dock := self.clean.chart.dock):
            peer.docking_px = lens.to_picture(np.array([complex(*dock[:2])])).tolist()
        peer.claims_px = pixels if peer.role is Role.SWEEPING else []

    @property
    def _is_docked(self) -> bool:
        return bool(self._reading and self._reading.docked)

    @property
    def _waits_to_dock(self) -> bool:
        return self._activity is Activity.GOING_HOME and self.sweeper.plan.mode == Mode.ARRIVED

    @property
    def _is_needless(self) -> bool:
        """The others have finished its floor while it charged."""
        clean = self.clean
        return self.floor_is_done and isinstance(clean, SharedClean) and clean.theirs.nearest_m < SAME_FLOOR_M

    @property
    def _crowding(self) -> Other | None:
        pose, dock = self.sweeper.locator.pose, self.clean and self.clean.chart.dock
        return self._way.in_way_to(complex(*dock[:2]) if dock else complex(pose.x_m, pose.y_m))

    def _begin(self, rooms: tuple[str, ...] | None) -> Clean:
        clean = super()._begin(rooms)
        self.peer.width_m = float(self.sweeper.coverage.width_m)
        self._had_lens, self._blind_from_m = False, 0.0
        self._way = RightOfWay(self.sweeper, self.peer, self._peers, self._rng)
        if not self._is_docked:
            self._way.begin_opening()
        return clean

    def _turn_of_events(self, clean: Clean, reading: RobotReading, elapsed_s: float) -> Progress | None:
        if self.peer.lens or len(self._peers) == 1:
            self._blind_from_m = clean.driven_m
        elif clean.driven_m > self._blind_from_m + MOST_BLIND_M:
            raise GaveUp(*BLIND)
        if clean.tally.done and not self.peer.has_dock and any(it.needs_dock for it in self._peers):
            return None  # once parked, it could not make way
        if not (self._waits_to_dock and (other := self._crowding)):
            return super()._turn_of_events(clean, reading, elapsed_s)
        self._crowded_s += elapsed_s
        if self._crowded_s > CROWDED_S:
            raise GaveUp(
                Code.DOCK, f"{other.peer.name} stands in the way to the dock. Carry them both there."
            )
        self._way.note_held(other)
        return None

    def _head_home(self, clean: Clean) -> None:
        self._crowded_s = 0.0
        super()._head_home(clean)

    def _dock(self, senses: Senses) -> Progress:
        """Its own program minds nobody."""
        if self._homing.hand_overs and self._crowding and not senses.reflex.reading.docked:
            self._activity = Activity.GOING_HOME
            return Progress(NO_COMMAND, trigger="take_back")
        return super()._dock(senses)
