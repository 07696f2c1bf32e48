"""The known changes between versions. Each is named only where both sides' measured behaviour shows it."""

from __future__ import annotations

from collections import defaultdict

from ..._values.names import listed
from ..report_contents import Cause
from . import in_batch_norm, in_layers, in_masks, in_the_loss
from .rule import Evidence, Finding

RULES = (*in_layers.RULES, *in_batch_norm.RULES, *in_masks.RULES, *in_the_loss.RULES)


def causes_in(evidence: Evidence) -> list[Cause]:
    causes = []
    for rule in RULES:
        alike: dict[tuple[str, str], list[Finding]] = defaultdict(list)
        for finding in rule.find(evidence):
            alike[finding.old, finding.seen].append(finding)
        for (old, seen), findings in alike.items():
            places = tuple(dict.fromkeys(finding.place for finding in findings))
            explanation = f"At {listed(places)}, {seen}. {rule.history}"
            causes.append(Cause(rule.change.id, explanation, rule.fix_for(old), places))
    return causes


def is_in_gradient_of_loss(cause: Cause) -> bool:
    return any(rule.change.id == cause.id and rule.in_gradient_of_loss for rule in RULES)
