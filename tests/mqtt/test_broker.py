"""A real controller on the simulator, against a real Mosquitto."""

import contextlib
import io
import json
import signal
import subprocess
import time
from pathlib import Path

import pytest
from PIL import Image

from tests.dashboard.live import SWEEP, two_room_home
from tests.processes import finish, frozen, wait_for
from tests.tools.served import status, wait_for_state
from trundle.tools.config import MqttSection
from trundle.tools.labs.broker import PASSWORD, Listener, Mosquitto
from trundle.tools.mqtt.commands import OLDEST_S
from trundle.tools.mqtt.launch import robot_id

NAMED = 'name = "dusty"\n'
VACUUM = "homeassistant/vacuum/trundle_dusty/vacuum/config"
COMMAND = "trundle/dusty/set/command"


class Home(Listener):
    def get(self, subject):
        return json.loads(self.heard.get(f"trundle/dusty/{subject}", "{}"))

    def until(self, key, words, subject="state"):
        wait_for(lambda: words in str(self.get(subject).get(key)), (key, words))

    def until_announced(self):
        wait_for(
            lambda: VACUUM in self.heard and self.heard.get("trundle/dusty/availability") == b"online", "it"
        )


@pytest.fixture
def home(broker):
    with contextlib.closing(Home(broker.port)) as listener:
        yield listener


def log_line(process, words):
    return next(it for it in process.stderr if words in it)


def test_one_room_is_cleaned_to_the_end_although_the_broker_dies(broker, home, processes, tmp_path):
    path = two_room_home(tmp_path, broker.table + NAMED)
    processes.start("run", path, "--virtual-time")
    home.until_announced()
    assert home.get("state")["segments"] == {"room1": "room1", "room2": "room2"}
    home.publish(json.loads(home.heard[VACUUM])["clean_segments_command_topic"], '["room2"]')
    home.until("state", "cleaning")
    broker.close()
    assert wait_for_state(path, "idle")["docked"]
    home.heard.clear()
    broker.open()
    home.until("says", "Clean finished", "result")
    assert home.get("result")["rooms"] == ["room2"] and home.get("result")["swept_m2"] > 2
    home.until("state", "docked")

    def shows_swept_floor():
        png = home.heard.get("trundle/dusty/map")
        return png and (0xA8, 0xD5, 0xC2) in {it for _, it in Image.open(io.BytesIO(png)).getcolors(2**16)}

    wait_for(shows_swept_floor, "the map")
    (tmp_path / "map.png").write_bytes(home.heard["trundle/dusty/map"])


def test_stored_or_late_commands_start_nothing_and_a_restart_disturbs_nothing(
    broker, home, processes, tmp_path
):
    path = two_room_home(tmp_path, broker.table + NAMED)
    home.publish(COMMAND, "start", retain=True)
    running = processes.start("run", path, "--record", "r.mcap")
    home.until_announced()
    wait_for(lambda: "trundle/dusty/map" in home.heard, "a map, although no clean has run")
    for subject, payload, retain, words in [
        ("rooms", "[]", False, "list of names"),
        ("command", "start", True, "retained"),
        ("room", "attic", False, "Unknown room"),
        ("command", "shut_down", False, "Unknown command"),
    ]:
        home.publish(f"trundle/dusty/set/{subject}", payload, retain=retain)
        home.until("error", words)
    broker.process.send_signal(signal.SIGSTOP)
    home.publish(COMMAND, "start")
    time.sleep(OLDEST_S + 0.1)
    broker.process.send_signal(signal.SIGCONT)
    home.until("error", "too late")
    assert (status(path)["state"], status(path)["events"]) == ("idle", [])

    del home.heard[VACUUM]
    home.publish("homeassistant/status", "online")
    home.until_announced()
    wait_for(
        lambda: home.publish(COMMAND, "start") or time.sleep(0.1) or status(path)["open_work"], "the start"
    )
    broker.close()
    home.heard.clear()
    broker.open()
    home.until_announced()
    home.until("state", "cleaning")
    assert (status(path)["open_work"], status(path)["events"]) == ([1], [])

    with frozen(running):
        home.heard.pop("trundle/dusty/state")
    home.until("state", "error")
    assert "Then press Reset" in home.get("state")["error"]
    running.terminate()
    err = running.communicate()[1]
    wait_for(lambda: home.heard["trundle/dusty/availability"] == b"offline", "its goodbye")
    assert PASSWORD not in err and "Traceback" not in err
    assert processes.run("replay", "r.mcap")[1]["identical"]


