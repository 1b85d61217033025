"""Reaches a controller through its dashboard. It needs no extra.

It uses no proxy and follows no redirect, so the token goes only to the address that was typed.
"""

import contextlib
import http.client
import os
import re
from typing import Any
from urllib.parse import parse_qs, urlsplit

import msgspec

from trundle.controller.store.policy import MAX_POLICY_BYTES, Policy, decode_policy, encode_policy
from trundle.hal.errors import BadInput, Unfinished
from trundle.tools.dashboard import TOKEN_VARIABLE

PATIENCE_S = 30.0


class _Changed(msgspec.Struct):
    job: str
    method: str
    updates: int
    table_sha256: str
    trial: dict[str, Any] | None
    fallback: dict[str, Any] | None
    in_use: bool
    exported: list[str] = []


class _Refusal(msgspec.Struct):
    error: str


class Remote:
    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            if parts.scheme != "http" or not parts.hostname:
                raise ValueError
            self._connection = http.client.HTTPConnection(parts.hostname, parts.port or 80, PATIENCE_S)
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

    def install(self, policy: Policy) -> dict[str, Any]:
        return self._change("PUT", "/api/policy", encode_policy(policy))

    def roll_back(self) -> dict[str, Any]:
        return self._change("POST", "/api/rollback")

    def policy(self) -> Policy:
        sealed = self._ask("GET", "/api/policy")
        try:
            return decode_policy(sealed)
        except BadInput as error:
            raise BadInput(f"The answer of {self.name} {error}.") from error

    def _change(self, method: str, path: str, body: bytes | None = None) -> dict[str, Any]:
        changed = self._decode(self._ask(method, path, body), _Changed)
        return {"image": self.name, **msgspec.structs.asdict(changed)}

    def _ask(self, method: str, path: str, body: bytes | None = None) -> bytes:
        try:
            with contextlib.closing(self._connection) as connection:
                connection.request(method, path, body, {"Authorization": f"Bearer {self._token}"})
                response = connection.getresponse()
                answer = response.read(MAX_POLICY_BYTES + 1)
        except (OSError, UnicodeError, http.client.HTTPException) as error:
            raise Unfinished(
                f"{self.name} did not answer ({error}). Check that it runs with --dashboard-lan."
            ) from error
        if response.status != 200:
            kind = Unfinished if response.status == 409 or response.status >= 500 else BadInput
            raise kind(f"{self.name}: {self._decode(answer, _Refusal).error}")
        return answer

    def _decode(self, answer: bytes, kind: type[msgspec.Struct]) -> Any:
        try:
            return msgspec.json.decode(answer, type=kind)
        except (ValueError, RecursionError) as error:
            raise BadInput(f"{self.name} does not answer as a Trundle dashboard. Check the port.") from error
