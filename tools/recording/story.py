"""What happened in a recording, found without replaying it."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from trundle.hal.errors import BadInput
from trundle.tools.recording.file import Reader
from trundle.tools.recording.foxglove import LOG_TOPIC
from trundle.tools.recording.mcap_reader import ChunkPlace
from trundle.tools.recording.messages import Crash, Message, Start, Tick, encode, skim
from trundle.tools.text import printable

LONGEST_SHOWN = 100  # characters: a scan has thousands


@dataclass
class Story:
    """Of the messages so far. Ticks are numbered without gaps, so those between two need not be seen."""

    first: Tick | None = None
    last: Tick | None = None
    fault: str | None = None
    crash: str | None = None

    @property
    def ticks(self) -> int:
        return self.last.number - self.first.number + 1 if self.first and self.last else 0

    @property
    def seconds(self) -> float:
        return float(self.last.inputs.now_s - self.first.inputs.now_s) if self.first and self.last else 0.0

    def note(self, message: Message) -> Message:
        if isinstance(message, Tick):
            self.first, self.last = self.first or message, message
            self.fault = message.fault or self.fault
            self.crash = last_line(message.crash) if message.crash else self.crash
        elif isinstance(message, Crash):
            self.crash = last_line(message.traceback)
        return message

    def note_all(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self.note(message)

    def then(self, later: "Story") -> "Story":
        return Story(
            self.first or later.first,
            later.last or self.last,
            later.fault or self.fault,
            later.crash or self.crash,
        )


def last_line(traceback: str) -> str:
    return traceback.strip().rpartition("\n")[2]


def describe(path: Path) -> dict[str, Any]:
    """With an index it reads only the first tick, the last, and those that went wrong."""
    reader, story = Reader(path), Story()
    reader.decode, chunks = skim, reader.chunks()
    used = {channel for it in chunks for channel in it.channels} or reader.topics.keys()
    head = [*itertools.islice(reader, 2)]
    story.note_all(head)
    if chunks and chunks[0].channels:
        for chunk in reader.holding(LOG_TOPIC, chunks)[-2:]:  # the last fault, and a crash after it
            story.note_all(_within(reader, chunk))
        tails = (_story_of(reader.read_from(it.offset)) for it in reversed(chunks))
        story = story.then(next((it for it in tails if it.last), Story()))
    else:
        story.note_all(reader)
    return {
        "kind": "recording",
        "release": reader.release,
        "job": next((it.config.get("job") for it in head if isinstance(it, Start)), None),
        "ticks": story.ticks,
        "seconds": story.seconds,
        "fault": story.fault,
        "crash": story.crash,
        "complete": reader.complete,
        "topics": sorted(topic for channel, topic in reader.topics.items() if channel in used),
    }


def describe_moment(path: Path, at_s: float, *, flat: bool) -> dict[str, Any]:
    """The first tick from then on. For a person it is `flat`: one value for each name, and none empty."""
    tick = next((it for it in Reader(path, since_s=at_s) if isinstance(it, Tick)), None)
    if tick is None:
        raise BadInput(f"{path} ends after {describe(path)['seconds']:.2f} s. Give an earlier time.")
    fields: dict[str, Any] = msgspec.json.decode(encode(tick))
    return dict(_leaves("", fields)) if flat else fields


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(f"{name}.{printable(key)}".lstrip("."), item)
    elif isinstance(value, list) and all(isinstance(it, dict) for it in value):
        for at, item in enumerate(value):
            yield from _leaves(f"{name}[{at}]", item)
    elif isinstance(value, str):
        yield name, value if len(value) <= LONGEST_SHOWN else f"{value[:LONGEST_SHOWN]}..."
    elif value is not None:
        yield name, value


def _story_of(messages: Iterable[Message]) -> Story:
    (story := Story()).note_all(messages)
    return story


def _within(reader: Reader, chunk: ChunkPlace) -> Iterator[Message]:
    for message in reader.read_from(chunk.offset):
        if isinstance(message, Tick) and round(message.inputs.now_s * 1e9) > chunk.end_ns:
            return
        yield message
