"""What a run has shown: for the terminal, and as a file to attach to a bug or to keep in CI."""

import dataclasses
import json
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

NOT_APPLICABLE = "does not apply"  # begins the reason of a skip that leaves nothing unshown
MARKDOWN_START, JSON_START = "# Trundle hardware report", '{\n "trundle_report"'


class Measurement(NamedTuple):
    what: str
    measured: float
    unit: str
    assumed: str
    suggestion: str | None = None  # a line for the config's [robot]


@dataclass
class Result:
    test: str
    outcome: str  # passed, failed, error, skipped, or deselected
    safety: bool
    clause: str | None
    why: str | None = None

    @property
    def unshown(self) -> bool:
        left_out = self.outcome in ("skipped", "deselected")
        return self.safety and left_out and not (self.why or "").startswith(NOT_APPLICABLE)


@dataclass
class Report:
    """Of one backend."""

    backend: str
    results: list[Result] = field(default_factory=list)
    measurements: list[Measurement] = field(default_factory=list)

    @property
    def verdict(self) -> str:
        if self._failures:
            return "failed"
        shown = any(it.safety and it.outcome == "passed" for it in self.results)
        return "passed" if shown and not any(it.unshown for it in self.results) else "incomplete"

    @property
    def skipped_safety(self) -> list[Result]:
        return [it for it in self.results if it.unshown and it.outcome == "skipped"]

    def counts(self) -> str:
        counts = Counter(it.outcome for it in self.results)
        return ", ".join(
            f"{counts[it]} {it}" for it in ("passed", "failed", "error", "skipped") if counts[it]
        )

    def summary(self) -> list[str]:
        """The verdict, and then what stands in the way of a pass."""
        safety = [it for it in self.results if it.safety]
        passed, unshown = sum(it.outcome == "passed" for it in safety), sum(it.unshown for it in safety)
        lines = [f"{self.verdict.upper()}: {passed} safety tests passed, and {unshown} were not run."]
        lines += [f"Failed: {it.clause or it.test}" for it in self._failures]
        return lines + [f"Not shown: {it.clause or it.test} ({it.why})" for it in self.skipped_safety]

    def suggestions(self) -> list[str]:
        return [it.suggestion for it in self.measurements if it.suggestion]

    def as_data(self) -> dict[str, Any]:
        return {
            "backend": self.backend,
            "verdict": self.verdict,
            "measurements": [it._asdict() for it in self.measurements],
            "suggestions": self.suggestions(),
            "tests": [dataclasses.asdict(it) for it in self.results],
        }

    def as_markdown(self) -> list[str]:
        verdict, *reasons = self.summary()
        lines = [f"## {self.backend}", "", verdict, "", *(f"- {it}" for it in reasons), ""]
        measured = [
            (it.what, f"{float(f'{it.measured:.3g}'):g} {it.unit}".strip(), it.assumed)
            for it in self.measurements
        ]
        lines += _table(("What", "Measured", "Assumed"), measured)
        if suggestions := self.suggestions():
            lines += ["Suggested for the config:", "", "```toml", "[robot]", *suggestions, "```", ""]
        tests = [(it.test, it.clause or "", it.outcome, it.why or "") for it in self.results]
        return lines + _table(("Test", "Clause", "Outcome", "Why"), tests)

    @property
    def _failures(self) -> list[Result]:
        return [it for it in self.results if it.outcome in ("failed", "error")]


def as_json(about: dict[str, Any], reports: list[Report]) -> str:
    data = {"trundle_report": 1, **about, "backends": [it.as_data() for it in reports]}
    return json.dumps(data, indent=1, default=str)


def as_markdown(about: dict[str, Any], reports: list[Report]) -> str:
    lines = [
        MARKDOWN_START,
        "",
        *_table(
            ("About", ""),
            [(key, it if isinstance(it, str) else json.dumps(it, default=str)) for key, it in about.items()],
        ),
    ]
    return "\n".join([*lines, *(line for report in reports for line in report.as_markdown())])


def _table(columns: tuple[str, ...], rows: list[Any]) -> list[str]:
    cells = [[cell.replace("|", "/") for cell in row] for row in (columns, ["---"] * len(columns), *rows)]
    return [*(f"| {' | '.join(row)} |" for row in cells), ""] if rows else []
