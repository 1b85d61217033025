"""Features at random together, through the real drivers in virtual time. Every tick keeps the promises."""

import cmath
import math
from functools import partial

import numpy as np
import pytest

from trundle.controller.core.loop import TICK_S
from trundle.controller.core.states import BUSY, State
from trundle.controller.missions.navigate.orders import KeepOut
from trundle.sim.room.floor import BORDER, CELL_M, STAIRS, new_floor
from trundle.sim.room.world import new_world
from trundle.sim.simulator import Simulator
from trundle.sim.stairwell import Stairwell
from trundle.tools.benchmarks.hazards import pixel
from trundle.tools.labs.wired import CAMERAS, RANGER, ROBOTS, Wired
from trundle.tools.missions import wiring
from trundle.tools.store.flash_sync import FlashSync
from trundle.tools.store.images import open_image
from trundle.tools.sweep.wiring import Wiring, spec_of

SET_UPS = [
    {"job": "sweep", "robot": it} for it in (ROBOTS["roomba"], RANGER, ROBOTS["link"], ROBOTS["roomba"])
] + [
    {"job": "navigate", "robot": robot, "camera": {"driver": camera, "port": "camera"}}
    for robot in ROBOTS.values()
    for camera in CAMERAS
]
BOX_M, BOX_HALF_M = 0.3 - 0.3j, 0.15


