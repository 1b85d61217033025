"""A whole clean at the compiled level: the kernels run until the clean has something to tend."""

import math

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from trundle.controller.core.loop import TICK_S
from trundle.controller.failure import GaveUp
from trundle.controller.locate.locator import reckon
from trundle.controller.missions.sweep.clean import Clean
from trundle.controller.missions.sweep.homing import CHARGED, MOST_HAND_OVERS, HandOver
from trundle.controller.missions.sweep.memory import Memory
from trundle.controller.missions.sweep.modes import Mode, is_planless
from trundle.controller.missions.sweep.sweeper import Sweeper
from trundle.controller.missions.sweep.tick import is_stuck
from trundle.controller.robot_spec import RobotSpec
from trundle.sim.compiler import compiled
from trundle.sim.dock import SeekDock, on_contacts
from trundle.sim.room.world import RoomWorld, advance, sees_dock
from trundle.sim.sweep.episodes import is_over, run_floor
from trundle.sim.sweep.outlook import Outlook


class CompiledClean:
    """The sweeper and the world are lowered ones. Time on the dock is not counted."""

    def __init__(
        self,
        sweeper: Sweeper,
        world: RoomWorld,
        rngs: tuple[Generator, Generator],
        memory: Memory | None,
        limits: tuple[float, float],
        trace: NDArray[np.float64] | None = None,
        rooms: tuple[str, ...] = (),
    ) -> None:
        """Without a memory it makes one pass, and keeps no map. The limits are those of `is_over`."""
        self.sweeper, self.world, self._rngs, self._memory, self._limits = (
            sweeper,
            world,
            rngs,
            memory,
            limits,
        )
        self.mode_steps, self.battery_s, self.docked = np.zeros(len(Mode)), math.inf, False
        self._trace = np.zeros((0, 3)) if trace is None else trace
        self._flat_s, self._off_m, self._ran = math.nan, 0.0, False
        self.clean: Clean | None = None
        self.outlook = Outlook(world, rngs[0]) if world.spec.has_lidar or world.spec.has_camera else None
        if memory and not is_planless(sweeper.plan):
            docked = on_contacts(world.dock, world.body) if world.dock.fitted else None
            self.clean = memory.begin(sweeper, rooms, docked=docked, pose=None)

    @property
    def done(self) -> bool:
        return bool(self.clean.tally.done if self.clean else self.sweeper.plan.mode == Mode.DONE)

    def run(self) -> None:
        """Until the clean ends, or asks for a choice."""
        sweeper, world, clean, run = self.sweeper, self.world, self.clean, compiled(run_floor)
        plan, tries = sweeper.plan, 0
        if math.isnan(self._flat_s):
            self._flat_s = self.battery_s
        while True:
            try:
                while clean and clean.busy:
                    if self.outlook and sweeper.locator.notes.due:
                        self.outlook.look(world, sweeper.locator.raw, clean.chart.observations)
                    clean.tend()
            except GaveUp:
                return
            if (
                plan.asking
                or (self._ran and is_over(world, *self._limits))
                or world.score.seconds > self._flat_s
            ):
                return
            if is_stuck(plan, sweeper.reflex.contact) or (self.done and not (clean and world.dock.fitted)):
                return
            battery = (
                1.0 if self.battery_s == math.inf else (self._flat_s - world.score.seconds) / self.battery_s
            )
            if (
                clean
                and not plan.homing
                and (self.done or (world.dock.fitted and clean.must_charge(battery)))
            ):
                clean.head_home()
            elif clean and plan.mode == Mode.ARRIVED:
                tries += 1
                if not self._seek_dock(clean):
                    if tries >= MOST_HAND_OVERS:
                        return
                    clean.feel_for_dock()
                    continue
                if self.outlook:
                    self.outlook.look(world, sweeper.locator.raw, clean.chart.observations)
                self._off_m, tries = clean.chart.localiser.meet_dock(), 0
                if self.done:
                    self.docked = True
                    return
                self._flat_s, clean.tally.charges = (
                    world.score.seconds + CHARGED * self.battery_s,
                    clean.tally.charges + 1,
                )
                clean.leave_dock()
            else:
                world.score.brushing = not clean or clean.wants_brushes
                run(sweeper, world, *self._limits, self.mode_steps, self._trace, *self._rngs)
                self._ran = True

    def conclude(self) -> None:
        """Add this clean to the memory."""
        if self.clean and self._memory and self.done and self.docked == self.world.dock.fitted:
            self._memory.conclude(self.clean, self._off_m)
            self._memory.settle()

    def _seek_dock(self, clean: Clean) -> bool:
        world, feel, seeking, hand_over = (
            self.world,
            self.sweeper.reflex.feel,
            SeekDock(),
            HandOver(self.sweeper),
        )
        while not on_contacts(world.dock, world.body):
            blocked = feel.bump_left or feel.bump_right or feel.cliffs or feel.virtual_wall
            motion = seeking.steer(world.dock, world.body, in_sight=sees_dock(world), blocked=bool(blocked))
            compiled(advance)(world, *motion, 2.5 * TICK_S, feel, self._rngs[0])
            reckon(self.sweeper.locator, feel)
            if hand_over.has_failed(2.5 * TICK_S):
                return False
        world.body.speed_m_s = world.body.turn_rad_s = 0.0
        return True


def one_pass_memory(spec: RobotSpec) -> Memory | None:
    """An exact pose needs no map, and without one the kernels never have to stop."""
    return Memory({}, passes=1) if spec.drifts else None
