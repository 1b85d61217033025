"""What navigating robots share: the camera's site, the places and the traffic."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

from numpy.random import Generator

from trundle.controller.command import NO_COMMAND
from trundle.controller.core.controller import Controller, Inputs, Outputs
from trundle.controller.core.mission import Progress, Senses
from trundle.controller.core.states import State
from trundle.controller.core.status import MissionStatus
from trundle.controller.core.vetting import vet_frame
from trundle.controller.learning.actions import FAST_M_S
from trundle.controller.learning.settings import Use
from trundle.controller.locate.camera.view import View, clearance_px
from trundle.controller.missions.navigate.methods import JOB
from trundle.controller.missions.navigate.mission import SITE_KEY
from trundle.controller.missions.navigate.orders import ORDERS
from trundle.controller.missions.navigate.scene import navigate_scene
from trundle.controller.missions.team.crew import ROBOTS_KEY, Crew, RobotEntry
from trundle.controller.missions.team.navigating.common_site import whole_site
from trundle.controller.missions.team.navigating.member import Member
from trundle.controller.store.policy import Policy
from trundle.controller.world.camera.occupant import Occupant
from trundle.controller.world.camera.places import Places
from trundle.controller.world.camera.site import Mounting
from trundle.controller.world.camera.site_watch import SiteWatch
from trundle.controller.world.traffic.traffic import Traffic
from trundle.controller.world.traffic.traveller import Traveller
from trundle.hal.interfaces import Drive

RUNAWAY_SHARE = 1.2  # of its commanded speed, that an unseen robot may truly be doing
BUSY_CELLS, FREE_CELLS = 70_000, 170_000  # of searching, on a tick with steering to do and on one without
EDGE_UNITS, GONE_S = 20.0, 2.0  # an obstacle that vanishes so near the edge of the view has left it
ROLLS_ON_S = 3.0  # for which an obstacle that vanishes elsewhere may go on at its speed
WITNESSES, WITNESS_UNITS, WITNESS_S = 2, 3.0, 0.2  # a camera can turn about one robot, but not about two


class CrewStatus(MissionStatus, frozen=True):
    commissioned: bool
    arrivals: int
    places: list[str]
    robots: dict[str, dict[str, Any]] = {}  # noqa: RUF012 - msgspec copies it


class NavigatingCrew(Crew):
    name, orders, at_once = JOB, ORDERS, 4
    members: dict[str, Member]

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
        super().__init__(policy, site, robots)
        self.watch = SiteWatch(mounting, site.get(SITE_KEY))
        self._places = Places(mounting.places, site)
        self._obstacles = [Occupant(*it) for it in obstacles.items()]
        travellers = [Traveller(it.name, mounting.body_radius_m) for it in robots]
        speed_m_s = min(FAST_M_S, max(it.limits.speed_m_s for it in robots))
        self.traffic = Traffic(travellers, self._obstacles, speed_m_s)
        self._unplaced: list[Occupant] = [*travellers]
        self.members = {}
        for robot, traveller in zip(robots, travellers, strict=True):
            own = self._stored_of(robot.name)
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
        self._sensed_s, self._elapsed_s, self._had_frame = math.inf, 0.0, False

    def sense(self, senses: Senses) -> None:
        self.watch.sense(senses)
        now_s, frame = senses.now_s, senses.frame
        view, lattice = self.watch.site.eye.fov, self.traffic.lattice
        self._elapsed_s, self._sensed_s = max(0.0, now_s - self._sensed_s), now_s
        for it in self._obstacles:
            if sighting := frame and vet_frame(self.frame_for(it.name, frame)).sighting:
                it.see(now_s, sighting, view.unit_px)
                if lattice:
                    it.place(lattice.view, lattice.lens)
            elif it.at_px is not None and now_s - it.seen_s > GONE_S and _is_at_edge(view, it.at_px):
                it.leave()
            if now_s - it.seen_s > ROLLS_ON_S:
                it.velocity_px_s = it.velocity_m_s = 0j
            it.may_have_gone(now_s, abs(it.velocity_m_s) * self._elapsed_s if it.is_hidden(now_s) else 0.0)

    def tick_robot(self, name: str, controller: Controller, inputs: Inputs) -> Outputs:
        member, common = self.members[name], self.watch.site
        # Sites are made anew for another size of picture, each from its own store.
        shares = member.watch.size_px == self.watch.size_px
        if shares:
            member.take_from(common, steers=inputs.frame is not None)
        outputs = controller.tick(inputs)
        if shares:
            doubts = member.site.unconfirmed is not common.unconfirmed and member.site.needs_confirming
            member.give_to(common, camera_stands=doubts and self._camera_stands(inputs.now_s))
        member.settle(running=controller.state is State.RUNNING)
        self._note_travel(member.traveller, controller, outputs.drive)
        return outputs

    def _note_travel(self, traveller: Traveller, controller: Controller, drive: Drive) -> None:
        """A robot that has lost its link may go on with its last command."""
        speed_m_s = abs(drive.speed_m_s)
        if controller.fault and controller.standstill.in_doubt and traveller.is_hidden(self._sensed_s):
            speed_m_s = controller.limits.speed_m_s
        traveller.may_have_gone(self._sensed_s, RUNAWAY_SHARE * speed_m_s * self._elapsed_s)

    def step(self, senses: Senses) -> Progress:
        travellers, now_s = self.traffic.planner.travellers, senses.now_s
        self._unplaced[:] = [it for it in self._unplaced if it.at_px is None]
        if any(it.changed_s == now_s for it in travellers):
            for member in self.members.values():
                member.watch.check.note_live(now_s)
        if not senses.frame or self._had_frame:  # a frame's own tick plans only if none is without
            steers = senses.frame or (self._had_frame and len(self.robots) > self.at_once)
            self.traffic.work(self.watch.site, now_s, BUSY_CELLS if steers else FREE_CELLS)
        self._had_frame = senses.frame is not None
        save, self.watch.unsaved = self.watch.unsaved, False
        return Progress(NO_COMMAND, save=save)

    def _camera_stands(self, now_s: float) -> bool:
        """Enough robots are seen where they were left."""
        witnesses, unit_px = 0, self.watch.site.eye.fov.unit_px
        for it in self.members.values():
            parked_px, seen = it.site.parked_px, it.traveller
            if parked_px and seen.at_px and now_s - seen.seen_s < WITNESS_S and not it.site.unconfirmed:
                witnesses += abs(seen.at_px - complex(*parked_px)) < WITNESS_UNITS * unit_px
        return witnesses >= WITNESSES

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
