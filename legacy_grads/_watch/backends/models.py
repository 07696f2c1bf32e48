"""Sees layers being called, and each batch that a model trains on."""

from __future__ import annotations

import functools
from typing import Any, Sequence

import keras
from keras.src.backend.common.symbolic_scope import in_symbolic_scope
from numpy import ndarray

from ..._compare.records.steps import BATCH
from ..._values import nest
from ..._values.framework_types import Data, Function, Layer, Model
from ..._values.patching import wrap
from .. import callers
from ..keras import rates
from ..keras.batches import named_leaves, of_skipped_step, parts_of
from ..keras.fits import Fits
from ..keras.layers import Layers
from ..keras.models import Models, counters_of, takes_one_batch
from ..keras.results import Results
from ..watched import Repeat
from .backend import Backend


class BackendModels(Models):
    def __init__(self, backend: Backend, layers: Layers, fits: Fits, results: Results) -> None:
        super().__init__(backend.steps, layers, fits, results)
        self._backend = backend
        self._last: dict[int, list[Any]] = {}  # what `train_step` last returned, by the id of a model that may skip

    def cover(self, cls: type) -> None:
        is_new = cls not in self._covered
        super().cover(cls)
        if is_new and cls in self._covered:
            wrap(cls, "test_step", self._evaluation_step)
            wrap(cls, "predict_step", self._evaluation_step)
            if cls is keras.layers.Layer:
                wrap(cls, "stateless_call", self._stateless_call)

    def _call(self, original: Function, layer: Layer, *args: Any, **kwargs: Any) -> Any:
        return self._called(layer, args, lambda: original(layer, *args, **kwargs))

    def _stateless_call(self, original: Function, layer: Layer, *args: Any, **kwargs: Any) -> Any:
        results = []

        def outputs() -> Any:
            results.append(original(layer, *args, **kwargs))
            return results[0][0]

        self._called(layer, args[2:], outputs)
        return results[0]

    def _called(self, layer: Layer, inputs: Sequence[Any], call: Function) -> Any:
        self._layers.note_call(layer)
        is_symbolic = in_symbolic_scope() or any(isinstance(each, keras.KerasTensor) for each in nest.flatten(inputs))
        is_watched, is_outermost = not (is_symbolic or self._steps.is_off), not self._in_layer
        passes = self._backend.passes

        def heard() -> Any:
            if is_outermost:
                passes.note_data(inputs)
            outputs = call()
            passes.note_call(layer, inputs, outputs, self._backend.weights.key_of)
            return outputs

        with self._in_layer.entered():
            if is_watched and is_outermost:
                return self._backend.call_layer(layer, heard, inputs, "Model" in callers.bases_of(layer))
            return heard() if is_watched else call()

    def _evaluation_step(self, original: Function, model: Model, *args: Any, **kwargs: Any) -> Any:
        with self._results.inner.entered(), self._backend.evaluating():
            return original(model, *args, **kwargs)

    def _make_train_function(self, original: Function, model: Model, *args: Any, **kwargs: Any) -> Any:
        before = model.train_function
        made = self._backend.make_train_function(model, lambda: original(model, *args, **kwargs))
        if model.train_function is not before:
            self._last[id(model)] = []
        return made

    def _train_step(self, original: Function, model: Model, *args: Any, **kwargs: Any) -> Any:
        if self._in_batch or self._steps.is_off or kwargs or not args:
            return original(model, *args, **kwargs)
        *state, data = args
        self._backend.prepare(model, state)
        leaves = named_leaves(tuple(data) if isinstance(data, list) else data, nest.flatten)
        found = {name: self._results.array_of(leaf) for name, leaf in leaves.items()}
        arrays = {name: each for name, each in found.items() if each is not None and each.dtype.kind in "fiub"}
        last = self._last.get(id(model))
        if self._steps.shortens and last is not None and self._steps.skips(id(last), is_possible=bool(last)):
            rate = rates.value_of(model.optimizer, self._backend.number_in)
            self._steps.leave_out(id(last), of_skipped_step(arrays, rate), functools.partial(self._advance, model))
            return self._backend.skip(state, last[0])
        with self._steps.call():
            result = self._take(original, model, state, self._fed(original, model, state, data, leaves, arrays))
            self._end_batch()
        if last is not None and takes_one_batch(model):
            last[:] = [result]
        return result

    def _take(self, train_step: Function, model: Model, state: Sequence[Any], data: Data) -> Any:
        with self._in_batch.entered(), self._results.inner.entered():
            return self._backend.train(train_step, model, state, data)

    def _fed(
        self,
        train_step: Function,
        model: Model,
        state: Sequence[Any],
        data: Data,
        leaves: dict[str, Any],
        arrays: dict[str, ndarray],
    ) -> Data:
        """Begins the step, and returns the batch to take it on."""
        fed = self._steps.fed(arrays, BATCH)
        step = self._steps.current
        assert step is not None
        given = {
            name: each if isinstance(leaves[name], ndarray) else keras.ops.convert_to_tensor(each, leaves[name].dtype)
            for name, each in fed.items()
            if each is not arrays[name]
        }
        batch = nest.pack(data, {**leaves, **given}.values())
        is_plain = all(leaf is None or name in arrays for name, leaf in leaves.items())
        plain = nest.pack(data, {**leaves, **fed}.values())
        self.stepping(model, step, parts_of(tuple(plain) if isinstance(plain, list) else plain) if is_plain else None)
        step.repeat = Repeat(lambda: self._take(train_step, model, state, batch), self._backend.restored)
        return batch

    def _advance(self, model: Model, count: int) -> None:
        for counter in counters_of(model):
            self._backend.advance(model, counter, count)
