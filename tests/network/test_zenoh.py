"""Real Zenoh, on loopback."""

import contextlib
import math
import shutil
import stat
import time
from pathlib import Path

import pytest

from tests.processes import frozen, wait_for
from trundle.hal.errors import BadInput
from trundle.hal.zenoh_network import Credentials, zenoh_config
from trundle.tools.config import NetworkSection, certificate_files
from trundle.tools.config_file import load_config
from trundle.tools.labs.network import Lab
from trundle.tools.labs.ports import free_port
from trundle.tools.network.certificates import certify
from trundle.tools.network.nodes import connect
from trundle.tools.store.policies import FACTORY

AGENT = (
    'job = "navigate"\nflash = "a.flash"\n[camera]\ndriver = "pixy2"\nport = "p"\n[network]\nname = "hall"\n'
)


def test_by_default_it_is_loopback_only_with_scouting_and_gossip_off(tmp_path):
    (tmp_path / "a.toml").write_text(AGENT)
    keys = Credentials(*certificate_files(tmp_path, "a"))
    config = zenoh_config(load_config(tmp_path / "a.toml").network.address, keys, listen=True)
    assert config["listen"]["endpoints"] == ["tls/127.0.0.1:7447"]
    assert config["transport"]["link"]["tls"]["enable_mtls"]
    assert config["scouting"] == {"multicast": {"enabled": False}, "gossip": {"enabled": False}}
    assert zenoh_config("127.0.0.1:1", keys, listen=False)["listen"]["endpoints"] == []


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (AGENT + 'address = "0.0.0.0:7447"', "needs certificates"),
        (AGENT + 'address = "robot.example:7447"', "needs certificates"),
        (AGENT + 'address = "127.0.0.1"', "address"),
        (AGENT + 'address = "127.0.0.1:99999"', "port"),
        (AGENT.replace("hall", "../hall"), "name"),
        (AGENT + '[robot]\ndriver = "sim"', "either a"),
        (AGENT.split("[network]")[0], r"\[robot\] is missing"),
    ],
)
def test_a_config_that_is_unsafe_or_unclear_is_refused_when_it_is_read(tmp_path, text, said):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(BadInput, match=said):
        load_config(tmp_path / "a.toml")


def test_a_cameras_node_cannot_be_emulated_alone(cli):
    Path("a.toml").write_text(AGENT)
    cli("emulate", "a.toml").assert_refused("no robot")


def test_certify_keeps_keys_private_and_never_replaces_one(cli):
    assert len(cli("network", "certify", "keys", "robot", "--json").json["made"]) == 4
    before = Path("keys/robot.key").read_bytes()
    assert cli("network", "certify", "keys", "robot", "hall", "--json").json["made"] == [
        "keys/hall.pem",
        "keys/hall.key",
    ]
    assert Path("keys/robot.key").read_bytes() == before
    assert {stat.S_IMODE(path.stat().st_mode) for path in Path("keys").glob("*.key")} == {0o600}
    cli("network", "certify", "keys", "../x").assert_refused("name")


def test_only_a_peer_with_this_sites_certificate_is_heard(tmp_path):
    certify(tmp_path / "ours", ["robot", "hall"])
    certify(tmp_path / "theirs", ["hall"])
    # The stranger trusts our authority, so it is our check of its certificate that must refuse it.
    (tmp_path / "theirs/site.authority.pem").write_bytes((tmp_path / "ours/site.authority.pem").read_bytes())
    address = f"127.0.0.1:{free_port()}"
    with contextlib.ExitStack() as stack:

        def node(name, folder, listen=False):
            keys = NetworkSection(name=name, address=address, certificates=folder and str(tmp_path / folder))
            return stack.enter_context(contextlib.closing(connect(keys, [name], listen=listen)))

        robot = node("robot", "ours", listen=True)
        peers, heard = {folder: node("hall", folder) for folder in ("theirs", None, "ours")}, []

        def exchange():
            for folder, peer in peers.items():
                peer.send("robot", str(folder).encode())
            heard.extend(robot.receive())
            return len(heard) > 60

        wait_for(exchange, "the certified peer")
        assert set(heard) == {b"ours"}
        assert not peers["theirs"].connected and not peers[None].connected


def test_separate_processes_drive_survive_a_frozen_agent_and_take_a_flash(cli, tmp_path):
    certify(tmp_path / "keys", ["robot", "hall"])
    with Lab(tmp_path, ["hall"], tmp_path / "keys").serving() as lab:
        lab.board.board.auto_stop = False  # so that a stop is the doing of the robot's node
        lab.start("hall", "--record", str(tmp_path / "hall.mcap"))  # before the robot's node is there
        lab.start("robot")
        lab.until(lambda: lab.status().get("agents") == ["hall"] and lab.status()["state"] == "idle")
        assert cli("send", "robot.toml", "goto", "hall:130,80").code == 0
        lab.until(lambda: lab.status()["state"] != "running")
        assert (lab.status()["fault"], lab.status()["failure"]) == (None, None)
        assert math.dist(lab.floor.truth()["position_px"], (130, 80)) < 5

        shutil.copy(FACTORY / "navigate.policy", "p.policy")
        assert cli("network", "flash", "p.policy", "robot.toml", "--json").json["in_use"] == {"hall": True}
        assert cli("inspect", "hall.flash", "--json").json["trial"]
        cli("network", "flash", "p.policy", "robot.toml", "--to", "hal").assert_refused("Did you mean 'hall'")

        cli("send", "robot.toml", "goto", "hall:290,180")
        lab.until(lambda: lab.floor.truth()["speed_m_s"] > 0.3)
        with frozen(lab.processes["hall"]):
            lab.until(lambda: lab.board.pwm == (0, 0))
        lab.until(lambda: lab.status("hall").get("state") == "fault")
        assert lab.board.pwm == (0, 0)
        lab.processes["hall"].terminate()
        lab.processes["hall"].wait()
    assert cli("replay", "hall.mcap", "--json").json["ticks"] > 500


def test_without_certificates_only_the_same_users_nodes_can_join(tmp_path, monkeypatch):
    keys = NetworkSection(name="robot", address=f"127.0.0.1:{free_port()}")
    with contextlib.ExitStack() as stack:
        robot = stack.enter_context(contextlib.closing(connect(keys, ["robot"], listen=True)))
        own = stack.enter_context(contextlib.closing(connect(keys, [])))
        monkeypatch.setenv("HOME", str(tmp_path))
        other = stack.enter_context(contextlib.closing(connect(keys, [])))
        heard = []
        while len(heard) < 20:
            own.send("robot", b"own")
            other.send("robot", b"other")
            time.sleep(0.05)
            heard += robot.receive()
    assert set(heard) == {b"own"} and not other.connected
    assert stat.S_IMODE((tmp_path / ".local/state/trundle").stat().st_mode) == 0o700
