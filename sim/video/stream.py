"""An MJPEG stream on loopback, as network cameras serve it."""

import contextlib
import math
import threading
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from trundle.sim.camera.world import FRAME_S

HOST = "127.0.0.1"
_PART = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n"


class Stream(ThreadingHTTPServer):
    """Port 0 takes any free one. Raises OSError."""

    def __init__(self, film: Callable[[], bytes], port: int = 0, frame_s: float = FRAME_S) -> None:
        self._film, self._frame_s, self._due_s = film, frame_s, -math.inf
        self._news = threading.Condition()
        self._jpeg, self._count, self._closed = b"", 0, False
        super().__init__((HOST, port), _Viewer)
        self.url = f"http://{HOST}:{self.server_port}/video"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def serve(self, now_s: float) -> None:
        """Film and send a frame, if one is due. Call it every few milliseconds."""
        if now_s >= self._due_s:
            self._due_s = max(self._due_s + self._frame_s, now_s + self._frame_s / 2)
            jpeg = self._film()
            with self._news:
                self._jpeg, self._count = jpeg, self._count + 1
                self._news.notify_all()

    def jpegs(self) -> Iterator[bytes]:
        """The frames from now on, until it is closed."""
        sent = self._count
        while True:
            with self._news:
                while sent == self._count and not self._closed:
                    self._news.wait()
                if self._closed:
                    return
                jpeg, sent = self._jpeg, self._count
            yield jpeg

    def close(self) -> None:
        with self._news:
            self._closed = True
            self._news.notify_all()
        self.shutdown()
        self.server_close()


class _Viewer(BaseHTTPRequestHandler):
    server: Stream
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        with contextlib.suppress(OSError):  # the viewer has gone
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            for jpeg in self.server.jpegs():
                self.wfile.write(_PART % (len(jpeg), jpeg))

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged."""
