"""The seal on each datagram of a link over UDP, for the host and the board alike.

A sealed line is `TAG SENDER HOST BOARD COUNT FRAME`. docs/link-protocol.md explains it.
"""

from binascii import hexlify
from hashlib import sha256
from os import urandom

from . import codec
from .board import Board

KEY_BYTES = 32
MAX_LINE_BYTES = 256
FROM_HOST, FROM_BOARD = b"h", b"b"
_TAG_DIGITS, _BLOCK_BYTES = 32, 64


def new_nonce() -> bytes:
    return hexlify(urandom(8))


class Seal:
    """HMAC-SHA256, which MicroPython's standard builds lack."""

    def __init__(self, key: bytes) -> None:
        if len(key) != KEY_BYTES:
            raise ValueError("the key is damaged")
        block = key + bytes(_BLOCK_BYTES - len(key))
        self._inner, self._outer = [bytes([byte ^ pad for byte in block]) for pad in (0x36, 0x5C)]

    def close(self, sender: bytes, host: bytes, board: bytes, count: bytes, frame: bytes) -> bytes:
        body = b" ".join([sender, host, board, count, frame.rstrip(b"\n")])
        return self._tag(body) + b" " + body + b"\n"

    def open(self, sender: bytes, line: bytes) -> list[bytes] | None:
        """Its host, board, count and frame, if that sender sealed it with our key."""
        body = line[_TAG_DIGITS + 1 :].rstrip(b"\n")
        fields = body.split(b" ", 4)
        if len(fields) != 5 or fields[0] != sender:
            return None
        expected, difference = self._tag(body) + b" ", 0
        for place in range(len(expected)):  # all of it, so that the time tells nothing
            difference |= expected[place] ^ line[place]
        return None if difference else fields[1:]

    def _tag(self, body: bytes) -> bytes:
        return hexlify(sha256(self._outer + sha256(self._inner + body).digest()).digest())[:_TAG_DIGITS]


class BoardSession:
    """The board's side. It lets each line through once, and from one host at a time."""

    def __init__(self, key: bytes) -> None:
        self._seal = Seal(key)
        self._host = self._nonce = self._count = b""
        self._offer = new_nonce()  # nothing that was sealed before now can hold it
        self._heard_ms = 0

    def exchange(self, line: bytes, board: Board, now_ms: int) -> bytes:
        """Give the board the frame, if it may have it. Returns the answer for the sender, if any."""
        fields = self._seal.open(FROM_HOST, line)
        if fields is None:
            return b""
        host, nonce, count, frame = fields
        if host == self._host:
            if count <= self._count:  # counts have a fixed width, so they compare as text
                return b""
        elif self._host and (now_ms - self._heard_ms) & codec.CLOCK < codec.MAX_LIFE_MS:
            return b""  # another host is driving
        if nonce == self._offer:
            self._host, self._nonce, self._offer = host, nonce, new_nonce()
        elif host != self._host or nonce != self._nonce:
            return self._seal.close(FROM_BOARD, host, self._offer, count, b"")
        self._count, self._heard_ms = count, now_ms
        answer = board.exchange(frame + b"\n", now_ms)
        return answer and self._seal.close(FROM_BOARD, host, nonce, count, answer)
