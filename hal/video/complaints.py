"""Why FFmpeg could not open a stream. Its own words may hold a password, so only these are passed on."""

import contextlib
import os
import re
from collections.abc import Callable, Iterator

_LOGIN = "Check the user name and password"
_CAUSES = {
    "(returned|failed:|error) 401": f"answers 401 Unauthorized. {_LOGIN}",
    "(returned|failed:|error) 403": f"answers 403 Forbidden. {_LOGIN}, and that this user may watch",
    "(returned|failed:|error) 404": "answers 404 Not Found. Check the path in its address",
    "(returned|failed:|error) (453|503)": "answers that it is busy. Close its other viewers",
    "Connection refused": "refuses the connection. Check its address and port, and that it has started",
    "Failed to resolve": "has a name that cannot be looked up. Check it, or use the camera's IP address",
    "No route to host|unreachable": "cannot be reached. Check its power, network and address",
    "[Bb]ind failed": "needs a UDP port that is taken. Stop the other program that listens there",
}
_STATUS = re.compile(r"(?:HTTP error|Server returned|method \w+ failed:) ([45]\d\d)\b")
_NO_TRANSPORT = "refuses RTSP over TCP, and nothing arrives over UDP. Check the firewall, or turn TCP on"
_NO_VIDEO = "takes the connection, but sends no video that can be read. Check the path and the password"


@contextlib.contextmanager
def overhearing() -> Iterator[Callable[[bool], str]]:
    """Yields a function of whether it was slow to fail. That continues a sentence which names the camera."""
    saved = [os.dup(stream) for stream in (1, 2)]
    with open(os.memfd_create("ffmpeg"), "rb") as words:
        for stream in (1, 2):
            os.dup2(words.fileno(), stream)
        try:
            yield lambda slow: _cause(os.pread(words.fileno(), 65536, 0).decode(errors="replace"), slow)
        finally:
            for stream, original in enumerate(saved, 1):
                os.dup2(original, stream)
                os.close(original)


def _cause(words: str, slow: bool) -> str:
    words = re.sub(r"\w+://\S+", "", words)
    if cause := next((it for pattern, it in _CAUSES.items() if re.search(pattern, words)), None):
        return cause
    if status := _STATUS.search(words):
        return _NO_TRANSPORT if status[1] == "461" else f"answers with error {status[1]}. Check its settings"
    if slow:
        return "does not answer. Check its power, network, address and password"
    return (
        "fails to set up TLS. Check the scheme and the port" if re.search("SSL|TLS|tls", words) else _NO_VIDEO
    )
