"""For servers that cannot be handed a socket."""

import socket


def free_port() -> int:
    """On loopback."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
