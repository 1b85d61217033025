"""How a running controller tells `trundle flash` what it is doing with an image. It takes no orders."""

import contextlib
import hashlib
import os
import socket
import threading
from pathlib import Path

import msgspec

from trundle.hal.errors import Unfinished

PATIENCE_S = 3.0


class News(msgspec.Struct, frozen=True):
    lineage: int  # of the policy that it drives by
    busy: bool


class Beacon:
    def __init__(self, image: Path, news: News) -> None:
        self.news = news
        self._listener = socket.socket(socket.AF_UNIX)
        with contextlib.suppress(OSError):  # driving does not depend on it
            self._listener.bind(_name(image))
            self._listener.listen()
            threading.Thread(target=self._serve, name="beacon", daemon=True).start()

    def close(self) -> None:
        with self._listener, contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)

    def _serve(self) -> None:
        with contextlib.suppress(OSError):  # it has been closed
            while True:
                with self._listener.accept()[0] as asker, contextlib.suppress(OSError):
                    asker.sendall(msgspec.json.encode(self.news))


def news_of(image: Path) -> News | None:
    """None if no controller on this computer is using the image."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(PATIENCE_S)
        try:
            connection.connect(_name(image))
            return msgspec.json.decode(connection.recv(256), type=News)
        except ConnectionError:
            return None
        except (OSError, msgspec.DecodeError) as error:
            raise Unfinished(f"The controller of {image} does not answer. Check on it.") from error


def _name(image: Path) -> str:
    return f"\0trundle-beacon-{hashlib.sha256(os.path.realpath(bytes(image))).hexdigest()[:32]}"
