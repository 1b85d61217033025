"""Joins a run to a broker. The tick only takes copies, and a thread publishes whatever has changed."""

import contextlib
import logging
import math
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

from trundle.controller.core.controller import Inputs, Outputs
from trundle.controller.core.orders import HALTS
from trundle.hal.errors import BadInput
from trundle.tools.client.history import read_results
from trundle.tools.client.local import LocalLink
from trundle.tools.errors import RobotError
from trundle.tools.mqtt.broker import Broker, Command
from trundle.tools.mqtt.commands import Commands
from trundle.tools.mqtt.discovery import Device, configs, state_of
from trundle.tools.running import wording
from trundle.tools.running.channel import to_json
from trundle.tools.running.runner import Watched
from trundle.tools.text import printable

STATUS_EVERY_S, REFUSAL_S = 0.25, 60.0
MAP_EVERY_S, RESTING_MAP_EVERY_S = 10.0, 60.0

log = logging.getLogger(__name__)


class Bridge:
    def __init__(self, run: Watched, device: Device, broker: Broker) -> None:
        self._run, self._device, self._broker = run, device, broker
        self._verbs = {it.verb() for it in run.controller.mission.orders}
        self._commands = Commands(LocalLink(run.config_path))
        # A stop takes a while to be confirmed. On paho's thread, it would hold up the echoes.
        self._in_turn = ThreadPoolExecutor(1, "mqtt commands")
        broker.on_command = lambda command: self._in_turn.submit(self._obey, command)
        broker.on_forgotten = self._announce_again
        self._wake, self._closing = threading.Event(), False
        # From the other threads:
        self._status: dict[str, Any] | None = None
        self._floor: tuple[dict[str, Any], dict[str, Any]] | None = None  # with its status
        self._refusal: tuple[str, float] | None = None
        self._forgotten = False
        self._status_s = self._map_s = -math.inf
        self._mapped: object = None
        # The publisher's own:
        self._sent: dict[str, bytes] = {}
        self._entities: set[str] = set()
        self._png = b""

    @contextlib.contextmanager
    def running(self) -> Iterator[Self]:
        publisher = threading.Thread(target=self._publish_until_closed, name="mqtt", daemon=True)
        self._broker.open()
        publisher.start()
        try:
            yield self
        finally:
            self._closing = True
            self._wake.set()
            self._in_turn.shutdown(wait=False, cancel_futures=True)
            publisher.join(2.0)
            self._broker.close()

    def after_tick(self, inputs: Inputs, outputs: Outputs) -> None:
        now_s, orders = time.monotonic(), (*inputs.orders, *outputs.heard)
        if any(outputs.work):
            self._refusal = None
        if any(it.saves for it in orders):  # such as a no-go zone
            self._map_s = -math.inf
        if any(isinstance(it, HALTS) for it in orders):
            self._status_s = -math.inf
            self._broker.hurry_echo()
        if outputs.events or now_s >= self._status_s + STATUS_EVERY_S:
            self._status_s, self._status = now_s, self._run.status()
            self._copy_map(self._status, now_s)
            self._wake.set()

    def _copy_map(self, status: dict[str, Any], now_s: float) -> None:
        shown = status["state"], status["docked"]
        due = now_s > self._map_s + (MAP_EVERY_S if status["open_work"] else RESTING_MAP_EVERY_S)
        if status["job"] == "sweep" and self._broker.ready and (due or shown != self._mapped):
            self._floor = self._run.controller.mission.scene()["floor"], status
            self._map_s, self._mapped = now_s, shown

    def _obey(self, command: Command) -> None:
        if not command.payload:  # someone clears a retained command
            return
        try:
            self._commands.obey(command)
            self._refusal = None
        except (BadInput, RobotError) as error:
            log.warning("MQTT: %s", error)
            self._refusal = printable(str(error)), time.monotonic()
        self._wake.set()

    def _announce_again(self) -> None:
        self._forgotten = True
        self._wake.set()

    def _publish_until_closed(self) -> None:
        try:
            while not self._closing:
                self._wake.wait(STATUS_EVERY_S)
                self._wake.clear()
                if self._broker.ready and self._status:
                    self._publish(self._status)
        except Exception as error:  # noqa: BLE001 - the robot goes on, and must not seem to be heard from
            log.warning("MQTT has ended with an internal error: %r. Please report it.", error)
            self._broker.close()

    def _publish(self, status: dict[str, Any]) -> None:
        device, refusal = self._device, self._refusal
        if self._forgotten:
            self._forgotten, self._sent = False, {}
        if not status["capabilities"] and status["state"] == "booting":  # what it has is still unknown
            return
        announced = configs(device, status, self._verbs)
        for topic in self._entities | announced.keys():  # an empty payload takes an entity away
            self._send(topic, to_json(announced[topic]) if topic in announced else b"")
        self._entities |= announced.keys()
        recent = refusal[0] if refusal and time.monotonic() - refusal[1] < REFUSAL_S else None
        self._send(device.topic("state"), to_json(state_of(status, recent)))
        self._send(device.topic("availability"), b"online")
        with contextlib.suppress(BadInput):  # whoever writes there has warned of it
            results = read_results(self._run.config.flash, self._run.config.job)
            self._send(
                device.topic("result"), to_json(_told(results[0]) if results else {"says": "None yet"})
            )
        self._publish_map()

    def _publish_map(self) -> None:
        floor, self._floor = self._floor, None
        if floor:
            from trundle.tools.mqtt.map_picture import draw_map
            from trundle.tools.sweep.floor_map import FloorMap

            self._png = draw_map(FloorMap(*floor), floor[0]["radius_m"])
        if self._png:
            self._send(self._device.topic("map"), self._png)

    def _send(self, topic: str, payload: bytes) -> None:
        if self._sent.get(topic) != payload:
            self._sent[topic] = payload
            self._broker.publish(topic, payload)


def _told(result: dict[str, Any]) -> dict[str, Any]:
    told = wording.result_in_words(result)
    return {key: value for key, value in told.items() if key not in ("picture", "time_ratios")}
