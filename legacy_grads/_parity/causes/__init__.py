"""The known changes between versions. Each is named only where both sides' measured behaviour shows it."""

from __future__ import annotations

from collections import defaultdict

from ..._values.names import listed
from ..report_contents import Cause
from . import in_batch_norm, in_layers, in_masks, in_the_loss
from .change import Evidence, Finding

CHANGES = (*in_layers.CHANGES, *in_batch_norm.CHANGES, *in_masks.CHANGES, *in_the_loss.CHANGES)


def causes_in(evidence: Evidence) -> list[Cause]:
    causes = []
    for change in CHANGES:
        alike: dict[tuple[str, str], list[Finding]] = defaultdict(list)
        for finding in change.find(evidence):
            alike[finding.old, finding.seen].append(finding)
        for (old, seen), findings in alike.items():
            places = tuple(dict.fromkeys(finding.place for finding in findings))
            causes.append(Cause(change.id, f"At {listed(places)}, {seen}. {change.history}", change.fixes[old], places))
    return causes


def is_in_gradient_of_loss(cause: Cause) -> bool:
    return any(change.id == cause.id and change.in_gradient_of_loss for change in CHANGES)
