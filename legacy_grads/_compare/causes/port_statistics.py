"""Why the moving statistics of a PyTorch port's batch norm differ."""

from __future__ import annotations

from collections import defaultdict
from typing import Iterator, Mapping, Sequence

from ... import _changes as changes
from ..._changes import ports
from ..records.ports import MEAN, VARIANCE, Clue
from ..records.row import Row
from ..records.steps import UPDATE, Weight
from . import port_fixes
from .port_fixes import as_code
from .port_updates import differ
from .step_evidence import StepEvidence

_BIASED = "(count - 1) / count"
_CORRECTED_AGAIN = "(count if inputs[0].ndim == 4 else count - 1) / (count - 1 - norm.eps)"


def is_a_statistic(weight: Weight) -> bool:
    return weight.use is not None and weight.use.role in (MEAN, VARIANCE)


def clues_in_statistics(seen: StepEvidence, moved: Sequence[Row]) -> Iterator[Clue]:
    layers: dict[str, dict[str, Row]] = defaultdict(dict)
    for row in moved:
        weight = seen.new.weights[row.key]
        if weight.use and is_a_statistic(weight) and row.phase == UPDATE and weight.layer in seen.new.facts.layers:
            layers[weight.layer][weight.use.role] = row
    for layer, rows in () if seen.old.facts.pytorch else layers.items():
        yield from _in_layer(seen, layer, rows)


def _in_layer(seen: StepEvidence, layer: str, rows: Mapping[str, Row]) -> Iterator[Clue]:
    """A share is that of the new batch in the average."""
    key = next(iter(rows.values())).key
    old, line, name = seen.old.weights[key], seen.new.weights[key].line, as_code(layer)
    keys = tuple(seen.new.weights[row.key].key for row in rows.values())
    own, updates = (seen.new.facts.layers[layer][each] for each in ("momentum", "updates"))
    share = _old_share(seen, old, own, rows.get(MEAN))
    debiases = bool(old.layer) and 0 < share < 1 and changes.MOVING_STATISTICS.applies_to(seen.old.keras)
    now = share / (1 - (1 - share) ** updates) if debiases else share
    debiased = f"{share:.6g} / (1 - {1 - share:.6g} ** (norm.num_batches_tracked.item() + 1))"
    function = port_fixes.AVERAGES.format(
        factor=_CORRECTED_AGAIN if debiases else _BIASED, momentum=debiased if debiases else f"{share:.6g}"
    )

    def by_function(change: ports.PortChange, text: str) -> list[Clue]:
        """Several layers share the function."""
        return [Clue(change.id, line, text, code, keys) for code in (function, f"average_as_before({name})")]

    if MEAN not in rows and seen.agrees_forward():
        yield from by_function(ports.BATCH_NORM_VARIANCE, "only the moving variance differs")
    if MEAN in rows and differ(now, own) and differ(share, own):
        text = f"the old average keeps {1 - share:.6g} of itself, and the port's {1 - own:.6g}"
        yield Clue(ports.BATCH_NORM_MOMENTUM.id, line, text, f"{name}.momentum = {share:.6g}", keys)
    if MEAN in rows and differ(now, own) and debiases:
        yield from by_function(ports.BATCH_NORM_DEBIASING, "the old side debiases its averages")


def _old_share(seen: StepEvidence, old: Weight, own: float, mean: Row | None) -> float:
    """A raw graph has no layer to ask, but its update tells."""
    kept = seen.old.facts.layers.get(old.layer or old.holder.rpartition("/")[2], {}).get("momentum")
    if kept is not None:
        return float(1 - kept)
    return own / mean.slope if mean is not None and mean.is_proportional else own
