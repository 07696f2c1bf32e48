"""The results for many models: as a table, as JSON, and as JUnit XML."""

from __future__ import annotations

import collections
import json
import re
from typing import Any, NamedTuple, Sequence
from xml.etree import ElementTree

from .._values.names import listed
from .._values.table import table
from .report import Report

_NOT_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_LONGEST_DETAIL = 160
_COUNTED = {"ok": "OK", "different": "different", "unresolved": "unresolved", "error": "could not run"}


class Outcome(NamedTuple):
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


def exit_status(outcomes: Sequence[Outcome]) -> int:
    return max({"ok": 0, "error": 2}.get(each.verdict, 1) for each in outcomes)


def as_text(outcomes: Sequence[Outcome], notes: Sequence[str]) -> str:
    rows = [(each.model, each.verdict.upper(), _detail(each)) for each in outcomes]
    scopes = collections.defaultdict(list)
    for each in outcomes:
        if each.report is not None and each.report._coverage():
            scopes[each.report._coverage()].append(each.model)
    covered = [scope if len(scopes) == 1 else f"{listed(models)}: {scope}" for scope, models in scopes.items()]
    return "\n".join([table(("model", "result", ""), rows), "", *notes, *covered, _last_line(outcomes)])


def _detail(outcome: Outcome) -> str:
    if outcome.report is not None:
        return outcome.summary.partition(": ")[2]
    text = " ".join(outcome.error.split())
    return text if len(text) <= _LONGEST_DETAIL else text[:_LONGEST_DETAIL] + "..."


def _last_line(outcomes: Sequence[Outcome]) -> str:
    counts = collections.Counter(each.verdict for each in outcomes)
    if counts["ok"] == len(outcomes):
        return "OK: the one model agrees." if len(outcomes) == 1 else f"OK: all {len(outcomes)} models agree."
    parts = ", ".join(f"{counts[verdict]} {words}" for verdict, words in _COUNTED.items() if counts[verdict])
    return f"FAILED: {parts}."


def as_json(outcomes: Sequence[Outcome], notes: Sequence[str]) -> str:
    def entry(outcome: Outcome) -> dict[str, Any]:
        failure = {"ok": False, "verdict": "error", "summary": outcome.error}
        return {"model": outcome.model, **(failure if outcome.report is None else outcome.report._as_json())}

    whole = {"ok": not exit_status(outcomes), "summary": _last_line(outcomes), "notes": list(notes)}
    return json.dumps({**whole, "models": list(map(entry, outcomes))}, indent=2, allow_nan=False)


def as_junit(outcomes: Sequence[Outcome], command: str) -> bytes:
    """A test case for each model. A difference is a failure, and a model that could not run is an error."""
    counts = collections.Counter(each.verdict for each in outcomes)
    totals = {
        "tests": str(len(outcomes)),
        "failures": str(counts["different"] + counts["unresolved"]),
        "errors": str(counts["error"]),
        "time": f"{sum(each.seconds for each in outcomes):.3f}",
    }
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals, name=f"legacy-grads {command}", skipped="0")
    for each in outcomes:
        case = ElementTree.SubElement(
            suite, "testcase", classname=command, name=_for_xml(each.model), time=f"{each.seconds:.3f}"
        )
        if each.verdict == "ok":
            result = ElementTree.SubElement(case, "system-out")
        else:
            tag = "error" if each.report is None else "failure"
            result = ElementTree.SubElement(case, tag, type=each.verdict, message=_for_xml(each.summary))
        result.text = _for_xml(each.error if each.report is None else str(each.report))
    return b'<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, "utf-8") + b"\n"


def _for_xml(text: str) -> str:
    """XML cannot hold a control character at all, and a worker's log may have some."""
    return _NOT_IN_XML.sub(lambda found: ascii(found.group())[1:-1], text)
