"""Finds the operation at which two raw graphs or tapes part.

The sides may spell one computation in other operations, so none is paired with another. A tensor agrees if the other
side computes it anywhere. One that does not is at fault only if nothing agrees again between it and the result.
"""

from __future__ import annotations

import collections
import math
from typing import NamedTuple, Sequence

import numpy as np

from ..records.operations import OperationTrace, Summary, TracedOperation


class Parting(NamedTuple):
    """Each side's first operation that differs, as in "Relu (train.py:12)". A side may have none."""

    old: str | None
    new: str | None

    def __str__(self) -> str:
        return " and ".join(f"{name} on the {side} side" for side, name in self._asdict().items() if name)


def with_targets(traces: Sequence[OperationTrace], losses: Sequence[float], rtol: float) -> list[OperationTrace]:
    """The traces of the step that had these losses. A second run that took another course has none."""
    return [trace for trace in traces if any(math.isclose(trace.target, loss, rel_tol=rtol) for loss in losses)]


def first_to_differ(
    old: Sequence[OperationTrace], new: Sequence[OperationTrace], direction: str, rtol: float
) -> Parting | None:
    """`direction` is "forward" if the targets differ, and "backward" if only the gradients do."""
    if not old or not new:
        return None
    search = _in_forward_pass if direction == "forward" else _in_backward_pass
    names = []
    for own, others in ((old, new), (new, old)):
        operations = [operation for trace in others for operation in trace.operations]
        summaries = [operation.value if direction == "forward" else operation.gradient for operation in operations]
        known = _Known(summaries, rtol)
        culprit = next(filter(None, (search(trace.operations, known) for trace in own)), None)
        names.append(None if culprit is None else str(culprit))
    return Parting(*names) if any(names) else None


class _Known:
    """The tensors that the other side computes."""

    def __init__(self, summaries: Sequence[Summary | None], rtol: float) -> None:
        self._rtol = rtol
        self._by_size = collections.defaultdict(list)
        for summary in filter(None, summaries):
            self._by_size[np.prod(summary.shape)].append(summary)

    def __contains__(self, summary: Summary) -> bool:
        return any(summary.agrees_with(other, self._rtol) for other in self._by_size[np.prod(summary.shape)])


def _in_forward_pass(operations: Sequence[TracedOperation], known: _Known) -> TracedOperation | None:
    suspects = {at for at, operation in enumerate(operations) if operation.is_target}
    first = None
    for at, operation in reversed(list(enumerate(operations))):
        # A number that is worked out from constants alone may have been worked out in Python on the other side.
        is_setting = not (operation.inputs or operation.reads_weight or operation.value.shape or operation.is_target)
        if at in suspects and not is_setting and operation.value not in known:
            suspects.update(operation.inputs)
            first = operation
    return first


def _in_backward_pass(operations: Sequence[TracedOperation], known: _Known) -> TracedOperation | None:
    differing: set[int] = set()
    for at, operation in enumerate(operations):
        reaches_weight = operation.reads_weight or not differing.isdisjoint(operation.inputs)
        if reaches_weight and operation.gradient is not None and operation.gradient not in known:
            differing.add(at)
    if not differing:
        return None
    # That gradient comes from the operations that read the tensor.
    last = max(differing)
    readers = [operation for operation in operations if last in operation.inputs]
    if len(readers) > 1:
        readers = [operation for operation in readers if operation.gradient is None]
    return readers[0] if len(readers) == 1 else operations[last]
