"""Recorded runs in virtual time."""

from trundle.tools.labs import taped
from trundle.tools.recording.file import Reader
from trundle.tools.recording.writer import Writer


class Taped(taped.Taped):
    def __init__(self, folder, kind="navigate", **options):
        super().__init__(folder, taped.CONFIGS[kind], **options)
        self.job = self.controller.mission

    def work(self, ticks):
        for _ in range(ticks):
            self.recorder.after_tick(*self.step())
        return self

    def fail(self, error):
        self.loop._errors.append(error)
        return self.work(1)

    def close(self):
        assert self.recorder.close() is None
        return self

    @property
    def table_sha256(self):
        return self.job.snapshot()[0].table_sha256()


def rewrite(path, change):
    """Each message becomes what `change` returns, or is left out for None."""
    messages = list(Reader(path))
    writer = Writer(path)
    for at in range(0, len(messages), 25):
        writer.write(filter(None, map(change, messages[at : at + 25])))
    writer.close()
