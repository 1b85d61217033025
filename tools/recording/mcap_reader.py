"""Reads MCAP (https://mcap.dev/spec) from any chunk on, even if it has no index or was cut short.

The library's own readers need a whole file, and read all of one that has no index.
"""

import io
import struct
import zlib
from collections.abc import Iterator
from functools import partial
from typing import IO, Any, NamedTuple

from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.stream_reader import breakup_chunk

MAGIC = b"\x89MCAP0\r\n"
MAX_RECORD_BYTES = 256 * 1024 * 1024

_PREFIX = struct.Struct("<BQ")  # of every record: its opcode and length
_FOOTER = struct.Struct("<BQQ8xI8s")  # where the summary starts, its checksum, and the closing magic
_CHUNK = struct.Struct("<8xQ")  # the time of its last message
_CHUNK_INDEX = struct.Struct("<8xQQ8xI")  # that time, the chunk's offset, and the size of a list of channels
_LISTED = struct.Struct("<H8x")


class ChunkPlace(NamedTuple):
    offset: int
    end_ns: int
    channels: list[int]  # none, if the file has no message indexes to say


class McapReader:
    """Bytes that make no sense raise any kind of exception."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._size_bytes = file, file.seek(0, io.SEEK_END)
        self.topics: dict[int, str] = {}  # of the channels met so far
        self.metadata: dict[str, dict[str, str]] = {}  # likewise
        self.offset = 0  # of the record last read

    def is_finished(self) -> bool:
        return self._footer() is not None

    def messages(self, start: int = 0) -> Iterator[records.Message]:
        """From the top, or from a chunk's offset. Only the first checks what lies between the chunks."""
        crc = zlib.crc32(MAGIC)
        for opcode, offset, length in self._walk(start or len(MAGIC)):
            body, self.offset = self._file.read(length), offset
            if opcode == Opcode.DATA_END:
                if not start and int.from_bytes(body[:4], "little") not in (0, crc):
                    raise ValueError("its checksum is wrong")
                return
            crc = zlib.crc32(body, zlib.crc32(_PREFIX.pack(opcode, length), crc))
            try:
                found = _contents(opcode, body)
            except Exception:
                if self._is_blank_from(offset + _PREFIX.size + length - 1):
                    return
                raise
            for record in found:
                if isinstance(record, records.Message):
                    yield record
                else:
                    self._note(record)
        if self.is_finished():
            raise ValueError("a length is impossible")

    def chunks(self) -> list[ChunkPlace]:
        """From the index if there is one, and otherwise by stepping from each record to the next."""
        return self._indexed_chunks() or self._walked_chunks()

    def _indexed_chunks(self) -> list[ChunkPlace]:
        start, crc = self._footer() or (0, 0)
        if not 0 < self._size_bytes - start < MAX_RECORD_BYTES or not start:
            return []
        self._file.seek(start)
        summary, at, found = self._file.read(), 0, []
        if crc != zlib.crc32(memoryview(summary)[: -4 - len(MAGIC)]):
            return []
        while at < len(summary) - _FOOTER.size:
            opcode, length = _PREFIX.unpack_from(summary, at)
            at += _PREFIX.size + length
            body = summary[at - length : at]
            if opcode == Opcode.CHUNK_INDEX:
                end_ns, offset, size = _CHUNK_INDEX.unpack_from(body)
                listed = _LISTED.iter_unpack(body[_CHUNK_INDEX.size : _CHUNK_INDEX.size + size])
                found.append(ChunkPlace(offset, end_ns, [it for (it,) in listed]))
            elif opcode == Opcode.CHANNEL:
                self._note(*_contents(opcode, body))
        return found

    def _walked_chunks(self) -> list[ChunkPlace]:
        found: list[ChunkPlace] = []
        read = self._file.read
        for opcode, offset, length in self._walk(len(MAGIC)):
            if opcode == Opcode.MESSAGE_INDEX and found:
                found[-1].channels.append(int.from_bytes(read(2), "little"))
            elif opcode == Opcode.CHUNK:
                found.append(ChunkPlace(offset, _CHUNK.unpack(read(_CHUNK.size))[0], []))
            elif opcode == Opcode.CHANNEL:
                self._note(*_contents(opcode, read(length)))
        return found

    def _walk(self, offset: int) -> Iterator[tuple[int, int, int]]:
        """Each whole record's opcode, offset and length, with the file at its body."""
        file = self._file
        while offset + _PREFIX.size <= self._size_bytes:
            file.seek(offset)
            opcode, length = _PREFIX.unpack(file.read(_PREFIX.size))
            if offset + _PREFIX.size + length > self._size_bytes or opcode == Opcode.FOOTER:
                return
            if not opcode or length > MAX_RECORD_BYTES:
                if self._is_blank_from(offset):
                    return
                raise ValueError("a record is impossible")
            yield opcode, offset, length
            offset += _PREFIX.size + length

    def _is_blank_from(self, offset: int) -> bool:
        """After a power cut, a file may end in zeros where its last writes were to go."""
        self._file.seek(offset)
        return not any(it.strip(b"\0") for it in iter(partial(self._file.read, 65536), b""))

    def _footer(self) -> tuple[int, int] | None:
        self._file.seek(max(0, self._size_bytes - _FOOTER.size))
        opcode, _, start, crc, magic = _FOOTER.unpack(self._file.read().ljust(_FOOTER.size))
        return (start, crc) if (opcode, magic) == (Opcode.FOOTER, MAGIC) else None

    def _note(self, record: records.McapRecord) -> None:
        if isinstance(record, records.Channel):
            self.topics[record.id] = record.topic
        elif isinstance(record, records.Metadata):
            self.metadata[record.name] = record.metadata


_KINDS: dict[int, Any] = {
    Opcode.CHUNK: records.Chunk,
    Opcode.CHANNEL: records.Channel,
    Opcode.METADATA: records.Metadata,
    Opcode.MESSAGE: records.Message,
}


def _contents(opcode: int, body: bytes) -> list[records.McapRecord]:
    if opcode not in _KINDS:
        return []
    stream = ReadDataStream(io.BytesIO(body))
    record = _KINDS[opcode].read(stream, *([len(body)] if opcode == Opcode.MESSAGE else []))
    if not isinstance(record, records.Chunk):
        return [record]
    if record.uncompressed_size > MAX_RECORD_BYTES:
        raise ValueError("a chunk is too large")
    return breakup_chunk(record, validate_crc=True)
