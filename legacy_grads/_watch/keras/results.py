"""Sees what a Keras model reports: from `evaluate`, `predict` and their variants, and in the logs of its training."""

from __future__ import annotations

import inspect
import itertools
import re
from typing import Any, Callable, Mapping

import numpy as np
from numpy import ndarray

from ..._compare.records.evaluations import EVALUATE, MEANS, METRIC, METRICS, PREDICT, VALIDATION, sums_of_squares
from ..._values import nest
from ..._values.framework_types import Function, Model, Tensor, Tensors
from ..._values.patching import Depth
from .. import background, callers
from ..steps import Steps
from . import held_out
from .feeding import Feeding, is_generator, is_sequence
from .held_out import HeldOut

EVALUATING = ("evaluate", "evaluate_generator", "test_on_batch", "predict", "predict_generator", "predict_on_batch")
_NO_RESULTS = ("batch", "size", "num_steps", "lr", "learning_rate")
_PLAIN = (ndarray, np.number, float, int)
_SHORT_NAMES = {"acc": "accuracy", "mae": "mean_absolute_error", "mse": "mean_squared_error"}


class Results:
    def __init__(self, steps: Steps, feeding: Feeding, of_tensor: Callable[[Tensor], ndarray | None]) -> None:
        """`of_tensor` gives the values of the framework's tensor, and None for anything else."""
        self._steps = steps
        self._feeding = feeding
        self._of_tensor = of_tensor
        self.inner = Depth()  # true in work whose results are only parts of another

    def array_of(self, value: Any) -> ndarray | None:
        return np.asarray(value) if isinstance(value, _PLAIN) else self._of_tensor(value)

    def arrays_in(self, values: Tensors) -> list[ndarray]:
        """Of the arrays and tensors among them."""
        found = (each if isinstance(each, ndarray) else self._of_tensor(each) for each in nest.flatten(values))
        return [each for each in found if each is not None]

    def of_call(self, kind: str, arguments: Tensors, result: Tensors) -> None:
        """For eager code that has called a model or a function. Outside any step, that is an evaluation."""
        if self._steps.current is None:
            self.of_forward_pass(kind, arguments, result)

    def of_forward_pass(self, kind: str, arguments: Tensors, result: Tensors) -> None:
        """For such a call of which no gradient can be taken."""
        if not callers.is_called_by_a_model():
            outputs = {f"output {at}": each for at, each in enumerate(self.arrays_in(result))}
            self._steps.evaluated(kind, outputs, sums_of_squares(self.arrays_in(arguments)))

    def _numbers_in(self, logs: Mapping[str, Any] | None) -> dict[str, ndarray]:
        arrays = {_usual(name): self.array_of(value) for name, value in (logs or {}).items() if name not in _NO_RESULTS}
        return {name: value for name, value in arrays.items() if value is not None}

    def of_batch(self, logs: Mapping[str, Any] | None) -> None:
        """For the metrics of a batch that has just been trained on. Its loss is compared with the step."""
        if self._steps.current is not None:
            self._steps.evaluated(
                METRICS, {name: value for name, value in self._numbers_in(logs).items() if "loss" not in name}
            )

    def train_on_batch(self, original: Function, model: Model, *args: Any, **kwargs: Any) -> Any:
        result = original(model, *args, **kwargs)
        if nest.is_nested(result) and self._steps.current is not None and not callers.is_called_by_a_model():
            self.of_batch(dict(zip(_names_of(model, result), nest.flatten(result))))
        return result

    def metric_result(self, original: Function, metric: Any, *args: Any, **kwargs: Any) -> Any:
        """As a loop of the program's own reads it."""
        is_outermost = not self.inner
        with self.inner.entered():
            result = original(metric, *args, **kwargs)
        value = self.array_of(result)
        if is_outermost and value is not None and not self._steps.is_off and not callers.is_called_by_a_model():
            self._steps.evaluated(METRIC, {_usual(metric.name): value})
        return result

    def of_epoch(self, logs: dict[str, Any], data: HeldOut | None) -> None:
        """Puts the old side's values into the logs, so that callbacks decide alike."""
        numbers = self._numbers_in(logs)
        validation = {name: value for name, value in numbers.items() if name.startswith("val_")}
        given = self._steps.evaluated(MEANS, {name: numbers[name] for name in numbers if name not in validation})
        if data is not None and validation:
            given.update(self._steps.evaluated(VALIDATION, validation, data.inputs, cut=data.cut))
        logs.update({name: _as(logs[name], given[_usual(name)]) for name in logs if _usual(name) in given})

    def evaluate(self, original: Function, model: Model, *args: Any, **kwargs: Any) -> Any:
        """For each method of `EVALUATING`."""
        predicts = original.__name__.startswith("predict")
        is_unwatched = self.inner or self._steps.is_off or background.is_reading_ahead()
        if is_unwatched or (not predicts and callers.is_called_by_a_model()):
            return original(model, *args, **kwargs)
        self._steps.settle()
        args, given, name = by_name(original, args, kwargs)
        inputs = sums_of_squares(map(self.array_of, nest.leaves(given.get(name))))
        data = HeldOut(given.get(name), given.get("steps"))
        if original.__name__.startswith("evaluate"):
            data = self._evaluated_on(model, given, name)
        elif is_sequence(data.data):
            given[name] = held_out.in_order(model, data.data, len(data.data))
        elif is_generator(data.data):
            given[name] = self._feeding.source_of(data.data).reader()

        def results() -> tuple[Any, dict[str, Any]]:
            with self.inner.entered():
                result = original(model, *args, **given)
            leaves = nest.flatten(result)
            names = [f"output {at}" for at in range(len(leaves))] if predicts else _names_of(model, result)
            return result, dict(zip(names, leaves))

        def arrays(named: Mapping[str, Any]) -> dict[str, ndarray]:
            found = {key: self.array_of(value) for key, value in named.items()}
            return {key: value for key, value in found.items() if value is not None}

        result, named = results()
        is_spent = is_generator(given.get(name))
        if is_spent and predicts:
            self._feeding.source_of(data.data).use_up(data.steps)
        again = None if is_spent or getattr(model, "stateful", False) else lambda: arrays(results()[1])
        old = self._steps.evaluated(PREDICT if predicts else EVALUATE, arrays(named), inputs, again, data.cut)
        if not old:
            return result
        return nest.pack(result, [_as(own, old[key]) if key in old else own for key, own in named.items()])

    def _evaluated_on(self, model: Model, given: dict[str, Any], name: str) -> HeldOut:
        """Puts the prepared data into the arguments."""
        parts = [name] if given.get("y") is None else [each for each in ("x", "y", "sample_weight") if each in given]
        are_arrays = len(parts) > 1
        data = tuple(given[each] for each in parts) if are_arrays else given.get(name)
        if data is None or (not are_arrays and nest.is_nested(data)):
            return HeldOut(data, given.get("steps"))
        sizes = given.get("batch_size"), given.get("steps")
        found = held_out.prepared(model, data, *sizes, self._feeding, self._steps.shortens)
        given.update(zip(parts, found.data if are_arrays else [found.data]))
        if found.steps != given.get("steps"):
            given["steps"] = found.steps
        return found


