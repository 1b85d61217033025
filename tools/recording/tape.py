"""A run's recording as two files that take turns, so that it stays within a size."""

from collections.abc import Iterable
from pathlib import Path

from trundle.tools.recording.messages import Checkpoint, Message, Poses
from trundle.tools.recording.writer import Writer

KEEP_EVERY_CHECKPOINTS = 30  # one goes in the file every 5 minutes, for a replay on several cores
HEADROOM_BYTES = 1_000_000  # at least, for what is written until the next checkpoint


class TapeWriter:
    """Raises BadInput."""

    def __init__(self, path: Path, limit_bytes: int) -> None:
        self._path, self._limit_bytes = path, limit_bytes
        self.writer = Writer(path)
        self._passed = self._passed_at_bytes = 0  # checkpoints in this file, and its size at the last

    def write(self, messages: Iterable[Message | Poses]) -> None:
        waiting: list[Message | Poses] = []
        for message in messages:
            if isinstance(message, Checkpoint):
                self.writer.write(waiting)
                waiting = []
                self._pass(message)
            else:
                waiting.append(message)
        self.writer.write(waiting)

    def _pass(self, checkpoint: Checkpoint) -> None:
        """A file that is full ends here, and the next one begins with it."""
        size_bytes, self._passed = self.writer.size_bytes, self._passed + 1
        grown_bytes = size_bytes - self._passed_at_bytes if self._passed > 1 else 0
        room_bytes = self._limit_bytes / 2 - size_bytes - max(HEADROOM_BYTES, 1.5 * grown_bytes)
        if room_bytes <= 0:
            self.writer.close()
            self.writer, self._passed = Writer(self._path, self.writer.time_ns), 0
            self.writer.write([checkpoint])
        elif (
            self._passed % KEEP_EVERY_CHECKPOINTS == 0
            and 0 < 2 * len(checkpoint.controller or b"") < room_bytes
        ):
            self.writer.write([checkpoint])
        self._passed_at_bytes = self.writer.size_bytes
