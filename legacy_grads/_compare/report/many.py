"""The results for many models: as a table, as JSON, and as JUnit XML."""

from __future__ import annotations

import collections
import json
import re
from typing import Any, NamedTuple, Sequence
from xml.etree import ElementTree

from ..._values.names import listed
from ..._values.table import table
from .public import Report

_NOT_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_LONGEST_DETAIL = 160
_COUNTED = {"ok": "OK", "different": "different", "unresolved": "unresolved", "error": "could not run"}


class ModelResult(NamedTuple):
    model: str
    report: Report | None
    error: str  # why there is no report
    seconds: float

    @property
    def verdict(self) -> str:
        return "error" if self.report is None else self.report.verdict

    @property
    def summary(self) -> str:
        return self.error if self.report is None else self.report._result()


def exit_status(results: Sequence[ModelResult]) -> int:
    return max({"ok": 0, "error": 2}.get(result.verdict, 1) for result in results)


def as_text(results: Sequence[ModelResult], notes: Sequence[str]) -> str:
    rows = [(result.model, result.verdict.upper(), _detail(result)) for result in results]
    scopes = collections.defaultdict(list)
    for result in results:
        if result.report is not None and result.report._coverage():
            scopes[result.report._coverage()].append(result.model)
    covered = [scope if len(scopes) == 1 else f"{listed(models)}: {scope}" for scope, models in scopes.items()]
    return "\n".join([table(("model", "result", ""), rows), "", *notes, *covered, _last_line(results)])


def _detail(result: ModelResult) -> str:
    if result.report is not None:
        return result.summary.partition(": ")[2]
    text = " ".join(result.error.split())
    return text if len(text) <= _LONGEST_DETAIL else text[:_LONGEST_DETAIL] + "..."


def _last_line(results: Sequence[ModelResult]) -> str:
    counts = collections.Counter(result.verdict for result in results)
    if counts["ok"] == len(results):
        return "OK: the one model agrees." if len(results) == 1 else f"OK: all {len(results)} models agree."
    parts = ", ".join(f"{counts[verdict]} {words}" for verdict, words in _COUNTED.items() if counts[verdict])
    return f"FAILED: {parts}."


def as_json(results: Sequence[ModelResult], notes: Sequence[str]) -> str:
    def entry(result: ModelResult) -> dict[str, Any]:
        failure = {"ok": False, "verdict": "error", "summary": result.error}
        return {"model": result.model, **(failure if result.report is None else result.report._as_json())}

    whole = {"ok": not exit_status(results), "summary": _last_line(results), "notes": list(notes)}
    return json.dumps({**whole, "models": list(map(entry, results))}, indent=2, allow_nan=False)


def as_junit(results: Sequence[ModelResult], command: str) -> bytes:
    """A test case for result model. A difference is a failure, and a model that could not run is an error."""
    counts = collections.Counter(result.verdict for result in results)
    totals = {
        "tests": str(len(results)),
        "failures": str(counts["different"] + counts["unresolved"]),
        "errors": str(counts["error"]),
        "time": f"{sum(result.seconds for result in results):.3f}",
    }
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals, name=f"legacy-grads {command}", skipped="0")
    for result in results:
        case = ElementTree.SubElement(
            suite, "testcase", classname=command, name=_for_xml(result.model), time=f"{result.seconds:.3f}"
        )
        if result.verdict == "ok":
            element = ElementTree.SubElement(case, "system-out")
        else:
            tag = "error" if result.report is None else "failure"
            element = ElementTree.SubElement(case, tag, type=result.verdict, message=_for_xml(result.summary))
        element.text = _for_xml(result.error if result.report is None else str(result.report))
    return b'<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, "utf-8") + b"\n"


def _for_xml(text: str) -> str:
    """XML cannot hold a control character at all, and a worker's log may have some."""
    return _NOT_IN_XML.sub(lambda found: ascii(found.group())[1:-1], text)