def test_a_wrong_password_is_named_and_the_robot_goes_on(broker, home, processes, tmp_path):
    (tmp_path / "secret").write_text("not-the-password\n")
    (path := tmp_path / "robot.toml").write_text(f'{SWEEP}{broker.table}{NAMED}password_file = "secret"\n')
    running = processes.start("run", path, "--start", "--json")
    assert "not-the-password" not in log_line(running, "refuses the login")
    wait_for_state(path, "running")
    assert not home.heard


def test_tls_needs_the_brokers_authority_and_a_password_file_may_be_from_windows(broker, processes, tmp_path):
    made = (
        "-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out ca.pem -subj /CN=test"
    )
    command = ["openssl", "req", *made.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "secret").write_bytes(f"{PASSWORD}\r\n".encode("utf-8-sig"))
    broker.close()
    with contextlib.closing(
        Mosquitto(tmp_path, f"certfile {tmp_path}/ca.pem\nkeyfile {tmp_path}/key.pem\n")
    ) as tls:
        table = (
            f'[mqtt]\nurl = "mqtts://127.0.0.1:{tls.port}"\nusername = "robot"\npassword_file = "secret"\n'
        )
        for more, words in [("", "is not trusted"), ('ca_file = "ca.pem"', "connected to")]:
            (tmp_path / "robot.toml").write_text(SWEEP + table + more)
            running = processes.start("run", "robot.toml", "--json")
            assert words in log_line(running, "mqtts://")
            running.terminate()
            assert finish(running)[0] == 0


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ('url = "mqtt://me:hunter2@127.0.0.1"', "must not hold a login"),
        ('url = "http://127.0.0.1/hunter2"', "mqtt://HOST:PORT"),
        ('url = "mqtt://127.0.0.1"\npassword = "hunter2"', "password_file"),
        ('url = "mqtt://127.0.0.1"\nusername = "me"', "holds no password"),
        ('url = "mqtts://127.0.0.1"\nca_file = "robot.toml"', "no certificate"),
    ],
)
def test_a_bad_table_is_one_line_without_the_password_and_changes_nothing(cli, keys, words):
    Path("robot.toml").write_text(f"{SWEEP}[mqtt]\n{keys}\n")
    outcome = cli("run", "robot.toml", "--for", 0)
    outcome.assert_refused(words)
    assert "hunter2" not in outcome.err and not Path("robot.flash").exists()


def test_a_broker_on_another_computer_needs_a_login(cli, monkeypatch):
    monkeypatch.setattr("trundle.tools.mqtt.launch.is_loopback", lambda address: False)
    monkeypatch.setattr("trundle.tools.mqtt.broker.Broker.open", pytest.fail)
    Path("robot.toml").write_text(f'{SWEEP}[mqtt]\nurl = "mqtt://127.0.0.1"\n')
    cli("run", "robot.toml", "--for", 0).assert_refused("anyone", "anonymous = true")


def test_robots_get_different_topics_that_their_names_cannot_break():
    cases = [(None, "a/robot.toml"), (None, "b/robot.toml"), (None, "#+.toml"), ("é/#", "a"), ("è/#", "a")]
    ids = {robot_id(MqttSection(url="mqtt://127.0.0.1", name=name), Path(path)) for name, path in cases}
    assert len(ids) == len(cases) and all(it.isidentifier() and it.isascii() for it in ids)
