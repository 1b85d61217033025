"""`trundle replay`: gives a recording's inputs to a new controller, and compares what it does."""

from pathlib import Path
from typing import Any

from trundle.controller.core import Controller
from trundle.controller.store.policy import decode_policy
from trundle.hal.errors import BadInput
from trundle.tools.config import parse_config
from trundle.tools.files import naming
from trundle.tools.progress import progress_bar
from trundle.tools.recording import checkpoint
from trundle.tools.recording.file import Reader, release
from trundle.tools.recording.messages import Adopted, Checkpoint, Crash, Message, Start, Table, Tick
from trundle.tools.running.wiring import Ending, make_controller
from trundle.tools.store.policies import usable


def replay(path: Path) -> Ending:
    with naming(path):
        size_bytes = path.stat().st_size
    with progress_bar("replaying", size_bytes) as show_progress:
        reader = Reader(path, show_progress)
        messages = iter(reader)
        player = _Player(_controller(next(messages, None), reader, path))
        difference = next(filter(None, map(player.play, messages)), None)
    report = {
        "identical": difference is None,
        "first_difference": player.number if difference else None,
        **player.report(),
        "complete": reader.complete,
        "release": reader.release,
    }
    if difference and reader.release != release():
        difference += f" It was recorded by Trundle {reader.release}, and this is {release()}."
    return Ending(report, difference and f"{path}: tick {player.number} differs: {difference}")


def _controller(first: Message | None, reader: Reader, path: Path) -> Controller:
    try:
        if isinstance(first, Start):
            config = parse_config(first.config, path)
            with naming(path):
                policy = usable(decode_policy(first.policy), config.job)
            return make_controller(config, policy, first.site, int(first.seed, 16))
        if isinstance(first, Checkpoint) and first.controller:
            controller = checkpoint.restore(first.controller)
            controller.job.snapshot()
            return controller
    except BadInput:
        raise
    except Exception as error:
        raise BadInput(
            f"{path} begins with a controller that this release cannot restore ({error!r}). "
            f"Replay it with Trundle {reader.release}."
        ) from error
    raise BadInput(f"{path} has no controller to begin from, so it cannot be replayed. MCAP tools read it.")


class _Player:
    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self.number: int | None = None  # of the last tick
        self._ticks = 0
        self._first_s = self._last_s = 0.0
        self._table_sha256: str | None = None  # as last compared
        self._fault: str | None = None
        self._crash: str | None = None

    def play(self, message: Message) -> str | None:
        """Returns what differs, if anything."""
        try:
            match message:
                case Tick():
                    return self._tick(message)
                case Adopted():
                    self._controller.job.adopt(decode_policy(message.policy))
                case Table():
                    self._table_sha256 = self._controller.job.snapshot()[0].table_sha256()
                    return _differ("the table after it", message.sha256, self._table_sha256)
                case Crash():
                    self._crash = message.traceback.splitlines()[-1]
        except Exception as error:  # noqa: BLE001 - it may be the very bug that was recorded
            self._crash = repr(error)
            if not (isinstance(message, Tick) and type(error).__name__ in (message.crash or "")):
                return f"the replay raised {error!r}."
        return None

    def report(self) -> dict[str, Any]:
        return {
            "ticks": self._ticks,
            "seconds": self._last_s - self._first_s,
            "fault": self._fault,
            "crash": self._crash,
            "table_sha256": self._table_sha256,
        }

    def _tick(self, tick: Tick) -> str | None:
        self.number, self._last_s = tick.number, float(tick.inputs.now_s)
        self._first_s = self._first_s if self._ticks else self._last_s
        self._ticks += 1
        self._fault = tick.fault or self._fault
        drive = self._controller.tick(tick.inputs).drive
        if tick.crash:
            return f"the run raised {tick.crash.splitlines()[-1]}, and the replay did not."
        return (
            _differ("the command", tick.drive, drive)
            or _differ("the state", tick.state, self._controller.state.value)
            or _differ("the count of updates", tick.updates, self._controller.job.updates)
        )


def _differ(what: str, recorded: object, replayed: object) -> str | None:
    return None if recorded == replayed else f"{what} was {recorded}, and is now {replayed}."
