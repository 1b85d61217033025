"""`ports`, `init`, and the manners of the command line."""

import io
import os
import re
import signal
import subprocess
from importlib.metadata import version
from pathlib import Path

import pytest
import typer
from serial.tools.list_ports_common import ListPortInfo

from tests.processes import COMMAND, PATIENCE_S, finish, wait_for
from trundle.tools.bringup import ports, starter
from trundle.tools.cli import app
from trundle.tools.config_file import load_config
from trundle.tools.drivers.registry import SIM, drivers_for


@pytest.fixture
def plug(tmp_path, monkeypatch):
    """A /dev and a /sys of our own."""
    plugged, dev = [], tmp_path / "dev"
    monkeypatch.setattr(ports, "comports", lambda: plugged)
    monkeypatch.setattr(ports, "DEV", dev)
    monkeypatch.setattr(ports, "VIDEO_CLASS", tmp_path / "usb")

    def add(name, *links, index=None, **about):
        for path in map(dev.joinpath, (name, *links)):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            path.touch() if path.name == name else path.symlink_to(dev / name)
        if index is None:
            plugged.append(ListPortInfo(str(dev / name), skip_link_detection=True))
            vars(plugged[-1]).update(about)
        else:
            (node := tmp_path / "usb" / name).mkdir(parents=True)
            (node / "index").write_text(f"{index}\n")
            (node / "name").write_text("Webcam\n")

    return add


def test_ports_have_their_most_stable_names(cli, plug):
    assert (cli("ports").out, cli("ports", "--json").json) == ("", {"ports": []})
    plug("ttyS0")
    plug("ttyACM0", "serial/by-id/pico", "serial/by-path/1", vid=1, pid=2, description="Pico\x1b[2J")
    for number in (0, 1):  # twins without serial numbers
        links = "serial/by-id/ch340", f"serial/by-path/hub{number}"
        plug(f"ttyUSB{number}", *links, vid=3, pid=4, location=f"1-{number}")
    plug("video0", "v4l/by-id/webcam", index=0)
    plug("video1", index=1)
    names = [Path(port["name"]).name for port in cli("ports", "--json").json["ports"]]
    assert names == ["pico", "hub0", "hub1", "webcam", "ttyS0"]
    assert "Pico\\x1b[2J (0001:0002)" in cli("ports").out


def test_init_takes_a_port_only_if_there_is_no_other(cli, plug):
    plug("ttyS0")
    plug("ttyUSB3", "serial/by-id/ftdi", vid=1, pid=2)
    cli("init", "a.toml", "--robot", "roomba")
    assert load_config(Path("a.toml")).robot.port.endswith("by-id/ftdi")
    plug("ttyUSB4", vid=3, pid=4)
    cli("init", "b.toml", "--robot", "roomba")
    assert "a guess" in Path("b.toml").read_text()


def test_init_knows_every_driver_and_each_pair_loads(cli):
    assert {*starter.ROBOTS} == {*drivers_for("robot"), SIM}
    assert {*starter.CAMERAS} == {*drivers_for("camera"), SIM}
    for robot in starter.ROBOTS:
        for camera in (*starter.CAMERAS, "none"):
            path = Path(f"{robot} é {camera}.toml")
            outcome = cli("init", path, "--robot", robot, "--camera", camera)
            if camera != "none" and (robot == SIM) != (camera == SIM):
                outcome.assert_refused("--robot")
                assert not path.exists()
            else:
                config = load_config(path)
                assert (config.robot.driver, getattr(config.camera, "driver", "none")) == (robot, camera)
                assert len(path.read_text().splitlines()) < 20


def test_init_never_overwrites(cli):
    Path("robot.toml").write_text("mine")
    Path("link.toml").symlink_to("nowhere")
    for name in ("robot.toml", "link.toml"):
        cli("init", name).assert_refused(name, "exists")
    assert Path("robot.toml").read_text() == "mine" and not Path("nowhere").exists()


def test_init_keeps_text_as_text_and_a_password_private(cli):
    port, source = '/dev/a"\njob = "sweep', "rtsp://me:secret@camera.invalid/1"
    outcome = cli("init", "--robot", "link", "--port", port, "--camera-port", source)
    config = load_config(Path("robot.toml"))
    assert (config.robot.port, config.camera.source) == (port, source)
    assert Path("robot.toml").stat().st_mode & 0o077 == 0 and "secret" not in outcome.out


def test_init_asks_a_person(cli, monkeypatch):
    typed = io.StringIO("tank\nLink\n\n")
    typed.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", typed)
    assert cli("init").code == 0
    config = load_config(Path("robot.toml"))
    assert (config.robot.driver, config.camera.driver) == ("link", "video")
    assert cli("init", "b.toml").code == 130 and not Path("b.toml").exists()  # Ctrl-D


def every_command(command, words=()):
    yield words
    for name, child in getattr(command, "commands", {}).items():
        yield from every_command(child, (*words, name))


@pytest.mark.parametrize("words", [*every_command(typer.main.get_command(app))], ids=" ".join)
def test_help_has_an_example(cli, words):
    outcome = cli(*words, "--help")
    assert outcome.code == 0 and "\x1b" not in outcome.out
    assert " ".join(("Example: trundle", *words)) in " ".join(outcome.out.split())


def test_help_lists_every_command_beginning_with_the_demo(cli):
    listed = re.findall(r"^  ([a-z]+) ", cli().out.partition("Get started:")[2], re.MULTILINE)
    assert listed[0] == "demo" and sorted(listed) == sorted(typer.main.get_command(app).commands)


def test_version(cli):
    assert cli("--version") == (0, f"trundle {version('trundle')}\n", "")


def test_completion(cli, monkeypatch):
    for name, value in {
        "_TRUNDLE_COMPLETE": "complete_bash",
        "COMP_WORDS": "trundle doc",
        "COMP_CWORD": "1",
    }.items():
        monkeypatch.setenv(name, value)
    assert cli().out.split() == ["doctor"]


@pytest.mark.parametrize("words", [["--version"], ["--help"]])
def test_a_closed_pipe_is_quiet(words):
    reader, writer = os.pipe()
    os.close(reader)
    ended = subprocess.run(
        [*COMMAND, *words], stdout=writer, stderr=subprocess.PIPE, check=False, timeout=PATIENCE_S
    )
    os.close(writer)
    assert ended.stderr == b""


def test_ctrl_c_is_quiet(processes, serve):
    served = serve()
    doctor = processes.start("doctor", served.path, "--for", 600, "--json")
    wait_for(lambda: served.robot.received, "the greeting")
    doctor.send_signal(signal.SIGINT)
    assert finish(doctor) == (130, None, "")
