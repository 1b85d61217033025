"""Which config `trundle emulate` writes, and which it leaves alone."""

from pathlib import Path

import pytest

from tests.bench import NAVIGATE
from trundle.tools.config_file import load_config

ROBOTS_NODE = NAVIGATE.split("[camera]")[0] + '[network]\nname = "robot"\n'


def test_its_own_config_is_served_again_as_it_was_edited(cli):
    cli("emulate", "bench.toml", "--for", 0)
    edited = Path("bench.toml").read_text() + "# my note\n"
    Path("bench.toml").write_text(edited)
    assert cli("emulate", "bench.toml", "--for", 0, "--json").json["config"] == "bench.toml"
    assert Path("bench.toml").read_text() == edited


def test_its_own_config_follows_its_folder(cli, tmp_path):
    Path("old").mkdir()
    cli("emulate", "old/bench.toml", "--for", 0)
    Path("old").rename("new")
    assert cli("emulate", "new/bench.toml", "--for", 0, "--json").json["config"] == "new/bench.toml"
    config = load_config(Path("new/bench.toml"))
    assert {Path(it).parent for it in (config.robot.port, config.camera.port)} == {tmp_path / "new"}


def test_a_slip_of_the_name_does_not_give_an_emulator_the_real_robots_image(cli):
    Path("robot.toml").write_text(NAVIGATE)
    cli("emulate", "robot", "--for", 0).assert_refused("Did you mean robot.toml")
    assert not Path("robot").exists()


@pytest.mark.parametrize(
    ("name", "said"),
    [(".", "folder"), ("x" * 300, "too long"), ("node.toml", "network")],
    ids=lambda it: it[:9],
)
def test_what_cannot_be_emulated_is_refused_in_one_line(cli, name, said):
    Path("node.toml").write_text(ROBOTS_NODE)
    cli("emulate", name, "--for", 0).assert_refused(said)
