"""A robot as the traffic knows it."""

import math

from trundle.controller.world.camera.occupant import Occupant
from trundle.controller.world.traffic.schedule import Schedule


class Traveller(Occupant):
    def __init__(self, name: str, radius_m: float) -> None:
        super().__init__(name, radius_m)
        # The robot's own mission keeps these up to date.
        self.goal_px: complex | None = None  # None: it does not make way, and others go round it
        self.rest_m = 0j  # where it would stand if it were stopped now
        self.way: complex | None = None  # that it would then face, while that is known
        self.speed_m_s = self.turn_rad_s = 0.0  # the most that it does
        self.is_testing = False  # it has a target, but is busy with test pulses
        # And the planner these.
        self.schedule: Schedule | None = None
        self.is_bound = False  # the schedule leads to the goal, and not just out of the way
        self.held_up: str | None = None  # why it does not
        self.walled_off = False  # there would be no way even on an empty floor
        self.due_s = math.inf  # when to plan for it next
        self.insisted = 0  # how often others were made to give way to it, on this trip

    def may_have_gone(self, now_s: float, travel_m: float) -> None:
        """Unseen, it stops. So it keeps no course, and is somewhere within reach of where it was."""
        if self.velocity_px_s and self.sweep_m and self.is_hidden(now_s):
            travel_m += abs(self.sweep_m[0] - self.at_m)
            self.velocity_px_s, self.velocity_m_s, self.sweep_m = 0j, 0j, [self.at_m]
        super().may_have_gone(now_s, travel_m)

    def head_for(self, goal_px: complex | None, now_s: float) -> None:
        if goal_px != self.goal_px:
            self.goal_px, self.held_up, self.walled_off, self.insisted = goal_px, None, False, 0
            self.lose_schedule(now_s)

    def lose_schedule(self, now_s: float) -> None:
        self.schedule, self.is_bound = None, False
        self.due_s = math.inf if self.goal_px is None else now_s
