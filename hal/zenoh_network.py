"""The network across machines, on Zenoh. The robot's node listens, and everyone else connects to it.

Zenoh's own defaults listen on every interface, scout by multicast and trust anyone. This is the only place
that builds its config, and it turns all of that off.
"""

import contextlib
import itertools
import json
import logging
import threading
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from trundle.hal.errors import BadInput
from trundle.hal.network import INBOX_MESSAGES, MAX_MESSAGE_BYTES

PREFIX = "trundle/1/"  # with the version of the messages
RETRY_S = 0.5
PATIENT_TRIES = 12
CONNECT_MS = 2000
LEASE_MS = 2000  # a frozen peer's session is dropped after this
INBOX_BYTES = 4 * MAX_MESSAGE_BYTES

log = logging.getLogger(__name__)


class Credentials(NamedTuple):
    authority: Path
    certificate: Path
    key: Path


def zenoh_config(address: str, credentials: Credentials, *, listen: bool) -> dict[str, Any]:
    link = {
        "protocols": ["tls"],
        "rx": {"max_message_size": MAX_MESSAGE_BYTES + 4096},
        "tx": {"lease": LEASE_MS},
        "tls": {
            "root_ca_certificate": str(credentials.authority),
            "enable_mtls": True,
            "verify_name_on_connect": False,  # the site's own authority vouches for a node, at any address
            **{f"{side}_certificate": str(credentials.certificate) for side in ("listen", "connect")},
            **{f"{side}_private_key": str(credentials.key) for side in ("listen", "connect")},
        },
    }
    endpoints = [f"tls/{address}"]
    retry = {"period_init_ms": 200, "period_max_ms": 1000, "period_increase_factor": 2}
    return {
        "mode": "router" if listen else "client",
        "listen": {"endpoints": endpoints if listen else []},
        "connect": {"endpoints": [] if listen else endpoints, "retry": retry},
        "scouting": {"multicast": {"enabled": False}, "gossip": {"enabled": False}},
        "timestamping": {"enabled": False},
        "transport": {
            "shared_memory": {"enabled": False},
            "unicast": {"open_timeout": CONNECT_MS},
            "link": link,
        },
    }


class ZenohNetwork:
    """A client's first connection is made on a thread, so that nodes can start in any order."""

    def __init__(self, address: str, credentials: Credentials, mine: Sequence[str], *, listen: bool) -> None:
        try:
            import zenoh
        except ImportError as error:
            raise BadInput(
                "A network across machines needs Zenoh. Install Trundle with its `network` extra."
            ) from error
        self._zenoh, self._mine = zenoh, mine
        self._config = json.dumps(zenoh_config(address, credentials, listen=listen))
        self._inbox: deque[bytes] = deque(maxlen=INBOX_MESSAGES)
        self._session: zenoh.Session | None = None
        self._closed = threading.Event()
        self._connector = threading.Thread(target=self._keep_trying, name="zenoh", daemon=True)
        if not listen:
            self._connector.start()
            return
        try:
            self._open()
        except zenoh.ZError as error:
            raise BadInput(
                f"Cannot listen on {address}. Check that it is an address of this machine, that no other "
                "robot's node has it, and that the certificates are whole."
            ) from error

    @property
    def connected(self) -> bool:
        return self._session is not None

    def receive(self) -> list[bytes]:
        return [self._inbox.popleft() for _ in range(len(self._inbox))]

    def send(self, address: str, data: bytes) -> None:
        if self._session:
            with contextlib.suppress(self._zenoh.ZError):  # delivery was never promised
                self._session.put(
                    PREFIX + address, data, express=True, allowed_destination=self._zenoh.Locality.REMOTE
                )

    def close(self) -> None:
        self._closed.set()
        if self._connector.is_alive():
            self._connector.join()
        if self._session:
            with contextlib.suppress(self._zenoh.ZError):
                self._session.close()  # type: ignore[no-untyped-call]

    def _open(self) -> None:
        session = self._zenoh.open(self._zenoh.Config.from_json5(self._config))
        for address in self._mine:
            session.declare_subscriber(PREFIX + address, self._deliver)
        self._session = session

    def _keep_trying(self) -> None:
        for tries in itertools.count(1):
            if self._session or self._closed.is_set():
                return
            try:
                self._open()
            except self._zenoh.ZError:
                if tries == PATIENT_TRIES:  # Zenoh gives every refusal the same words
                    log.warning(
                        "No robot's node answers yet. Check that it runs, the address, and the certificates. "
                        "Without certificates, it must run as the same user."
                    )
                self._closed.wait(RETRY_S)

    def _deliver(self, sample: Any) -> None:
        size = len(sample.payload)
        if size <= MAX_MESSAGE_BYTES and size + sum(map(len, self._inbox.copy())) <= INBOX_BYTES:
            self._inbox.append(sample.payload.to_bytes())
