"""A controller's policy, through its dashboard. It needs no extra."""

from typing import Any
from urllib.parse import urlencode

import msgspec

from trundle.controller.store.policy import Policy, decode_policy, encode_policy
from trundle.hal.errors import BadInput
from trundle.tools.client.web import WebLink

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


class Remote:
    def __init__(self, url: str) -> None:
        self._link = WebLink(url, PATIENCE_S)
        self.name = self._link.name

    def install(self, policy: Policy, name: str = "") -> dict[str, Any]:
        query = urlencode({"name": name}, errors="replace")
        return self._change("PUT", f"/api/policy?{query}", encode_policy(policy))

    def roll_back(self) -> dict[str, Any]:
        return self._change("POST", "/api/rollback")

    def get(self, name: str) -> dict[str, Any]:
        return self._link.ask(dict[str, Any], "GET", f"/api/{name}")

    def policy(self) -> Policy:
        sealed = self._link.fetch("GET", "/api/policy")
        try:
            return decode_policy(sealed)
        except BadInput as error:
            raise BadInput(f"The answer of {self.name} {error}.") from error

    def _change(self, method: str, path: str, body: bytes | None = None) -> dict[str, Any]:
        return {"image": self.name, **msgspec.structs.asdict(self._link.ask(_Changed, method, path, body))}
