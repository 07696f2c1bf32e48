"""Changes in what a model reports, and in the weights that a fit ends with."""

from __future__ import annotations

from ... import _changes as changes
from ..records.steps import EVALUATION, START
from .rule import CauseRule, Finding, contrast, shown_by
from .step_evidence import StepEvidence

_ACCURACIES = ("accuracy", "val_accuracy")


def _accuracy_kind(seen: StepEvidence) -> list[Finding]:
    is_asked_for = seen.old.facts.has_ambiguous_accuracy and seen.new.facts.has_ambiguous_accuracy
    if not (is_asked_for and seen.separates(changes.ACCURACY_KIND) and seen.agrees_forward()):
        return []
    rows = (row for row in seen.failing if row.phase == EVALUATION and row.key.rpartition("/")[2] in _ACCURACIES)
    return [Finding(row.key, contrast("takes a binary accuracy", "a categorical one")) for row in rows]


def _best_weights(seen: StepEvidence) -> list[Finding]:
    is_restored = seen.new.facts.follows_best_weights and seen.separates(changes.BEST_WEIGHTS)
    return shown_by([row for row in seen.failing if row.phase == START], seen) if is_restored else []


RULES = (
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
