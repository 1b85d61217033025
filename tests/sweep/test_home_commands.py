"""`trundle home`, `trundle history`, and the keys that go with them."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.sweep.flat import two_rooms
from trundle.tools.sweep import history
from trundle.tools.sweep.plan_file import load_plan

CONFIG = 'job = "sweep"\nflash = "robot.flash"\n[robot]\ndriver = "sim"\n[sweep]\nroom_m = 1.3\n'
IMPORT = "home", "import", "flat.yaml", "robot.flash", "--dock"


@pytest.fixture
def plan(cli):
    Image.fromarray(np.pad(254 * (two_rooms() == 0), 4).T[::-1].astype(np.uint8)).save("flat.pgm")
    Path("flat.yaml").write_text("image: flat.pgm\nresolution: 0.025\norigin: [-3.1, 1.9, 0]\n")


@pytest.mark.parametrize("degrees", [0, 180])
def test_a_plan_goes_in_and_comes_out_in_the_docks_frame(cli, plan, degrees):
    report = cli(*IMPORT, f"-2.73,3,{degrees}", "--json").json
    assert (report["dock_out_deg"], [it["name"] for it in report["rooms"]]) == (0, ["room1", "room2"])
    assert cli("home", "name", "robot.flash", "room2", "$study$").code == 0
    rooms = cli("home", "rooms", "robot.flash", "--picture", "rooms.png", "--json").json["rooms"]
    assert rooms[1]["name"] == "$study$" and 2.2 < rooms[1]["x_m"] < 3.6
    assert cli("home", "export", "robot.flash", "out.yaml", "--json").json["dock"] == "0.00,0.00,0"
    again = load_plan(Path("out.yaml"))
    assert again.floor.poses.sum() == pytest.approx(load_plan(Path("flat.yaml")).floor.poses.sum(), rel=0.12)
    cli("home", "export", "robot.flash", "flat.yaml").assert_refused("left alone")
    assert cli("home", "forget", "robot.flash").code == 0
    cli("home", "rooms", "robot.flash").assert_refused("no map")


@pytest.mark.parametrize(("rooms", "fits"), [(8, True), (12, False)])
def test_a_plan_of_a_thousand_square_metres_fits_and_a_far_larger_one_is_refused(cli, rooms, fits):
    room = np.pad(np.full((39, 39), 254, np.uint8), (0, 1))  # 4 m a side, with a door in each wall
    room[-1, 15:23] = room[15:23, -1] = 254
    Image.fromarray(np.tile(room, (rooms, rooms))[:-1, :-1]).save("flat.pgm")
    Path("flat.yaml").write_text("image: flat.pgm\nresolution: 0.1\norigin: [0, 0, 0]\n")
    imported = cli(*IMPORT, "0.3,1,0", "--json")
    if fits:
        assert imported.json["floor_m2"] > 850
    else:
        imported.assert_refused("too large")


@pytest.mark.parametrize(
    ("dock", "words"), [("9,9,0", "not on the floor"), ("1,2", "three numbers"), ("nan,3,0", "three")]
)
def test_a_bad_dock_changes_nothing(cli, plan, dock, words):
    cli(*IMPORT, dock).assert_refused(words)
    assert not Path("robot.flash").exists()


@pytest.mark.parametrize(
    ("more", "options", "words"),
    [
        ("no_go = [[[0.3, -1], [1, -1], [1, 1], [0.3, 1]]]\n", [], "covers the dock"),
        ("", ["--room", "kitchen"], "knows no rooms"),
    ],
)
def test_a_zone_over_the_dock_or_an_unknown_room_changes_nothing(cli, more, options, words):
    Path("robot.toml").write_text(CONFIG + more)
    cli("run", "robot.toml", "--start", "--virtual-time", *options).assert_refused(words)
    assert not Path("robot.flash").exists()


def test_each_clean_is_in_a_history_of_bounded_length(cli, monkeypatch):
    monkeypatch.setattr(history, "MOST_CLEANS", 2)
    Path("robot.toml").write_text(CONFIG)
    assert cli("history", "robot.toml", "--json").json == {"cleans": []}
    for limit_s in (3, 3, 900):
        report = cli("run", "robot.toml", "--start", "--virtual-time", "--for", limit_s, "--json").json
    newest, older = cli("history", "robot.toml", "--json").json["cleans"]
    assert (newest["outcome"], older["outcome"], report["docked"]) == ("done", "stopped", True)
    assert newest["swept_m2"] == report["swept_m2"] > 0.5 and Path(newest["picture"]).exists()
    assert len(list(Path("robot.flash.history").iterdir())) == 4


def test_eval_lives_in_a_home_for_some_days(cli):
    words = "--robot", "roomba", "--odometry", "wheels", "--room", 3, "--episodes", 1, "--json"
    days = cli("eval", "sweep", "--days", 2, *words).json["days"]
    assert [(it["day"], it["docked"]) for it in days] == [(1, 1), (2, 1)] and days[1]["time_ratio"] > 0.8
