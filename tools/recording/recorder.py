"""Watches a run. It always holds the last seconds, for a fault, and may also keep all of it in a file.

The tick only takes copies. Another thread encodes and writes.
"""

import logging
import pickle
import traceback
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from trundle.controller.core.controller import Controller, Inputs, Outputs
from trundle.controller.store.policy import Policy, encode_policy
from trundle.hal.errors import BadInput
from trundle.tools.recording import checkpoint
from trundle.tools.recording.messages import (
    Adopted,
    Checkpoint,
    Crash,
    Message,
    Poses,
    Start,
    TableHash,
    Tick,
)
from trundle.tools.recording.secrets import Secrets

if TYPE_CHECKING:
    from trundle.tools.recording.tape import TapeWriter

CHECKPOINT_EVERY_TICKS = 500  # a fault leaves one to two such stretches: 10 to 20 s
POSE_EVERY_TICKS = 5
PUT_BY_TOGETHER = 12  # entries, which halves the cost of each
WRITE_EVERY_TICKS = 25  # the most that a kill loses; fewer would compress badly
MAX_BACKLOG = 120  # a minute of writes that the disk has not taken

Entry = Message | Poses | Future[Message] | bytes  # the last is several, from `_put_by`

log = logging.getLogger(__name__)


class Tape(NamedTuple):
    path: Path
    limit_bytes: int  # for the file and the previous one together


