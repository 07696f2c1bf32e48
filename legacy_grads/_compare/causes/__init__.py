"""The known changes between versions. Each is named only where both sides' measured behaviour shows it."""

from __future__ import annotations

from collections import defaultdict
from typing import Iterable, Iterator

from ..._values.names import listed
from ..report.contents import Cause
from . import in_batch_norm, in_dropout, in_evaluations, in_layers, in_masks, in_the_loss, in_training, in_updates
from .rule import CauseRule, Finding, LayerPairs, ModelEvidence
from .step_evidence import StepEvidence

RULES = (
    *in_layers.RULES,
    *in_batch_norm.RULES,
    *in_masks.RULES,
    *in_the_loss.RULES,
    *in_updates.RULES,
    *in_training.RULES,
    *in_dropout.RULES,
    *in_evaluations.RULES,
)


def causes_in_model(evidence: ModelEvidence) -> list[Cause]:
    return [cause for rule in RULES if rule.in_model for cause in _causes(rule, rule.in_model(evidence))]


def causes_of_other_shapes(layers: LayerPairs) -> list[Cause]:
    """For models whose weights do not fit, so that only their settings can be compared."""
    return list(_causes(in_layers.CONVOLUTION_ARGUMENTS, in_layers.convolution_arguments(layers)))


def causes_in_step(evidence: StepEvidence) -> list[Cause]:
    step = f"step {evidence.number}"
    return [cause for rule in RULES if rule.in_step for cause in _causes(rule, rule.in_step(evidence), step)]


def _causes(rule: CauseRule, findings: Iterable[Finding], where: str = "") -> Iterator[Cause]:
    """One for all the places that show the change in the same way."""
    alike: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for finding in findings:
        alike[finding.old, finding.seen][finding.place] = None
    for (old, seen), places in alike.items():
        explanation = f"At {where or listed(list(places))}, {seen}. {rule.history}"
        yield Cause(rule.change.id, explanation, rule.fix_for(old), tuple(places))


def is_in_gradient_of_loss(cause: Cause) -> bool:
    return any(rule.change.id == cause.id and rule.in_gradient_of_loss for rule in RULES)
