"""Recordings as MCAP files. They have no index, so one that a kill cut short reads like any other."""

import contextlib
import functools
import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from trundle import controller
from trundle.hal.errors import BadInput
from trundle.tools.files import check_writable, naming, read_start
from trundle.tools.recording.messages import TOPICS, VERSION, Message, Tick, decode, encode

MAGIC = b"\x89MCAP0\r\n"
MAX_CHUNK_BYTES = 256 * 1024 * 1024
_ABOUT = "trundle"  # the name of the metadata record


def previous(path: Path) -> Path:
    return path.with_suffix(f".previous{path.suffix}")


def release() -> str:
    from importlib.metadata import version  # 1.5 MB, which a run that writes no recording is spared

    return version("trundle")


@functools.cache
def controller_sha256() -> str:
    """Of its source. A checkout changes under one release's number."""
    sources = sorted(Path(controller.__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def check_destination(path: Path) -> None:
    """A slip of the arguments must not replace an image or a config with a recording."""
    check_writable(path)
    for each in (path, previous(path)):
        with naming(each):
            if each.exists() and not MAGIC.startswith(read_start(each, len(MAGIC))):
                raise BadInput("exists and is not a recording, so it is left alone. Choose another name")


class Writer:
    """Raises BadInput. A recording that is there already becomes the `previous` one."""

    def __init__(self, path: Path) -> None:
        from mcap import writer

        check_destination(path)
        self._path, self._time_ns = path, 0
        with naming(path):
            if path.exists():
                path.replace(previous(path))
            self._file = path.open("wb")
            self._mcap = writer.Writer(self._file, index_types=writer.IndexType.NONE)
            self._mcap.start(library=f"trundle {release()}")
            about = {"version": str(VERSION), "release": release(), "controller_sha256": controller_sha256()}
            self._mcap.add_metadata(_ABOUT, about)
            self._channels = {kind: self._mcap.register_channel(it, "json", 0) for kind, it in TOPICS.items()}

    @property
    def size_bytes(self) -> int:
        return self._file.tell()

    def write(self, messages: Iterable[Message]) -> None:
        """When it returns, they would outlive a kill."""
        messages = list(messages)
        ticks = (message for message in messages if isinstance(message, Tick))
        self._time_ns = self._time_ns or next((round(tick.inputs.now_s * 1e9) for tick in ticks), 0)
        with naming(self._path):
            for message in messages:
                if isinstance(message, Tick):
                    self._time_ns = round(message.inputs.now_s * 1e9)
                self._mcap.add_message(
                    self._channels[type(message)], self._time_ns, encode(message), self._time_ns
                )
            self._mcap.flush()  # type: ignore[no-untyped-call]
        # The library remembers every chunk, for an index that we do not write.
        getattr(self._mcap, "_Writer__chunk_indices", []).clear()

    def close(self) -> None:
        with naming(self._path), self._file:
            self._mcap.finish()  # type: ignore[no-untyped-call]
            self._file.flush()
            os.fsync(self._file.fileno())

    def abandon(self) -> None:
        with contextlib.suppress(OSError):
            self._file.close()


class Reader:
    def __init__(
        self, path: Path, on_progress: Callable[[int], None] = lambda read_bytes: None, since_s: float = 0.0
    ) -> None:
        """What was written before `since_s`, counted from the first tick, is passed over unread."""
        self._path, self._on_progress, self._since_ns = path, on_progress, since_s * 1e9
        self.decode = decode  # may be changed between messages
        self.release = "unknown"
        self.same_controller = False  # was it made by this very code?
        self.complete = False  # known once every message has been read
        self._first_ns: int | None = None

    def __iter__(self) -> Iterator[Message]:
        with naming(self._path):
            if read_start(self._path, len(MAGIC)) != MAGIC:
                raise BadInput("is not a recording. Make one with trundle run --record")
            try:
                yield from self._messages()
                self.complete = True
            except _Torn:
                return
            except (BadInput, OSError):
                raise
            except Exception as error:  # the libraries have no one error for bytes that make no sense
                raise BadInput(f"is damaged ({error})") from error

    def _messages(self) -> Iterator[Message]:
        from mcap import records

        topics: dict[int, str] = {}
        ours = False
        for record in self._records():
            if isinstance(record, records.Message):
                if not ours:
                    raise BadInput("is an MCAP file, but not one that trundle run wrote")
                topic = topics[record.channel_id]
                if self._first_ns is None and topic == TOPICS[Tick]:
                    self._first_ns = record.log_time
                if not self._is_early(record.log_time) and (message := self.decode(topic, record.data)):
                    yield message
            elif isinstance(record, records.Channel):
                topics[record.id] = record.topic
            elif isinstance(record, records.Metadata) and record.name == _ABOUT:
                ours, self.release = True, record.metadata["release"]
                self.same_controller = record.metadata.get("controller_sha256") == controller_sha256()
                if int(record.metadata["version"]) > VERSION:
                    raise BadInput(f"is from Trundle {self.release}, which is later. Upgrade Trundle")

    def _records(self) -> Iterator[object]:
        from mcap.records import Chunk
        from mcap.stream_reader import StreamReader, breakup_chunk

        with self._path.open("rb") as file:
            stream = StreamReader(_Exact(file), emit_chunks=True, record_size_limit=MAX_CHUNK_BYTES)  # type: ignore[arg-type]
            for record in stream.records:
                self._on_progress(file.tell())
                if not isinstance(record, Chunk):
                    yield record
                elif record.uncompressed_size > MAX_CHUNK_BYTES:
                    raise ValueError("a chunk is too large")
                elif self._first_ns is None or not self._is_early(record.message_end_time):
                    yield from breakup_chunk(record, validate_crc=True)

    def _is_early(self, time_ns: int) -> bool:
        return self._since_ns > 0 and (self._first_ns is None or time_ns - self._first_ns < self._since_ns)


class _Torn(Exception):
    """The file ends inside a record."""


class _Exact:
    """The library would take half a chunk for a whole one, and call it damaged."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def read(self, size_bytes: int) -> bytes:
        if not 0 <= size_bytes <= MAX_CHUNK_BYTES:
            raise ValueError("a length is impossible")
        data = self._file.read(size_bytes)
        if len(data) < size_bytes:
            raise _Torn
        return data
