"""The connection to a broker, which paho keeps up on a thread of its own.

A command carries no time. So the robot keeps sending itself an echo through the broker: a command that
comes after an echo has reached the broker after that was sent, which bounds how long it was held up.
"""

import contextlib
import logging
import math
import secrets
import ssl
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from trundle.tools.config import MqttSection
from trundle.tools.mqtt.discovery import Device

KEEP_ALIVE_S, LONGEST_RETRY_S, GOODBYE_S = 15, 5, 0.5
ECHO_CHECK_S = 0.05
ECHO_EVERY_S, SLOWEST_ECHO_S, ECHO_AGAIN_S = 0.5, 1.0, 5.0
LOGIN_REFUSED = ("Not authorized", "Bad user name or password")

log = logging.getLogger(__name__)


class Command(NamedTuple):
    subject: str  # the last part of its topic
    payload: bytes
    retained: bool
    since_s: float  # it reached the broker no earlier


class Broker:
    def __init__(
        self,
        keys: MqttSection,
        device: Device,
        password: bytes | None,
        tls: ssl.SSLContext | None,
    ) -> None:
        self.on_command: Callable[[Command], object] = lambda command: None
        self.on_forgotten: Callable[[], None] = lambda: None  # the broker or Home Assistant has restarted
        self._keys, self._topic, self._birth = keys, device.topic, f"{keys.discovery_prefix}/status"
        self._awaited: tuple[bytes, float] | None = None  # the one echo that is on its way
        self._echoed_s = self._next_echo_s = -math.inf
        self._complaint: str | None = None
        self._ready = self._closing = self._hurried = False
        # Under a fixed id, a new connection ends a dead one at once, whose will would otherwise come later.
        self._client = client = Client(
            CallbackAPIVersion.VERSION2, f"trundle_{device.id}", protocol=MQTTProtocolVersion.MQTTv5
        )
        if keys.username:
            client.username_pw_set(keys.username, password)  # type: ignore[arg-type]
        if tls:
            client.tls_set_context(tls)
        client.will_set(device.topic("availability"), "offline", retain=True)
        client.reconnect_delay_set(1, LONGEST_RETRY_S)
        client.suppress_exceptions = True  # or one bad message would end the thread
        client.on_connect, client.on_connect_fail = self._connected, self._unreachable
        client.on_disconnect, client.on_message = self._disconnected, self._received

    @property
    def ready(self) -> bool:
        return self._ready

    def open(self) -> None:
        """With a clean start and no session, the broker keeps no command for a robot that is away."""
        self._client.connect_async(*self._keys.address, KEEP_ALIVE_S, clean_start=True)
        self._client.loop_start()
        threading.Thread(target=self._echo_until_closed, name="mqtt echo", daemon=True).start()

    def close(self) -> None:
        self._closing = True
        goodbye = self._client.publish(self._topic("availability"), "offline", retain=True)
        with contextlib.suppress(RuntimeError):  # it is not connected, so its last will has been read
            goodbye.wait_for_publish(GOODBYE_S)
        self._client.disconnect()

    def publish(self, topic: str, payload: bytes) -> None:
        self._client.publish(topic, payload, retain=True)

    def hurry_echo(self) -> None:
        """After a stop, so that a start which follows it is known to follow."""
        self._hurried = True

    def _echo_until_closed(self) -> None:
        """On a thread of its own: while echoes wait, as for a map to be drawn, commands seem old."""
        while not self._closing:
            time.sleep(ECHO_CHECK_S)
            hurried, self._hurried = self._hurried, False
            self._echo(at_once=hurried)

    def _echo(self, *, at_once: bool) -> None:
        """A lost echo is sent again under its first time."""
        now_s, awaited = time.monotonic(), self._awaited
        if self._ready and (now_s >= self._next_echo_s or (at_once and not awaited)):
            self._awaited = awaited = awaited or (secrets.token_hex(8).encode(), now_s)
            self._next_echo_s = now_s + ECHO_AGAIN_S
            self._client.publish(self._topic("echo"), awaited[0])

    def _connected(self, client: Client, data: Any, flags: Any, reason: ReasonCode, properties: Any) -> None:
        if reason.is_failure:
            login = str(reason) in LOGIN_REFUSED
            self._complain(
                "refuses the login. Check the username and the password."
                if login
                else f"refuses the connection ({reason}). It must speak MQTT 5."
            )
            return
        live_only = SubscribeOptions(
            retainAsPublished=True, retainHandling=SubscribeOptions.RETAIN_DO_NOT_SEND
        )
        client.subscribe([(it, live_only) for it in (self._topic("set/+"), self._topic("echo"), self._birth)])
        log.info("MQTT: connected to %s.", self._keys.url)
        self._complaint, self._awaited, self._echoed_s, self._ready = None, None, -math.inf, True
        self._echo(at_once=True)
        self.on_forgotten()

    def _unreachable(self, client: Client, data: Any) -> None:
        error = sys.exception()  # paho calls this while it handles one
        if isinstance(error, ssl.SSLCertVerificationError):
            self._complain(f"is not trusted ({error.verify_message}). Check ca_file and the host's name.")
        else:
            self._complain(f"cannot be reached ({getattr(error, 'strerror', None) or error}). Check the url.")

    def _disconnected(
        self, client: Client, data: Any, flags: Any, reason: ReasonCode, properties: Any
    ) -> None:
        was_ready, self._ready = self._ready, False
        if not self._closing and (was_ready or not self._complaint):
            self._complain(
                "has gone." if was_ready else "hangs up. Check the port, and whether it needs TLS."
            )

    def _complain(self, words: str) -> None:
        if words != self._complaint:
            log.warning("MQTT: %s %s The robot goes on, and tries again.", self._keys.url, words)
        self._complaint = words

    def _received(self, client: Client, data: Any, message: MQTTMessage) -> None:
        if message.topic == self._birth:
            if message.payload == b"online":
                self.on_forgotten()
        elif message.topic != self._topic("echo"):
            subject = message.topic.rpartition("/")[2]
            self.on_command(Command(subject, bytes(message.payload), bool(message.retain), self._echoed_s))
        elif (awaited := self._awaited) and message.payload == awaited[0]:
            now_s, self._awaited = time.monotonic(), None
            # A broker that has stalled reads its backlog in any order.
            if now_s - awaited[1] < SLOWEST_ECHO_S:
                self._echoed_s = awaited[1]
            self._next_echo_s = now_s + ECHO_EVERY_S
