"""A simulated sweeper's lidar or camera, at each level."""

from numpy.random import Generator

from trundle.controller.locate.observations import Observations
from trundle.controller.locate.pose import Pose
from trundle.sim.lidar import SimLidar
from trundle.sim.room.world import RoomWorld
from trundle.sim.simulator import Simulator
from trundle.sim.sweep.overhead import HIDDEN_SHARE, Overhead, hang_camera

FRAMES = 4


class Outlook:
    def __init__(
        self,
        world: RoomWorld,
        rng: Generator,
        *,
        troubled: bool = True,
        size_px: tuple[int, int] = (640, 480),
    ) -> None:
        """A robot with neither draws nothing from `rng`. Unless `troubled`, each sees everything."""
        self._rng, spec = rng, world.spec
        self.lidar = SimLidar(world.floor, rng, troubled=troubled) if spec.has_lidar else None
        self.overhead: Overhead | None = None
        if spec.has_camera:
            self.overhead = hang_camera(world.floor, rng, size_px, HIDDEN_SHARE * troubled)

    def simulator(self, world: RoomWorld, rng: Generator) -> Simulator:
        if overhead := self.overhead:
            simulator = Simulator(rng, room=world, camera=overhead.camera, camera_at_m=overhead.at_m)
            simulator.motors, simulator.hidden = None, lambda: overhead.hides(world.body)
        else:
            simulator = Simulator(rng, room=world)
        simulator.lidar, simulator.has_encoders = self.lidar, bool(world.spec.has_encoders)
        return simulator

    def look(self, world: RoomWorld, raw: Pose, observations: Observations) -> None:
        """At the compiled level: once for each keyframe, with no delay, and with no motion in a scan."""
        now_s = float(world.score.seconds)
        observations.stand(now_s, raw)
        if self.lidar:
            observations.note_scan(self.lidar.snapshot(world.body, now_s))
        if self.overhead:
            for _ in range(FRAMES):
                observations.note_frame(self.overhead.snapshot(world.body, now_s, self._rng))
