"""What a sweeper remembers between cleans, how each clean begins from that, and how it adds to it."""

import cmath
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from trundle.controller.missions.sweep.charting import Charting
from trundle.controller.missions.sweep.clean import Clean
from trundle.controller.missions.sweep.draft import DRAFT_KEY, Draft, stored_draft
from trundle.controller.missions.sweep.scope import Scope
from trundle.controller.missions.sweep.sweeper import Sweeper
from trundle.controller.missions.sweep.tally import Tally
from trundle.controller.robot_spec import strays
from trundle.controller.world.fence import STUCK_M, ZONES_KEY, Zone, stored_zones, zone_fence
from trundle.controller.world.home import (
    HOME_KEY,
    MAX_STUCK,
    MEMORY_CLEANS,
    NO_ROWS,
    ON_THE_DOCK,
    STUCK_KEY,
    Home,
    Place,
    PlainPose,
    stored_home,
    stored_stuck,
)
from trundle.controller.world.room_names import renamed
from trundle.controller.world.rooms import RoomFinder
from trundle.controller.world.survey import driven_floor, fits_in_flash, surveyed, thinned

WHEELS_KEY, SPUN_KEY = "wheels", "wheels_measured"  # 0.2.0 kept wheels that it had never measured
WHEEL_LIMITS = {"pull_rad_m": (-0.2, 0.2), "turn_scale": (0.75, 1.25)}
DOCKED_M, PLAN_DOCK_M, RESTARTED_M = 0.04, 0.12, 0.1  # deviations of the pose that a clean begins with
GOOD_DAY_M = 0.6  # the most that the pose may turn out to be off by on the dock, for the map to be kept
CLEAR_OF_DOCK_M = 1.0  # a nearer place to avoid would shut the robot out


def stored_wheels(site: dict[str, Any]) -> dict[str, float]:
    wheels = site[WHEELS_KEY] if isinstance(site.get(WHEELS_KEY), dict) else {}
    return {
        name: wheels[name]
        for name, (low, high) in WHEEL_LIMITS.items()
        if isinstance(wheels.get(name), float) and low <= wheels[name] <= high
    }


