"""Several robots as their user meets them: the config, the command line, real drivers and the client."""

import tomllib
from pathlib import Path

import numpy as np
import pytest

from tests.processes import wait_for
from trundle.controller.core.loop import TeamLoop
from trundle.controller.core.states import BUSY, State
from trundle.controller.missions.orders import Goto
from trundle.hal.video.marker import parse_marker
from trundle.hal.video.tag import Tag
from trundle.hal.video.tracker import trackers_for
from trundle.sim.body import Body
from trundle.sim.clock import VirtualClock
from trundle.sim.emulators.wire import WirePort
from trundle.sim.team.arena import ceiling_camera
from trundle.sim.team.drill import circle
from trundle.sim.video.render import Optics, Renderer
from trundle.tools.api import NoAnswer, Refused, connect
from trundle.tools.assembly import make_controller
from trundle.tools.bringup.emulate import team_emulators
from trundle.tools.config_file import parse_config
from trundle.tools.missions import wiring
from trundle.tools.running.devices import open_team
from trundle.tools.store.policies import factory_policy

REAL = """\
job = "navigate"
flash = "lab.flash"
[camera]
driver = "pixy2"
port = "camera"
[navigate.places]
desk = [500, 120, 90]
[[robot]]
name = "ada"
marker = "12"
driver = "arduino-bridge"
port = "robot-ada"
wheel_base_m = 0.2
counts_per_m = 9400
[[robot]]
name = "bo"
marker = 13
driver = "roomba"
port = "robot-bo"
"""
SIM = REAL.replace('"pixy2"', '"sim"\nstale_s = 2')
SIM = SIM.replace('"arduino-bridge"', '"sim"\nstale_s = 2').replace('"roomba"', '"sim"\nstale_s = 2')
OWN = """\
import cmath
from trundle.tools.api import Frame, RobotReading, Sighting

SIMULATED = True
POSES = {"ada": [100 + 240j, 0.0], "bo": [540 + 240j, 3.0]}


class Device:
    def __init__(self, name=None):
        self.pose = POSES.get(name)

    def poll(self, now_s):
        if self.pose:
            return RobotReading(now_s)
        seen = (Sighting(at.real, at.imag, -heading) for at, heading in POSES.values())
        return Frame(now_s, 640, 480, markers=dict(zip(("12", "13"), seen)))

    def drive(self, drive, now_s):
        if drive.trim.left_sign == drive.trim.right_sign:
            self.pose[1] += 0.02 * drive.turn_rad_s
            self.pose[0] += cmath.rect(2.4 * drive.speed_m_s, -self.pose[1])

    def close(self):
        pass


def open_robot(keys, make_port):
    return Device(keys.name)


def open_camera(keys, make_port):
    return Device()
"""


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"bo"', '"ADA"', "same name"),
        ("= 13", '= "21"', "same marker"),
        ("= 13", '= "11"', "equal neighbours"),
        ("robot-bo", "./robot-ada", "same port"),
        ("robot-bo", "camera", "same port"),
        ("marker = 13\n", "", "[[robot]] 2 has no marker"),
        ('"pixy2"', '"link"', "one marker"),
        ('"roomba"', '"sim"', "both drivers"),
        ("[camera]", '[mqtt]\nurl = "mqtt://127.0.0.1"\n[camera]', "[mqtt]"),
        ("[navigate.places]", '[navigate]\nobstacles = [{marker = "12"}]\n[navigate.places]', "same marker"),
    ],
)
def test_a_bad_team_is_refused_before_anything_is_opened(cli, old, new, words):
    Path("lab.toml").write_text(REAL.replace(old, new))
    cli("run", "lab.toml", "--goto", "ada=100,100").assert_refused(words)
    assert [it.name for it in Path().iterdir()] == ["lab.toml"]


@pytest.mark.parametrize(
    ("target", "words"),
    [("bo=shelf", "Unknown place"), ("cy=desk", "Unknown robot"), ("desk", "which robot")],
)
def test_one_bad_order_starts_nobody(cli, target, words):
    Path("lab.toml").write_text(SIM)
    cli("run", "lab.toml", "--virtual-time", "--goto", "ada=100,100", "--goto", target).assert_refused(words)
    assert not Path("lab.flash").exists()


def test_a_run_replays_and_the_next_needs_no_commissioning(cli):
    Path("lab.toml").write_text(SIM)
    run = "run", "lab.toml", "--virtual-time", "--json"
    report = cli(*run, "--goto", "ada=150,240", "--goto", "bo=desk", "--record", "run.mcap").json
    assert report["robots"]["bo"]["position_px"] == pytest.approx([500, 120], abs=8)
    assert cli("replay", "run.mcap", "--json").json["identical"]
    report = cli(*run, "--for", "0.5").json
    assert [it["commissioned"] for it in report["robots"].values()] == [True, True]
    Path("lab.toml").write_text(SIM.replace('"bo"', '"cy"'))
    report = cli(*run, "--patrol", "ada=400,240", "--patrol", "400,300", "--laps", "1").json
    assert [(it["commissioned"], it["arrivals"]) for it in report["robots"].values()] == [
        (True, 2),
        (False, 0),
    ]
    checks = [it["check"] for it in cli("doctor", "lab.toml", "--for", "0.5", "--json").json["checks"]]
    assert {"ada marker", "cy marker", "cy robot"} <= {*checks}


