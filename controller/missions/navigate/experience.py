"""What trips teach of the robot and the floor, under one guard."""

import contextlib
import dataclasses
import math
from typing import Annotated, Any, cast

import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from trundle.controller.behaviours.camera.adapting import Adapting
from trundle.controller.behaviours.camera.pilot import Pilot
from trundle.controller.command import Limits
from trundle.controller.learning.guard import FAILED, Guard, Judged
from trundle.controller.locate.camera.calibration import Calibration
from trundle.controller.locate.camera.handling import Handling
from trundle.controller.locate.camera.plain import Plain, from_plain, to_plain
from trundle.controller.world.camera.barriers import after_trip
from trundle.controller.world.camera.site import Site

WEAR_KEY, GOOD_KEY = "wear", "last_good"


class Gait(msgspec.Struct, frozen=True):
    """How the robot moves, which is the same under every camera."""

    turn_gain: Annotated[float, Meta(ge=0.25, le=4.0)]
    pull_rad_m: Annotated[float, Meta(ge=-3.0, le=3.0)]
    wear: list[Annotated[float, Meta(ge=-20.0, le=20.0)]] | None


class _Models(msgspec.Struct, frozen=True):
    lens: Plain
    handling: Plain
    wear: list[float] | None


# The good copy's table is never used, nor kept in flash: the referee has a better proven one.
_Learned = tuple[_Models, NDArray[np.float32] | None]


class Experience:
    def __init__(self, limits: Limits, stored: dict[str, Any]) -> None:
        self.adapting = Adapting(limits, stored.get(WEAR_KEY))
        self._limits = limits
        self._guard: Guard[_Learned] = Guard()
        self._borrowed: Gait | None = None
        self._stretches, self._verdict = 0, cast(_Learned | None, None)
        self._steps, self._lost_steps = 0, 0.0  # in this trip: all, and those that slow floor added
        with contextlib.suppress(ValueError, TypeError):
            models, pace = msgspec.convert(stored.get(GOOD_KEY), tuple[_Models, float])
            from_plain(Calibration(), models.lens), from_plain(Handling(), models.handling)
            self._guard.good = Judged((models, None), pace)

    def store(self, site: dict[str, Any]) -> dict[str, Any]:
        """That site data, with its own keys brought up to date."""
        good = self._guard.good
        own = {
            WEAR_KEY: self.adapting.model.store(),
            GOOD_KEY: good and [msgspec.to_builtins(good.learned[0]), good.pace],
        }
        return {key: value for key, value in (site | own).items() if value or key not in own}

    def forget(self) -> None:
        """It was all in terms of the old lens and wiring."""
        if self.adapting.model.worn:
            self.adapting = Adapting(self._limits)
        self._guard, self._verdict = Guard(), None

    def gait(self, site: Site) -> Gait | None:
        handling = site.eye.handling
        return (
            Gait(handling.turn_gain, handling.pull_rad_m, self.adapting.model.store())
            if site.commissioned
            else None
        )

    def borrow(self, gait: Gait) -> None:
        """From the next trip on, which may be after commissioning."""
        self._borrowed = gait

    def set_off(self, site: Site, pilot: Pilot) -> None:
        self._stretches, self._steps, self._lost_steps = site.eye.estimate.stretches, 0, 0.0
        if self._verdict:  # not before, so that what is saved at rest is never a copy on trial
            self._restore(site, pilot, self._verdict)
            self._verdict = None
        if gait := self._borrowed:
            site.eye.handling.turn_gain, site.eye.handling.pull_rad_m = gait.turn_gain, gait.pull_rad_m
            self.adapting, self._borrowed = Adapting(self._limits, gait.wear), None

    def note_floor(self, site: Site) -> None:
        estimate = site.eye.estimate
        if estimate.stretches != self._stretches:
            ends = (
                complex(estimate.stretch_x_px, estimate.stretch_y_px),
                complex(estimate.mark_x_px, estimate.mark_y_px),
            )
            estimate.dragging = site.slow_floor.learn(*ends, estimate.slowness)
            self._stretches = estimate.stretches
        self._steps += 1
        self._lost_steps += estimate.dragging * (1.0 - 1.0 / estimate.slowness)

    def end_trip(self, site: Site) -> None:
        site.barriers = after_trip(site.barriers)
        site.slow_floor.fade()

    def tells_of_policy(self) -> bool:
        return not (self._lost_steps or self.adapting.model.worn)

    def judge(self, site: Site, pilot: Pilot, pace: float | None) -> None:
        if pace is None:
            return
        if pace != FAILED:
            pace += math.log(1.0 - self._lost_steps / (1 + self._steps))
        eye, wear = site.eye, self.adapting.model.store()
        self._verdict = self._guard.report(
            pace, lambda: (_Models(to_plain(eye.lens), to_plain(eye.handling), wear), pilot.learner.q.copy())
        )

    def _restore(self, site: Site, pilot: Pilot, learned: _Learned) -> None:
        models, table = learned
        pilot.learner.q[:] = pilot.referee.good_q if table is None or self._guard.trying else table
        _overwrite(site.eye.lens, from_plain(Calibration(), models.lens))
        _overwrite(site.eye.handling, from_plain(Handling(), models.handling))
        self.adapting = Adapting(self._limits, models.wear)


def _overwrite(model: Calibration | Handling, new: Calibration | Handling) -> None:
    """In place, since routes and pilots hold it too."""
    for field in dataclasses.fields(model):
        setattr(model, field.name, getattr(new, field.name))