def by_name(
    method: Function, args: tuple[Any, ...], kwargs: Mapping[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any], str]:
    """The arguments that have no name, the others, and the name of that with the data."""
    parameters = list(inspect.signature(method).parameters.values())[1:]
    named = itertools.takewhile(lambda each: each.kind == each.POSITIONAL_OR_KEYWORD, parameters)
    given = dict(zip((each.name for each in named), args))
    args, given = (args, dict(kwargs)) if len(args) > len(given) else ((), {**given, **kwargs})
    return args, given, "generator" if "generator" in given else "x"


def _usual(name: str) -> str:
    return re.sub(r"(?<![a-z])(acc|mae|mse)$", lambda found: _SHORT_NAMES[found[0]], name)


def _names_of(model: Model, result: Any) -> list[str]:
    count = len(nest.flatten(result))
    names = sorted(result) if isinstance(result, dict) else list(getattr(model, "metrics_names", ()))
    if "compile_metrics" in names:  # Keras 3's name for them all. It returns them in an order of its own
        names = model._flatten_metrics_in_order({name: name for name in model.get_metrics_result()})
    usual = list(map(_usual, names))
    return usual if len(set(usual)) == len(usual) == count else ["loss", *(f"metric {at}" for at in range(1, count))]


def _as(own: Any, old: ndarray) -> Any:
    """The old side's value, in the type of this side's. A tensor stays as it is."""
    if not isinstance(own, _PLAIN):
        return own
    return old if isinstance(own, ndarray) else type(own)(old)
