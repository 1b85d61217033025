"""A team's mission: all that its robots share, and what is kept of them in one flash image."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from numpy.random import Generator

from trundle.controller.command import NO_COMMAND, Limits
from trundle.controller.core.mission import Mission, Progress, Senses
from trundle.controller.core.status import MissionStatus
from trundle.controller.core.vetting import frame_of, vet_frame
from trundle.controller.learning.actions import FAST_M_S
from trundle.controller.learning.settings import Use
from trundle.controller.locate.camera.view import View, clearance_px
from trundle.controller.missions.navigate.methods import JOB
from trundle.controller.missions.navigate.mission import SITE_KEY
from trundle.controller.missions.navigate.orders import ORDERS
from trundle.controller.missions.navigate.scene import navigate_scene
from trundle.controller.missions.team.common_site import whole_site
from trundle.controller.missions.team.member import Member
from trundle.controller.store.policy import Policy
from trundle.controller.world.camera.occupant import Occupant
from trundle.controller.world.camera.places import Places
from trundle.controller.world.camera.site import Mounting
from trundle.controller.world.camera.site_watch import SiteWatch
from trundle.controller.world.traffic.traffic import Traffic
from trundle.controller.world.traffic.traveller import Traveller
from trundle.hal.interfaces import Frame

ROBOTS_KEY = "robots"
AT_ONCE = 4  # robots steer on the tick that brings a frame, and the rest on the next
BUSY_CELLS, FREE_CELLS = 70_000, 170_000  # of searching, on a tick with steering to do and on one without
EDGE_UNITS, GONE_S = 20.0, 2.0  # an obstacle that vanishes so near the edge of the view has left it
ROLLS_ON_S = 3.0  # for which an obstacle that vanishes elsewhere may go on at its speed
WITNESSES, WITNESS_UNITS, WITNESS_S = 2, 3.0, 0.2  # a camera can turn about one robot, but not about two


class RobotEntry(NamedTuple):
    name: str
    marker: str
    limits: Limits


class CrewStatus(MissionStatus, frozen=True):
    commissioned: bool
    arrivals: int
    places: list[str]
    robots: dict[str, dict[str, Any]] = {}  # noqa: RUF012 - msgspec copies it


class Crew(Mission):
    name, orders = JOB, ORDERS

    def __init__(
        self,
        policy: Policy,
        site: dict[str, Any],
        mounting: Mounting,
        robots: Sequence[RobotEntry],
        obstacles: Mapping[str, float],
        rng: Generator,
        use: Use,
    ) -> None:
        """`obstacles` has the radius of whatever wears each of those markers."""
        super().__init__(policy.copy(), site)
        self.robots, self.watch = robots, SiteWatch(mounting, site.get(SITE_KEY))
        self._places, self._obstacles = (
            Places(mounting.places, site),
            [Occupant(*it) for it in obstacles.items()],
        )
        travellers = [Traveller(it.name, mounting.body_radius_m) for it in robots]
        speed_m_s = min(FAST_M_S, max(it.limits.speed_m_s for it in robots))
        self.traffic = Traffic(travellers, self._obstacles, speed_m_s)
        self._unplaced: list[Occupant] = [*travellers]
        self._stored = stored if isinstance(stored := site.get(ROBOTS_KEY), dict) else {}
        self.members: dict[str, Member] = {}
        for robot, traveller in zip(robots, travellers, strict=True):
            own = it if isinstance(it := self._stored.get(robot.name), dict) else {}
            self.members[robot.name] = Member(
                self._policy,
                own | {SITE_KEY: whole_site(site.get(SITE_KEY), own.get(SITE_KEY))},
                dataclasses.replace(mounting, limits=robot.limits),
                rng,
                use,
                traffic=self.traffic,
                traveller=traveller,
                places=self._places,
                unplaced=self._unplaced,
            )
        self._sensed_s, self._had_frame = 0.0, False

    def frame_for(self, marker: str, frame: Frame) -> Frame:
        return frame_of(frame, marker, alone=len(self.robots) == 1 and marker == self.robots[0].marker)

    def sense(self, senses: Senses) -> None:
        """Before the robots' ticks. Its frame has no sighting."""
        self.watch.sense(senses)
        now_s, frame, view, lattice = (
            senses.now_s,
            senses.frame,
            self.watch.site.eye.fov,
            self.traffic.lattice,
        )
        elapsed_s, self._sensed_s = now_s - self._sensed_s, now_s
        for it in self._obstacles:
            if sighting := frame and vet_frame(self.frame_for(it.name, frame)).sighting:
                it.see(now_s, sighting, view.unit_px)
                if lattice:
                    it.place(lattice.view, lattice.lens)
            elif it.at_px is not None and now_s - it.seen_s > GONE_S and _is_at_edge(view, it.at_px):
                it.leave()
            if now_s - it.seen_s > ROLLS_ON_S:
                it.velocity_px_s = it.velocity_m_s = 0j
            it.may_have_gone(now_s, abs(it.velocity_m_s) * elapsed_s if it.is_hidden(now_s) else 0.0)

    def step(self, senses: Senses) -> Progress:
        """After the robots' ticks, in every state."""
        travellers, now_s = self.traffic.planner.travellers, senses.now_s
        self._unplaced[:] = [it for it in self._unplaced if it.at_px is None]
        if any(it.changed_s == now_s for it in travellers):
            for member in self.members.values():
                member.watch.check.note_live(now_s)
        if not senses.frame or self._had_frame:  # a frame's own tick plans only if none is without
            steers = senses.frame or (self._had_frame and len(self.robots) > AT_ONCE)
            self.traffic.work(self.watch.site, now_s, BUSY_CELLS if steers else FREE_CELLS)
        self._had_frame = senses.frame is not None
        save, self.watch.unsaved = self.watch.unsaved, False
        return Progress(NO_COMMAND, save=save)

    def camera_stands(self, now_s: float) -> bool:
        """Enough robots are seen where they were left."""
        witnesses, unit_px = 0, self.watch.site.eye.fov.unit_px
        for it in self.members.values():
            parked_px, seen = it.site.parked_px, it.traveller
            if parked_px and seen.at_px and now_s - seen.seen_s < WITNESS_S and not it.site.unconfirmed:
                witnesses += abs(seen.at_px - complex(*parked_px)) < WITNESS_UNITS * unit_px
        return witnesses >= WITNESSES

    def adopt(self, policy: Policy) -> None:
        self._policy = policy.copy()
        for member in self.members.values():
            member.adopt(self._policy)

    def snapshot(self) -> tuple[Policy, dict[str, Any]]:
        site = self._places.store(self._site)
        if all(it.watch.size_px for it in self.members.values()):
            # A lone robot that is given this image has yet to learn its own wiring.
            common = self.watch.site.store() | {"commissioned": False}
            own = {name: it.stored() for name, it in self.members.items()}
            site = site | {SITE_KEY: common, ROBOTS_KEY: self._stored | own}
        return self._policy, site

    def status(self) -> CrewStatus:
        members = self.members.values()
        commissioned = all(it.site.commissioned for it in members)
        return CrewStatus(commissioned, sum(it.arrivals for it in members), self._places.names)

    def scene(self) -> dict[str, Any]:
        robots = [{"name": name} | it.scene() for name, it in self.members.items()]
        lattice, occupants = self.traffic.lattice, []
        for it in self.traffic.planner.occupants:
            if lattice and it.at_px is not None and (it in self._obstacles or it.is_hidden(self._sensed_s)):
                radius_px = abs(lattice.to_picture(it.at_m + it.radius_m + it.spread_m) - it.at_px)
                occupants.append({"name": it.name, "spot": (it.at_px.real, it.at_px.imag, radius_px)})
        return navigate_scene(self.watch, self._places, ()) | {"robots": robots, "occupants": occupants}


def _is_at_edge(view: View, at_px: complex) -> bool:
    return clearance_px(view, at_px.real, at_px.imag) < EDGE_UNITS * view.unit_px
