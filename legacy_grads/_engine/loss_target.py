"""The loss as the target: what `fit` would minimise, in terms that can be joined across chunks."""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence

from .._keras import private
from .._keras.adapter import Adapter, both, shape_of
from .._keras.families import overrides
from .._keras.forward import ForwardPass
from .._keras.layer_facts import has_activity_regularizer
from .._keras.losses import LossFacts, LossSpec, facts_about
from .._keras.ops import ops
from .._tensorflow import graph_walk
from .._tensorflow.core import tf
from .._values import nest
from .._values.align import per_output
from .._values.batch import Batch, Spec
from .._values.framework_types import Tensor
from ..errors import DataError, RequestError
from .backends.interface import Term
from .data_rules import DataRules


class ScoredOutput(NamedTuple):
    """One output that has a loss."""

    position: int
    name: str
    loss: Any
    weight: Any
    facts: LossFacts


class LossTarget:
    def __init__(self, adapter: Adapter, loss: Tensor, has_labels: bool) -> None:
        self._adapter = adapter
        self.is_one_mean = True
        model = adapter.model
        if loss is None and overrides(model, "train_step"):
            raise RequestError(
                f"{type(model).__name__} has its own train_step, so the loss that it trains on is not known. "
                "Pass that loss as loss=."
            )
        self.spec = LossSpec(loss) if loss is not None else adapter.compiled_loss() or LossSpec(None, compiled=True)
        self._is_custom = self.spec.compiled and adapter.has_own_compute_loss()
        if not self._is_custom and self.spec.loss is None and has_labels:
            raise RequestError(
                "There are labels, but the model has no loss. Compile it, or pass loss=. "
                'For its add_loss terms alone, leave the labels out and pass of="loss".'
            )
        if not self._is_custom and self.spec.loss is not None and not has_labels:
            raise DataError("The loss needs labels, and there are none. Pass y, or ask for of=lg.output().")

    def what_couples_rows(self) -> str | None:
        if self._is_custom:
            return "the model's own compute_loss"
        for loss in nest.leaves(self.spec.loss):
            if facts_about(loss, self._adapter.family.api).reduction is None:
                return f"the loss {getattr(loss, 'name', None) or getattr(loss, '__name__', loss)!r}"
        network = private.network(self._adapter.model)
        if self.spec.loss is not None and network and any(len(shape_of(output)) == 1 for output in network.outputs):
            return "a loss on an output whose only axis is the rows"
        return "a tensor given to add_loss" if self._adapter.has_model_level_penalty() else None

    def data_rules(self, spec: Batch) -> DataRules:
        api, losses = self._adapter.family.api, nest.leaves(self.spec.loss)
        facts = [facts_about(loss, api) for loss in losses]
        hinge_labels = [at for at in range(len(nest.leaves(spec.y))) if any(each.converts_labels for each in facts)]
        outputs = self._adapter.declared_outputs() if len(hinge_labels) > 1 else None
        if outputs is not None and not all(each.converts_labels for each in facts):
            names = self._adapter.output_names(len(nest.flatten(outputs)))
            losses = per_output(self.spec.loss, "losses", outputs, names)
            remaining = iter(hinge_labels)
            numbered = nest.map_leaves(lambda _: next(remaining), spec.y)
            places = per_output(numbered, "labels", outputs, names, wanted=[loss is not None for loss in losses])
            pairs = zip(places, losses)
            hinge_labels = [at for at, loss in pairs if at is not None and facts_about(loss, api).converts_labels]
        elif not all(each.converts_labels for each in facts):
            hinge_labels = []  # a subclassed model, whose rows count as coupled anyway
        return DataRules(tuple(hinge_labels), any(each.reduction == "weighted" for each in facts))

    def is_summed(self) -> bool:
        reductions = {facts_about(loss, self._adapter.family.api).reduction for loss in nest.leaves(self.spec.loss)}
        return reductions == {"sum"} and not self._is_custom

    def outputs_with_loss(self, forward: ForwardPass) -> list[bool]:
        positions = {part.position for part in self._parts(forward)}
        return [position in positions for position in range(len(forward.flat_outputs))]

    def terms(self, forward: ForwardPass, tensors: Batch, spec: Batch, *, apart: bool) -> list[Term]:
        """The parts of the loss. With `apart`, those that are averaged over different counts are separate."""
        adapter = self._adapter
        rows = tf.shape(nest.flatten(tensors.x)[0])[0]
        if self._is_custom:
            return [Term(tf.reduce_sum(adapter.whole_loss(self.spec, forward, tensors.y, tensors.weights)), rows)]
        parts = self._parts(forward)
        labels, weights = self._aligned(forward, parts, tensors, spec)
        penalties = forward.penalties()
        if not parts and not penalties:
            raise RequestError("The model has no loss, and no add_loss terms. Compile it, or pass loss= and labels.")
        counts = [self._counts(part, forward, labels, weights, rows) for part in parts]
        inputs = nest.flatten(forward.x)
        sums = adapter.sums_activity and any(map(has_activity_regularizer, adapter.tree.layers))
        summed = [each for each in penalties if sums and graph_walk.depends_on(each, inputs)]
        self.is_one_mean = not (summed or any(count is None or shares for count, shares in counts))
        if self.is_one_mean or not apart:
            if forward.total_loss is not None:
                total = forward.total_loss
            elif adapter.has_train_step:
                total = adapter.whole_loss(self.spec, forward, *_packed(forward, labels, weights))
            else:
                total = _sum([*(self._loss(part, forward, labels, weights) for part in parts), *penalties])
            return [Term(tf.reduce_sum(total), rows)]
        terms = [Term(self._loss(part, forward, labels, weights), *each) for part, each in zip(parts, counts)]
        averaged = [each for each in penalties if not any(each is other for other in summed)]
        return terms + [Term(_sum(group), count) for group, count in ((summed, None), (averaged, rows)) if group]

    def aligned(self, forward: ForwardPass, tensors: Batch) -> tuple[Any, Any]:
        """The labels and the sample weights, as the adapter's `whole_loss` takes them. Every shape is known."""
        if self._is_custom:
            return tensors.y, tensors.weights
        spec = nest.map_leaves(lambda each: Spec("", shape_of(each)), tensors)
        return _packed(forward, *self._aligned(forward, self._parts(forward), tensors, spec))

    def scored_outputs(self, forward: ForwardPass, tensors: Batch, spec: Batch) -> list[tuple[ScoredOutput, Any, Any]]:
        """Each output that has a loss, with its labels and sample weights. None is known under a `compute_loss`."""
        parts = [] if self._is_custom else self._parts(forward)
        labels, weights = self._aligned(forward, parts, tensors, spec) if parts else ([], [])
        return [(part, labels[part.position], weights[part.position]) for part in parts]

    def _counts(
        self, part: ScoredOutput, forward: ForwardPass, labels: Sequence[Any], weights: Sequence[Any], rows: Tensor
    ) -> tuple[Any, list[Any]]:
        """The `count` and the `shares` of this output's term."""
        at, reduction = part.position, part.facts.reduction
        if reduction == "sum":
            return None, []
        mask, ignored = forward.masks[at], part.facts.ignored_class
        if ignored is None:
            steps, shares = mask, self._adapter.loss_shares(weights[at], mask)
        else:
            is_labelled = tf.not_equal(tf.cast(labels[at], tf.int64), tf.cast(ignored, tf.int64))
            steps, shares = both(mask, is_labelled), self._adapter.shares_of_labelled(weights[at], mask, is_labelled)
        if reduction == "weighted" and weights[at] is not None:
            return rows, [_total_weight(weights[at], steps) / tf.cast(rows, tf.float64)]
        return rows if steps is None else tf.size(steps), shares

    def _loss(self, part: ScoredOutput, forward: ForwardPass, labels: Sequence[Any], weights: Sequence[Any]) -> Any:
        at = part.position
        value = self._adapter.output_loss(
            part.loss, labels[at], forward.flat_outputs[at], weights[at], forward.masks[at]
        )
        return value if part.weight is None else value * part.weight

    def _structure(self, forward: ForwardPass, *given: Any) -> Any:
        """Finding the structure of a subclassed graph model's outputs costs a call, and only dicts need it."""
        return forward.outputs if any(isinstance(each, dict) for each in given) else forward.flat_outputs

    def _parts(self, forward: ForwardPass) -> list[ScoredOutput]:
        names = self._adapter.output_names(len(forward.flat_outputs))
        outputs = self._structure(forward, self.spec.loss, self.spec.weights)
        losses = per_output(self.spec.loss, "losses", outputs, names)
        wanted = [loss is not None for loss in losses] if nest.is_nested(self.spec.weights) else None
        weights = per_output(self.spec.weights, "loss weights", outputs, names, wanted=wanted)
        return [
            ScoredOutput(position, name, loss, weight, facts_about(loss, self._adapter.family.api))
            for position, (name, loss, weight) in enumerate(zip(names, losses, weights))
            if loss is not None
        ]

    def _aligned(
        self, forward: ForwardPass, parts: list[ScoredOutput], tensors: Batch, spec: Batch
    ) -> tuple[list[Any], list[Any]]:
        names = self._adapter.output_names(len(forward.flat_outputs))
        outputs = self._structure(forward, spec.y, spec.weights)
        wanted = self.outputs_with_loss(forward)
        labels, label_specs = (per_output(y, "labels", outputs, names, wanted=wanted) for y in (tensors.y, spec.y))
        options = {"wanted": wanted if nest.is_nested(spec.weights) else None}
        weights, weight_specs = (
            per_output(each, "sample weights", outputs, names, **options) for each in (tensors.weights, spec.weights)
        )
        for part in parts:
            at = part.position
            if labels[at] is None:
                raise DataError(f"The output {part.name!r} has a loss but no labels. Add them to y.")
            shape = shape_of(forward.flat_outputs[at])
            if part.facts.name is not None and shape:
                _check_labels(part, label_specs[at], shape)
                if weights[at] is not None:
                    _check_weights(part, weight_specs[at], shape)
            is_stock = part.facts.name is not None or part.facts.reduction is not None
            if is_stock and weights[at] is not None and not self._adapter.broadcasts_row_weights:
                # Left short, a row's weight would be broadcast along the wrong axis.
                for _ in range(len(shape) - 1 - len(weight_specs[at].shape)):
                    weights[at] = ops.expand_dims(weights[at], -1)
        return labels, weights


