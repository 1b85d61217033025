"""A controller on this computer, by its config's path."""

import copy
from pathlib import Path
from typing import Any

from trundle.controller.core.orders import Answer, Order
from trundle.tools.errors import Refused
from trundle.tools.running import channel
from trundle.tools.running.journal import AskEvents, Events


class LocalLink:
    def __init__(self, config_path: Path) -> None:
        self._path = config_path

    def send(self, order: Order, given_s: float | None = None) -> Answer:
        answer = channel.send(self._path, order, given_s)
        if answer.refusal:
            raise Refused(answer.refusal, answer.status.get("state"))
        return answer

    def events(self, question: AskEvents) -> Events:
        return channel.ask_events(self._path, question)

    def history(self) -> tuple[str, list[dict[str, Any]]]:
        """No controller need be running."""
        from trundle.tools.client.history import read_results
        from trundle.tools.config_file import load_config
        from trundle.tools.store.simulated import has_simulated_robot, image_to_simulate_on

        config = load_config(self._path)
        flash = image_to_simulate_on(config.flash) if has_simulated_robot(config) else config.flash
        return config.job, copy.deepcopy(read_results(flash, config.job))
