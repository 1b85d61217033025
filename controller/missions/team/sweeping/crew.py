"""What several sweepers share: one clean, of which each knows all that is swept."""

import cmath
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np
from numpy.random import Generator

from trundle.controller.command import NO_COMMAND
from trundle.controller.core.controller import Controller, Inputs, Outputs
from trundle.controller.core.mission import Progress, Senses
from trundle.controller.core.orders import Start
from trundle.controller.locate.camera.overhead import Overhead
from trundle.controller.missions.sweep.clean import Clean
from trundle.controller.missions.sweep.methods import JOB
from trundle.controller.missions.sweep.status import Activity, SweepStatus
from trundle.controller.missions.team.crew import ROBOTS_KEY, Crew, RobotEntry
from trundle.controller.missions.team.sweeping.member import Member
from trundle.controller.missions.team.sweeping.peer import Peer, Role
from trundle.controller.missions.team.sweeping.shared_clean import SharedClean
from trundle.controller.robot_spec import RobotSpec
from trundle.controller.store.policy import Policy
from trundle.controller.world.home import PlainPose


class SweepingCrewStatus(SweepStatus, frozen=True):
    robots: dict[str, dict[str, Any]] = {}  # noqa: RUF012 - msgspec copies it


class SweepingCrew(Crew):
    name, orders, at_once, shares_work = JOB, Member.orders, 8, True
    members: dict[str, Member]

    def __init__(
        self,
        policy: Policy,
        site: dict[str, Any],
        robots: Sequence[RobotEntry],
        specs: Sequence[RobotSpec],
        rng: Generator,
        passes: int | None = None,
    ) -> None:
        super().__init__(policy, site, robots)
        peers = [Peer(it.name) for it in robots]
        self.members = {
            peer.name: Member(self._policy, self._stored_of(peer.name), spec, rng, passes, peer, peers)
            for peer, spec in zip(peers, specs, strict=True)
        }
        self._lead = self.members[robots[0].name]  # whose grid is shown, and whose estimate is given
        self._at_work: set[str] = set()  # on the clean. One that has only been sent to its dock is not
        self._took_part: dict[str, list[Clean]] = {}
        self._progress = self._seconds = 0.0
        self._stepped_s, self._was_at_work = 0.0, False

    @property
    def clean(self) -> Clean | None:
        return self._lead.clean

    def tick_robot(self, name: str, controller: Controller, inputs: Inputs) -> Outputs:
        member = self.members[name]
        before, outputs = member.clean, controller.tick(inputs)
        if member.clean and member.clean is not before:
            if not (self._at_work or self._was_at_work):
                self._begin_afresh(member)
            self._took_part.setdefault(name, []).append(member.clean)
        member.show(controller.state)
        if Start.verb() in controller.open_work.values():
            self._at_work.add(name)
        else:
            self._at_work.discard(name)
        return outputs

    def step(self, senses: Senses) -> Progress:
        members = [self.members[name] for name in self._took_part]
        cleaning = [it for it in members if it.peer.role in (Role.SWEEPING, Role.STANDING_BY)]
        done = [it for it in members if it.clean and it.clean.tally.done]
        leads = done or [it for it in cleaning if it.peer.lens]
        if leads and self._lead not in leads:
            self._lead = leads[0]
        for member in members:
            member.floor_is_done = bool(done) and not cleaning
        if self.clean and self._at_work:
            self._progress = max(self._progress, min(self.clean.tally.progress, 0.99 if cleaning else 1.0))
        if any(it.peer.role is not Role.PARKED for it in members):
            self._seconds += senses.now_s - self._stepped_s
        self._stepped_s, self._was_at_work = senses.now_s, bool(self._at_work)
        return Progress(NO_COMMAND)

    def snapshot(self) -> tuple[Policy, dict[str, Any]]:
        own = {name: it.memory.site for name, it in self.members.items()}
        return self._policy, self._site | {ROBOTS_KEY: self._stored | own}

    def status(self) -> SweepingCrewStatus:
        lead, cleans = self._lead.status(), [clean for it in self._took_part.values() for clean in it]
        activities = {it.status().activity for it in self.members.values()}
        coverage, swept_m2 = lead.estimated_coverage, lead.swept_m2
        if done := [it for it in cleans if it.tally.done]:
            coverage, swept_m2 = fmean(it.coverage for it in done), fmean(it.swept_m2 for it in done)
        return SweepingCrewStatus(
            activity=next((it for it in Activity if it in activities), None),
            progress=round(self._progress, 3),
            estimated_coverage=round(coverage, 3),
            swept_m2=round(swept_m2, 2),
            passes=lead.passes,
            driven_m=round(sum(it.driven_m for it in cleans), 2),
            sweeping_s=round(self._seconds, 1),
            charges=sum(it.tally.charges for it in cleans),
        )

    def scene(self) -> dict[str, Any]:
        """The lead's floor, with every robot's pose, dock and path carried onto it."""
        floor, lens = self._lead.scene()["floor"], self._lead.peer.lens
        robots = []
        for name, member in self.members.items():
            pose, dock = member.status().pose_m, member.clean and member.clean.chart.dock
            if lens and (own_lens := member.peer.lens) and name in self._took_part:
                pose, dock = pose and _carried(pose, own_lens, lens), dock and _carried(dock, own_lens, lens)
            elif member is not self._lead:
                continue
            robots.append({"name": name, "pose": pose, "dock": dock})
        paths_m = self.clean.theirs.paths_m if isinstance(self.clean, SharedClean) else []
        theirs = [it.astype(np.complex64).view(np.float32).reshape(-1, 2) for it in paths_m]
        return {"floor": floor | {"robots": robots, "their_paths_m": theirs, "dock": None}}

    def _begin_afresh(self, first: Member) -> None:
        self._lead, self._took_part, self._progress, self._seconds = first, {}, 0.0, 0.0
        for member in self.members.values():
            member.peer.forget_track(but_newest=member is first)


def _carried(pose: PlainPose, source: Overhead, to: Overhead) -> PlainPose:
    """From one robot's frame to another's, by way of the picture."""
    places = complex(*pose[:2]) + np.array([0j, cmath.rect(0.1, pose[2])])
    at_m, ahead_m = to.to_home(source.to_picture(places)).tolist()
    return round(at_m.real, 3), round(at_m.imag, 3), round(cmath.phase(ahead_m - at_m), 3)
