"""A file that stands in for flash memory."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from trundle.hal.flash import BLOCK_BYTES, ERASED


class FileFlash:
    """Changes go in place, so a full disk cannot stop a save."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self.size_bytes = os.fstat(descriptor).st_size

    def read(self, offset: int, size_bytes: int) -> bytes:
        return os.pread(self._descriptor, size_bytes, offset)

    def erase(self, first_block: int, blocks: int) -> None:
        for block in range(first_block, first_block + blocks):
            self.program(block * BLOCK_BYTES, ERASED * BLOCK_BYTES)

    def program(self, offset: int, data: bytes) -> None:
        while data:
            written = os.pwrite(self._descriptor, data, offset)
            offset, data = offset + written, data[written:]

    def sync(self) -> None:
        os.fsync(self._descriptor)


@contextlib.contextmanager
def open_flash(path: Path, *, write: bool) -> Iterator[FileFlash]:
    """Hold the file against other processes' writes, for one short operation."""
    with path.open("r+b" if write else "rb", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX if write else fcntl.LOCK_SH)
        yield FileFlash(file.fileno())
