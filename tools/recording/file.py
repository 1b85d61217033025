"""Reads a recording's messages, from its start or from any moment."""

import bisect
import contextlib
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

from trundle.hal.errors import BadInput
from trundle.tools.files import naming, read_start
from trundle.tools.recording.mcap_reader import MAGIC, ChunkPlace, McapReader
from trundle.tools.recording.messages import TOPICS, Message, Tick, decode
from trundle.tools.recording.origin import RECORD_NAME, VERSION, controller_sha256


def is_recording(path: Path) -> bool:
    with naming(path):
        return read_start(path, len(MAGIC)) == MAGIC


class Reader:
    """Iterate over it. It raises BadInput, but not for a file that was only cut short."""

    def __init__(
        self, path: Path, on_progress: Callable[[int], None] = lambda read_bytes: None, since_s: float = 0.0
    ) -> None:
        """What was written before `since_s`, counted from the first tick, is passed over unread."""
        self._path, self._on_progress, self._since_s = Path(path), on_progress, since_s
        self.decode = decode  # may be changed between messages
        # These are known once reading has begun.
        self.release = "unknown"
        self.same_controller = False  # was it made by this very code?
        self.complete = False  # the run closed it
        self.topics: dict[int, str] = {}  # by channel: all of them, after `chunks`
        self._first_ns = 0

    def __iter__(self) -> Iterator[Message]:
        if self._since_s <= 0:
            return self.read_from(0)
        chunks, since_ns = self.chunks(), self._first_ns + self._since_s * 1e9
        at = min(bisect.bisect_left(chunks, since_ns, key=lambda it: it.end_ns), len(chunks) - 1)
        return self.read_from(chunks[at].offset if chunks else 0, since_ns)

    def chunks(self) -> list[ChunkPlace]:
        with self._opened() as mcap:
            return mcap.chunks()

    def holding(self, topic: str, chunks: list[ChunkPlace]) -> list[ChunkPlace]:
        """Those that the index says have such a message."""
        channel = next((channel for channel, it in self.topics.items() if it == topic), None)
        return [it for it in chunks if channel in it.channels]

    def read_from(self, offset: int, since_ns: float = 0.0) -> Iterator[Message]:
        """From the chunk at that offset to the end of the file."""
        with self._opened() as mcap:
            topics, shown = mcap.topics, 0
            for record in mcap.messages(offset):
                if shown != mcap.offset:
                    self._on_progress(shown := mcap.offset)
                if record.log_time >= since_ns and (
                    it := self.decode(topics[record.channel_id], record.data)
                ):
                    yield it

    @contextlib.contextmanager
    def _opened(self) -> Iterator[McapReader]:
        recording = is_recording(self._path)
        with naming(self._path), self._path.open("rb") as file:
            if not recording:
                raise BadInput("is not a recording. Make one with trundle run --record")
            try:
                self._read_head(mcap := McapReader(file))
                yield mcap
            except (BadInput, OSError):
                raise
            except Exception as error:  # the libraries have no one error for bytes that make no sense
                raise BadInput(f"is damaged ({error})") from error

    def _read_head(self, mcap: McapReader) -> None:
        mcap.topics, self.complete = self.topics, mcap.is_finished()
        messages = mcap.messages()
        first = list(itertools.islice(messages, 1))
        if about := mcap.metadata.get(RECORD_NAME):
            self.release = about["release"]
            self.same_controller = about.get("controller_sha256") == controller_sha256()
            if int(about["version"]) > VERSION:
                raise BadInput(f"is from Trundle {self.release}, which is later. Upgrade Trundle")
        elif first:
            raise BadInput("is an MCAP file, but not one that trundle run wrote")
        ticks = (it for it in itertools.chain(first, messages) if mcap.topics[it.channel_id] == TOPICS[Tick])
        self._first_ns = next((it.log_time for it in ticks), 0)
