"""Motor boards as people write them from docs/link-protocol.md: a sound one, and each with one bug.

They share no code with the firmware, so that the contract is tested against a second reading of the protocol.
"""

import math
import re
import zlib

WHEEL_BASE_M, COUNTS_PER_M = 0.2, 4700
LAG_S = 0.05
# Each bug, and the clause of the contract that it breaks.
BUGS = {
    "never expires": "expiry",
    "always lives 500 ms": "expiry",
    "believes any life": "longest life",
    "times from arrival": "late commands",
    "subtracts without wrapping": "clock",
    "counts hundredths": "clock",
    "ignores checksums": "checksum",
    "takes frames without a checksum": "checksum",
    "drives ungreeted": "greeting",
    "boots greeted": "power-on",
    "drives through hello": "hello",
    "ignores stop": "stop",
    "reads from the first #": "stop",
    "lives on any byte": "junk",
    "hangs on a long line": "junk",
    "wants rising sequences": "sequence",
    "counts in 16 bits": "counters",
}


class GalleryBoard:
    baud = 115_200

    def __init__(self, bug: str | None = None) -> None:
        assert bug is None or bug in BUGS
        self._bug, self._unread = bug, b""
        self._greeted = self._hung = False
        self._booted_s = 0.0
        self._told_mm_s, self._speeds_mm_s, self._rolled_mm = [0, 0], [0.0, 0.0], [0.0, 0.0]
        self._clock = self._stamp = self._life = self._sequence = 0
        self._now_s: float | None = None

    def port_opened(self, now_s: float) -> None:
        """It restarts, as an Arduino does."""
        self._greeted, self._hung = self._bug == "boots greeted", False
        self._told_mm_s, self._booted_s = [0, 0], now_s

    def exchange(self, received: bytes, now_s: float) -> bytes:
        self._roll(now_s)
        *lines, self._unread = (self._unread + received).split(b"\n")
        self._hung |= self._bug == "hangs on a long line" and any(len(line) > 128 for line in lines)
        answers = [self._obey(*words) for line in lines if not self._hung and (words := self._words(line))]
        age = self._clock - self._stamp
        age = age if self._bug == "subtracts without wrapping" else age % 2**30
        if self._bug == "lives on any byte" and received and not answers and age < self._life:
            self._stamp = self._clock
        elif age >= self._life and self._bug != "never expires":
            self._told_mm_s = [0, 0]
        return b"".join(b"#%s*%08x\n" % (it, zlib.crc32(it)) for it in answers if it)

    def _roll(self, now_s: float) -> None:
        elapsed_s, self._now_s = now_s - (self._now_s or now_s), now_s
        per_s = 100 if self._bug == "counts hundredths" else 1000
        self._clock = int((now_s - self._booted_s) * per_s + 60_000) % 2**30
        for wheel, told_mm_s in enumerate(self._told_mm_s):
            self._speeds_mm_s[wheel] += (told_mm_s - self._speeds_mm_s[wheel]) * min(1.0, elapsed_s / LAG_S)
            self._rolled_mm[wheel] += self._speeds_mm_s[wheel] * elapsed_s

    def _words(self, line: bytes) -> tuple[bytes, list[int]] | None:
        _, mark, frame = (
            line.partition(b"#") if self._bug == "reads from the first #" else line.rpartition(b"#")
        )
        body, star, checksum = frame.rstrip(b"\r").partition(b"*")
        excused = self._bug == "ignores checksums" or (
            self._bug == "takes frames without a checksum" and not star
        )
        if not (mark and re.fullmatch(rb"[a-z]+( -?\d{1,10})*", body)):
            return None
        kind, *fields = body.split()
        sound = excused or checksum == b"%08x" % zlib.crc32(body)
        return (kind, [int(it) for it in fields]) if sound else None

    def _obey(self, kind: bytes, fields: list[int]) -> bytes:
        if (kind == b"stop" and self._bug != "ignores stop") or (
            kind == b"hello" and self._bug != "drives through hello"
        ):
            self._told_mm_s = [0, 0]
        if kind == b"hello" and fields:
            self._greeted, self._sequence = fields[0] == 1, -1
            return b"board 1 1 %d" % self._clock
        if kind != b"drive" or len(fields) < 6:
            return b""
        if not (self._greeted or self._bug == "drives ungreeted"):
            return b"reset"
        return self._drive(*fields[:5])

    def _drive(self, sequence: int, stamp: int, life: int, left: int, right: int) -> bytes:
        if self._bug == "wants rising sequences" and sequence <= self._sequence:
            return b""
        self._sequence, self._told_mm_s = sequence, [left, right]
        self._stamp = self._clock if self._bug == "times from arrival" else stamp
        self._life = {"believes any life": life, "always lives 500 ms": 500}.get(
            self._bug or "", min(life, 500)
        )
        period = 2**16 if self._bug == "counts in 16 bits" else 2**24
        totals = [math.floor(mm * COUNTS_PER_M / 1000) % period for mm in self._rolled_mm]
        return b"state %d %d 0 0 %d %d 0 0" % (sequence, self._clock, *totals)
