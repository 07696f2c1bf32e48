"""Sees Keras's layers being made and called, and each batch that a model trains on in eager mode."""

from __future__ import annotations

import itertools
from typing import Any, ContextManager

from numpy import ndarray

from ..._compare.records.evaluations import CALL
from ..._compare.records.steps import BATCH
from ..._keras import private
from ..._keras.families import is_stock
from ..._tensorflow.core import entered, graph_of, internal, tf
from ..._values.framework_types import Data, Function, Layer, Model, Tensor
from ..._values.patching import Depth, wrap
from .. import callers
from ..steps import Steps
from ..watched import Repeat, WatchedStep
from . import in_graph
from .fits import Fits
from .functions import report_call
from .layers import Layers
from .results import EVALUATING, Results
from .skipping import PARTS, BatchSkips
from .variables import Variables, has_value

_PARTS_OF_A_MODEL = ("Trainer",)  # of Keras 3


class Models:
    def __init__(
        self, steps: Steps, variables: Variables, layers: Layers, fits: Fits, results: Results, skips: BatchSkips
    ) -> None:
        self._steps = steps
        self._variables = variables
        self._layers = layers
        self._fits = fits
        self._results = results
        self._skips = skips
        self._compiled: dict[int, tuple[Any, str]] = {}
        self._flags: dict[int, dict[str, bool | None]] = {}
        self._stepped: set[int] = set()
        self._covered: set[type] = set()
        self._in_layer, self._in_batch = Depth(), Depth()

    def cover(self, cls: type) -> None:
        bases = callers.library_bases(cls)
        is_model = "Model" in bases or any(name.endswith(_PARTS_OF_A_MODEL) for name in bases)
        if cls in self._covered or not (is_model or bases & {"Layer", "Metric"}):
            return
        self._covered.add(cls)
        if cls.__name__ == "Layer" and is_stock(cls):
            wrap(cls, "__init__", self._init)
            wrap(cls, "__call__", self._call)
        if "Metric" in bases:
            wrap(cls, "result", self._results.metric_result)
        if is_model:
            wrap(cls, "train_step", self._train_step)
            if callers.is_library(cls.__module__):
                wrap(cls, "compile", self._compile)
                wrap(cls, "fit", self._fits.fit)
                wrap(cls, "fit_generator", self._fits.fit)
                wrap(cls, "make_train_function", self._skips.make_train_function)
                for name in EVALUATING:
                    wrap(cls, name, self._results.evaluate)
                wrap(cls, "train_on_batch", self._results.train_on_batch)

    def stepping(self, model: Model, step: WatchedStep, batch: Data) -> None:
        self._stepped.add(id(model))
        step.model, step.batch = model, batch

    def flags_at_compile(self, model: Model) -> dict[str, bool | None]:
        """Each layer's `trainable`, by its name."""
        return self._flags.get(id(model), {})

    def optimizers(self) -> list[Any]:
        return [getattr(model, "optimizer", None) for model, _ in self._compiled.values()]

    def idle(self, trained: set[int]) -> list[str]:
        return [
            f"the model {model.name!r}" + (line and f", compiled at {line}")
            for key, (model, line) in self._compiled.items()
            if key not in self._stepped | trained
        ]

    def _init(self, original: Function, layer: Layer, *args: Any, **kwargs: Any) -> None:
        self._layers.add(layer)
        original(layer, *args, **kwargs)

    def _call(self, original: Function, layer: Layer, *args: Any, **kwargs: Any) -> Any:
        is_outermost = not self._in_layer and tf.executing_eagerly() and not self._steps.is_off
        if is_outermost:
            self._steps.settle()
            self._steps.note_arrays(args)
        self._layers.note_call(layer)
        with self._in_layer.entered():
            result = original(layer, *args, **kwargs)
        if is_outermost and "Model" in callers.bases_of(layer):
            report_call(self._steps, CALL, args, result)
        return result

    def _compile(self, original: Function, model: Model, *args: Any, **kwargs: Any) -> Any:
        for cls in type(model).__mro__:
            self.cover(cls)
        if not self._steps.is_off and not private.hands_work_on(model):
            self._compiled[id(model)] = model, callers.program_line()
            self._flags[id(model)] = {name: each.get("trainable") for name, each in self._layers.settings().items()}
        return original(model, *args, **kwargs)

    def _train_step(self, original: Function, model: Model, *args: Any, **kwargs: Any) -> Any:
        if not is_stock(original):  # AutoGraph stops at our wrapper, and the user's method may need it
            status = internal("autograph.core.ag_ctx").control_status_ctx()
            original = internal("autograph.impl.api").tf_convert(original, status, convert_by_default=False)
        if self._in_batch or self._steps.is_off or len(args) != 1 or kwargs or in_graph.is_session_code():
            return original(model, *args, **kwargs)
        with self._in_batch.entered(), self._steps.call():
            data = self._fed(original, model, args[0])
            logs = original(model, data)
            in_graph.called(self._end_batch)
        return logs

    def _fed(self, train_step: Function, model: Model, data: Data) -> Any:
        """Begins the step, and returns the batch to take it on."""
        parts = data if isinstance(data, tuple) and len(data) <= len(PARTS) else (data,)
        names = [f"{name} {at}" for name, part in zip(PARTS, parts) for at in range(len(tf.nest.flatten(part)))]
        leaves = dict(zip(names, tf.nest.flatten(data)))
        tensors = {name: leaf for name, leaf in leaves.items() if _holds_numbers(leaf)}
        is_plain = all(leaf is None or name in tensors for name, leaf in leaves.items())

        def packed(values: Tensor) -> Any:
            return tf.nest.pack_sequence_as(data, list({**leaves, **dict(zip(tensors, values))}.values()))

        def begin(*arrays: ndarray) -> list[ndarray]:
            fed = list(self._steps.fed(dict(zip(tensors, arrays)), BATCH).values())
            step = self._steps.current
            assert step is not None

            def again() -> None:
                with self._in_batch.entered(), entered(None):  # the program may be inside a graph by now
                    train_step(model, packed(map(tf.convert_to_tensor, fed)))

            batch = itertools.chain(packed(fed) if parts is data else [packed(fed)], itertools.repeat(None))
            self.stepping(model, step, tuple(itertools.islice(batch, len(PARTS))) if is_plain else None)
            step.repeat = Repeat(again, self._restored) if is_plain else None
            return fed

        return packed(in_graph.called(begin, list(tensors.values()), list(tensors.values())))

    def _restored(self) -> ContextManager[None]:
        every = self._variables.every.values()
        return self._variables.restored(None, [each for each in every if graph_of(each) is None and has_value(each)])

    def _end_batch(self) -> None:
        """A batch is a step even if the model has nothing to train."""
        step = self._steps.current
        if step is not None and step.applied is None:
            step.applied = set()


def _holds_numbers(leaf: Tensor) -> bool:
    return isinstance(leaf, tf.Tensor) and leaf.dtype not in (tf.string, tf.variant, tf.resource, tf.bfloat16)
