"""Two simulated robots, a real broker, and Home Assistant's own code. .ci/run shows how to install that."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.dashboard.live import KITCHEN, NAVIGATE, two_room_home
from tests.processes import wait_for
from tests.tools.served import wait_for_state
from trundle.tools.api import connect
from trundle.tools.labs.broker import PASSWORD, USER

PYTHON = os.environ.get("HOME_ASSISTANT_PYTHON")
pytestmark = pytest.mark.skipif(not PYTHON, reason="HOME_ASSISTANT_PYTHON is not set")
SLOW = re.compile(r"(taking over|took|in) [\d.]+ seconds")  # its warnings on a busy machine
PLACE = "{{ desk }} #1"


class HomeAssistant:
    def __init__(self, process):
        self._process = process

    def call(self, service=None, entity=None, **data):
        print(
            json.dumps(service and [service, {"entity_id": entity, **data}]),
            file=self._process.stdin,
            flush=True,
        )
        return json.loads(self._process.stdout.readline())

    def until(self, entity, wanted, key="state"):
        return wait_for(
            lambda: (it := self.call().get(entity, {})).get(key) == wanted and it, (entity, wanted)
        )


@pytest.fixture
def home(broker, tmp_path):
    command = [
        PYTHON,
        "-P",
        Path(__file__).with_name("home_assistant.py"),
        tmp_path,
        str(broker.port),
        USER,
        PASSWORD,
    ]
    with (
        (tmp_path / "home.log").open("w") as log,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True
        ) as process,
    ):
        yield HomeAssistant(process)
        process.kill()
    complaints = [it for it in (tmp_path / "home.log").read_text().splitlines() if not SLOW.search(it)]
    assert not [it for it in complaints if "mqtt" in it or "template" in it.lower() or "ERROR" in it]


def test_it_discovers_both_kinds_of_robot_and_drives_them(broker, home, processes, tmp_path):
    sweeper, rover = two_room_home(tmp_path, f'{broker.table}name = "Dusty"\n'), tmp_path / "rover.toml"
    places = f'[navigate.places]\n"{PLACE}" = [420, 240]\n'
    rover.write_text(NAVIGATE.replace("robot.flash", "rover.flash") + places + broker.table)
    running, _ = (processes.start("run", it) for it in (sweeper, rover))
    wait_for_state(sweeper, "idle")
    robot = connect(sweeper)
    robot.name_room("room1", KITCHEN)

    home.until("vacuum.dusty", "docked")
    home.until("select.dusty_clean_room", [KITCHEN, "room2"], "options")
    home.until("image.dusty_map", "PNG", "start")
    home.until("binary_sensor.dusty_problem", "off")
    assert int(home.until("sensor.dusty_battery", "battery", "device_class")["state"]) > 90
    home.call("vacuum.clean_area", "vacuum.dusty", cleaning_area_id=["k"], area_mapping={"k": [KITCHEN]})
    home.until("vacuum.dusty", "cleaning")
    for service, state in [("pause", "paused"), ("start", "cleaning")]:
        home.call(f"vacuum.{service}", "vacuum.dusty")
        home.until("vacuum.dusty", state)
    wait_for(lambda: not robot.status().docked, "it to leave its dock")
    home.call("vacuum.return_to_base", "vacuum.dusty")
    home.until("vacuum.dusty", "returning")
    assert home.until("sensor.dusty_last_result", "Clean stopped")["rooms"] == [KITCHEN]
    home.call("vacuum.stop", "vacuum.dusty")
    wait_for(lambda: robot.status().state == "idle", "the stop")

    home.call("select.select_option", "select.rover_go_to", option=PLACE)
    home.until("select.rover_go_to", PLACE)
    home.until("sensor.rover_activity", "Learning the camera")
    home.call("button.press", "button.rover_stop")
    home.until("select.rover_go_to", "unknown")
    home.call("button.press", "button.rover_resume")
    home.until("sensor.rover_error", "There is no target to drive to. Give one on the map.")
    assert "vacuum.rover" not in home.call()

    running.kill()
    home.until("vacuum.dusty", "unavailable")
