"""Real drivers against emulators: in virtual time, and once on pseudo-terminals."""

import os
from pathlib import Path

import numpy as np
import pytest

from tests.bench import NAVIGATE
from trundle.hal.interfaces import Sighting, Surroundings
from trundle.sim.clock import VirtualClock
from trundle.sim.emulators.wire import WirePort
from trundle.tools.bringup.doctor import examine
from trundle.tools.bringup.emulate import emulators
from trundle.tools.config_file import load_config
from trundle.tools.missions import wiring
from trundle.tools.running.channel import claim
from trundle.tools.store.images import create_image
from trundle.tools.store.policies import factory_policy

ROOMBA = 'job = "sweep"\nflash = "robot.flash"\n[robot]\ndriver = "roomba"\nport = "robot"\n'
LINK = NAVIGATE.replace("arduino-bridge", "link").replace("pixy2", "link")
RANGER = ROOMBA.replace("roomba", "arduino-bridge") + (
    'wheel_base_m = 0.2\ncounts_per_m = 9400\nbump_pins = [4, 7]\nrange_pins = ["A0", "A1", "A2"]\n'
)


class Checked:
    def __init__(self, folder, text, **rig_methods):
        self.path, self.clock, self.moved = folder / "robot.toml", VirtualClock(), False
        self.path.write_text(text)
        config = load_config(self.path)
        rig = wiring(config.job).emulated_rig(config, np.random.default_rng(0))
        self._move = rig.move
        vars(rig).update(rig_methods, move=self._note_motion)
        self.devices = emulators(config, rig)
        self.ports = {name: WirePort(name, device, self.clock) for name, device in self.devices.items()}

    def _note_motion(self, speed_m_s, turn_rad_s, elapsed_s):
        self.moved |= bool(speed_m_s or turn_rad_s)
        return self._move(speed_m_s, turn_rad_s, elapsed_s)

    def examine(self):
        """The verdict and message of each check. Whatever they are, nothing has moved or changed."""
        files = {path: path.read_bytes() for path in self.path.parent.iterdir()}
        findings = list(examine(self.path, 2.0, lambda path, baud: self.ports[Path(path).name], self.clock))
        assert not self.moved
        assert files == {path: path.read_bytes() for path in self.path.parent.iterdir()}
        return {it.check: f"{it.verdict} {it.message}" for it in findings}

    def assert_only(self, check, *words):
        bad = {name: text for name, text in self.examine().items() if not text.startswith("ok")}
        assert list(bad) == [check] and all(word in bad[check] for word in words), bad


@pytest.mark.parametrize(
    ("text", "checks"),
    [
        (NAVIGATE, {"encoders", "camera", "marker"}),
        (LINK, {"encoders", "camera", "marker"}),
        (ROOMBA, {"encoders", "bumper", "cliff sensors", "light bumpers", "battery"}),
        (RANGER, {"encoders", "bumper", "ranges"}),
    ],
    ids=["arduino", "link", "roomba", "ranger"],
)
def test_a_sound_robot_passes(tmp_path, text, checks):
    found = Checked(tmp_path, text).examine()
    assert found.keys() >= {"config", "flash", "robot", *checks}
    assert all(line.startswith("ok") for line in found.values()), found


@pytest.mark.parametrize(
    ("text", "device", "remedy"),
    [(NAVIGATE, "robot", "power"), (NAVIGATE, "camera", "PixyMon"), (ROOMBA, "robot", "Press Clean")],
    ids=["arduino", "pixy2", "roomba"],
)
def test_a_silent_device_fails_alone(tmp_path, text, device, remedy):
    checked = Checked(tmp_path, text)
    checked.ports[device].wire.disturb(drop=1.0)
    checked.assert_only(device, "FAIL", remedy)


def test_a_wire_too_poor_to_drive_on(tmp_path):
    checked = Checked(tmp_path, ROOMBA)
    checked.ports["robot"].wire.disturb(drop=0.04, towards="host")
    checked.assert_only("robot", "FAIL", "nothing new", "stale_s")


