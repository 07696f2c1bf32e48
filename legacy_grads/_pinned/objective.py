"""The total loss of a compiled model of TF 1, and what it logged beside it."""

from __future__ import annotations

from typing import Any, Mapping, NamedTuple, Sequence

import numpy as np

from .._backend.lifting import lifted
from .._backend.variables import is_placeholder
from .._formulas.reduction import factors_of
from .._keras import private
from .._keras.ops import ops
from .._keras.process import is_on_tensorflow, require_tensorflow
from .._tensorflow.core import tf
from .._values import nest
from .._values.framework_types import Model, Tensor, Tensors
from .._values.names import unused
from ..errors import RequestError
from . import keras3
from .metrics import Metric, metric_for, stock_name
from .training import Loss, is_averaging, stock_name_of
from .versions import STANDALONE

keras = keras3.load()
_ADDED = "_legacy_grads_added_losses"


class _AddedLosses:
    """The losses added to a model. Not a list, which Keras would look into when it saves the model."""

    def __init__(self) -> None:
        self.losses: list[Any] = []


def add_loss(model: Model, losses: Any, inputs: Tensors = None) -> None:
    """`model.add_loss` with a symbolic tensor. It counts once the model is compiled by `pinned.compile`.

    Args:
        model: a functional model, or a layer inside its `call`.
        losses: a tensor, or a list of them.
        inputs: accepted, with no effect.

    Examples:
        >>> pinned.add_loss(model, K.sum(model.output))
        >>> pinned.compile(model, "sgd", "mse")
        >>> float(model.evaluate(x, y, verbose=0))
        7.0
    """
    if any(isinstance(loss, keras.KerasTensor) for loss in nest.flatten(losses)):
        require_tensorflow("pinned.add_loss of a symbolic tensor")
    is_computed = (lambda loss: isinstance(loss, tf.Tensor)) if is_on_tensorflow() else keras.ops.is_tensor
    if isinstance(model, keras.Model) and not any(map(is_computed, nest.flatten(losses))):
        model.__dict__.setdefault(_ADDED, _AddedLosses()).losses.extend(nest.flatten(losses))
    else:  # inside a call
        model.add_loss(losses)


def added_losses(model: Model) -> list[Any]:
    return list(vars(model).get(_ADDED, _AddedLosses()).losses)


class CompiledOutput(NamedTuple):
    name: str
    loss: Any  # None if it has no labels
    weight: Any
    metrics: list[Any]
    weighted_metrics: list[Any]


class RunningMeans:
    """Of each logged value over some batches. One that has no share is a mean already."""

    def __init__(self) -> None:
        self._totals = self._shares = self._last = np.zeros(1)

    def add(self, values: Tensors, shares: Any) -> None:
        totals = values * np.asarray(shares, float)
        # A count stays whole, or the same accuracy in other batches would pass for an improvement.
        totals = np.where(np.isclose(totals, np.rint(totals), rtol=1e-7, atol=0), np.rint(totals), totals)
        self._totals, self._last = self._totals + totals, values
        self._shares = self._shares + shares

    @property
    def values(self) -> Any:
        return np.where(self._shares > 0, self._totals / np.maximum(self._shares, np.finfo(float).tiny), self._last)


