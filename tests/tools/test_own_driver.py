import math
import shutil
import time
from pathlib import Path

import pytest

from tests.bench import Bench
from tests.processes import wait_for
from tests.tools.served import report
from trundle.controller.core.states import State
from trundle.hal.errors import DeviceError
from trundle.hal.guardian import FREEZE_S
from trundle.hal.interfaces import Drive
from trundle.tools.config_file import load_config
from trundle.tools.running.devices import open_devices

EXAMPLE = Path(__file__).parents[2] / "examples/own-robot"
SWEEP = 'job = "sweep"\nflash = "a.flash"\n[robot]\ndriver = "mine.py"\nwheel_base_m = 0.2\nstale_s = 2\n'
PORTLESS = """\
from pathlib import Path
from trundle.tools.api import RobotReading

Path(__file__).with_name("ran").touch()

class Mine:
    def poll(self, now_s):
        return RobotReading(now_s, (0.0, 0.0))
    def drive(self, drive, now_s):
        with Path(__file__).with_name("speeds").open("a") as file:
            print(abs(drive.speed_m_s) + abs(drive.turn_rad_s), file=file)
    def close(self):
        pass

def open_robot(keys, make_port, pin=0):
    Path(__file__).with_name("pin").write_text(str(pin))
    return Mine()
"""


@pytest.fixture
def write(tmp_path):
    """A config and its driver, away from the current folder."""
    folder = tmp_path / "my robôt"
    folder.mkdir()

    def both(code=PORTLESS, config=SWEEP):
        (folder / "mine.py").write_text(code)
        (folder / "robot.toml").write_text(config)
        return folder / "robot.toml"

    return both


def example_config():
    return (
        (EXAMPLE / "robot.toml")
        .read_text()
        .replace("/dev/ttyUSB0", "robot")
        .replace("/dev/ttyUSB1", "camera")
    )


def test_the_example_is_short_and_reaches_a_target(tmp_path, monkeypatch):
    assert len((EXAMPLE / "my_robot.py").read_text().splitlines()) < 60
    shutil.copy(EXAMPLE / "my_robot.py", tmp_path)
    monkeypatch.chdir(tmp_path)
    bench = Bench(example_config()).boot()
    assert bench.order("goto", (220, 120)) is None
    bench.until_state(State.IDLE, State.FAULT, limit_s=120)
    assert math.dist(bench.rig.truth()["position_px"], (220, 120)) < 8, bench.controller.status()


def test_the_example_runs_on_a_real_port(cli, serve, tmp_path):
    shutil.copy(EXAMPLE / "my_robot.py", tmp_path)
    served = serve(example_config())
    assert cli("doctor", served.path, "--for", 0.5, "--json").json["ok"]
    wait_for(lambda: served.robot.received.endswith(b"!\nM 0 0\n"), "its last words")


def test_options_reach_the_driver_and_a_replay_runs_nothing(cli, write):
    path = write(config=SWEEP + "options = { pin = 17 }\n")
    load_config(path)
    assert not path.with_name("ran").exists()
    tape = path.with_name("run.mcap")
    assert cli("run", path, "--start", "--for", 0.5, "--record", tape, "--json").json["fault"] is None
    assert path.with_name("pin").read_text() == "17"
    path.with_name("ran").unlink()
    assert cli("replay", tape, "--json").json["identical"]
    assert not path.with_name("ran").exists()


def test_a_camera_of_ones_own(cli, write):
    camera = """
from trundle.tools.api import Frame, Sighting

class Eye(Mine):
    def poll(self, now_s):
        return Frame(now_s, 320, 240, Sighting(12, 34, 0.0))

def open_camera(keys, make_port):
    return Eye()
"""
    config = SWEEP.replace("sweep", "navigate") + '[camera]\ndriver = "mine.py"\nstale_s = 2\n'
    outcome = cli("doctor", write(PORTLESS + camera, config), "--for", 0.5)
    assert outcome.code == 0 and "at 12,34 of the 320 x 240 picture" in outcome.out


def test_one_word_swaps_the_simulator_in(write):
    assert (
        load_config(write(config=SWEEP.replace("mine.py", "sim") + "options = { pin = 1 }\n")).robot.driver
        == "sim"
    )


@pytest.mark.parametrize(
    ("code", "config", "words"),
    [
        (PORTLESS, SWEEP.replace("mine.py", "other.py"), ["other.py", "No such file"]),
        (PORTLESS, SWEEP + "options = { pim = 1 }\n", ["pim", "options"]),
        (PORTLESS, SWEEP + "pin = 1\n", ["unknown key 'pin'"]),
        ("\nimport no_such_module\n", SWEEP, ["mine.py, line 2", "no_such_module"]),
        ("def open_robot(:\n", SWEEP, ["mine.py", "SyntaxError", "line 1"]),
        ("", SWEEP, ["mine.py has no function open_robot"]),
        ("def open_robot(keys, make_port): pass", SWEEP, ["mine.py", "no method poll"]),
    ],
)
def test_a_driver_that_cannot_be_used_is_one_line(cli, write, code, config, words):
    path = write(code, config)
    cli("run", path, "--start").assert_refused(*words)
    assert not path.with_name("a.flash").exists()


def test_an_exception_in_motion_is_a_fault_that_names_its_line_and_stops(cli, write):
    path = write(
        PORTLESS.replace(
            "file=file)\n", "file=file)\n        assert not (drive.speed_m_s or drive.turn_rad_s)\n"
        )
    )
    outcome = cli("run", path, "--start", "--json")
    assert outcome.code == 1 and "mine.py, line 12: AssertionError" in report(outcome)["fault"]
    speeds = list(map(float, path.with_name("speeds").read_text().split()))
    assert sum(speed > 0 for speed in speeds) == 1 and speeds[-1] == 0


def test_a_reading_from_the_wall_clock_is_a_fault(cli, write):
    path = write("import time\n" + PORTLESS.replace("RobotReading(now_s", "RobotReading(time.time()"))
    assert "at_s" in report(cli("run", path, "--start", "--json"))["fault"]


@pytest.mark.parametrize(
    ("error", "words"), [("DeviceError('The relay sticks.')", "The relay sticks."), ("OSError()", "line 13")]
)
def test_a_driver_that_cannot_stop_at_the_end_is_a_fault_in_one_line(cli, write, error, words):
    code = PORTLESS.replace("import RobotReading", "import DeviceError, RobotReading")
    outcome = cli("run", write(code.replace("pass", f"raise {error}")), "--for", 0)
    assert outcome.code == 1 and words in outcome.err.splitlines()[-1]


@pytest.fixture
def guarded(write, true_freeze_limit):
    """A robot that has a stop function and has just been told to drive, and its last speed."""
    path = write(PORTLESS + "def stop_robot(keys):\n    pass\n")
    with open_devices(load_config(path), None) as (robot, _):
        robot.poll(0.0)
        robot.drive(Drive(0.2), 0.0)
        yield robot, lambda: float(path.with_name("speeds").read_text().split()[-1])


def test_a_command_from_before_a_freeze_does_not_reach_the_driver(guarded):
    robot, speed_m_s = guarded
    time.sleep(FREEZE_S + 0.01)
    robot.drive(Drive(0.2), 0.0)
    assert speed_m_s() == 0


def test_losing_its_guardian_stops_it(guarded):
    robot, speed_m_s = guarded
    robot._guardian._guardian._process.kill()
    with pytest.raises(DeviceError, match="guardian"):
        wait_for(lambda: not robot.poll(0.0), "the error")
    assert speed_m_s() == 0
