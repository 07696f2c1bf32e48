"""Changes in what a model reports, and in the weights that a fit ends with."""

from __future__ import annotations

import re

from ... import _changes as changes
from ..records.steps import EVALUATION, START
from .rule import CauseRule, Finding, contrast, shown_by
from .step_evidence import StepEvidence

_ACCURACIES = ("accuracy", "val_accuracy")
_AT_A_LEVEL = re.compile("sensitivity_at_specificity|specificity_at_sensitivity|precision_at_recall")


def _accuracy_kind(seen: StepEvidence) -> list[Finding]:
    is_asked_for = seen.old.facts.has_ambiguous_accuracy and seen.new.facts.has_ambiguous_accuracy
    if not (is_asked_for and seen.separates(changes.ACCURACY_KIND) and seen.agrees_forward()):
        return []
    rows = (row for row in seen.failing if row.phase == EVALUATION and row.key.rpartition("/")[2] in _ACCURACIES)
    return [Finding(row.key, contrast("takes a binary accuracy", "a categorical one")) for row in rows]


def _best_weights(seen: StepEvidence) -> list[Finding]:
    is_restored = seen.new.facts.follows_best_weights and seen.separates(changes.BEST_WEIGHTS)
    return shown_by([row for row in seen.failing if row.phase == START], seen) if is_restored else []


def _nearest_threshold(seen: StepEvidence) -> list[Finding]:
    if not (seen.separates(changes.NEAREST_THRESHOLD) and seen.agrees_forward()):
        return []
    rows = (row for row in seen.failing if row.phase == EVALUATION and _AT_A_LEVEL.search(row.key))
    return [Finding(row.key, "the two sides choose other thresholds") for row in rows]


RULES = (
    CauseRule(
        changes.NEAREST_THRESHOLD,
        "an equal loss, and such a metric that differs",
        {"": "Compute the old value from `TruePositives` and its like, with a list of thresholds."},
        in_step=_nearest_threshold,
    ),
    CauseRule(
        changes.ACCURACY_KIND,
        'a binary cross-entropy on several columns, an equal loss, and an "accuracy" that differs',
        {"": "Name the kind of accuracy, from keras.metrics."},
        in_step=_accuracy_kind,
        pinned=("",),
    ),
    CauseRule(
        changes.BEST_WEIGHTS,
        "a fit that was not stopped and yet ends with the weights of an earlier epoch, and weights that then differ",
        {
            "": "Leave out `restore_best_weights`, and load the best weights yourself if the training stopped. For "
            "code from TF 1, `pinned.EarlyStopping` does that."
        },
        in_step=_best_weights,
    ),
)
