"""Several sweepers under one camera. The judge sees the true bodies and the true dust."""

import copy
import tomllib
from pathlib import Path

import numpy as np
import pytest

from trundle.controller.core.orders import AskStatus, Cancel, Pause, Reset, Start, Stop
from trundle.controller.core.states import BUSY, MOVING, State
from trundle.controller.missions.orders import Dock
from trundle.controller.missions.team.sweeping import member
from trundle.sim.room.floor import STAIRS, new_floor
from trundle.sim.sweep.overhead import hang_camera
from trundle.sim.team.sweep_drill import SweepDrill
from trundle.tools.assembly import make_controller
from trundle.tools.config_file import parse_config
from trundle.tools.dashboard.floor import describe_floor, describe_marks
from trundle.tools.recording import checkpoint
from trundle.tools.store.policies import factory_policy

ME = "the test"
REAL = """\
job = "sweep"
flash = "hall.flash"
[camera]
driver = "pixy2"
port = "camera"
[sweep]
room_m = 2.4
[[robot]]
name = "ada"
marker = "12"
driver = "roomba"
port = "robot-ada"
[[robot]]
name = "bo"
marker = "13"
driver = "arduino-bridge"
port = "robot-bo"
wheel_base_m = 0.235
counts_per_m = 9400
bump_pins = [4, 7]
range_pins = [14, 15, 16]
range_inset_m = 0.1
"""
SIM = REAL.replace('"pixy2"', '"sim"').replace('"roomba"', '"sim"').replace('"arduino-bridge"', '"sim"')


def drill_on(kinds, names):
    rng, floor = np.random.default_rng(0), new_floor(kinds)
    return SweepDrill(
        factory_policy("sweep-roomba"), floor, hang_camera(floor, rng, (640, 480), 0.1), names, rng
    )


@pytest.fixture(scope="module")
def under_way():
    drill = drill_on(np.zeros((104, 96), np.uint8), "ab")
    drill.step(Start(ME))
    drill.finish(50)
    return drill


@pytest.fixture
def drill(under_way):
    return copy.deepcopy(under_way)


def docked(drill):
    return [it.truth()["docked"] for it in drill.hall.simulators.values()]


def test_two_share_the_floor_through_a_pause_and_a_charge_and_end_as_one_piece_of_work(drill):
    work, simulator = [*drill.team.open_work], drill.hall.simulators["b"]
    drill.step(Pause(ME))
    drill.finish(2)
    assert drill.team.stopped and drill.step(Start(ME)).work == work
    simulator.battery_s, simulator.battery = 3000.0, 0.155
    while drill.team.state in BUSY and drill.team.controllers["b"].state is not State.CHARGING:
        drill.step()
    simulator.battery = 0.2  # enough to leave on
    drill.finish(1)
    assert drill.step(Start(ME)).work == work and drill.team.controllers["b"].state is State.CHARGING
    twin = copy.deepcopy(drill)
    twin.step(Pause(ME))
    assert twin.step(Start(ME)).work == work and not twin.team.failure
    drill.finish()
    status = drill.team.status()
    assert [(it.work, it.outcome) for it in drill.events] == [(*work, "done")]
    assert docked(drill) == [True, True] and status.docked and simulator.battery < 0.3
    assert drill.gap_m > 0.05 and drill.hall.coverage > 0.9  # none sweeps close by the one on its dock
    assert status.mission.estimated_coverage == pytest.approx(drill.hall.coverage, abs=0.03)
    lanes_m = drill.hall.coverage * 2.6 * 2.4 / 0.175
    assert status.mission.progress == 1 and status.mission.driven_m < 2 * lanes_m


def test_a_robot_that_stands_by_still_brushes_the_track_that_counts_as_swept(drill):
    drill.crew.members["a"].clean.standing_by = True
    assert drill.crew.members["a"].clean.wants_brushes


def test_the_other_finishes_the_share_of_one_that_faults(drill):
    drill.team.controllers["a"].trip("Its cable is out.")
    drill.step(AskStatus(ME, robot="a"))
    drill.finish()
    assert drill.gap_m > 0.05 and drill.hall.coverage > 0.88 and docked(drill) == [False, True]
    assert [(it.outcome, it.why) for it in drill.events] == [
        ("fault", "a: Its cable is out. The others have finished.")
    ]


def test_one_that_is_stopped_by_name_can_join_again_and_finds_its_dock(drill):
    drill.step(Stop(ME, robot="a"))
    drill.finish(10)
    assert drill.team.state is State.RUNNING and not (drill.events or drill.team.failure)
    assert drill.step(Start(ME, robot="a")).work == [*drill.team.open_work]
    drill.finish()
    assert [it.outcome for it in drill.events] == ["done"] and not drill.team.failure
    assert docked(drill) == [True, True] and drill.gap_m > 0.05 and drill.hall.coverage > 0.92


def test_all_are_called_home_and_the_next_clean_begins_afresh(drill):
    drill.step(Dock(ME))
    drill.finish()
    assert [(it.verb, it.outcome) for it in drill.events] == [("start", "stopped"), ("dock", "done")]
    assert docked(drill) == [True, True] and drill.gap_m > 0.05
    before_m2, (work,) = drill.crew.status().swept_m2, drill.step(Start(ME)).work
    drill.finish(10)
    assert drill.crew.status().swept_m2 < before_m2 / 3
    drill.step(Cancel(ME, work))
    assert drill.team.state is State.IDLE and drill.events[-1].outcome == "stopped"


