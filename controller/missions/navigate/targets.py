"""Targets that wait their turn. One that cannot be reached is skipped, and named when the work ends."""

from collections import deque
from typing import Generic, TypeVar

from trundle.controller.command import NO_COMMAND
from trundle.controller.core.mission import Progress
from trundle.controller.core.orders import Refused
from trundle.controller.failure import Code, Failure
from trundle.controller.missions.orders import Goto

MAX_TARGETS = 256
Target = TypeVar("Target")


class Targets(Generic[Target]):
    def __init__(self) -> None:
        self.queue: deque[Target] = deque()
        self.skipped: list[str] = []  # why, for each

    def check_room(self) -> None:
        if len(self.queue) >= MAX_TARGETS:
            raise Refused(f"{MAX_TARGETS} targets are waiting already. Send it later.")

    def end_first(self, failure: Failure | None = None) -> Progress:
        self.queue.popleft()
        if failure:
            self.skipped.append(failure.sentence)
        return Progress(NO_COMMAND, ended=(Goto.verb(), failure))

    def finish(self, progress: Progress) -> Progress:
        skipped, self.skipped = " ".join(self.skipped), []
        return progress._replace(
            finished=True, failure=Failure(Code.UNREACHABLE, skipped) if skipped else None
        )

    def account_for(self, failure: Failure, dropped: int) -> Failure:
        """Adds what became of the other targets."""
        sentences = [*self.skipped, failure.sentence]
        if dropped > 0:
            sentences.append(
                f"The next {'target was' if dropped == 1 else f'{dropped} targets were'} dropped too."
            )
        return failure._replace(sentence=" ".join(sentences))
