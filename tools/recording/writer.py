"""Writes a recording's messages to a file. A run that writes none is spared importing this."""

import contextlib
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from trundle.tools.files import check_replaceable, naming
from trundle.tools.recording import foxglove
from trundle.tools.recording.mcap_reader import MAGIC
from trundle.tools.recording.mcap_writer import McapWriter
from trundle.tools.recording.messages import TOPICS, Crash, Message, Poses, Tick, encode
from trundle.tools.recording.origin import RECORD_NAME, origin
from trundle.tools.recording.schemas import schema_of


def previous(path: Path) -> Path:
    return path.with_suffix(f".previous{path.suffix}")


def check_destination(path: Path) -> None:
    for each in (path, previous(path)):
        check_replaceable(each, MAGIC, "a recording")


class Writer:
    """Raises BadInput. A recording that is there already becomes the `previous` one."""

    def __init__(self, path: Path, time_ns: int = 0) -> None:
        """`time_ns` is for messages that are written before any tick."""
        check_destination(path)
        self._path, self.time_ns = path, time_ns
        self._tick: Tick | None = None
        self._channels: dict[str, int] = {}
        with naming(path), contextlib.ExitStack() as files:
            if path.exists():
                path.replace(previous(path))
            self._file = files.enter_context(path.open("wb"))
            self._spool = files.enter_context(
                tempfile.TemporaryFile(dir=path.resolve().parent)
            )  # /tmp may be RAM
            about = origin()
            self._mcap = McapWriter(
                self._file, self._spool, f"trundle {about['release']}", RECORD_NAME, about
            )
            for kind, topic in TOPICS.items():
                self._open_channel(topic, "trundle", kind)
            self._files = files.pop_all()

    @property
    def size_bytes(self) -> int:
        """With the index that is still to come."""
        return self._file.tell() + self._spool.tell()

    def write(self, messages: Iterable[Message | Poses]) -> None:
        """When it returns, they would outlive a kill."""
        messages = list(messages)
        if self._tick is None:  # what comes before the first tick is given its time
            self.time_ns = next((_time_ns(it) for it in messages if isinstance(it, Tick)), self.time_ns)
        with naming(self._path):
            for message in messages:
                self._add(message)
            self._mcap.flush()

    def close(self) -> None:
        with naming(self._path), self._files:
            self._mcap.finish()
            os.fsync(self._file.fileno())

    def abandon(self) -> None:
        with contextlib.suppress(OSError):
            self._files.close()

    def _add(self, message: Message | Poses) -> None:
        if isinstance(message, Poses):
            self._show(foxglove.places(message, self._tick, self.time_ns) if self._tick else ())
            return
        if isinstance(message, Tick):
            self._tick, self.time_ns = message, _time_ns(message)
        if isinstance(message, Tick | Crash):
            self._show(foxglove.trouble(message, self.time_ns))
        self._mcap.add_message(self._channels[TOPICS[type(message)]], self.time_ns, encode(message))

    def _show(self, shown: Iterable[tuple[str, msgspec.Struct]]) -> None:
        for topic, struct in shown:
            if topic not in self._channels:
                self._open_channel(topic, "foxglove", type(struct))
            self._mcap.add_message(self._channels[topic], self.time_ns, msgspec.json.encode(struct))

    def _open_channel(self, topic: str, family: str, kind: Any) -> None:
        name = f"{family}.{kind.__name__}"
        self._channels[topic] = self._mcap.add_channel(topic, name, schema_of(kind, name))


def _time_ns(tick: Tick) -> int:
    return round(tick.inputs.now_s * 1e9)
