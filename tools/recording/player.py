"""Makes a recording's controller, gives it the recorded inputs, and compares what it does."""

from pathlib import Path
from typing import Any

from trundle.controller.core.controller import Controller
from trundle.controller.store.policy import decode_policy
from trundle.hal.errors import BadInput
from trundle.hal.interfaces import Drive
from trundle.tools.assembly import make_controller
from trundle.tools.config_file import parse_config
from trundle.tools.files import naming
from trundle.tools.recording import checkpoint
from trundle.tools.recording.file import Reader
from trundle.tools.recording.messages import Adopted, Checkpoint, Message, Start, TableHash, Tick
from trundle.tools.recording.story import last_line
from trundle.tools.store.policies import usable


class Unfit(Exception):
    """This release cannot make the controller with which a recording begins."""


def controller_from(first: Message | None, reader: Reader, path: Path) -> Controller:
    try:
        if isinstance(first, Start):
            config = parse_config(first.config, path)
            with naming(path):
                policy = usable(decode_policy(first.policy), config.job)
            return make_controller(config, policy, first.site, int(first.seed, 16))
        if isinstance(first, Checkpoint) and first.controller:
            if not reader.same_controller:
                raise Unfit("it begins in the middle of a run")
            return checkpoint.restore(first.controller)
    except (BadInput, Unfit):
        raise
    except Exception as error:
        if not reader.same_controller:
            raise Unfit(str(error)) from error
        raise BadInput(f"{path} is damaged: Trundle cannot restore its controller ({error!r}).") from error
    raise BadInput(f"{path} has no controller to begin from, so it cannot be replayed. MCAP tools read it.")


class Player:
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
            return f"the run raised {last_line(tick.crash)}, and the replay did not."
        state, updates = self._controller.state.value, self._controller.mission.updates
        if (tick.drive, tick.drives, tick.state, tick.updates) == (
            outputs.drive,
            (*outputs.drives,),
            state,
            updates,
        ):
            return None
        drives = zip(tick.drives, outputs.drives, strict=True)
        return (
            _differ("the command", tick.drive, outputs.drive)
            or next(
                filter(None, (_differ(f"robot {at}'s command", *it) for at, it in enumerate(drives, 1))), None
            )
            or _differ("the state", tick.state, state)
            or _differ("the count of updates", tick.updates, updates)
        )


def _differ(what: str, recorded: Any, replayed: Any) -> str | None:
    if recorded == replayed:
        return None
    if isinstance(recorded, Drive):
        name = next(it for it in Drive._fields if getattr(recorded, it) != getattr(replayed, it))
        return _differ(f"{what}'s {name}", getattr(recorded, name), getattr(replayed, name))
    return f"{what} was {recorded}, and is now {replayed}."