def _packed(forward: ForwardPass, labels: Sequence[Any], weights: Sequence[Any]) -> tuple[Any, Any]:
    y, by_row = (nest.pack(forward.outputs, each) if nest.leaves(each) else None for each in (labels, weights))
    return y, by_row


def _total_weight(weights: Tensor, mask: Tensor) -> Any:
    """Keras 3 adds the weights up as they are given, unless a mask spreads them over its steps."""
    weights = tf.cast(weights, tf.float64)
    if mask is None:
        return tf.reduce_sum(weights)
    mask = tf.cast(mask, tf.float64)
    rank = max(len(weights.shape), len(mask.shape))
    weights, mask = (each[(..., *[None] * (rank - len(each.shape)))] for each in (weights, mask))
    return tf.reduce_sum(weights * mask)


def _sum(values: Sequence[Any]) -> Any:
    values = [tf.reduce_sum(value) for value in values]
    dtype = max((value.dtype for value in values), key=lambda each: (each.is_floating, each.size))
    return tf.add_n([tf.cast(value, dtype) for value in values])


def _compatible(given: Sequence[int | None], expected: Sequence[int | None]) -> bool:
    return len(given) == len(expected) and all(
        a is None or b is None or a == b for a, b in zip(given[1:], expected[1:])
    )