class Life(Wired):
    """A robot with a flash image, an owner who meddles, and one sensor that will misbehave."""

    def __init__(self, seed, folder):
        self.random, self.path, self.flash = np.random.default_rng(seed), folder / "robot.flash", None
        self.goal = self.trouble = self.target = None
        self.anchor, self.pushed_s, self.calibrated = None, 0.0, False
        self.spoil = {"robot": lambda it: it, "camera": lambda it: it}
        super().__init__(SET_UPS[seed % len(SET_UPS)], seed)
        self.body, self.navigates = self.rig.body, self.config.job == "navigate"
        self.roomba = self.config.robot.driver == "roomba"
        self.leave(State.BOOTING, 10)
        if self.navigates:
            corners = tuple(pixel(self, BOX_M + BOX_HALF_M * 1j**turn * (1 + 1j)) for turn in range(4))
            self.step(KeepOut("the test", polygons_px=(corners,)))
            if self.roomba:
                self.rig.stairwell = Stairwell(0.5 + 0.4j, self.random.uniform(0.3, 1.2), math.pi / 2)

    def launch(self, policy=None, site=None):
        if self.flash:
            assert self.flash.close(self.job) is None
        factory = partial(wiring(self.config.job).factory_policy, self.config)
        self.flash = FlashSync(self.path, self.config.job, factory, 120.0)
        super().launch(self.flash.policy, self.flash.site)
        self.flash.create().result()
        for section, device in (("robot", self.loop._robot), ("camera", self.loop._camera)):
            if device:
                device.poll = lambda now_s, poll=device.poll, section=section: (
                    (it := poll(now_s)) and self.spoil[section](it)
                )

    def step(self, *orders):
        arrivals = getattr(self.job.status(), "arrivals", None)
        inputs, outputs = self.loop.step(orders)
        at_rest = self.controller.state not in BUSY
        self.flash.after_tick(self.job, outputs.progress, inputs.now_s, at_rest=at_rest)
        if hasattr(self, "body"):
            self.check(outputs, arrived=getattr(self.job.status(), "arrivals", None) != arrivals)
        return outputs.refusals

    def check(self, outputs, arrived):
        body, truth, controller = self.body, self.rig.truth(), self.controller
        at_m = complex(body.x_m, body.y_m)
        assert not truth["fell"]
        assert not outputs.progress.blame
        if self.anchor is None or abs(at_m - self.anchor) > 0.1 or controller.state not in BUSY:
            self.anchor, self.pushed_s = at_m, 0.0
        self.pushed_s += TICK_S * any(outputs.drive[:2])
        assert self.pushed_s < 60
        if controller.stopped:
            assert abs(body.speed_m_s) < 0.03 and abs(body.turn_rad_s) < 0.3
        if self.navigates:
            assert max(abs((at_m - BOX_M).real), abs((at_m - BOX_M).imag)) > BOX_HALF_M
            if self.job.watch.size_px:
                assert self.job.site.commissioned >= self.calibrated
                self.calibrated = self.job.site.commissioned
            assert not self.job.site.needs_confirming or self.trouble in ("frozen picture", "look-alike")
            if arrived and self.trouble not in ("frozen picture", "look-alike"):
                assert math.dist(truth["position_px"], self.target) < 5
        elif any((it.verb, it.outcome) == ("start", "done") for it in outputs.events):
            assert truth["coverage"] > 0.6

    def give_work(self):
        if self.controller.state is State.FAULT:
            self.order("reset")
        elif self.controller.state is State.PAUSED or not self.navigates:
            self.order("start")
        elif self.asks:
            self.order("confirm")
        elif self.controller.state is State.IDLE:
            self.target = pixel(
                self, complex(self.random.uniform(-1.2, 1.2), self.random.uniform(-0.75, 0.75))
            )
            self.order("goto", self.target)

    def meddle(self):
        deed = self.random.choice(["pause", "stop", "restart", "flash", "dock"])
        if deed == "restart":
            self.order("shut_down")
            self.run(0.6)
            self.launch()
        elif deed == "flash":
            with open_image(self.path, write=True) as image:
                policy = image.policy().copy()
                policy.table[0, 0] += 1
                image.install(policy)
        elif deed != "dock" or not self.navigates:  # a robot that docks itself knows of no keep-out
            self.order(deed)

    def misbehave(self):
        wheels = getattr(self.config.robot, "counts_per_m", None)
        kinds = ["stuck bumper", "beached", "silence"] + ["glitching encoder", "dead encoder"] * bool(wheels)
        kinds += ["stuck cliff", "flat battery"] * self.roomba + [
            "frozen picture",
            "look-alike",
        ] * self.navigates
        self.trouble, first = self.random.choice(kinds), {}

        def around(**changes):
            return lambda it: it._replace(around=it.around._replace(**changes))

        def left_wheel(change):
            return lambda it: it._replace(wheels_m=(change(it.wheels_m[0]), it.wheels_m[1]))

        if self.trouble == "beached":
            self.body.speed_m_s = self.body.turn_rad_s = 0.0
            self.rig.move = lambda speed_m_s, turn_rad_s, for_s: (speed_m_s * for_s, turn_rad_s * for_s)
        elif self.trouble == "silence":
            self.ports["robot"].wire.disturb(drop=1.0, towards="host")
        elif self.trouble == "frozen picture":
            self.spoil["camera"] = lambda it: it._replace(sighting=first.setdefault("seen", it.sighting))
        elif self.trouble == "look-alike":
            self.spoil["camera"] = lambda it: (
                it.sighting
                and it._replace(
                    sighting=it.sighting._replace(
                        x_px=40 + self.random.normal(0, 0.2), y_px=40, heading_rad=0.0
                    )
                )
            )
        else:
            self.spoil["robot"] = {
                "stuck bumper": around(bumps=(True, False)),
                "stuck cliff": around(cliffs=(False, False, True, False)),
                "flat battery": lambda it: it._replace(battery=24.3),
                "dead encoder": left_wheel(lambda it: first.setdefault("wheel", it)),
                "glitching encoder": left_wheel(lambda it: it + 1.82 * (self.random.random() < 0.02)),
            }[self.trouble]

    def live(self, seconds):
        trouble_s = self.random.uniform(0.3, 0.6) * seconds
        for second in range(seconds):
            if self.trouble is None and second > trouble_s:
                self.misbehave()
            self.meddle() if self.random.random() < 0.08 else self.give_work()
            self.run(self.random.uniform(0.5, 1.5))
        assert self.flash.close(self.job) is None


@pytest.fixture(autouse=True)
def _stairs_for_a_sweeping_roomba(monkeypatch):
    def room(self, config, rng):
        kinds = np.zeros((90, 80), np.uint8)
        if config.robot.driver == "roomba":
            x, y = np.indices(kinds.shape)
            kinds[np.abs(np.angle((x - 55 + 1j * (y - 45)) * cmath.rect(1, -rng.uniform(0, 1.5)))) < 0.8] = (
                STAIRS
            )
        floor = new_floor(kinds)
        dock = BORDER * CELL_M + 0.6, BORDER * CELL_M + 0.6, rng.uniform(0, math.tau)
        return Simulator(rng, room=new_world(floor, spec_of(config), dock, rng))

    monkeypatch.setattr(Wiring, "emulated_rig", room)


@pytest.mark.parametrize("seed", range(len(SET_UPS)))
def test_every_tick_keeps_the_promises(seed, tmp_path):
    life = Life(seed, tmp_path)
    life.live(100)
    assert life.trouble and (life.calibrated or life.rig.truth()["coverage"] > 0.05)
