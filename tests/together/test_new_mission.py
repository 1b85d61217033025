"""A new mission, with an order of its own, is one folder and one line. Nothing else is edited."""

import shutil
import sys
from pathlib import Path

import trundle
from tests.dashboard.live import Live
from tests.processes import wait_for

ORDERS = """
from trundle.controller.core.orders import Order

class Twirl(Order, frozen=True, tag="twirl"):
    trigger = "set_off"
    ticks: int

    @classmethod
    def fields_from(cls, words):
        return {"ticks": int(words[0])}

ORDERS = (Twirl,)
"""
MISSION = """
from trundle.controller.command import Command
from trundle.controller.core.mission import Mission, Progress
from trundle.controller.core.status import MissionStatus
from trundle.controller.missions.dance.orders import ORDERS
from trundle.hal.interfaces import Drive

class DanceStatus(MissionStatus, frozen=True):
    twirled: int

class Dance(Mission):
    name, orders = "dance", ORDERS
    twirled = left = 0

    def accept(self, order):
        self.left += order.ticks

    def step(self, senses):
        self.left, self.twirled = self.left - 1, self.twirled + 1
        return Progress(Command(Drive(0.0, 1.0), self.name, senses.now_s), finished=self.left == 0)

    def status(self):
        return DanceStatus(self.twirled)
"""


def test_a_new_mission_takes_its_order_from_the_command_line_and_the_dashboard(
    tmp_path, processes, monkeypatch
):
    package = tmp_path / "copy" / "trundle"
    shutil.copytree(Path(trundle.__file__).parent, package, ignore=shutil.ignore_patterns("*.nb?"))
    folder = package / "controller" / "missions" / "dance"
    folder.mkdir()
    (folder / "orders.py").write_text(ORDERS)
    (folder / "mission.py").write_text(MISSION)
    registry = package / "tools" / "missions.py"
    registry.write_text(registry.read_text().replace('    "sweep":', '    "dance": None,\n    "sweep":', 1))
    monkeypatch.setenv("PYTHONPATH", str(package.parent))
    monkeypatch.setattr("tests.processes.COMMAND", [sys.executable, "-m", "trundle.tools"])

    config = tmp_path / "robot.toml"
    config.write_text('job = "dance"\nflash = "robot.flash"\nrobot = {driver = "sim", stale_s = 2}')
    live = Live(processes, "run", config, "--record", "dance.mcap")
    assert processes.run("send", config, "twirl", 10)[1]["work"] == 1
    wait_for(lambda: live.status()["twirled"] == 10, "the first twirl")
    assert live.order("twirl", ticks=5).json()["work"] == 2
    assert live.order("goto", point_px=[1, 1]).status_code == 409
    wait_for(lambda: live.status()["twirled"] == 15, "the second twirl")
    code, report, _ = live.end()
    assert (code, [it["outcome"] for it in report["events"]]) == (0, ["done", "done"])
    assert processes.run("replay", "dance.mcap")[1]["identical"]
