"""Sees Keras's optimizers being applied."""

from __future__ import annotations

import inspect
from typing import Any

import keras
from keras import ops
from numpy import ndarray

from ..._values.framework_types import Function, Optimizer
from ..keras.optimizers import Optimizers, handed_gradients, settings_of, updated_by
from .backend import Backend


class BackendOptimizers(Optimizers):
    def __init__(self, backend: Backend) -> None:
        super().__init__(backend.steps, backend.loss_scales)
        self._backend = backend

    def _apply(self, original: Function, optimizer: Optimizer, *args: Any, **kwargs: Any) -> Any:
        if self._inner or self._steps.is_off:
            return original(optimizer, *args, **kwargs)
        given = inspect.signature(original).bind(optimizer, *args, **kwargs)
        keys = list(map(self._backend.weights.key_of, updated_by(optimizer, given.arguments)))
        settings = settings_of(optimizer)
        held = {name: each.value for name, each in settings.items() if isinstance(each, keras.Variable)}

        def update(*values: ndarray) -> None:
            self._applying(optimizer, keys, {**settings, **dict(zip(held, values))}, *map(float, values[len(held) :]))

        self._backend.called(update, [*held.values(), *self._scale_and_norm(optimizer, given.arguments)])
        with self._inner.entered():
            return original(*given.args, **given.kwargs)

    def _scale_and_norm(self, optimizer: Optimizer, arguments: Any) -> list[Any]:
        scale = self._loss_scales.of_optimizer(optimizer)
        if scale is None:
            return []
        squares = [ops.sum(ops.square(ops.cast(each, "float32") / scale)) for each in handed_gradients(arguments)]
        return [scale, ops.sqrt(sum(squares))]