def test_one_file_of_own_drivers_serves_them_all(cli):
    Path("world.py").write_text(OWN)
    own = REAL.replace('"pixy2"', '"world.py"').replace('"arduino-bridge"', '"world.py"')
    Path("lab.toml").write_text(
        own.replace('"roomba"', '"world.py"\nwheel_base_m = 0.2').replace("counts", "#")
    )
    report = cli(
        "run", "lab.toml", "--virtual-time", "--json", "--goto", "ada=540,240", "--goto", "bo=100,240"
    ).json
    assert report["robots"]["ada"]["position_px"] == pytest.approx([540, 240], abs=8)


def test_unlike_boards_swap_sides_under_a_pixy2_through_their_drivers():
    config, rng, clock = (
        parse_config(tomllib.loads(REAL), Path("lab.toml")),
        np.random.default_rng(0),
        VirtualClock(),
    )
    arena = wiring(config.job).team_rig(config, rng)
    ports = {name: WirePort(name, it, clock, 0) for name, it in team_emulators(config, arena).items()}
    team, targets_m = make_controller(config, factory_policy("navigate"), {}, 0), {"ada": -1, "bo": 1}
    with open_team(config, rng, lambda name, baud: ports[Path(name).name]) as devices:
        loop, nearest_m = TeamLoop(team, *devices, clock), []
        while team.state is State.BOOTING:
            loop.step()
        orders = [Goto("the test", arena.pixel_of(it), robot=name) for name, it in targets_m.items()]
        assert loop.step(orders)[1].refusals == [None, None]
        while team.state in BUSY:
            loop.step()
            nearest_m.append(arena.nearest_m())
    assert not (team.fault or team.failure) and min(nearest_m) > 0.3
    assert [arena.at_m("12"), arena.at_m("13")] == pytest.approx([-1, 1], abs=0.06)


def test_the_tracker_finds_every_tag_in_one_search(monkeypatch):
    world, markers = ceiling_camera(), {f"aruco-{it}": parse_marker(f"aruco-{it}") for it in range(1, 8)}
    spots_m, searches, search = circle([*markers], 2.5), [], Tag.search
    monkeypatch.setattr(Tag, "search", lambda *arguments: searches.append(1) or search(*arguments))
    renderer = Renderer(world, markers["aruco-1"], 0.25, Optics(), np.random.default_rng(0))
    bodies = [Body(x_m=it.real, y_m=it.imag, heading_rad=it.real) for it in spots_m.values()]
    picture = renderer.picture(*bodies, markers=[*markers.values()])
    trackers = trackers_for(markers | {"absent": parse_marker("aruco-20")})
    for frames in range(1, 7):
        picture = picture.copy()
        seen = {name: it.see(picture) for name, it in trackers.items()}
        assert len(searches) == frames
    assert seen.pop("absent") is None
    for sighting, body in zip(seen.values(), bodies, strict=True):
        assert sighting[:2] == pytest.approx(renderer._corners_px(body, 0.0, 0.0)[0], abs=1.5)


def test_marker_prints_a_sheet_for_each_robot(cli):
    video = REAL.replace('"pixy2"\nport', '"video"\nsource').replace('"12"', '"aruco-1"')
    Path("lab.toml").write_text(video.replace("= 13", '= "aruco-3"'))
    report = cli("marker", "lab.toml", "--json").json
    assert (report["marker"], report["sheets"]) == ("aruco-1, aruco-3", 2)


def test_the_client_speaks_to_one_robot_or_to_all(processes, tmp_path):
    (path := tmp_path / "lab.toml").write_text(SIM)
    processes.start("run", path)

    def connected():
        try:
            return connect(path)
        except NoAnswer:
            return None

    with wait_for(connected, "the controller") as lab:
        assert lab.status().robots == ["ada", "bo"]
        with pytest.raises(Refused, match="Unknown robot"):
            lab.robot("cy")
        ada, bo = lab.robot("ada"), lab.robot("bo")
        lab.set_place("shelf", 200, 300, 90)
        assert lab.status().places == ["desk", "shelf"]
        lab.forget_place("shelf")
        with pytest.raises(Refused, match="Unknown place"):
            bo.goto("shelf")
        with pytest.raises(Refused, match="which robot"):
            lab.set_place("here")
        bo.commission()
        with pytest.raises(Refused, match="network"):
            lab.commission(camera="hall")
        first, second = ada.goto("desk"), bo.goto(200, 300)
        assert ada.stop().stopped and first.poll().outcome == "stopped"
        assert (bo.status().state, lab.status().open_work) == ("running", [second.id])
        assert lab.stop().stopped and second.poll().outcome == "stopped"


def test_the_demo_swaps_six_robots_and_draws_them(cli):
    report = cli("demo", "robots", "--json").json
    assert [it["arrived"] for it in report["swaps"]] == [6, 6] and Path(report["picture"]).exists()
