"""`trundle replay`: plays a recording on every core, and on one to find where it first differs."""

import contextlib
import functools
import gc
import itertools
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from trundle.hal.errors import BadInput
from trundle.tools.assembly import Ending
from trundle.tools.files import naming
from trundle.tools.progress import progress_bar
from trundle.tools.recording.file import Reader
from trundle.tools.recording.messages import TOPICS, Checkpoint, Message, skim
from trundle.tools.recording.player import Player, Unfit, controller_from
from trundle.tools.recording.story import Story


class _Played(NamedTuple):
    story: Story
    difference: str | None
    table_sha256: str | None


def replay(path: Path) -> Ending:
    """It stops comparing at the first difference, and still reads on to report how the run ended."""
    with naming(path):
        size_bytes = path.stat().st_size
    with contextlib.suppress(BadInput, BrokenExecutor):  # one core then finds what is wrong first
        if played := _in_parallel(path, reader := Reader(path)):
            return _ending(path, reader, played, played.story)
    with progress_bar("replaying", size_bytes) as show_progress:
        messages, rest = iter(reader := Reader(path, show_progress)), Story()
        try:
            played = _play(path, reader, messages)
        except Unfit as error:
            played = _Played(Story(), f"the controller before it cannot be restored ({error}).", None)
        reader.decode = skim
        with contextlib.suppress(BadInput):  # damage further on does not undo a difference
            rest.note_all(messages)
    return _ending(path, reader, played, played.story.then(rest))


def _play(path: Path, reader: Reader, messages: Iterator[Message]) -> _Played:
    player, story = Player(controller_from(next(messages, None), reader, path)), Story()
    difference = next(filter(None, map(player.play, map(story.note, messages))), None)
    story.crash = player.crash or story.crash
    return _Played(story, difference, player.table_sha256)


def _in_parallel(path: Path, reader: Reader) -> _Played | None:
    """Each stretch begins with a checkpoint. None unless all match, and no tick is left out."""
    starts = sorted({0, *(it.offset for it in reader.holding(TOPICS[Checkpoint], reader.chunks()[1:]))})
    workers = min(len(starts), len(os.sched_getaffinity(0)))
    if workers < 2 or not reader.same_controller:
        return None
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _begin_worker)
    try:
        results = pool.map(functools.partial(_play_stretch, path, starts[-1]), starts)
        with progress_bar("replaying", len(starts)) as show_progress:  # a thread, so only after the forks
            return _joined(results, show_progress)
    finally:
        pool.shutdown(cancel_futures=True)


def _play_stretch(path: Path, last_start: int, start: int) -> _Played:
    messages = (reader := Reader(path)).read_from(start)
    first = next((it for it in messages if isinstance(it, Checkpoint) or not start), None)
    if start != last_start:
        messages = itertools.takewhile(lambda it: not isinstance(it, Checkpoint), messages)
    return _play(path, reader, itertools.chain([first] if first else [], messages))


def _joined(results: Iterator[_Played], show_progress: Callable[[int], None]) -> _Played | None:
    story, table_sha256 = Story(), None
    for done, played in enumerate(results, 1):
        before, story = story, story.then(played.story)
        if played.difference or story.ticks != before.ticks + played.story.ticks:
            return None
        table_sha256 = played.table_sha256 or table_sha256
        show_progress(done)
    return _Played(story, None, table_sha256)


def _begin_worker() -> None:
    """It ends in silence on Ctrl-C, and does not outlive a parent that is killed."""

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=follow_parent, daemon=True).start()
    gc.freeze()  # or collecting would copy the parent's pages


def _ending(path: Path, reader: Reader, played: _Played, whole: Story) -> Ending:
    differing = played.difference and (played.story.last or whole.first)
    number = differing.number if differing else None
    report = {
        "identical": played.difference is None,
        "first_difference": number,
        "ticks": played.story.ticks,
        "seconds": played.story.seconds,
        "recorded_ticks": whole.ticks,
        "recorded_seconds": whole.seconds,
        "fault": whole.fault,
        "crash": whole.crash,
        "table_sha256": played.table_sha256,
        "complete": reader.complete and not played.difference,
        "release": reader.release,
    }
    return Ending(
        report, played.difference and f"{path}: tick {number} differs: {played.difference} {_why(reader)}"
    )


def _why(reader: Reader) -> str:
    if reader.same_controller:
        return "The controller's code is the same, so suspect another processor or maths library."
    return (
        f"The controller has changed since Trundle {reader.release} recorded it. "
        "Replay it with the Trundle that did."
    )
