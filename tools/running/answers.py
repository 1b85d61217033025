"""Answers to orders. Each waits for its evidence: a robot that stands still, or a write to flash."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple

from trundle.controller.core.controller import Controller
from trundle.controller.core.orders import HALTS, MAY_BE_MOVING, Answer, Order
from trundle.tools.running.channel import EVIDENCE_S

NOT_STOPPED = f"It was told to stop, but its readings do not show that it has. {MAY_BE_MOVING}"
SaveSite = Callable[[float], "Future[str | None]"]  # given the time; the result is why it is not saved


class _Awaited(NamedTuple):
    answer: Future[Answer]
    until_s: float
    saving: "Future[str | None] | None"  # None for a stop
    robot: str | None = None  # that was told to stop


class Answers:
    def __init__(
        self, controller: Controller, status: Callable[[], dict[str, Any]], save_site: SaveSite
    ) -> None:
        self._controller, self._status, self._save_site = controller, status, save_site
        self._awaited: list[_Awaited] = []

    @property
    def pending(self) -> bool:
        return bool(self._awaited)

    def owe(
        self, order: Order, refusal: str | None, work: int | None, answer: Future[Answer], now_s: float
    ) -> None:
        if refusal is None and isinstance(order, HALTS):
            self._awaited.append(_Awaited(answer, now_s + EVIDENCE_S, None, order.robot))
        elif refusal is None and order.saves:
            self._awaited.append(_Awaited(answer, now_s + EVIDENCE_S, self._save_site(now_s)))
        else:
            answer.set_result(Answer(refusal, self._status(), work=work))

    def give(self, now_s: float) -> None:
        for it in self._awaited:
            shown = it.saving.done() if it.saving else self._controller.named(it.robot).stopped
            if shown or now_s > it.until_s:
                it.answer.set_result(Answer(None, self._status(), self._doubt(it, shown)))
        self._awaited = [it for it in self._awaited if not it.answer.done()]

    def _doubt(self, awaited: _Awaited, shown: bool) -> str | None:
        if awaited.saving is None:
            return None if shown else NOT_STOPPED
        why = awaited.saving.result() if shown else "The card is slow to take it."
        return why and f"The change is in use, but is not saved. {why}"
