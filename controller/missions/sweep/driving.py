"""One clean or errand at the runtime level: readings in, and the command for this tick out."""

import math

from numpy.random import Generator

from trundle.controller.behaviours.steer import steer
from trundle.controller.command import NO_COMMAND, Command
from trundle.controller.core.mission import Senses
from trundle.controller.failure import Code, Failure, GaveUp
from trundle.controller.locate.locator import reckon
from trundle.controller.missions.sweep.clean import Clean
from trundle.controller.missions.sweep.errands import NOT_FOUND
from trundle.controller.missions.sweep.in_view import InView
from trundle.controller.missions.sweep.methods import JOB
from trundle.controller.missions.sweep.modes import Cue, fire, stands
from trundle.controller.missions.sweep.tick import credit_sweeping, is_fenced, is_stuck, is_wary, sweep_tick
from trundle.controller.reflex.feel import halt
from trundle.controller.reflex.headway import Probe
from trundle.controller.reflex.reflex import COMMAND_TTL_S, Reflex
from trundle.controller.robot_spec import strays
from trundle.controller.world.coverage import JUMP_M, PAINT_M
from trundle.controller.world.home import Place
from trundle.hal.interfaces import Drive, Frame, RobotReading

HEMMED_IN_S = 60.0  # a robot that has felt something since is held by that, and not by its policy
LOOKING_S, LOOK_EVERY_S = 20.0, 0.3
TRAPPED = Failure(Code.STUCK, "The robot is trapped. Move it to open floor, and start again.")


class Driving:
    def __init__(self, clean: Clean, rng: Generator) -> None:
        self.command = NO_COMMAND
        self.moved_at: Place | None = None  # wheels that spin take the pose on from where it is stuck
        self._clean, self._sweeper, self._rng = clean, clean.sweeper, rng
        self._in_view = None if clean.sweeper.spec.has_encoders else InView()
        self._touched_s, self._stood_s = -math.inf, 0.0

    @property
    def wary(self) -> bool:
        return is_wary(self._sweeper.spec, self._sweeper.grid, self._sweeper.locator.pose)

    def see(self, frame: Frame) -> None:
        self._clean.chart.observations.note_frame(frame)
        if self._in_view:
            self._in_view.note(frame, self._sweeper.locator.raw)

    def reckon(self, reading: RobotReading, *, fenced: bool) -> None:
        spec, (feel, *_), _, locator, grid, *_ = self._sweeper
        reckon(locator, feel)
        if not strays(spec):
            self._clean.chart.observations.note_pose(reading.at_s, locator.raw)
        if reading.scan:
            self._clean.chart.observations.note_scan(reading.scan)
        feel.virtual_wall |= fenced and is_fenced(spec, grid, locator)
        feel.virtual_wall |= bool(self._in_view and self._in_view.is_leaving(locator.raw))

    def tick(self, senses: Senses) -> None:
        """With each reading. Raises GaveUp."""
        clean, sweeper, reflex = self._clean, self._sweeper, senses.reflex
        probe, elapsed_s = reflex.headway.probe, reflex.feel.elapsed_s
        if self._in_view and not stands(sweeper.plan):
            self._in_view.work(elapsed_s)
        if clean.must_stand:
            self._look_round(elapsed_s)
        elif probe and not (reflex.retreating or sweeper.reflex.contact.touched or stands(sweeper.plan)):
            self._probe(probe)
        else:
            sweep_tick(sweeper, reflex.touched, reflex.retreating, self._rng)
        clean.tend()
        clean.tally.seconds += elapsed_s
        self._note_headway(reflex, senses.now_s)

    def drive(self, now_s: float) -> Command:
        motion = self._sweeper.reflex.motion
        drive = Drive(float(motion.speed_m_s), float(motion.turn_rad_s), self._clean.wants_brushes)
        self.command = Command(drive, JOB, now_s + COMMAND_TTL_S)
        return self.command

    def _note_headway(self, reflex: Reflex, now_s: float) -> None:
        clean, sweeper = self._clean, self._sweeper
        if not reflex.headway.unfelt_s:
            self.moved_at = float(sweeper.locator.pose.x_m), float(sweeper.locator.pose.y_m)
        elif not sweeper.spec.caster and reflex.headway.probe:  # it may be anywhere since then
            self.moved_at = None
        self._touched_s = now_s if reflex.touched else self._touched_s
        if is_stuck(sweeper.plan, sweeper.reflex.contact) or clean.is_shut_in:
            raise GaveUp(*TRAPPED, blame=now_s - self._touched_s > HEMMED_IN_S)

    def _look_round(self, elapsed_s: float) -> None:
        halt(self._sweeper.reflex.motion)
        self._sweeper.locator.notes.due |= self._stood_s % LOOK_EVERY_S < elapsed_s
        self._stood_s += elapsed_s
        if self._stood_s > LOOKING_S:
            raise GaveUp(*NOT_FOUND)

    def _probe(self, probe: Probe) -> None:
        """Nothing has shown for a while that the robot moves. The plan is taken up afresh afterwards."""
        sweeper, spec = self._sweeper, self._sweeper.spec
        credit_sweeping(sweeper, PAINT_M, JUMP_M)
        fire(sweeper.plan, Cue.LEG_ENDED)
        steer(sweeper.reflex.motion, spec, 0.0 if probe.forward else math.pi, spec.cruise_m_s)