def test_the_marker(tmp_path):
    Checked(tmp_path, NAVIGATE, look=lambda: None).assert_only("marker", "FAIL", "not seen", "PixyMon")
    ring = NAVIGATE + "ring = { centre = [158, 104], outer = 100 }\n"
    Checked(tmp_path, ring, look=lambda: Sighting(10, 10, 0)).assert_only(
        "marker", "FAIL", "outside the ring"
    )
    rng = np.random.default_rng(0)
    seldom = Checked(tmp_path, LINK, look=lambda: Sighting(99, 99, 0) if rng.random() < 0.5 else None)
    seldom.assert_only("marker", "warn", "of the frames")
    Checked(tmp_path, LINK, look=lambda: Sighting(rng.choice([50, 250]), 99, 0)).assert_only(
        "marker", "jumps"
    )


def test_the_sensors(tmp_path):
    def feeling(bumps, cliffs):
        return Checked(tmp_path, ROOMBA, feel=lambda: Surroundings(bumps, None, (0,) * 6, cliffs))

    feeling((True, False), (False,) * 4).assert_only("bumper", "FAIL", "pressed: left.")
    feeling((False, False), (False, True, False, False)).assert_only("cliff sensors", "FAIL", "front left")
    checked = Checked(tmp_path, ROOMBA)
    checked.devices["robot"].body.charge_mah = 200
    checked.assert_only("battery", "FAIL", "Charge it")
    checked = Checked(tmp_path, ROOMBA)
    checked.devices["robot"].body.lifted = True
    checked.assert_only("wheels", "FAIL", "lifted")


def test_the_image(tmp_path):
    checked, image = Checked(tmp_path, NAVIGATE), tmp_path / "robot.flash"
    create_image(image, factory_policy("navigate"), on_trial=True)
    assert checked.examine()["flash"].endswith("on trial")
    create_image(image, factory_policy("sweep-roomba"), on_trial=False)
    Checked(tmp_path, NAVIGATE).assert_only("flash", "FAIL", "'sweep' job")
    image.write_bytes(b"not an image")
    Checked(tmp_path, NAVIGATE).assert_only("flash", "FAIL", "robot.flash")
    Checked(tmp_path, NAVIGATE.replace("robot.flash", "no/a.flash")).assert_only("flash", "FAIL", "folder")


def test_one_port_for_both_is_not_opened(tmp_path):
    checked = Checked(tmp_path, NAVIGATE.replace('port = "camera"', 'port = "robot"'))
    checked.ports.clear()
    checked.assert_only("ports", "FAIL", "one port")


def test_a_cameras_node_is_checked_without_a_robot(tmp_path):
    checked = Checked(tmp_path, NAVIGATE)
    node = NAVIGATE[: NAVIGATE.index("[robot]")] + NAVIGATE[NAVIGATE.index("[camera]") :]
    checked.path.write_text(node + '[network]\nname = "hall"\ncertificates = "keys"\n')
    assert list(checked.examine()) == ["config", "flash", "certificates", "camera", "marker"]
    checked.assert_only("certificates", "FAIL", "network certify")


def test_on_real_ports(cli, serve, monkeypatch):
    served = serve()
    assert cli("doctor", served.path, "--for", 0.5, "--json").json["ok"]
    assert served.commands() and not served.powered
    with claim(served.path):
        cli("doctor", served.path).assert_refused("busy")
    access, served.robot.received = os.access, b""
    monkeypatch.setattr(os, "access", lambda path, mode: Path(path).name != "robot" and access(path, mode))
    served.path.with_name("camera").unlink()
    outcome = cli("doctor", served.path)
    assert outcome.code == 1 and "(camera, robot)" in outcome.err and not served.robot.received
    assert "trundle ports" in outcome.out and "may be opened only by its owner" in outcome.out
    served.path.with_name("camera").touch()
