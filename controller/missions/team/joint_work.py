"""Work that a team does as one. It has one id, and ends when every robot's part in it has ended."""

from collections.abc import Iterable

from trundle.controller.core.work import DONE, Event, Ledger
from trundle.controller.failure import Code, Failure


class JointWork:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._parts: dict[int, dict[int, str]] = {}  # under each id: the open parts' ids, and whose they are
        self._ended: dict[int, dict[str, Event]] = {}

    def robots_of(self, work: int) -> list[str]:
        return [*self._parts.get(work, {}).values()]

    def works_of(self, robot: str) -> list[int]:
        return [work for work, parts in self._parts.items() if robot in parts.values()]

    def join(self, verb: str, robot: str, part: int) -> int:
        work = self._ledger.oldest(verb) or self._ledger.begin(verb)
        self._parts.setdefault(work, {})[part] = robot
        return work

    def note(self, events: Iterable[Event], *, excused: bool) -> list[Event]:
        """Returns those that count. The stop of an `excused` robot does not, if others go on."""
        counted = []
        for event in events:
            for work, parts in self._parts.items():
                robot = parts.pop(event.work, None)
                if robot and not (excused and parts and event.outcome == Code.STOPPED):
                    self._ended.setdefault(work, {})[robot] = event
                    counted.append(event)
        return counted

    def close(self) -> None:
        for work in [it for it, parts in self._parts.items() if not parts]:
            del self._parts[work]
            self._ledger.end(work, _failure(self._ended.pop(work)))


def together(sentences: dict[str, str]) -> str | None:
    """Each sentence once, after the robots that it is about."""
    names: dict[str, list[str]] = {}
    for name, sentence in sentences.items():
        names.setdefault(sentence, []).append(name)
    return " ".join(f"{', '.join(them)}: {sentence}" for sentence, them in names.items()) or None


def _failure(events: dict[str, Event]) -> Failure | None:
    failed = {name: it for name, it in events.items() if it.outcome != DONE}
    if not failed:
        return None
    why = together({name: it.why or it.outcome for name, it in failed.items()})
    rest = " The others have finished." if len(failed) < len(events) else ""
    return Failure(next(iter(failed.values())).outcome, f"{why}{rest}")
