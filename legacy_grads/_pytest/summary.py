"""The parity table at the end of a run. Its rows travel in `user_properties`, which xdist carries back."""

from __future__ import annotations

import json
from typing import Any

import pytest

from .._compare.report.public import Report
from .._values.protected import HOLDS_DATA
from .._values.table import table

_SNAPSHOT, MODE = "legacy_grads_snapshot", "legacy_grads_mode"


def note(item: Any, result: str, report: Report | None = None) -> None:
    first = None if report is None else report.first_difference
    row = [
        result,
        "" if report is None else f"{report.max_error:.1e}",
        "" if first is None else f"{first.layer} ({first.direction})",
        "" if report is None else ", ".join(cause.id for cause in report.causes),
    ]
    item.user_properties.append((_SNAPSHOT, json.dumps(row)))


class Summary:
    def __init__(self) -> None:
        self._rows: dict[str, list[list[str]]] = {}

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when != "call" and report.passed:
            return
        mode = str(dict(report.user_properties).get(MODE, ""))
        snapshots = [json.loads(str(value)) for name, value in report.user_properties if name == _SNAPSHOT]
        rows = snapshots
        if mode and not snapshots:
            rows = [[report.outcome, "", "", ""]]
        self._rows[report.nodeid] = [[report.nodeid, mode, *row] for row in rows]

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        rows = [row for _, found in sorted(self._rows.items()) for row in found]
        if rows:
            terminalreporter.section("gradient parity")
            terminalreporter.line(table(("test", "mode", "result", "error", "first difference", "causes"), rows))
        if any(row[2] == "recorded" for row in rows):
            terminalreporter.section("recorded snapshots")
            terminalreporter.line(HOLDS_DATA)
