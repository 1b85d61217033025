"""Raspberry Pi camera modules, through the real driver and a stand-in for rpicam-vid."""

import json
import sys
import time
from pathlib import Path

import pytest

from tests.bench import NAVIGATE
from tests.processes import is_alive, wait_for
from tests.video.films import assert_at, at, webcam
from tests.video.test_stream import error_of, sighting_of
from trundle.hal.video.driver import VideoCamera
from trundle.hal.video.messages import Settings
from trundle.hal.video.rpicam import list_modules
from trundle.tools.bringup import ports
from trundle.tools.config_file import load_config

MODULE_2 = """Available cameras
-----------------
0 : imx219 [3280x2464 10-bit RGGB] (/base/soc/i2c0mux/i2c@1/imx219@10)
    Modes: 'SRGGB10_CSI2P' : 640x480 [206.65 fps - (1000, 752)/1280x960 crop]
                             1640x1232 [41.85 fps - (0, 0)/3280x2464 crop]
                             3280x2464 [21.19 fps - (0, 0)/3280x2464 crop]
"""
MODULE_3 = """
1 : imx708_wide [4608x2592 10-bit RGGB] (/base/axi/pcie@120000/rp1/i2c@80000/imx708@1a)
    Modes: 'SRGGB10_CSI2P' : 1536x864 [120.13 fps - (768, 432)/3072x1728 crop]
                             2304x1296 [56.03 fps - (0, 0)/4608x2592 crop]
"""


@pytest.fixture
def pi(tmp_path, monkeypatch):
    folder = tmp_path / "bin"
    folder.mkdir()
    source = Path(__file__).with_name("rpicam_vid.py").read_text()
    (folder / "rpicam-vid").write_text(f"#!{sys.executable} -S\n{source}")
    (folder / "rpicam-vid").chmod(0o755)
    (folder / "cameras.txt").write_text(MODULE_2)
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setattr(ports, "comports", list)
    monkeypatch.setattr(ports, "VIDEO_CLASS", tmp_path / "video4linux")
    return folder


def test_it_films_the_whole_view_once_it_is_free_and_lets_go_of_the_camera(pi, keep):
    renderer = webcam()
    (pi / "frame.jpg").write_bytes(renderer.jpeg(at(renderer, 200, 150)))
    (pi / "busy").touch()
    camera = keep(VideoCamera(Settings("rpicam://0")))
    assert "rpicam://0 is busy" in error_of(camera)
    (pi / "busy").unlink()
    assert_at(sighting_of(camera), 200, 150)
    options = json.loads((pi / "filming").read_text())
    assert (options["mode"], options["width"], options["height"]) == ("1640:1232", 640, 480)
    (pi / "stalled").touch()  # so that no failed write tells it that its reader has gone
    time.sleep(0.1)
    camera.close()
    wait_for(lambda: not is_alive(options["pid"]), "rpicam-vid to end")


def test_ports_and_init_know_them(pi, cli):
    cli("init", "robot.toml", "--robot", "link")
    assert load_config(Path("robot.toml")).camera.source == "rpicam://0"
    (pi / "cameras.txt").write_text(MODULE_2 + MODULE_3)
    found = [(it["name"], it["device"]) for it in cli("ports", "--json").json["ports"]]
    assert found == [("rpicam://0", "imx219"), ("rpicam://1", "imx708_wide")]
    assert list_modules()[1].mode_px == (2304, 1296)


@pytest.mark.parametrize(
    ("source", "spoil", "words"),
    [
        ('"rpicam://1"', lambda pi: None, "This computer has rpicam://0"),
        ('"rpicam://0"', lambda pi: (pi / "cameras.txt").write_text(""), "ribbon cable"),
        ('"rpicam://0"', lambda pi: (pi / "rpicam-vid").unlink(), "apt install"),
        ("0", lambda pi: None, 'Use source = "rpicam://0"'),
    ],
    ids=["another number", "none", "no tool", "its raw node"],
)
def test_doctor_says_why_there_is_no_picture(pi, cli, source, spoil, words):
    (node := ports.VIDEO_CLASS / "video0").mkdir(parents=True)
    (node / "name").write_text("unicam-image\n")
    camera = f'[camera]\ndriver = "video"\nsource = {source}\n'
    Path("robot.toml").write_text(NAVIGATE.partition("[camera]")[0] + camera)
    spoil(pi)
    outcome = cli("doctor", "robot.toml")
    assert outcome.code == 1 and words in outcome.out
