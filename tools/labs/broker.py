"""A real Mosquitto on loopback, and a client that listens to it. The tests and the benchmark use them."""

import getpass
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from trundle.tools.labs.ports import free_port

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ.get('PATH', '')}:/usr/sbin")
USER, PASSWORD = "robot", "pässword with spaces"
PATIENCE_S = 30.0


class Mosquitto:
    """It keeps nothing through a restart."""

    def __init__(self, folder: Path, more: str = "") -> None:
        assert MOSQUITTO
        self.port = free_port()
        self.process: subprocess.Popen[bytes] | None = None
        self._config, logins = folder / "mosquitto.conf", folder / "logins"
        subprocess.run(
            ["mosquitto_passwd", "-b", "-c", logins, USER, PASSWORD], check=True, capture_output=True
        )
        self._config.write_text(
            f"user {getpass.getuser()}\npassword_file {logins}\nset_tcp_nodelay true\n"
            f"listener {self.port} 127.0.0.1\n{more}"
        )
        self.open()

    def open(self) -> None:
        self.process = subprocess.Popen([str(MOSQUITTO), "-c", self._config], stderr=subprocess.DEVNULL)
        until_s = time.monotonic() + PATIENCE_S
        while self.process.poll() is None and time.monotonic() < until_s:
            with socket.socket() as caller:
                if caller.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            time.sleep(0.02)
        raise TimeoutError("Mosquitto did not start.")

    def close(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()


class Listener:
    """Keeps the newest payload of each topic."""

    def __init__(self, port: int) -> None:
        self.heard: dict[str, bytes] = {}
        self.client = client = Client(CallbackAPIVersion.VERSION2)
        client.username_pw_set(USER, PASSWORD)
        client.reconnect_delay_set(1, 1)
        client.on_connect, client.on_message = self._connected, self._received
        client.connect("127.0.0.1", port)
        client.loop_start()

    def publish(self, topic: str, payload: str, *, retain: bool = False) -> None:
        self.client.publish(topic, payload, retain=retain).wait_for_publish(PATIENCE_S)

    def close(self) -> None:
        self.client.disconnect()

    def _connected(self, client: Client, *details: Any) -> None:
        if isinstance(connection := client.socket(), socket.socket):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.subscribe("#")

    def _received(self, client: Client, data: Any, message: MQTTMessage) -> None:
        self.heard[message.topic] = bytes(message.payload)
