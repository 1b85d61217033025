"""Policies and images as a release wrote them."""

import lzma
from pathlib import Path

import pytest

from trundle.controller.missions.sweep.memory import Memory
from trundle.tools.store.images import open_image

STORED = Path(__file__).parents[1] / "stored"


@pytest.mark.parametrize(("name", "states"), [("sweep-v1.policy", 4096), ("lcrs-v1.policy", 54)])
def test_a_policy_of_format_1_still_sweeps(cli, name, states):
    Path(name).write_bytes(lzma.decompress((STORED / f"{name}.xz").read_bytes()))
    assert cli("inspect", name, "--json").json["states"] == states
    assert (
        cli("eval", "sweep", "--policy", name, "--room", 2, "--episodes", 1, "--json").json["coverage"] > 0.8
    )


def test_a_home_of_format_1_keeps_its_rooms_zones_and_unfinished_clean(cli):
    Path("robot.flash").write_bytes(lzma.decompress((STORED / "home-v1.flash.xz").read_bytes()))
    rooms = cli("home", "rooms", "robot.flash", "--json").json["rooms"]
    assert [it["name"] for it in rooms] == ["room1", "study"]
    with open_image(Path("robot.flash")) as image:
        memory = Memory(image.directory.site)
    assert len(memory.drawn_zones) == 1 and memory.draft.tally.seconds == pytest.approx(60, abs=1)
