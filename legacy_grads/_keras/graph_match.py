"""Finds a model's unnamed inner tensors, by walking its graph beside that of a second, recorded call."""

from __future__ import annotations

from typing import Any

from .._tensorflow.core import tf
from .._tensorflow.graph_walk import without_identities
from .._values.framework_types import Tensor

_VARIABLES = ("VarHandleOp", "VariableV2", "Variable")


class GraphMatch:
    def __init__(self) -> None:
        self._twins: dict[int, Any] = {}
        self._merged: set[int] = set()

    def twin(self, replayed: Tensor) -> Any:
        """The model's own tensor that holds the same value; None if the walk did not reach it."""
        return self._twins.get(id(replayed))

    def is_merged(self, replayed: Tensor) -> bool:
        """Whether this is a plain copy that, in the model's own graph, is one tensor with its input."""
        return id(replayed) in self._merged

    def add(self, replayed: Tensor, own: Tensor) -> bool:
        """Pairs two tensors and all behind them. If they are computed differently, nothing is paired."""
        twins, merged = dict(self._twins), set(self._merged)
        pending = [(replayed, own, True)]
        while pending:
            ours, theirs, strict = pending.pop()
            if ours.op.type != "Identity":
                theirs = without_identities(theirs) if ours is not theirs else theirs
            if id(ours) in twins:
                if twins[id(ours)] is not theirs:
                    if strict and without_identities(twins[id(ours)]) is not without_identities(theirs):
                        return False
                    merged.add(id(ours))
                continue
            if ours is theirs:
                twins[id(ours)] = theirs
            elif ours.op.type == "Identity" and theirs.op.type != "Identity":
                twins[id(ours)] = theirs
                merged.add(id(ours))
                pending.append((ours.op.inputs[0], theirs, strict))
            elif _alike(ours, theirs):
                twins.update((id(a), b) for a, b in zip(ours.op.outputs, theirs.op.outputs))
                # Shapes, masks and predicates may be built another way; they carry no gradient.
                pending += [(a, b, strict and _carries_gradient(a)) for a, b in zip(ours.op.inputs, theirs.op.inputs)]
            elif strict:
                return False
        self._twins, self._merged = twins, merged
        return True


def _carries_gradient(tensor: Tensor) -> bool:
    return tensor.dtype.is_floating or tensor.dtype in (tf.resource, tf.variant)


def _alike(ours: Tensor, theirs: Tensor) -> bool:
    kind = ours.op.type.replace("Stateless", "")
    if kind != theirs.op.type.replace("Stateless", "") or ours.value_index != theirs.value_index:
        return False
    if kind.startswith("FusedBatchNorm"):
        return ours.op.get_attr("is_training") == theirs.op.get_attr("is_training")
    # Differentiating a loop appends inputs to it.
    return kind not in _VARIABLES and (kind == "While" or len(ours.op.inputs) == len(theirs.op.inputs))
