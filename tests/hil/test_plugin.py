"""The plugin as its users meet it, and the contract's power to catch a bad robot."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import tomli_w

from tests.bench import NAVIGATE, SIMULATED
from tests.processes import COMMAND, wait_for
from trundle.hal.errors import BadInput
from trundle.hal.interfaces import STOP
from trundle.hal.link.driver import LinkRobot
from trundle.sim.emulators.gallery import GalleryBoard
from trundle.tools.benchmarks.gallery import run_contract
from trundle.tools.drivers.registry import SIM, drivers_for
from trundle.tools.hil import contract
from trundle.tools.hil.backends import config_of, connect
from trundle.tools.hil.catalogue import BUILT_IN, VIDEO, Backend
from trundle.tools.hil.robot import RobotUnderTest
from trundle.tools.missions import MISSIONS

CONTRACT = "--pyargs", "trundle.tools.hil.contract"
LINK = next(backend for backend in BUILT_IN if backend.label == "link-navigate")
Failed = pytest.fail.Exception


@pytest.fixture
def run_pytest(tmp_path, monkeypatch):
    """In a project of someone else's, with the installed package if there is one under test."""
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)  # those are for the outer run
    python = Path(COMMAND[0]).with_name("python") if "TRUNDLE_UNDER_TEST" in os.environ else sys.executable

    def run(*arguments):
        command = [python, "-m", "pytest", "-q", *arguments]
        ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300, check=False)
        return ran.returncode, ran.stdout + ran.stderr

    return run


@pytest.fixture
def linked():
    """A booted robot, without the plugin's teardown."""
    with connect(LINK, real_time=False) as devices:
        robot = RobotUnderTest(LINK, devices)
        robot.reset()
        yield robot


def test_every_driver_and_job_has_a_backend():
    configs = [backend.config for backend in [*BUILT_IN, VIDEO]]
    assert {it["job"] for it in configs if it["robot"]["driver"] == SIM} == set(MISSIONS)
    for section in ("robot", "camera"):
        assert {it[section]["driver"] for it in configs if section in it} == {*drivers_for(section), SIM}


def test_it_leaves_other_projects_alone(run_pytest, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.environ["PYTHONPATH"].partition(os.pathsep)[2])  # less tests/patience
    (tmp_path / "test_theirs.py").write_text(
        "import sys, pytest\n"
        "@pytest.fixture\n"
        "def robot(): return 'theirs'\n"
        "def test_theirs(robot):\n"
        "    assert robot == 'theirs' and 'trundle.tools.hil.plugin' in sys.modules\n"
        "    assert not {'numpy', 'serial', 'msgspec', 'typer'} & set(sys.modules)\n"
    )
    code, out = run_pytest()
    assert code == 0 and "1 passed" in out and "trundle" not in out.lower(), out


def test_the_manuals_examples_run_on_an_emulated_config(run_pytest, tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "hardware-tests.md").read_text()
    examples = [part.partition("```")[0] for part in manual.split("```python\n")[1:]]
    (tmp_path / "test_mine.py").write_text("\n".join(examples))
    (tmp_path / "mine.toml").write_text(NAVIGATE)  # its ports do not exist
    code, out = run_pytest("--trundle-emulate=mine.toml")
    assert code == 0 and "emulated-mine: 2 passed\nNo real hardware was tested." in out, out
    assert not list(tmp_path.glob("*.flash"))


def test_a_named_config_is_opened_as_hardware(run_pytest, processes, tmp_path):
    """`trundle emulate` stands in for the robot."""
    slack = "stale_s = 2.0\n"  # the machine may be busy
    text = NAVIGATE.replace('"arduino-bridge"', '"link"').replace("port =", slack + "port =")
    (tmp_path / "mine.toml").write_text(text)
    processes.start("emulate", "mine.toml")
    wait_for((tmp_path / "mine.emulated.toml").exists, "the emulators")
    code, out = run_pytest(*CONTRACT, "--trundle-hardware=mine.emulated.toml", "-k", "stops_when_told")
    assert code == 0 and "hardware-mine.emulated: 1 passed" in out and "No real" not in out, out


def test_a_skipped_safety_test_is_no_pass_and_the_report_says_what_was_measured(run_pytest, tmp_path):
    (tmp_path / "mine.toml").write_text(NAVIGATE.replace('"camera"', '"socket://me:hunter2@127.0.0.1:9"'))
    (tmp_path / "conftest.py").write_text(
        "from trundle.tools.hil import backends as it\n"
        "made = it.Bench.__init__  # the hardware is emulated, to spare real time\n"
        "it.Bench.__init__ = lambda self, its, *rest: made(self, its._replace(kind='emulated'), *rest)\n"
    )
    (tmp_path / "test_mine.py").write_text(
        "from trundle.tools.hil.contract import test_a_frozen_controller_leaves_it_stopped\n"
        "from trundle.tools.hil.contract import test_it_stops_when_abandoned\n"
    )
    code, out = run_pytest("--trundle-hardware=mine.toml", "--trundle-report=r.md")
    assert code == 1 and "1 passed, 1 skipped\n  INCOMPLETE" in out and "Not shown: test_a_frozen" in out, out
    report = (tmp_path / "r.md").read_text()
    assert "INCOMPLETE" in report and "| It drives on after the computer dies | 2." in report
    assert "hunter2" not in report
    code, out = run_pytest("--trundle-hardware=mine.toml", "--trundle-report=r.json", "-k", "abandoned")
    (backend,) = json.loads((tmp_path / "r.json").read_text())["backends"]
    assert (code, backend["verdict"], backend["measurements"][0]["unit"]) == (0, "incomplete", "s"), out


