"""Sees Keras's layers being made and called, and its models being compiled and trained."""

from __future__ import annotations

import abc
from typing import Any, Mapping

import numpy as np

from ..._keras import private
from ..._keras.families import is_stock
from ..._keras.layer_tree import is_variable
from ..._values import nest
from ..._values.framework_types import Data, Function, Layer, Model, Variable
from ..._values.patching import Depth, wrap
from .. import callers
from ..steps import Steps
from ..watched import WatchedStep
from .fits import Fits
from .layers import Layers
from .results import EVALUATING, Results, by_name

_PARTS_OF_A_MODEL = ("Trainer",)  # of Keras 3


class Models(abc.ABC):
    def __init__(self, steps: Steps, layers: Layers, fits: Fits, results: Results) -> None:
        self._steps = steps
        self._layers = layers
        self._fits = fits
        self._results = results
        self._compiled: dict[int, tuple[Any, str]] = {}
        self._flags: dict[int, dict[str, bool | None]] = {}
        self._binary: dict[int, bool] = {}  # whether it was compiled with a binary loss and "accuracy"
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
                wrap(cls, "make_train_function", self._make_train_function)
                for name in EVALUATING:
                    wrap(cls, name, self._results.evaluate)
                wrap(cls, "train_on_batch", self._results.train_on_batch)

    def stepping(self, model: Model, step: WatchedStep, batch: Data) -> None:
        self._stepped.add(id(model))
        step.model, step.batch = model, batch

    def flags_at_compile(self, model: Model) -> dict[str, bool | None]:
        """Each layer's `trainable`, by its name."""
        return self._flags.get(id(model), {})

    def has_ambiguous_accuracy(self, step: WatchedStep) -> bool:
        shape = np.shape(step.data.get("y 0", 0))
        return self._binary.get(id(step.model), False) and len(shape) > 1 and shape[-1] > 1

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

    def _compile(self, original: Function, model: Model, *args: Any, **kwargs: Any) -> Any:
        for cls in type(model).__mro__:
            self.cover(cls)
        if not self._steps.is_off and not private.hands_work_on(model):
            self._compiled[id(model)] = model, callers.program_line()
            self._flags[id(model)] = {name: each.get("trainable") for name, each in self._layers.settings().items()}
            self._binary[id(model)] = _asks_for_binary_accuracy(by_name(original, args, kwargs)[1])
        return original(model, *args, **kwargs)

    @abc.abstractmethod
    def _call(self, original: Function, layer: Layer, *args: Any, **kwargs: Any) -> Any: ...

    @abc.abstractmethod
    def _train_step(self, original: Function, model: Model, *args: Any, **kwargs: Any) -> Any: ...

    @abc.abstractmethod
    def _make_train_function(self, original: Function, model: Model, *args: Any, **kwargs: Any) -> Any: ...

    def _end_batch(self) -> None:
        """A batch is a step even if the model has nothing to train."""
        step = self._steps.current
        if step is not None and step.applied is None:
            step.applied = set()


def _asks_for_binary_accuracy(given: Mapping[str, Any]) -> bool:
    """As TF 1 read these arguments of `compile`."""
    loss = given.get("loss")
    name = loss if isinstance(loss, str) else getattr(loss, "__name__", type(loss).__name__)
    is_asked_for = any(
        each in ("acc", "accuracy") for each in nest.flatten(given.get("metrics")) if isinstance(each, str)
    )
    return is_asked_for and name in ("binary_crossentropy", "BinaryCrossentropy")


def takes_one_batch(model: Model) -> bool:
    count = getattr(model, "steps_per_execution", None) or getattr(model, "_steps_per_execution", None)
    return count is None or int(count.numpy() if is_variable(count) else count) == 1


def counters_of(model: Model) -> list[Variable]:
    """The step counters of its optimizers."""
    optimizers = [each for each in (model.optimizer, *vars(model).values()) if callers.is_optimizer(each)]
    inner = [getattr(each, "inner_optimizer", each) for each in optimizers]
    counters = [vars(each).get("_iterations") for each in inner]
    return list({id(each): each for each in counters if is_variable(each)}.values())
