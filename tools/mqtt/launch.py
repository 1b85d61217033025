"""Checks what `[mqtt]` needs before any device is opened, and runs the bridge beside the tick."""

import contextlib
import hashlib
import importlib.util
import logging
import os
import re
import socket
import ssl
from collections.abc import Iterator
from pathlib import Path

from trundle.hal.errors import BadInput
from trundle.hal.network import is_loopback
from trundle.tools.config import MqttSection
from trundle.tools.files import read_text
from trundle.tools.missions import Watcher
from trundle.tools.running.runner import Onlooker, Watched

PASSWORD_VARIABLE = "TRUNDLE_MQTT_PASSWORD"
LONGEST_PASSWORD = 4096

log = logging.getLogger(__name__)


def prepare(keys: MqttSection, config_path: Path) -> Onlooker:
    if not importlib.util.find_spec("paho"):
        raise BadInput("[mqtt] needs paho-mqtt. Install Trundle with its `mqtt` extra.")
    from trundle.tools.mqtt.bridge import Bridge
    from trundle.tools.mqtt.broker import Broker
    from trundle.tools.mqtt.discovery import Device

    if not (keys.username or keys.anonymous or is_loopback("{}:{}".format(*keys.address))):
        raise BadInput(
            f"[mqtt]: without a login, anyone who reaches {keys.url} can start the robot. "
            "Add a username and a password, or else anonymous = true."
        )
    device = Device(robot_id(keys, config_path), keys.name or config_path.stem, keys.discovery_prefix)
    broker = Broker(keys, device, _password(keys), _tls(keys))

    @contextlib.contextmanager
    def onlooker(run: Watched) -> Iterator[Watcher]:
        log.info("MQTT: its topics begin with %s", device.topic(""))
        if not (keys.username or keys.anonymous):
            log.warning(
                "MQTT: the broker is used without a login, so any user of this computer can give orders."
            )
        with Bridge(run, device, broker).running() as bridge:
            yield bridge.after_tick

    return onlooker


def robot_id(keys: MqttSection, config_path: Path) -> str:
    """Safe in a topic. Two robots must not share one, even if each has a robot.toml."""
    name = keys.name or config_path.stem
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_")[:32] or "robot"
    if plain == keys.name:
        return plain
    unique = keys.name or f"{_computer()} {config_path.resolve()}"
    return f"{plain}_{hashlib.sha256(os.fsencode(unique)).hexdigest()[:6]}"


def _computer() -> str:
    with contextlib.suppress(OSError):
        return Path("/etc/machine-id").read_text().strip() or socket.gethostname()
    return socket.gethostname()


def _password(keys: MqttSection) -> bytes | None:
    if keys.password_file:
        password, source = read_text(Path(keys.password_file)).rstrip("\r\n"), keys.password_file
    else:
        password, source = os.environ.get(PASSWORD_VARIABLE, ""), PASSWORD_VARIABLE
    if password and not keys.username:
        raise BadInput(f"{PASSWORD_VARIABLE} is set, and [mqtt] has no username. Add that.")
    if keys.username and not 0 < len(password) <= LONGEST_PASSWORD:
        raise BadInput(
            f"[mqtt] has a username, and {source} holds no password. Put it there, or in a password_file."
        )
    return password.encode(errors="surrogateescape") or None


def _tls(keys: MqttSection) -> ssl.SSLContext | None:
    if not keys.ca_file:
        return ssl.create_default_context() if keys.tls else None
    text = read_text(path := Path(keys.ca_file)).encode("ascii", "ignore").decode()
    try:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(cadata=text)
    except (ssl.SSLError, ValueError) as error:
        raise BadInput(f"{path} holds no certificate. Give the broker's authority as a PEM file.") from error
    return context
