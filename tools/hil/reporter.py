"""Gathers pytest's results into reports. A skipped safety test is never summed up as a pass."""

import datetime
import platform
from pathlib import Path
from typing import Any

import pytest

from trundle.hal.addresses import without_secrets
from trundle.tools.hil import report as reports
from trundle.tools.hil.catalogue import Backend
from trundle.tools.hil.report import Measurement, Report, Result

# The user properties of a test, which also reach JUnit reports.
BACKEND, SAFETY, CLAUSE, MEASURED = "trundle_backend", "trundle_safety", "trundle_clause", "trundle_measured"


class Reporter:
    def __init__(self, named: list[Backend], path: Path | None) -> None:
        self._named, self._path = named, path
        self._reports: dict[str, Report] = {}

    def pytest_deselected(self, items: list[pytest.Item]) -> None:
        for item in items:
            self._add(item.name, dict(item.user_properties), "deselected")

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        properties: dict[str, Any] = dict(report.user_properties)
        if report.when == "call" or not report.passed:
            outcome = "error" if report.failed and report.when != "call" else report.outcome
            self._add(report.nodeid.rpartition("::")[2], properties, outcome, _why(report))
        if report.when == "teardown" and MEASURED in properties:
            self._reports[properties[BACKEND]].measurements += [
                Measurement(*it) for it in properties[MEASURED]
            ]

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if hasattr(session.config, "workerinput"):  # one of pytest-xdist's
            return
        for item in getattr(session, "items", ()):  # those after an interruption
            properties: dict[str, Any] = dict(item.user_properties)
            report = self._reports.get(properties.get(BACKEND, ""))
            if report and report.counts() and all(it.test != item.name for it in report.results):
                self._add(item.name, properties, "deselected", "the run ended first")
        if session.exitstatus == pytest.ExitCode.OK and any(it.skipped_safety for it in self._hardware):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        if self._path:
            self._write(self._path)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if not self._run:
            return
        terminalreporter.section("Trundle backends")
        for report in self._run:
            terminalreporter.line(f"{report.backend}: {report.counts()}")
            if report in self._hardware or report.skipped_safety:
                for line in report.summary() if report in self._hardware else report.summary()[:1]:
                    terminalreporter.line(f"  {line}")
            for suggestion in report.suggestions() if self._named else ():
                terminalreporter.line(f"  Suggested for [robot]: {suggestion}")
        if not self._hardware:
            terminalreporter.line("No real hardware was tested.")

    @property
    def _run(self) -> list[Report]:
        return [report for _, report in sorted(self._reports.items()) if report.counts()]

    @property
    def _hardware(self) -> list[Report]:
        return [report for report in self._run if report.backend.startswith("hardware")]

    def _add(self, test: str, properties: dict[str, Any], outcome: str, why: str | None = None) -> None:
        if backend := properties.get(BACKEND):
            result = Result(test, outcome, SAFETY in properties, properties.get(CLAUSE), why)
            self._reports.setdefault(backend, Report(backend)).results.append(result)

    def _write(self, path: Path) -> None:
        from importlib.metadata import version

        from trundle.tools.config_file import read_toml
        from trundle.tools.files import write_whole
        from trundle.tools.recording.secrets import Secrets

        configs = Secrets(
            {it.name: read_toml(it.config) for it in self._named if isinstance(it.config, Path)}
        )
        for result in (result for report in self._run for result in report.results):
            result.why = result.why and configs.hide(without_secrets(result.why))
        about = {
            "release": version("trundle"),
            "date": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
            "computer": platform.platform(),
            "wheels_off_floor": any(it.off_floor for it in self._named),
            "configs": configs.config,
        }
        form = reports.as_json if path.suffix == ".json" else reports.as_markdown
        write_whole(path, form(about, self._run).encode())


def _why(report: pytest.TestReport) -> str | None:
    if isinstance(report.longrepr, tuple):
        return report.longrepr[2].removeprefix("Skipped: ")
    text = getattr(getattr(report.longrepr, "reprcrash", None), "message", report.longreprtext)
    return text.strip().partition("\n")[0].removeprefix("AssertionError: ").removeprefix("Failed: ") or None
