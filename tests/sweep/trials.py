"""Tries uses on an old Keras, after `migrate` on the newest, and under `run`."""

import ast
import tempfile
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from legacy_grads._migrate.findings import Severity
from legacy_grads._migrate.keras_uses import uses_in
from legacy_grads._migrate.migrate import migrate
from legacy_grads._migrate.project import script_of
from legacy_grads._migrate.rules import measured

from .comparing import first_difference
from .programs import program_for
from .running import KERAS_3, OLD_SIDES
from .uses import Use

AGREES, DIFFERS, CRASHES = "agrees", "differs", "crashes"
REFUSED = "is refused by the old Keras"
UNSUPPORTED = "does not run on the old stack"  # as channels_first does not without a GPU
LISTED = "is listed by a rule"
WARNS = "differs, with a warning"


class Verdict(NamedTuple):
    kind: str
    detail: str = ""


class Trial(NamedTuple):
    use: Use
    verdict: Verdict
    is_doubted: bool = False  # by a rule, whatever the sweep finds
    path: str = ""  # what the use is after `migrate`, and its traits there
    traits: dict = {}  # noqa: RUF012


def program_of(use, keras):
    return program_for(use.path, use.code, use.context, OLD_SIDES[keras].root)


def migrated(use, keras, counts_first=None):
    """The new program, and the findings that are left in it."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "use.py")
        path.write_text(program_of(use, keras), "utf-8")
        orders = None if counts_first is None else {path: counts_first}
        left = migrate([path], OLD_SIDES[keras].stack, write=True, counter_orders=orders).left
        return path.read_text("utf-8"), left


def _subject_of(text, line, keras):
    """The outermost use on the line, which may be none if a pin has taken its place."""
    found = [use for use in uses_in(script_of(text, OLD_SIDES[keras].stack)) if use.node.lineno == line]
    first = min(found, key=lambda use: (use.node.col_offset, not isinstance(use.node, ast.Call)), default=None)
    return (first.path, dict(first.traits)) if first else ()


def verdict_on(old, new):
    if "error" in new:
        return Verdict(CRASHES, new["error"])
    difference = first_difference(old["results"], new["results"])
    return Verdict(DIFFERS, difference) if difference else Verdict(AGREES)


def _after_migrate(runner, uses, keras, counts_first=None):
    olds = runner.outcomes(OLD_SIDES[keras], [program_of(use, keras) for use in uses])
    trials, texts = {}, {}
    for use, old in zip(uses, olds):
        if old.get("is_at_use"):
            trials[use] = Trial(use, Verdict(REFUSED, old["error"]))
            continue
        with mock.patch.object(measured, "objection_to", return_value=None):  # which rests on an earlier sweep
            text, left = migrated(use, keras, counts_first)
        known = [finding.message for finding in left if finding.severity is not Severity.UNKNOWN]
        verdict = Verdict(UNSUPPORTED, old["error"]) if "error" in old else Verdict(LISTED, known[0]) if known else None
        line = next(number for number, code in enumerate(text.split("\n"), 1) if code.endswith("# use"))
        is_doubted = any(finding.line == line and finding.severity is Severity.UNKNOWN for finding in left)
        trials[use] = Trial(use, verdict, is_doubted, *_subject_of(text, line, keras))
        if verdict is None:
            texts[use] = text, old
    news = runner.outcomes(KERAS_3, [text for text, _ in texts.values()])
    for (use, (_, old)), new in zip(texts.items(), news):
        trials[use] = trials[use]._replace(verdict=verdict_on(old, new))
    return list(trials.values())


def after_migrate(runner, uses, keras):
    """A trial for each use, and for the halves of each group that did not agree."""
    trials = []
    while uses:
        found = _after_migrate(runner, uses, keras)
        if keras == "keras2.2.4":
            found = _in_either_order(runner, found, keras)
        trials += found
        failed = {trial.use for trial in trials if trial.verdict.kind != AGREES}
        groups = (x.use for x in found if x.use.is_group and x.use in failed and x.use.plain.plain not in failed)
        uses = [half for group in groups for half in group.halves()]
    return trials


def _in_either_order(runner, trials, keras):
    """Keras 2.2.4 read its step counter while it raised it, and `migrate` says so."""
    racing = [x.use for x in trials if x.verdict.kind == DIFFERS and x.use.path.startswith("keras.optimizers")]
    others = _after_migrate(runner, racing, keras, counts_first=False)
    agreeing = {trial.use for trial in others if trial.verdict.kind == AGREES}
    return [trial._replace(verdict=Verdict(AGREES)) if trial.use in agreeing else trial for trial in trials]


def under_run(runner, uses, keras):
    """A trial for each use that the old stack takes."""
    side = OLD_SIDES[keras]
    olds = dict(zip(uses, runner.outcomes(side, [program_of(use, keras) for use in uses])))
    taken = [use for use in uses if "error" not in olds[use]]
    trials = []
    for use, new in zip(taken, runner.outcomes(side.under_run(), [program_of(use, keras) for use in taken])):
        verdict = verdict_on(olds[use], new)
        if verdict.kind == DIFFERS and new["warnings"]:
            verdict = Verdict(WARNS, new["warnings"][0])
        trials.append(Trial(use, verdict))
    return trials
