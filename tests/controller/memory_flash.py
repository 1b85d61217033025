"""Strict flash memory whose power can be cut."""

from trundle.hal.flash import BLOCK_BYTES, ERASED


class PowerCut(BaseException):
    """Not an Exception, so that no handler can carry on after it."""


class MemoryFlash:
    """Each block erased or programmed is one operation."""

    def __init__(self, contents: bytes, cut_at: int | None = None, torn_share: float = 0.0) -> None:
        """Operation number `cut_at` does only `torn_share` of its work, and raises PowerCut."""
        self.contents = bytearray(contents)
        self.size_bytes = len(contents)
        self.operations = 0
        self._cut_at, self._torn_share = cut_at, torn_share

    def read(self, offset: int, size_bytes: int) -> bytes:
        return bytes(self.contents[offset : offset + size_bytes])

    def erase(self, first_block: int, blocks: int) -> None:
        for block in range(first_block, first_block + blocks):
            self._operate(block * BLOCK_BYTES, ERASED * BLOCK_BYTES)

    def program(self, offset: int, data: bytes) -> None:
        if self.read(offset, len(data)) != ERASED * len(data):
            raise ValueError(f"programming bytes at {offset} that are not erased")
        for start in range(0, len(data), BLOCK_BYTES):
            self._operate(offset + start, data[start : start + BLOCK_BYTES])

    def sync(self) -> None:
        self._operate(0, b"")

    def _operate(self, offset: int, data: bytes) -> None:
        cut = self.operations == self._cut_at
        self.operations += 1
        done = data[: int(len(data) * self._torn_share)] if cut else data
        self.contents[offset : offset + len(done)] = done
        if cut:
            raise PowerCut
