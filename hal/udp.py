"""A `udp://` port, which pyserial lacks. Each line is one datagram."""

import contextlib
import socket
from urllib.parse import urlsplit

UDP_PORT = 7450  # unless the address has one
MAX_LINE_BYTES = 1500
MOST_DATAGRAMS = 256  # in one read, so that a flood cannot hold up the tick


def is_udp(address: str) -> bool:
    return address.lower().startswith("udp://")


class UdpLines:
    """A network that is down, or a board that is away, only loses lines, as a radio does."""

    def __init__(self, address: str) -> None:
        """Raises OSError or ValueError."""
        url = urlsplit(address)
        if not url.hostname:
            raise ValueError("it names no host")
        self._peer = socket.gethostbyname(url.hostname), url.port or UDP_PORT
        self._connection = self._connect()

    def read(self) -> bytes:
        lines = b""
        with contextlib.suppress(OSError):
            for _ in range(MOST_DATAGRAMS):
                lines += self._connection.recv(MAX_LINE_BYTES).rstrip(b"\n") + b"\n"
        return lines

    def write(self, data: bytes) -> None:
        for line in filter(None, data.split(b"\n")):
            try:
                self._connection.send(line + b"\n")
            except (BlockingIOError, ConnectionRefusedError):
                pass
            except OSError:  # this computer may come back with another address
                self.close()
                self._connection = self._connect()

    def close(self) -> None:
        self._connection.close()

    def _connect(self) -> socket.socket:
        connection = socket.socket(socket.AF_INET, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        with contextlib.suppress(OSError):  # the next write tries again
            connection.connect(self._peer)
        return connection