class Recorder:
    def __init__(
        self,
        controller: Controller,
        config: dict[str, Any],
        site: dict[str, Any],
        policy: Policy,
        seed: int,
        fault_path: Path,
        tape: Tape | None = None,
        *,
        virtual_time: bool = False,
    ) -> None:
        """`controller` was just made from the next four. Nothing is written before `begin` or a fault."""
        if tape:
            from trundle.tools.recording.writer import check_destination

            check_destination(tape.path)
        self.fault_file: Path | None = None  # once it is written
        self._controller, self._fault_path, self._tape = controller, fault_path, tape
        self._secrets = Secrets(config)
        team = config.get("robot")
        self._names: list[str] = [it["name"] for it in team] if isinstance(team, list) else [""]
        start = Start(self._secrets.config, site, f"{seed:x}", encode_policy(policy))
        self._stretches: deque[list[Entry]] = deque([[start]], maxlen=2)
        self._virtual_time = virtual_time  # where a pause does no harm, so nothing is put by
        self._loose: list[Entry] = []  # the end of the last stretch
        self._unwritten: list[Entry] = [start] if tape else []
        self._worker = ThreadPoolExecutor(1, "recorder")
        self._backlog: deque[Future[None]] = deque(maxlen=MAX_BACKLOG)
        self._packing: Future[Message] | None = None
        self._ticks = self._posed_ticks = 0
        self._begun = self._warned = False
        self._fault: str | None = None
        self._problem: str | None = None
        self._files: TapeWriter | None = None  # belongs to the worker

    def begin(self) -> None:
        if not self._begun:
            self._begun = True
            self._hand_over()

    def after_tick(self, inputs: Inputs, outputs: Outputs) -> None:
        controller = self._controller
        fault, self._fault = controller.fault if controller.fault != self._fault else None, controller.fault
        outcome = controller.state, outputs.progress.command.drive, outputs.drive, controller.mission.updates
        self._add_tick(inputs, *outcome, fault=fault and self._secrets.hide(fault), drives=outputs.drives)
        if self._ticks - self._posed_ticks >= POSE_EVERY_TICKS or _has_scan(inputs):
            self._posed_ticks = self._ticks
            self._add(Poses({it: controller.named(it).mission.believed_pose() for it in self._names}))
        if fault:
            self._leave_last_seconds(self._table())
        if self._tape and (self._ticks + 1) % CHECKPOINT_EVERY_TICKS == 0:  # no tick bears both copies
            self._unwritten.append(self._table())
        if self._ticks % CHECKPOINT_EVERY_TICKS == 0:
            self._checkpoint()
        if self._ticks % WRITE_EVERY_TICKS == 0 and self._begun:
            self._hand_over()

    def adopted(self, policy: Policy) -> None:
        self._add(self._worker.submit(lambda: Adopted(encode_policy(policy))))

    def crashed(self, inputs: Inputs | None, error: Exception) -> None:
        """`inputs` are those of the tick that raised it, and None if it came from elsewhere."""
        report = self._secrets.hide("".join(traceback.format_exception(error)))
        if inputs:
            self._add_tick(inputs, crash=report)
        else:
            self._add(Crash(report))
        self._leave_last_seconds()

    def catch_up(self) -> None:
        """Wait for the other thread, which a run in virtual time would leave behind."""
        checkpoint_is_next = (self._ticks + WRITE_EVERY_TICKS) % CHECKPOINT_EVERY_TICKS < WRITE_EVERY_TICKS
        if self._tape or checkpoint_is_next:
            self._worker.submit(int).result()

    def close(self) -> str | None:
        """Returns why the file is not whole, if it is not."""
        if self._tape and self._begun:
            self._unwritten.append(self._table())
            self._hand_over()
            self._worker.submit(self._on_tape, lambda: self._files.writer.close() if self._files else None)
        self._worker.shutdown()
        return self._problem

    def _add(self, entry: Entry) -> None:
        if isinstance(entry, (Tick, Poses)):
            self._loose.append(entry)
            if len(self._loose) >= PUT_BY_TOGETHER:
                self._tidy()
        else:
            self._tidy()
            self._stretches[-1].append(entry)
        if self._tape:
            self._unwritten.append(entry)

    def _tidy(self) -> None:
        if self._loose:
            self._stretches[-1] += self._loose if self._virtual_time else _put_by(self._loose)
            self._loose = []

    def _add_tick(self, inputs: Inputs, *outcome: Any, **trouble: Any) -> None:
        if inputs.errors:
            inputs = inputs._replace(errors=[self._secrets.hide(error) for error in inputs.errors])
        if inputs.robots and any(it.errors for it in inputs.robots):
            robots = [it._replace(errors=[*map(self._secrets.hide, it.errors)]) for it in inputs.robots]
            inputs = inputs._replace(robots=robots)
        self._add(Tick(self._ticks, inputs, *outcome, **trouble))
        self._ticks += 1

    def _table(self) -> Future[Message]:
        policy, _ = self._controller.mission.snapshot()
        return self._worker.submit(lambda: TableHash(policy.table_sha256()))

    def _checkpoint(self) -> None:
        reword = self._secrets.hide_in_sentence if self._secrets.quoted else None
        entry: Entry = Checkpoint(None)
        if self._packing is None or self._packing.done():
            try:
                captured = checkpoint.capture(self._controller)
                entry = self._packing = self._worker.submit(
                    lambda: Checkpoint(checkpoint.pack(captured, reword))
                )
            except (TypeError, AttributeError, RecursionError) as error:
                if not self._warned:
                    self._warned = True
                    log.warning("The last seconds before a fault will be readable, but not replay: %s", error)
        self._tidy()
        self._stretches.append([])
        self._add(entry)

    def _hand_over(self) -> None:
        tape, entries, self._unwritten = self._tape, self._unwritten, []
        if tape is None:
            return
        if len(self._backlog) == MAX_BACKLOG and not self._backlog[0].done():
            self._give_up(f"{tape.path}: the disk does not keep up.")
        else:
            self._backlog.append(self._worker.submit(self._on_tape, lambda: self._write(tape, entries)))

    def _on_tape(self, work: Callable[[], object]) -> None:
        try:
            if not self._problem:
                work()
        except Exception as error:  # noqa: BLE001 - the robot drives on, whatever happens to its recording
            self._give_up(str(error))
            if self._files:
                self._files.writer.abandon()

    def _give_up(self, why: str) -> None:
        self._problem = self._problem or f"The recording ended early. {why}"
        self._tape = None
        log.warning("%s", self._problem)

    def _write(self, tape: Tape, entries: list[Entry]) -> None:
        from trundle.tools.recording.tape import TapeWriter

        self._files = self._files or TapeWriter(*tape)
        self._files.write(_resolved(entries))

    def _leave_last_seconds(self, *ending: Entry) -> None:
        entries = [entry for stretch in self._stretches for entry in stretch]
        self._worker.submit(self._write_fault_file, [*entries, *self._loose, *ending])

    def _write_fault_file(self, entries: list[Entry]) -> None:
        from trundle.tools.recording.writer import Writer

        try:
            first, *rest = _resolved(entries)
            writer = Writer(self._fault_path)
            writer.write([first, *(message for message in rest if not isinstance(message, Checkpoint))])
            writer.close()
            self.fault_file = self._fault_path
        except BadInput as error:
            log.warning("The last seconds before the fault could not be kept. %s", error)


def _has_scan(inputs: Inputs) -> bool:
    if inputs.robots:
        return any(it.reading and it.reading.scan for it in inputs.robots)
    return bool(inputs.robot and inputs.robot.scan)


def _put_by(entries: list[Entry]) -> list[Entry]:
    """As objects, a thousand ticks would stop the run for milliseconds whenever the garbage collector looked.

    These bytes never leave the process.
    """
    try:
        return [pickle.dumps(entries)]
    except (pickle.PicklingError, AttributeError, TypeError):  # a driver's own kind of reading
        return entries


def _resolved(entries: Iterable[Entry]) -> list[Message | Poses]:
    """On the worker, which has by now done all that was asked of it before."""
    resolved: list[Message | Poses] = []
    for it in entries:
        resolved += (
            pickle.loads(it) if isinstance(it, bytes) else [it.result() if isinstance(it, Future) else it]
        )
    return resolved
