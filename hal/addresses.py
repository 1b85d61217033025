"""An address may hold a password, in its user part, its path or its query. Only `public_name` is shown."""

import re

URL = re.compile(r"\s*([a-zA-Z][a-zA-Z0-9+]*)://([^/?#]*)(.*?)\s*", re.DOTALL)
HOST = re.compile(r"([\w.-]+|\[[0-9a-fA-F:.]+\])(:[0-9]{1,5})?")
_QUOTED_URL = re.compile(
    r"\b([a-zA-Z][a-zA-Z0-9+]{1,15}):/{1,2}([^\s'\"]*[@=][^\s'\"]*)"
)  # a path keeps one slash
_BARE_ADDRESS = re.compile(r"[\w.-]+:\d+(/|#|$)|\d+(\.\d+){3}/?$|.*#token=")


def public_name(address: str | int) -> str:
    """Of a URL, only the scheme, host and port."""
    if isinstance(address, int):
        return f"number {address}"
    if url := URL.fullmatch(address):
        host = url[2].rpartition("@")[2]
        # With a later @, what looks like the host may be the start of a password.
        return f"{url[1]}://{host if HOST.fullmatch(host) and '@' not in url[3] else '...'}"
    mistyped_url = re.search("[@=]" if address.startswith("/dev/") else "[@=:]", address)
    return "in the config" if mistyped_url else address


def without_secrets(message: str) -> str:
    """For a message that may quote an address which was given in the wrong place."""
    return _QUOTED_URL.sub(lambda it: public_name(f"{it[1]}://{it[2]}"), message)


def dashboard_url(where: str) -> str | None:
    """An address that was typed without its http:// must not be taken for the name of a file."""
    if "://" in where:
        return where
    return f"http://{where}" if _BARE_ADDRESS.match(where) else None
