"""Writes indexed MCAP (https://mcap.dev/spec) in constant memory.

The library's own writer holds every chunk's index until the end, which is megabytes for each hour of a run.
"""

import itertools
import zlib
from collections.abc import Iterable
from functools import partial
from typing import IO

import zstandard
from mcap import records
from mcap.data_stream import RecordBuilder
from mcap.opcode import Opcode

from trundle.tools.recording.mcap_reader import MAGIC

CHUNK_BYTES = 256 * 1024  # a chunk ends at this size, if no flush has ended it
COPY_BYTES = 64 * 1024


class McapWriter:
    def __init__(
        self, file: IO[bytes], spool: IO[bytes], library: str, name: str, metadata: dict[str, str]
    ) -> None:
        """The chunks' indexes wait in `spool`, an empty file. The last two make the one metadata record."""
        self._file, self._spool, self._crc = file, spool, 0
        self._compressor = zstandard.ZstdCompressor()
        self._schemas: dict[str, records.Schema] = {}
        self._channels: list[records.Channel] = []
        self._chunk = RecordBuilder()
        self._places: dict[int, list[tuple[int, int]]] = {}  # in this chunk, by channel: times and offsets
        self._statistics = records.Statistics(0, 0, {}, 0, 0, 0, 0, metadata_count=1, schema_count=0)
        self._put(MAGIC + _packed(records.Header("", library)))
        about = _packed(records.Metadata(name, metadata))
        self._about = records.MetadataIndex(self._put(about), len(about), name)

    def add_channel(self, topic: str, schema_name: str, schema: bytes) -> int:
        """For messages in JSON. It stands outside the chunks, where a reader that skips them finds it."""
        if schema_name not in self._schemas:
            self._schemas[schema_name] = records.Schema(
                len(self._schemas) + 1, schema, "jsonschema", schema_name
            )
            self._put(_packed(self._schemas[schema_name]))
        channel = records.Channel(len(self._channels) + 1, topic, "json", {}, self._schemas[schema_name].id)
        self._channels.append(channel)
        self._put(_packed(channel))
        return channel.id

    def add_message(self, channel: int, time_ns: int, data: bytes) -> None:
        self._places.setdefault(channel, []).append((time_ns, self._chunk.count))
        records.Message(channel, time_ns, data, time_ns, 0).write(self._chunk)
        if self._chunk.count > CHUNK_BYTES:
            self._end_chunk()

    def flush(self) -> None:
        self._end_chunk()
        self._file.flush()

    def finish(self) -> None:
        self._end_chunk()
        self._put(_packed(records.DataEnd(self._crc)))
        self._statistics.channel_count, self._statistics.schema_count = (
            len(self._channels),
            len(self._schemas),
        )
        self._spool.seek(0)
        groups: dict[Opcode, Iterable[bytes]] = {
            Opcode.SCHEMA: map(_packed, self._schemas.values()),
            Opcode.CHANNEL: map(_packed, self._channels),
            Opcode.STATISTICS: [_packed(self._statistics)],
            Opcode.CHUNK_INDEX: iter(partial(self._spool.read, COPY_BYTES), b""),
            Opcode.METADATA_INDEX: [_packed(self._about)],
        }
        summary_start, self._crc, offsets = self._file.tell(), 0, []
        for opcode, parts in groups.items():
            start = self._file.tell()
            for part in parts:
                self._put(part)
            offsets.append(records.SummaryOffset(opcode, start, self._file.tell() - start))
        offsets_start = self._put(_packed(*offsets))
        self._put(_packed(records.Footer(summary_start, offsets_start, 0))[:-4])
        self._put(self._crc.to_bytes(4, "little") + MAGIC)  # the footer ends with the checksum of all that
        self._file.flush()

    def _put(self, data: bytes) -> int:
        """Returns where it begins."""
        offset, self._crc = self._file.tell(), zlib.crc32(data, self._crc)
        self._file.write(data)
        return offset

    def _end_chunk(self) -> None:
        places, self._places = self._places, {}
        if not places:
            return
        times_ns = [time_ns for time_ns, _ in itertools.chain(*places.values())]
        start_ns, end_ns, plain = min(times_ns), max(times_ns), self._chunk.end()
        data = self._compressor.compress(plain)
        chunk = _packed(records.Chunk("zstd", data, end_ns, start_ns, zlib.crc32(plain), len(plain)))
        offset = self._put(chunk)
        indexes = {it: self._put(_packed(records.MessageIndex(it, places[it]))) for it in places}
        index = records.ChunkIndex(
            chunk_start_offset=offset,
            chunk_length=len(chunk),
            compression="zstd",
            compressed_size=len(data),
            uncompressed_size=len(plain),
            message_start_time=start_ns,
            message_end_time=end_ns,
            message_index_offsets=indexes,
            message_index_length=self._file.tell() - offset - len(chunk),
        )
        self._spool.write(_packed(index))
        self._count(places, start_ns, end_ns)

    def _count(self, places: dict[int, list[tuple[int, int]]], start_ns: int, end_ns: int) -> None:
        totals, counts = self._statistics, self._statistics.channel_message_counts
        for channel, found in places.items():
            counts[channel] = counts.get(channel, 0) + len(found)
        totals.message_start_time = (
            min(start_ns, totals.message_start_time) if totals.chunk_count else start_ns
        )
        totals.message_end_time = max(end_ns, totals.message_end_time)
        totals.message_count, totals.chunk_count = sum(counts.values()), totals.chunk_count + 1


def _packed(*some: records.McapRecord) -> bytes:
    builder = RecordBuilder()
    for record in some:
        record.write(builder)
    return bytes(builder.end())
