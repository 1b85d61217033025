"""`trundle replay`: gives a recording's inputs to a new controller, and compares what it does."""

import contextlib
from collections import deque
from pathlib import Path
from typing import Any

from trundle.controller.core.controller import Controller
from trundle.controller.store.policy import decode_policy
from trundle.hal.errors import BadInput
from trundle.hal.interfaces import Drive
from trundle.tools.assembly import Ending, make_controller
from trundle.tools.config_file import parse_config
from trundle.tools.files import naming
from trundle.tools.progress import progress_bar
from trundle.tools.recording import checkpoint
from trundle.tools.recording.file import Reader
from trundle.tools.recording.messages import Adopted, Checkpoint, Crash, Message, Start, TableHash, Tick, skim
from trundle.tools.store.policies import usable


class _Unfit(Exception):
    """This release cannot make the controller with which a recording begins."""


def replay(path: Path) -> Ending:
    """It stops comparing at the first difference, and still reads on to report how the run ended."""
    with naming(path):
        size_bytes = path.stat().st_size
    with progress_bar("replaying", size_bytes) as show_progress:
        reader, story = Reader(path, show_progress), _Story()
        messages = map(story.note, reader)
        player = None
        try:
            player = _Player(_controller(next(messages, None), reader, path))
            difference = next(filter(None, map(player.play, messages)), None)
        except _Unfit as error:
            difference = f"the controller before it cannot be restored ({error})."
            next(messages, None)
        number, reader.decode = story.number, skim
        replayed = (
            {"ticks": story.ticks, "seconds": story.seconds} if player else {"ticks": 0, "seconds": 0.0}
        )
        with contextlib.suppress(BadInput):  # damage further on does not undo a difference
            deque(messages, maxlen=0)
    report = {
        "identical": difference is None,
        "first_difference": number if difference else None,
        **replayed,
        "recorded_ticks": story.ticks,
        "recorded_seconds": story.seconds,
        "fault": story.fault,
        "crash": (player and player.crash) or story.crash,
        "table_sha256": player and player.table_sha256,
        "complete": reader.complete and not difference,
        "release": reader.release,
    }
    return Ending(report, difference and f"{path}: tick {number} differs: {difference} {_why(reader)}")


def _why(reader: Reader) -> str:
    if reader.same_controller:
        return "The controller's code is the same, so suspect another processor or maths library."
    return (
        f"The controller has changed since Trundle {reader.release} recorded it. "
        "Replay it with the Trundle that did."
    )


def _controller(first: Message | None, reader: Reader, path: Path) -> Controller:
    try:
        if isinstance(first, Start):
            config = parse_config(first.config, path)
            with naming(path):
                policy = usable(decode_policy(first.policy), config.job)
            return make_controller(config, policy, first.site, int(first.seed, 16))
        if isinstance(first, Checkpoint) and first.controller:
            if not reader.same_controller:
                raise _Unfit("it begins in the middle of a run")
            return checkpoint.restore(first.controller)
    except (BadInput, _Unfit):
        raise
    except Exception as error:
        if not reader.same_controller:
            raise _Unfit(str(error)) from error
        raise BadInput(f"{path} is damaged: Trundle cannot restore its controller ({error!r}).") from error
    raise BadInput(f"{path} has no controller to begin from, so it cannot be replayed. MCAP tools read it.")


class _Story:
    """What the recording has said so far."""

    def __init__(self) -> None:
        self.number: int | None = None  # of the last tick
        self.ticks = 0
        self.seconds = self._first_s = 0.0
        self.fault: str | None = None
        self.crash: str | None = None

    def note(self, message: Message) -> Message:
        if isinstance(message, Tick):
            self._first_s = self._first_s if self.ticks else message.inputs.now_s
            self.number, self.ticks = message.number, self.ticks + 1
            self.seconds = float(message.inputs.now_s - self._first_s)
            self.fault = message.fault or self.fault
            self.crash = _last_line(message.crash) if message.crash else self.crash
        elif isinstance(message, Crash):
            self.crash = _last_line(message.traceback)
        return message


class _Player:
    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self.table_sha256: str | None = None  # as last compared
        self.crash: str | None = None  # the recorded one, as it was raised again

    def play(self, message: Message) -> str | None:
        """Returns what differs, if anything."""
        try:
            match message:
                case Tick():
                    return self._tick(message)
                case Adopted():
                    self._controller.mission.adopt(decode_policy(message.policy))
                case TableHash():
                    self.table_sha256 = self._controller.mission.snapshot()[0].table_sha256()
                    return _differ("the table after it", message.sha256, self.table_sha256)
        except Exception as error:  # noqa: BLE001 - it may be the very bug that was recorded
            if not (isinstance(message, Tick) and type(error).__name__ in (message.crash or "")):
                return f"the replay raised {error!r}."
            self.crash = repr(error)
        return None

    def _tick(self, tick: Tick) -> str | None:
        outputs = self._controller.tick(tick.inputs)
        if tick.crash:
            return f"the run raised {_last_line(tick.crash)}, and the replay did not."
        drives = zip(tick.drives, outputs.drives, strict=True)
        return (
            _differ("the command", tick.drive, outputs.drive)
            or next(
                filter(None, (_differ(f"robot {at}'s command", *it) for at, it in enumerate(drives, 1))), None
            )
            or _differ("the state", tick.state, self._controller.state.value)
            or _differ("the count of updates", tick.updates, self._controller.mission.updates)
        )


def _differ(what: str, recorded: Any, replayed: Any) -> str | None:
    if recorded == replayed:
        return None
    if isinstance(recorded, Drive):
        name = next(it for it in Drive._fields if getattr(recorded, it) != getattr(replayed, it))
        return _differ(f"{what}'s {name}", getattr(recorded, name), getattr(replayed, name))
    return f"{what} was {recorded}, and is now {replayed}."


def _last_line(traceback: str) -> str:
    return traceback.strip().rpartition("\n")[2]