def test_a_clean_begins_afresh_while_another_robot_is_only_on_its_way_home(drill):
    drill.step(Stop(ME))
    drill.step(Dock(ME, robot="a"))
    before = drill.crew.status()
    drill.step(Start(ME, robot="b"))
    drill.finish(10)
    after = drill.crew.status()
    assert drill.crew.members["b"].peer.lens
    assert after.swept_m2 < before.swept_m2 / 3 and after.progress < before.progress


def test_each_robot_shows_the_id_of_the_joint_work_and_no_other_can_be_cancelled(drill):
    (work,), (part,) = drill.team.open_work, drill.team.controllers["a"].open_work
    assert drill.team.status().flat()["robots"]["a"]["open_work"] == [work]
    assert "not under way" in drill.step(Cancel(ME, part)).refusals[0]
    drill.step(Cancel(ME, work))
    assert [it["work"] for it in drill.team.status().flat()["robots"]["a"]["events"]] == [work]


def test_one_that_the_camera_does_not_follow_gives_up(drill, monkeypatch):
    monkeypatch.setattr(member, "MOST_BLIND_M", 1.0)
    drill.step(Stop(ME, robot="b"))
    drill.hall.simulators["b"].hidden = lambda: True
    drill.step(Start(ME, robot="b"))
    drill.finish(12)
    assert [it.state for it in drill.team.controllers.values()] == [State.RUNNING, State.IDLE]
    assert drill.team.failure == f"b: {member.BLIND[1]}"


def test_the_image_of_a_lone_sweeper_and_that_of_a_team_keep_each_others_data():
    config, policy = parse_config(tomllib.loads(SIM), Path("hall.toml")), factory_policy("sweep-roomba")
    wheels = {"wheels": {"pull_rad_m": 0.01, "turn_scale": 1.1}, "wheels_measured": True}
    site = wheels | {"home": {"of": "a lone robot"}, "robots": {"ada": wheels, "bo": {}, "gone": wheels}}
    for it in config, config.each_robot()[0]:
        assert make_controller(it, policy, site, 0).mission.snapshot()[1] == site


def test_a_robot_that_was_carried_is_not_left_to_find_its_dock_among_the_others(drill):
    drill.hall.simulators["a"].lifted = True
    drill.finish(1)
    drill.hall.simulators["a"].lifted = False
    drill.step(Reset(ME))
    drill.finish(1)
    assert "Carry it" in drill.step(Dock(ME, robot="a")).refusals[0]
    assert drill.step(Dock(ME)).refusals[0].startswith("a: ") and not drill.events


def test_the_dashboard_and_a_checkpoint_have_them_all(drill):
    floor, status = drill.crew.scene()["floor"], drill.team.status().flat()
    poses = [complex(*it["pose"][:2]) for it in describe_marks(floor, status)["robots"]]
    assert abs(poses[0] - poses[1]) == pytest.approx(drill.hall.nearest_m(), abs=0.15)
    assert len(describe_floor(floor, status)["their_paths_m"]) == 1
    twin = checkpoint.restore(checkpoint.pack(checkpoint.capture(drill.team)))
    for _ in range(100):
        inputs, outputs = drill.loop.step()
        assert twin.tick(inputs).drives == outputs.drives


def test_three_beside_stairs_keep_the_promises_whatever_they_are_told():
    kinds = np.zeros((120, 110), np.uint8)
    kinds[50:70, 45:65] = STAIRS
    drill, rng, given = drill_on(kinds, "abc"), np.random.default_rng(1), set()
    for _ in range(25):
        kind = rng.choice([Start, Start, Start, Start, Pause, Stop, Dock])
        given |= {*drill.step(kind(ME, robot=rng.choice([None, *"abc"]))).work}
        for _ in range(200):
            drives = drill.step().drives
            for controller, drive in zip(drill.team.controllers.values(), drives, strict=True):
                assert controller.state in MOVING or not any(drive[:2])
    drill.step(Stop(ME))
    assert sorted(it.work for it in drill.events) == sorted(given - {None}) and drill.hall.coverage > 0.3
    assert drill.gap_m > 0 and not any(it.truth()["fell"] for it in drill.hall.simulators.values())


def test_a_run_is_recorded_and_leaves_one_clean_in_the_history(cli):
    Path("hall.toml").write_text(SIM)
    cli("run", "hall.toml", "--start", "--room", "kitchen").assert_refused("no rooms")
    run = "run", "hall.toml", "--start", "--virtual-time", "--for", 15, "--record", "run.mcap", "--json"
    report = cli(*run).json
    assert report["driven_m"] > report["robots"]["ada"]["driven_m"] > 1 and Path(report["picture"]).exists()
    assert cli("replay", "run.mcap", "--json").json["identical"]
    assert len(cli("history", "hall.toml", "--json").json["cleans"]) == 1


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('[camera]\ndriver = "pixy2"\nport = "camera"\n', "", "one [camera]"),
        ("[sweep]", '[gyro]\ndriver = "bno085"\nport = "gyro"\n[sweep]', "no [gyro]"),
        ("room_m = 2.4", "no_go = [[[1, 1], [2, 1], [2, 2]]]", "virtual wall"),
        ("bump_pins = [4, 7]\n", "", "bo: sweeping needs a bumper"),
    ],
)
def test_what_several_cannot_do_is_refused(cli, old, new, words):
    Path("hall.toml").write_text(REAL.replace(old, new))
    cli("run", "hall.toml", "--start").assert_refused(words)
