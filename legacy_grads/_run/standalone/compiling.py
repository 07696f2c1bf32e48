"""`compile` in Keras 2.2.4: a placeholder for every sample weight, its own loss, and metrics of one batch."""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import _changes as changes
from .. import stock
from . import backend, losses, metrics, optimizers
from .objective import weighted_masked_objective
from .scope import Mixin

HANDLES = (changes.CLASS_AND_SAMPLE_WEIGHTS, changes.FED_SAMPLE_WEIGHTS)
K = stock.backend
_utils = stock.source("engine.training_utils_v1")
_Loss: Any = stock.source("losses").Loss


class _PerRow(_Loss):  # type: ignore[misc]
    """Carries a function through the installed `compile` untouched."""

    def __init__(self, fn: Any) -> None:
        super().__init__()
        self.fn = fn

    def call(self, y_true: Any, y_pred: Any) -> Any:
        return self.fn(y_true, y_pred)


class Compiling(Mixin):  # type: ignore[misc]
    _metrics_names: Any = ()
    targets = property(lambda self: self._targets)
    metrics_names = property(
        lambda self: self._metrics_names, lambda self, names: vars(self).update(_metrics_names=names)
    )

    def compile(
        self,
        optimizer: Any,
        loss: Any = None,
        metrics: Any = None,
        loss_weights: Any = None,
        sample_weight_mode: Any = None,
        weighted_metrics: Any = None,
        target_tensors: Any = None,
        **kwargs: Any,
    ) -> None:
        optimizer = optimizers.get(optimizer)
        self._compiled_with = (
            (loss, metrics, loss_weights, sample_weight_mode, weighted_metrics, target_tensors),
            kwargs,
        )
        functions = [losses.get(each) for each in self._for_each_output(loss)] if self.outputs else []
        wrapped = [each and _PerRow(each) for each in functions]
        self._metrics_names = ["loss"]
        super().compile(optimizer, wrapped, None, loss_weights, sample_weight_mode, None, target_tensors, **kwargs)
        self.loss, self.loss_functions = loss or [], functions
        self._compile_metrics, self._compile_weighted_metrics = metrics or [], weighted_metrics
        if self._is_compiled:
            self._add_metrics(metrics, weighted_metrics)

    def _for_each_output(self, loss: Any) -> list[Any]:
        if isinstance(loss, dict):
            stock.source("utils.generic_utils").check_for_unexpected_keys("loss", loss, self.output_names)
            return [loss.get(name) for name in self.output_names]
        return list(loss or [None] * len(self.outputs)) if isinstance(loss, list) else [loss] * len(self.outputs)

    def _set_optimizer(self, optimizer: Any) -> None:
        self.optimizer = optimizer

    def _prepare_sample_weights(self, sample_weights: Any = None) -> None:
        for endpoint in self._training_endpoints:
            endpoint.populate_sample_weight(None, endpoint.sample_weight_mode or "samplewise")

    def _update_sample_weight_modes(self, sample_weights: Any = None) -> None:
        """The placeholders are always there."""

    def _prepare_total_loss(self, masks: Any) -> Any:
        self._output_losses = [
            (each, weighted_masked_objective(each.loss_fn.fn)(*_tensors(each), each.sample_weight, mask))
            for each, mask in zip(self._training_endpoints, masks)
            if each.loss_fn is not None
        ]
        terms = [endpoint.loss_weight * loss for endpoint, loss in self._output_losses]
        terms += self.get_losses_for(None) + self.get_losses_for(self.inputs)
        if not terms:
            raise ValueError("The model has no loss. Give one to compile, or call add_loss.")
        return sum(terms[1:], terms[0])

    def _keras224_loss(self, loss: Any, y: Any, output: Any, weights: Any, mask: Any) -> Any:
        """For `lg.gradients`."""
        return weighted_masked_objective(losses.get(loss))(y, output, weights, mask)

    def _add_metrics(self, plain: Any, weighted: Any) -> None:
        has_several = len(self.outputs) > 1
        self.metrics_tensors = [loss for _, loss in self._output_losses if has_several]
        self._metrics_names += [endpoint.loss_name() for endpoint, _ in self._output_losses if has_several]
        self.metrics_updates: list[Any] = []
        self.stateful_metric_names: list[str] = []
        self.stateful_metric_functions: list[Any] = []
        for endpoint, mask in zip(self._training_endpoints, self._prepare_output_masks()):
            prefix = f"{endpoint.output_name}_" * has_several
            for given, kind, weights in ((plain, "", None), (weighted, "weighted_", endpoint.sample_weight)):
                chosen = given.get(endpoint.output_name, []) if isinstance(given, dict) else given or []
                for metric in stock.tf.nest.flatten(chosen) if endpoint.loss_fn else ():
                    name, function = metrics.named(metric, endpoint.output, endpoint.loss_fn.fn)
                    value = weighted_masked_objective(function)(*_tensors(endpoint), weights, mask)
                    self._add_metric(prefix + kind + name, function, value)

    def _add_metric(self, name: str, function: Any, value: Any) -> None:
        candidates = (name, *(f"{name}_{number + 1}" for number in range(len(self._metrics_names))))
        name = next(each for each in candidates if each not in self._metrics_names)
        self._metrics_names.append(name)
        self.metrics_tensors.append(value)
        if getattr(function, "stateful", False):
            self.stateful_metric_names.append(name)
            self.stateful_metric_functions.append(function)
            self.metrics_updates += function.updates

    def _make_train_function(self) -> None:
        if self.train_function is None:
            with K.name_scope("training"), K.name_scope(type(self.optimizer).__name__):
                steps = self.optimizer.get_updates(params=self._collected_trainable_weights, loss=self.total_loss)
            self.train_function: Any = self._function("train_function", self.updates + steps)

    def _make_test_function(self) -> None:
        if self.test_function is None:
            self.test_function: Any = self._function("test_function", self.state_updates)

    def _function(self, name: str, updates: list[Any]) -> Any:
        inputs = self._feed_inputs + self._feed_targets + self._feed_sample_weights
        inputs += [each for each in [K.learning_phase()] if not isinstance(each, int)]
        outputs = [self.total_loss, *self.metrics_tensors]
        return backend.Function(inputs, outputs, updates + self.metrics_updates, name, **self._function_kwargs)

    def _uses_dynamic_learning_phase(self) -> bool:
        return self.uses_learning_phase

    def _standardize_user_data(
        self, x: Any, y: Any = None, sample_weight: Any = None, class_weight: Any = None, *_: Any, **__: Any
    ) -> tuple[list[Any], list[Any], list[Any]]:
        if not self.inputs:
            self._build_for(x)
        if self.optimizer and not self._is_compiled:
            self.compile(self.optimizer, *self._compiled_with[0], **self._compiled_with[1])
        shapes = self._feed_input_shapes if self._is_graph_network else None
        x = _utils.standardize_input_data(x, self._feed_input_names, shapes, False, "input")
        if y is None:
            return x, [], []
        self._assert_compile_was_called()
        fed = [each for each in self._training_endpoints if each.has_feedable_training_target()]
        names = [each.output_name for each in fed]
        y = _utils.standardize_input_data(y, names, [_target_shape(each) for each in fed], False, "target")
        given = zip(
            _utils.standardize_sample_weights(sample_weight, names),
            _utils.standardize_class_weights(class_weight, names),
        )
        weights = [_weights(labels, *pair, each.sample_weight) for labels, pair, each in zip(y, given, fed)]
        _utils.check_array_lengths(x, y, weights)
        return x, y, weights

    def _build_for(self, x: Any) -> None:
        if isinstance(self, stock.source("engine.sequential").Sequential):
            self.build((None, *np.shape(x[0] if isinstance(x, list) else x)[1:]))
        else:
            self._build_model_with_inputs(x, None)


def _tensors(endpoint: Any) -> tuple[Any, Any]:
    return endpoint.training_target.target, endpoint.output


def _target_shape(endpoint: Any) -> Any:
    """None where the loss is the script's own, which may take labels of any shape."""
    function, shape = endpoint.loss_fn.fn, endpoint.shape
    if function is losses.sparse_categorical_crossentropy:
        return (shape[0], 1, *shape[2:]) if K.image_data_format() == "channels_first" else (*shape[:-1], 1)
    return shape if getattr(function, "__module__", "") in (losses.__name__, f"{stock.SOURCE}.losses") else None


def _weights(labels: Any, of_rows: Any, of_classes: Any, placeholder: Any) -> Any:
    """Sample weights win over class weights, where later versions multiply them."""
    rank = K.ndim(placeholder)
    if of_rows is not None:
        of_rows, of_classes = np.asarray(of_rows), None
    found = _utils.standardize_weights(labels, of_rows, of_classes, "temporal" if rank == 2 else None)
    return np.ones(labels.shape[:rank], K.floatx()) if found is None else found