class Memory:
    def __init__(self, site: dict[str, Any], zones: Sequence[Zone] = (), passes: int | None = None) -> None:
        self.home, self.draft, self.stuck = stored_home(site), stored_draft(site), stored_stuck(site)
        self._site, self._passes = site, passes
        self.fixed_zones, self.drawn_zones = zones, stored_zones(site)  # the config's, and an order's
        self._fence()
        self.room_names = sorted(self.home.room_names()) if self.home else []
        self._unstored = False
        self._new: tuple[Home, RoomFinder] | None = None
        self._unconcluded: Clean | None = None
        self._cut_short = False  # nobody waits for the new map now, so the next save must

    @property
    def site(self) -> dict[str, Any]:
        if self._cut_short:
            self.settle()
        if self._unstored:  # not sooner, since it takes a few milliseconds and a stop must not wait
            self._put(DRAFT_KEY, self.draft and self.draft.store())
            self._unstored = False
        return self._site

    def begin(
        self, sweeper: Sweeper, rooms: tuple[str, ...] | None, *, docked: bool | None, pose: PlainPose | None
    ) -> Clean:
        """It goes on with an unfinished clean, unless other rooms are asked for. None is for an errand."""
        self.settle()
        home, draft, spec = self.home, self.draft, sweeper.spec
        numbers = home.room_names() if home else {}
        if draft and not numbers.keys() >= {*draft.rooms}:
            draft = None
        if draft and rooms is None:
            pose = pose or draft.pose
        if draft is None or rooms not in ((), draft.rooms):
            dock = (home.dock if home else ON_THE_DOCK if docked else None) if docked is not None else None
            draft = Draft(
                home.walls if home else NO_ROWS,
                NO_ROWS,
                pose if home else None,
                dock,
                home and home.axis_rad,
                rooms or (),
                Tally(),
            )
        blank = not len(draft.walls.places)
        deviation_m = 0.0 if blank else RESTARTED_M
        if docked and (draft.dock or blank):
            draft = draft._replace(pose=draft.dock or ON_THE_DOCK, dock=draft.dock or ON_THE_DOCK)
            deviation_m = 0.0 if blank else PLAN_DOCK_M if home and not home.cleans else DOCKED_M
        elif blank:
            draft = draft._replace(pose=(0.0, 0.0, 0.0))
        elif spec.has_lidar:  # which can find it, and can check a pose only against a finished map
            draft = draft._replace(pose=draft.pose if home else None)
        elif docked is None and self.fences and not draft.pose:  # its own starting spot stands for a dock
            draft = draft._replace(pose=home.dock if home else (0.0, 0.0, 0.0))
        wheels = stored_wheels(self._site) if spec.drifts and not spec.has_gyro else {}
        for name, value in wheels.items():
            setattr(sweeper.locator.belief, name, value)
        knows_wheels = bool(wheels and self._site.get(SPUN_KEY))
        sweeper.behaviours.spin.due = strays(spec) and not (spec.has_gyro or knows_wheels)
        chart = Charting(
            spec, sweeper.locator, home, draft, deviation_m, knows_wheels=knows_wheels, docked=bool(docked)
        )
        stuck = [zone_fence([it[:2]], STUCK_M) for it in self.stuck]
        scope = Scope(home, [numbers[it] for it in draft.rooms], self.fences, stuck)
        clean = self._new_clean(sweeper, chart, scope, draft)
        if docked:
            clean.leave_dock()
        return clean

    def keep_draft(self, draft: Draft | None) -> None:
        self.draft, self._unstored = draft, True

    def forget_pose(self) -> bool:
        """Of the unfinished clean. True if it had one."""
        if not (self.draft and self.draft.pose):
            return False
        self.keep_draft(self.draft._replace(pose=None))
        return True

    def rename(self, room: str, name: str, clean: Clean | None) -> None:
        before, home = self.home.room_names() if self.home else {}, renamed(self.home, room, name)
        names = {number: it for it, number in home.room_names().items()}

        def now(rooms: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(sorted(names.get(before.get(it, 0), it) for it in rooms))

        self.keep_home(home)
        self._new = self._new and (self._new[0]._replace(names=home.names), self._new[1])
        if self.draft:
            self.keep_draft(self.draft._replace(rooms=now(self.draft.rooms)))
        if clean:
            clean.rooms = now(clean.rooms)

    def keep_wheels(self, sweeper: Sweeper) -> None:
        if sweeper.spec.drifts and not (sweeper.spec.has_gyro or sweeper.behaviours.spin.due):
            self._put(SPUN_KEY, True)
            self._put(
                WHEELS_KEY, {name: float(getattr(sweeper.locator.belief, name)) for name in WHEEL_LIMITS}
            )

    def keep_home(self, home: Home) -> None:
        self.home, self.room_names = home, sorted(home.room_names())
        self._put(HOME_KEY, home.store())

    def keep_zones(self, zones: Sequence[Zone]) -> None:
        self.drawn_zones = zones
        self._put(ZONES_KEY, [[list(corner) for corner in it] for it in zones])
        self._fence()

    def keep_stuck(self, clean: Clean, here: Place) -> None:
        dock = clean.chart.dock
        if not clean.chart.adrift and dock and math.dist(here, dock[:2]) > CLEAR_OF_DOCK_M:
            self.stuck = [*self.stuck, (round(here[0], 2), round(here[1], 2), MEMORY_CLEANS)][-MAX_STUCK:]
            self._put(STUCK_KEY, self.stuck)

    def holds_on_map(self, clean: Clean, off_m: float) -> bool:
        """The clean's pose will, once it is concluded. A first map is moved to the dock's frame."""
        dock = clean.chart.dock
        moved = dock and not self.home and not np.allclose(dock, ON_THE_DOCK, atol=0.01)
        return off_m <= GOOD_DAY_M and not moved and clean.chart.is_of_home

    def conclude(self, clean: Clean, off_m: float) -> None:
        """The floor is done, and the pose turned out to be off by that much. Then call `has_settled`."""
        chart, home = clean.chart, self.home
        self.keep_draft(None)
        if off_m > GOOD_DAY_M or not chart.is_of_home:
            return
        self.keep_wheels(clean.sweeper)
        self.stuck = [(x, y, cleans - 1) for x, y, cleans in self.stuck if cleans > 1]
        self._put(STUCK_KEY, self.stuck)
        walls, track, axis_rad = chart.walls, chart.track.chosen(slice(clean.tally.first_row)), chart.axis_rad
        dock = chart.dock or (home.dock if home else (0.0, 0.0, 0.0))
        if chart.dock and not home:  # it may have begun anywhere
            turn = cmath.rect(1.0, math.pi - dock[2])
            walls, track = (it.moved(turn, -turn * complex(*dock[:2])) for it in (walls, track))
            dock, axis_rad = ON_THE_DOCK, None if axis_rad is None else axis_rad + cmath.phase(turn)
        driven = driven_floor(track.places, float(clean.sweeper.spec.width_m), home)
        walls, floor = surveyed(home, walls, driven, whole=not clean.rooms)
        walls = thinned(walls) if clean.sweeper.spec.has_lidar else walls
        if len(walls.places) and fits_in_flash(driven):
            cleans, names = (home.cleans, home.names) if home else (0, {})
            self._new = (
                Home(walls, floor, floor, dock, axis_rad, cleans + 1, names),
                RoomFinder(floor, walls.places),
            )
            if home is None:  # as one room, in case it is switched off before they are found
                self.keep_home(self._new[0]._replace(rooms=floor._replace(cells=np.sign(floor.cells))))

    def cut_short(self, unconcluded: Clean | None) -> None:
        """The work has ended early. What is left of its map is made later, since a stop must not wait."""
        self._cut_short, self._unconcluded = True, unconcluded or self._unconcluded

    def tend(self) -> None:
        """Called on every tick. What a save would finish is finished here too, so that a replay agrees."""
        if not self.has_settled() and self._cut_short:
            self.settle()

    def settle(self) -> None:
        while not self.has_settled():
            pass

    def has_settled(self) -> bool:
        if clean := self._unconcluded:
            self._unconcluded = None
            self.conclude(clean, 0.0)
        if self._new and (rooms := self._new[1].advance()):
            self.keep_home(self._new[0]._replace(rooms=rooms))
            self._new = None
        self._cut_short &= self._new is not None
        return self._new is None

    def _new_clean(self, sweeper: Sweeper, chart: Charting, scope: Scope, draft: Draft) -> Clean:
        return Clean(sweeper, chart, scope, draft, self._passes)

    def _fence(self) -> None:
        self.fences = [zone_fence(it) for it in (*self.fixed_zones, *self.drawn_zones)]

    def _put(self, key: str, value: Any) -> None:
        """Into a new dict, since the old one may be on its way to flash."""
        self._site = {name: it for name, it in (self._site | {key: value}).items() if it or name != key}