def _check_labels(part: ScoredOutput, labels: Spec, output: tuple[int | None, ...]) -> None:
    """Broadcasting would turn most mismatches into a wrong loss, with no error."""
    if part.facts.is_sparse:
        allowed, fix = [output[:-1], (*output[:-1], 1)], "For one-hot labels use categorical_crossentropy."
    else:
        allowed = [output, *([output[:-1]] if output[-1] == 1 else []), *([(None, 1)] if len(output) == 1 else [])]
        is_ids = part.facts.name == "categorical_crossentropy"
        fix = "For class ids use sparse_categorical_crossentropy." if is_ids else "Reshape them."
    if not any(_compatible(labels.shape, shape) for shape in allowed):
        raise DataError(
            f"The labels for {part.name!r} have shape {labels.shape}, but {part.facts.name} on an output of shape "
            f"{output} needs {allowed[0]}. {fix}"
        )


def _check_weights(part: ScoredOutput, weights: Spec, output: tuple[int | None, ...]) -> None:
    if not _compatible(weights.shape, output[: min(len(weights.shape), max(len(output) - 1, 1))]):
        raise DataError(
            f"The sample weights for {part.name!r} have shape {weights.shape}, which does not fit an output of "
            f"shape {output}. Pass one weight for each row, or one for each row and step."
        )