class CompiledObjective:
    def __init__(
        self, model: Model, like: str, loss: Any, loss_weights: Any, metrics: Any, weighted_metrics: Any
    ) -> None:
        self.like, self._added = like, added_losses(model)
        names, widths = _outputs_of(model, loss, like)
        losses = [_loss_for(each, like) for each in _for_each(loss or None, names, "loss")]
        weights = [1.0 if each is None else each for each in _for_each(loss_weights, names, "loss_weights")]
        if like == STANDALONE:  # it did not look at the keys
            metrics, weighted_metrics = (_only_for(names, each) for each in (metrics, weighted_metrics))
        self.outputs = []
        for at, name in enumerate(names):
            plain, weighted = [], []
            if losses[at] is not None:
                loss_name, width = stock_name_of(losses[at]), widths[at]
                plain = [metric_for(metric, like, loss_name, width, "") for metric in _metrics_of(metrics, names, at)]
                given = _metrics_of(weighted_metrics, names, at)
                weighted = [metric_for(metric, like, loss_name, width, "weighted_") for metric in given]
            self.outputs.append(CompiledOutput(name, losses[at], weights[at], plain, weighted))
        self.labelled = [output for output in self.outputs if output.loss is not None]
        self.metrics = [each for output in self.labelled for each in (*output.metrics, *output.weighted_metrics)]
        self.names = self._log_names()
        self.running = RunningMeans()  # tf.keras kept these from call to call, until something reset them

    def take_targets(self, given: object) -> None:
        """The symbolic tensors that stand for the labels. A placeholder is fed like any labels."""
        self.targets = nest.leaves(_for_each(given, [output.name for output in self.outputs], "target_tensors"))
        if not all(map(is_placeholder, self.targets)):
            raise RequestError("target_tensors takes only those of pinned.one_shot_iterator. Give fit the labels.")

    def _log_names(self) -> list[str]:
        are_several = len(self.outputs) > 1
        names = ["loss", *(f"{each.name}_loss" for each in self.labelled if are_several)]
        for output in self.labelled:
            weighted = [x.name if isinstance(x, Metric) else f"weighted_{x.name}" for x in output.weighted_metrics]
            for name in (*(metric.name for metric in output.metrics), *weighted):
                names.append(unused(f"{output.name}_{name}" if are_several else name, names))
        return names

    def reported(self, values: Tensors, shares: Any) -> Any:
        """The logs of a batch. In tf.keras only the loss was the batch's own."""
        self.running.add(values, shares)
        return values if self.like == STANDALONE else np.array([values[0], *self.running.values[1:]], values.dtype)

    def reset_metrics(self) -> None:
        self.running = RunningMeans()
        for metric in self.metrics:
            if not isinstance(metric, Metric):
                metric.reset_state()

    def _rows(self, y: Tensors, y_pred: Tensors, sample_weight: Tensors) -> list[tuple[CompiledOutput, Any, Any, Any]]:
        """Each output that has a loss, with its labels, its value and its sample weights."""
        values, names = nest.flatten(y_pred), [output.name for output in self.outputs]
        if len(values) != len(names):
            raise RequestError(f"The model gives {len(values)} outputs. Compile it with a list of as many losses.")
        rows = zip(self.outputs, _for_each(y, names, "y"), values, _for_each(sample_weight, names, "sample_weight"))
        return [row for row in rows if row[0].loss is not None]

    def losses(self, model: Model, y: Tensors, y_pred: Tensors, sample_weight: Tensors) -> tuple[Any, list[Any]]:
        """The total, and each output's own. A term that is no scalar makes the total none, as it did."""
        own = [output.loss(*tensors) for output, *tensors in self._rows(y, y_pred, sample_weight)]
        terms = [ops.cast(output.weight, each.dtype) * each for output, each in zip(self.labelled, own)]
        trained = set(map(id, model.trainable_weights))
        frozen = [weight for weight in model.weights if id(weight) not in trained and weight.regularizer is not None]
        terms += [*model.losses, *(each.regularizer(each) for each in frozen)]
        terms += [each() if callable(each) else lifted(ops.identity)(each) for each in self._added]
        if not terms:
            raise RequestError("The model has no loss to train by. Give compile one, or call pinned.add_loss first.")
        return sum(ops.cast(term, keras.config.floatx()) for term in terms), own

    def logs(
        self, total: Tensor, own: Sequence[Any], x: Tensors, y: Tensors, y_pred: Tensors, sample_weight: Tensors
    ) -> dict[str, Any]:
        """The batch's value for each name, and its share in a mean over batches: 0 for a metric that keeps its own."""
        rows = ops.shape(nest.flatten(x)[0])[0]
        pairs = [(ops.reduce_mean(total), rows)]
        pairs += [(each, rows if self.like == STANDALONE else 1) for each in own if len(self.outputs) > 1]
        for output, labels, value, weights in self._rows(y, y_pred, sample_weight):
            pairs += [_measured(metric, labels, value, None) for metric in output.metrics]
            pairs += [_measured(metric, labels, value, weights) for metric in output.weighted_metrics]
        values, shares = ([ops.cast(each, keras.config.floatx()) for each in part] for part in zip(*pairs))
        return {"values": ops.stack(values), "shares": ops.stack(shares)}


def _measured(metric: Any, labels: Tensor, value: Tensor, weights: Tensor) -> tuple[Any, Any]:
    if isinstance(metric, Metric):
        return metric.of_batch(labels, value, weights)
    mask = private.mask_of(value)
    if mask is not None and not isinstance(metric, keras.metrics.MeanMetricWrapper):  # which finds the mask itself
        weights = ops.ones_like(value) * factors_of(value, weights, mask)
    metric.update_state(labels, value, sample_weight=weights)
    return ops.reduce_mean(metric.result()), 0


def _outputs_of(model: Model, loss: Any, like: str) -> tuple[list[str], list[int | None]]:
    """Their names, and the sizes of their last axes."""
    graph = private.network(model)
    if graph is None:  # it has not been called yet
        count = len(loss) if isinstance(loss, (list, tuple)) and loss else 1
        last = model.layers[::-1] if isinstance(model, keras.Sequential) else ()
        width = next((each.units for each in last if hasattr(each, "units")), None)
        return [f"output_{at + 1}" for at in range(count)], [width] * count
    names: list[str] = []
    for name in (private.producer(output).name for output in graph.outputs):
        names.append(name if like == STANDALONE else unused(name, names))
    return names, [output.shape[-1] if output.shape else None for output in graph.outputs]


def _for_each(given: object, names: Sequence[str], what: str) -> list[Any]:
    if isinstance(given, Mapping):
        if not set(given) <= set(names):
            raise RequestError(f"{what} names {sorted(given)}, but the outputs are {list(names)}. Name the layers.")
        return [given.get(name) for name in names]
    if not isinstance(given, (list, tuple)):
        return [given] * len(names)
    if len(given) != len(names):
        raise RequestError(f"{what} has {len(given)} entries, but the model has {len(names)} outputs.")
    return list(given)


def _only_for(names: Sequence[str], metrics: Any) -> Any:
    return {name: metrics.get(name) for name in names} if isinstance(metrics, Mapping) else metrics


def _metrics_of(given: Any, names: Sequence[str], at: int) -> list[Any]:
    if isinstance(given, Mapping) or any(isinstance(each, (list, tuple)) for each in given or ()):
        return nest.leaves(_for_each(given, names, "metrics")[at])
    # An object keeps state, so each output needs its own.
    return [
        type(each).from_config(each.get_config()) if at and isinstance(each, keras.metrics.Metric) else each
        for each in given or ()
    ]


def _loss_for(given: object, like: str) -> Any:
    if isinstance(given, Loss):
        given = given.given
    has_own_reduction = isinstance(given, keras.losses.Loss) and not is_averaging(given)
    return given if given is None or has_own_reduction else Loss(stock_name(given), like)