def test_a_failure_names_its_clause():
    ((_, code, report),) = run_contract({"it": GalleryBoard("drives ungreeted")}, "-k", "before_a_greeting")
    (result,) = [it for it in report["tests"] if it["outcome"] != "deselected"]
    assert code == 1 and result["clause"].startswith("greeting:")
    assert (result["outcome"], report["verdict"]) == ("failed", "failed") or "too busy" in result["why"]


@pytest.mark.parametrize(
    ("label", "test"),
    [
        ("roomba", contract.test_a_frozen_controller_leaves_it_stopped),
        ("video", contract.test_it_drives_ahead_and_back),
    ],
)
def test_what_needs_real_time(label, test, true_freeze_limit):
    backend = next(it for it in [*BUILT_IN, VIDEO] if it.label == label)
    patient = {name: it | {"stale_s": 2.0} for name, it in backend.config.items() if isinstance(it, dict)}
    with connect(backend._replace(config=backend.config | patient), real_time=True) as devices:
        robot = RobotUnderTest(backend, devices)
        robot.reset()
        test(robot)
        assert len(robot.moved_since(robot.mark())) == (
            3 if label == "video" else 2
        )  # no witness was missing


def test_hardware_that_is_missing_ends_the_run(run_pytest, tmp_path):
    (tmp_path / "mine.toml").write_text(NAVIGATE)
    code, out = run_pytest(*CONTRACT, "--trundle-hardware=mine.toml")
    assert code == 1 and "does not exist" in out and "hardware-mine: 1 error\n" in out, out


@pytest.mark.parametrize(("extra", "words"), [((), 'uses the "sim" driver'), (("-n2",), "Leave out -n")])
def test_what_is_not_one_real_robot_is_refused(run_pytest, tmp_path, extra, words):
    (tmp_path / "mine.toml").write_text(SIMULATED)
    code, out = run_pytest(*CONTRACT, "--trundle-hardware=mine.toml", *extra)
    assert code == pytest.ExitCode.USAGE_ERROR and words in out, out


@pytest.mark.parametrize(
    ("kind", "device", "words"),
    [
        ("hardware", {"camera": {"driver": "pixy2", "port": "p"}}, "no robot"),
        ("emulated", {"robot": {"driver": "roomba", "port": "p"}}, "network"),
    ],
)
def test_a_node_of_a_network_that_cannot_be_tested_is_refused(tmp_path, kind, device, words):
    path = tmp_path / "node.toml"
    path.write_text(tomli_w.dumps({"job": "navigate", "flash": "f", "network": {"name": "a"}, **device}))
    with pytest.raises(BadInput, match=words):
        config_of(Backend(kind, "node", path))


@pytest.mark.parametrize(
    ("spoil", "test"),
    [
        (lambda it: it._replace(speed_m_s=-it.speed_m_s), contract.test_it_drives_ahead_and_back),
        (lambda it: it._replace(turn_rad_s=-it.turn_rad_s), contract.test_it_turns_left_and_right),
        (lambda it: it._replace(turn_rad_s=it.turn_rad_s or 0.2), contract.test_it_stops_when_told),
        (lambda it: it._replace(speed_m_s=0.02), RobotUnderTest.finish),
        (lambda it: it._replace(brushes=True), RobotUnderTest.finish),
        (lambda it: STOP, contract.test_a_command_times_out),
    ],
    ids=["backwards", "swapped", "turns on", "creeps", "brushes on", "dead"],
)
def test_a_bad_robot_is_caught(monkeypatch, spoil, test):
    drive = LinkRobot.drive
    monkeypatch.setattr(LinkRobot, "drive", lambda self, it, now_s: drive(self, spoil(it), now_s))
    with connect(LINK, real_time=False) as devices:
        robot = RobotUnderTest(LINK, devices)
        robot.reset()
        with pytest.raises((AssertionError, Failed), match=r"told to go|not stopped|in vain"):
            test(robot)


@pytest.mark.parametrize(
    ("moves", "words", "ends_m"),
    [
        ([(5.0, 0.0, 10)], "at most 0.5 m", 0.5),
        ([(-0.1, 0.0, 1)], "may reverse only", 0.0),
        ([(0.1, 0.0, 3), (-0.1, 0.0, 3)], "may reverse only", 0.2),
        ([(0.1, 0.0, 1), (0.0, 0.2, 0.2), (-0.1, 0.0, 1)], "may reverse only", 0.1),
        ([(0.0, 0.5, 3600)], "for_s", 0.0),
    ],
)
def test_motion_stays_small(linked, moves, words, ends_m):
    start = linked.mark()
    with pytest.raises(Failed, match=words):
        for speed_m_s, turn_rad_s, for_s in moves:
            linked.drive(speed_m_s, turn_rad_s, for_s=for_s)
    linked.finish()
    assert linked.moved_since(start)["truth"].ahead_m == pytest.approx(ends_m, abs=0.02)


def test_a_bump_ends_the_motion(linked):
    linked.start(0.1, for_s=2)
    linked.feel(bumps=(True, False))
    with pytest.raises(Failed, match="bumper is pressed"):
        linked.wait(0.1)
    assert linked.applied == STOP
