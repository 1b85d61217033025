"""A controller by its dashboard's address. It needs no extra.

It uses no proxy and follows no redirect, so the token goes only to the address that was typed.
"""

import contextlib
import http.client
import os
import re
from typing import Any, TypeVar
from urllib.parse import parse_qs, urlencode, urlsplit

import msgspec

from trundle.controller.core.orders import HALTS, MAY_BE_MOVING, Answer, AskStatus, Order
from trundle.hal.errors import BadInput
from trundle.tools.client import TOKEN_VARIABLE
from trundle.tools.errors import NoAnswer, Refused
from trundle.tools.running.journal import AskEvents, Events

PATIENCE_S = 5.0
MOST_BYTES = 2 * 1024 * 1024  # more than a policy

Reply = TypeVar("Reply")


class _Refusal(msgspec.Struct):
    error: str
    state: str | None = None


class _Clock(msgspec.Struct):
    now_s: float


class _Taken(msgspec.Struct):
    status: dict[str, Any]
    work: int | None
    run: str


class _History(msgspec.Struct):
    job: str
    results: list[dict[str, Any]]


class WebLink:
    def __init__(self, url: str, patience_s: float = PATIENCE_S) -> None:
        try:
            parts = urlsplit(url)
            if parts.scheme != "http" or not parts.hostname:
                raise ValueError
            self._address = parts.hostname, parts.port or 80, patience_s
            http.client.HTTPConnection(*self._address)
        except (ValueError, http.client.InvalidURL) as error:
            raise BadInput(
                "That is not a dashboard's address. Use the one that trundle run printed."
            ) from error
        self.name = f"http://{parts.netloc.rpartition('@')[2]}"  # without the token
        self._token = parse_qs(parts.fragment).get("token", [os.environ.get(TOKEN_VARIABLE, "")])[0]
        if not re.fullmatch(r"[\w-]+", self._token, re.ASCII):
            raise BadInput(
                f"{self.name} needs its token. End the address with #token=..., or set {TOKEN_VARIABLE}."
            )

    def send(self, order: Order) -> Answer:
        """The order carries the controller's own time, by which it knows one that was held up on the way."""
        fields = msgspec.to_builtins(order)
        if not isinstance(order, (*HALTS, AskStatus)):
            fields["seen_s"] = self.ask(_Clock, "GET", "/api/clock").now_s
        try:
            taken = self.ask(_Taken, "POST", "/api/orders", msgspec.json.encode(fields))
        except NoAnswer as error:
            if isinstance(order, HALTS) and error.__cause__:
                raise NoAnswer(f"{error} {MAY_BE_MOVING}") from error
            raise
        return Answer(None, taken.status, work=taken.work, run=taken.run)

    def events(self, question: AskEvents) -> Events:
        given = {key: it for key, it in msgspec.structs.asdict(question).items() if it is not None}
        return self.ask(Events, "GET", f"/api/events?{urlencode(given)}")

    def history(self) -> tuple[str, list[dict[str, Any]]]:
        history = self.ask(_History, "GET", "/api/history")
        return history.job, [{key: it[key] for key in it if key != "says"} for it in history.results]

    def ask(self, kind: type[Reply], method: str, path: str, body: bytes | None = None) -> Reply:
        return self._decode(self.fetch(method, path, body), kind)

    def fetch(self, method: str, path: str, body: bytes | None = None) -> bytes:
        try:
            with contextlib.closing(http.client.HTTPConnection(*self._address)) as connection:
                connection.request(method, path, body, {"Authorization": f"Bearer {self._token}"})
                response = connection.getresponse()
                answer = response.read(MOST_BYTES)
        except (OSError, UnicodeError, http.client.HTTPException) as error:
            raise NoAnswer(
                f"{self.name} did not answer ({error}). Check that it runs with --dashboard-lan."
            ) from error
        if response.status == 200:
            return answer
        refusal = self._decode(answer, _Refusal)
        if response.status == 409:
            raise Refused(f"{self.name}: {refusal.error}", refusal.state)
        raise (NoAnswer if response.status >= 500 else BadInput)(f"{self.name}: {refusal.error}")

    def _decode(self, answer: bytes, kind: type[Reply]) -> Reply:
        try:
            return msgspec.json.decode(answer, type=kind)
        except (ValueError, RecursionError) as error:
            raise BadInput(f"{self.name} does not answer as a Trundle dashboard. Check the port.") from error
