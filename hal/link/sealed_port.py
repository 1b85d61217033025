"""The host's side of a link over UDP."""

from trundle.hal.link.seal import FROM_BOARD, FROM_HOST, MAX_LINE_BYTES, Seal, new_nonce
from trundle.hal.port import Port


class SealedPort:
    """A Port that seals each line, and hands on only the board's own answers, each once and in order.

    It has no guardian: the board stops by itself, and a stop that could be repeated would be a replay.
    """

    def __init__(self, carrier: Port, key: bytes) -> None:
        self.name, self.carrier, self._seal = carrier.name, carrier, Seal(key)
        self._host, self._board = new_nonce(), b"0" * 16
        self._sent, self._answered, self._partial = 0, b"", b""

    def open(self) -> None:
        self.carrier.open()

    def read(self) -> bytes:
        *lines, partial = (self._partial + self.carrier.read()).split(b"\n")
        self._partial, frames = partial[:MAX_LINE_BYTES], b""
        for host, board, count, frame in filter(None, (self._seal.open(FROM_BOARD, it) for it in lines)):
            if host == self._host and count > self._answered:
                self._board, self._answered = board, count
                frames += frame and frame + b"\n"
        return frames

    def write(self, data: bytes) -> None:
        for frame in filter(None, data.split(b"\n")):
            self.carrier.write(self.sealed(frame))

    def sealed(self, frame: bytes) -> bytes:
        self._sent += 1
        return self._seal.close(FROM_HOST, self._host, self._board, b"%012x" % self._sent, frame)

    def close(self) -> None:
        self.carrier.close()
