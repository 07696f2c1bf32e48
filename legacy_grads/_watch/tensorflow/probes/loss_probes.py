"""Small experiments on the model's own loss, which show what rules this Keras applies to it on this data."""

from __future__ import annotations

import contextlib
from dataclasses import replace
from typing import Callable, Mapping

from ...._compare.records.models import TracedLoss
from ...._engine.loss_target import ScoredOutput
from ...._keras.adapter import Adapter, shape_of
from ...._keras.logits import without_logits
from ...._keras.ops import ops, rank_of
from ...._tensorflow import graph_walk
from ...._tensorflow.core import is_symbolic
from ...._values.framework_types import Tensor
from . import op_facts

_ALMOST_ZERO = 1e-20
_CLIPPED_BELOW = 1e-7
_CLEARLY = 1e-4


def probes_of(
    adapter: Adapter, part: ScoredOutput, output: Tensor, y: Tensor, weights: Tensor, mask: Tensor
) -> tuple[dict[str, Tensor], str | None]:
    """Scalar tensors by name, and the name of the loss or of the cross-entropy inside it."""

    def loss(y: Tensor = y, output: Tensor = output, weights: Tensor = weights, mask: Tensor = mask) -> Tensor:
        return ops.reduce_sum(adapter.output_loss(part.loss, y, output, weights, mask))

    def share(flags: Tensor) -> Tensor:
        return ops.reduce_mean(ops.cast(flags, "float32"))

    actual = loss()
    made = graph_walk.ancestors([actual]) - graph_walk.ancestors([output]) if is_symbolic(actual) else set()
    name = part.facts.name or op_facts.cross_entropy_in(made)
    experiments: dict[str, Callable[[], Tensor]] = {"actual": lambda: actual}
    if "crossentropy" in (name or ""):
        experiments["on_probabilities"] = lambda: loss(output=without_logits(output))
        experiments["not_softmax"] = lambda: share(ops.abs(ops.reduce_sum(output, -1) - 1) > 1e-2)
        experiments["clipped"] = lambda: share(_is_clipped(output) | _is_clipped(1 - output))
        experiments["clipped_label"] = lambda: share(_label_is_clipped(name or "", y, output))
    if name == "categorical_crossentropy":
        is_fused = any(op.type == "SoftmaxCrossEntropyWithLogits" for op in made)
        experiments["fused"] = lambda: ops.constant(float(is_fused))
        experiments["odd_labels"] = lambda: share(_has_odd_labels(y, weights, mask))
    if weights is not None:
        experiments["non_zero"] = lambda: share(ops.not_equal(weights, 0))
        experiments["without_zeros"] = lambda: loss(weights=_without_zeros(weights))
    if mask is not None:
        experiments["unmasked"] = lambda: share(mask)
        experiments["by_mask"] = lambda: loss(output=without_logits(output), weights=None)
        experiments["by_weights"] = lambda: loss(output=output * 1, weights=_without_zeros(mask), mask=None)
    if "cosine" in (name or ""):
        experiments["of_itself"] = lambda: loss(y=output, weights=None)
    if name in ("hinge", "squared_hinge"):
        experiments["zero_labels"] = lambda: share(ops.equal(ops.cast(y, "float32"), 0))
        experiments["on_signs"] = lambda: loss(y=2 * y - 1)
    if part.facts.name is None and rank_of(output) == 2 and _has_one_label_a_row(y):
        experiments["on_a_column"] = lambda: loss(y=ops.reshape(y, (ops.shape(y)[0], -1)))  # a graph may hide its width
    if rank_of(output) == 1 and _has_one_label_a_row(y):
        experiments["with_an_axis"] = lambda: loss(output=ops.expand_dims(output, -1))
    probes = {}
    for key, experiment in experiments.items():
        with contextlib.suppress(Exception):  # the user's loss need not accept what Keras's own do
            probes[key] = ops.cast(experiment(), "float64")
    return probes, name


def _has_one_label_a_row(y: Tensor) -> bool:
    return hasattr(y, "shape") and (rank_of(y) == 1 or (rank_of(y) == 2 and shape_of(y)[1] in (None, 1)))


def _without_zeros(weights: Tensor) -> Tensor:
    weights = ops.cast(weights, "float32")
    return weights + _ALMOST_ZERO * ops.cast(ops.equal(weights, 0), "float32")


def _is_clipped(probabilities: Tensor) -> Tensor:
    return ops.cast(probabilities, "float32") < _CLIPPED_BELOW


def _label_is_clipped(name: str, y: Tensor, output: Tensor) -> Tensor:
    """Where the label's own probability is clipped, which takes the gradient from the worst mistakes."""
    if name.startswith("sparse"):
        y = ops.one_hot(ops.reshape(ops.cast(y, "int32"), ops.shape(output)[:-1]), ops.shape(output)[-1])
    y = ops.reshape(ops.cast(y, "float32"), ops.shape(output))
    wrong = (y > 0) & _is_clipped(output)
    return wrong | ((y < 1) & _is_clipped(1 - output)) if name.startswith("binary") else wrong


def _has_odd_labels(y: Tensor, weights: Tensor, mask: Tensor) -> Tensor:
    """Where labels that count do not sum to one."""
    odd = ops.abs(ops.reduce_sum(ops.cast(y, "float32"), -1) - 1) > 1e-3
    for counts in (weights, mask):
        if counts is not None:
            odd = ops.transpose(ops.transpose(odd) & ops.transpose(ops.cast(counts, "bool")))
    return odd


def traced_loss(output: str, name: str | None, found: Mapping[str, float]) -> TracedLoss:
    """What the probes' means show."""
    actual = found["actual"]
    loss = TracedLoss(output, name, actual, found.get("unmasked", 1.0))

    def differs(one: float, other: float) -> bool:
        return abs(one - other) > _CLEARLY * max(abs(one), abs(other))

    if {"on_probabilities", "not_softmax", "clipped", "clipped_label"} <= set(found):
        logits_matter = differs(found["on_probabilities"], actual)
        loss = replace(
            loss,
            takes_logits=found["on_probabilities"] != actual,
            logits_matter=logits_matter,
            activation="sigmoid" if found["not_softmax"] else "softmax",
            is_saturated=bool(found["clipped_label"] or (found["clipped"] and logits_matter)),
        )
    if found.get("odd_labels"):
        loss = replace(loss, assumes_labels_sum_to_one=bool(found["fused"]))
    if found.get("non_zero", 1) < 1 and "without_zeros" in found:
        loss = replace(loss, counts_zero_weights=not differs(found["without_zeros"], actual))
    if loss.unmasked < 1 and {"by_mask", "by_weights"} <= set(found):
        loss = replace(loss, counts_masked_steps=not differs(found["by_mask"], found["by_weights"]))
    if "of_itself" in found:
        loss = replace(loss, cosine_sign=1 if found["of_itself"] > 0 else -1)
    if found.get("zero_labels") and "on_signs" in found:
        loss = replace(loss, maps_zero_labels=not differs(found["on_signs"], actual))
    if "on_a_column" in found:
        loss = replace(loss, takes_a_column=not differs(found["on_a_column"], actual))
    if "with_an_axis" in found:
        loss = replace(loss, adds_an_axis=not differs(found["with_an_axis"], actual))
    return loss
