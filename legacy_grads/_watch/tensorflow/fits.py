"""Follows Keras's `fit` through its epochs, and sees what it and the other methods of a model report."""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
import itertools
import re
from typing import Any, Callable, Iterator, Mapping

import numpy as np
from numpy import ndarray

from ..._compare.checks.schedules import BY_EPOCH
from ..._compare.records.evaluations import CALLBACKS, EVALUATE, MEANS, METRICS, PREDICT, VALIDATION
from ..._compare.records.orders import FIT, PYTHON, Order
from ..._keras.families import default_family, family_of
from ..._tensorflow.core import eager_tensor_class
from ..._values import nest
from ..._values.framework_types import Callback, Data, Function, Model
from ..._values.patching import Depth
from .. import callers
from ..steps import Steps
from . import held_out, steering
from .feeding import Feeding, is_generator, is_sequence
from .held_out import HeldOut
from .shuffles import Shuffles

EVALUATING = ("evaluate", "evaluate_generator", "test_on_batch", "predict", "predict_generator", "predict_on_batch")
_NO_RESULTS = ("batch", "size", "num_steps", "lr", "learning_rate")
_SHORT_NAMES = {"acc": "accuracy", "mae": "mean_absolute_error", "mse": "mean_squared_error"}
_MOST_EPOCHS_AHEAD = 2000


@dataclasses.dataclass(eq=False)
class Fit:
    model: Model
    line: str
    order: Order
    callbacks: list[Callback]
    held_out: HeldOut | None
    skipped_before: int
    epochs: int = 0  # the number after the last
    first_epoch: int = 0
    epoch: int = -1
    rates: list[float | None] = dataclasses.field(default_factory=list)  # in each epoch that has ended
    has_arrays: bool = False  # then each epoch begins anew, wherever the last has stopped
    is_shortened: bool = False
    has_ended: bool = False


class Fits:
    def __init__(
        self, steps: Steps, feeding: Feeding, shuffles: Shuffles, rate_of: Callable[[Model], float | None]
    ) -> None:
        self.current: Fit | None = None
        self._steps = steps
        self._feeding = feeding
        self._shuffles = shuffles
        self._rate_of = rate_of
        self._all: list[Fit] = []
        self._evaluating = Depth()

    def fit(self, original: Function, model: Model, *args: Any, **kwargs: Any) -> Any:
        if self._steps.is_off or (self.current is not None and callers.is_called_by_a_model()):
            return original(model, *args, **kwargs)
        self._steps.settle()
        args, given = _by_name(original, args, kwargs)
        given = held_out.split(given) if self._steps.shortens else given
        name = "generator" if "generator" in given else "x"
        validation = None
        if given.get("validation_data") is not None:
            size = given.get("validation_batch_size") or given.get("batch_size")
            validation = self._held_out(model, given["validation_data"], size, given.get("validation_steps"))
            given["validation_data"] = validation.data
            if given.get("validation_steps") != validation.steps:
                given["validation_steps"] = validation.steps
        own = given.get("callbacks") or []
        callbacks = list(getattr(own, "callbacks", own))
        order = self._order_of(given.get(name), given.get("shuffle", True))
        fit = Fit(model, callers.program_line(), order, callbacks, validation, self._steps.skipped)
        fit.has_arrays = not given.get("steps_per_epoch") and all(
            isinstance(each, ndarray) for each in nest.flatten(given.get(name))
        )
        given["callbacks"] = [self._callback(fit), *callbacks]
        if hasattr(own, "callbacks"):
            given["callbacks"][0].set_params(getattr(own, "params", {}))
            own.callbacks, given["callbacks"] = given["callbacks"], own
        outer, self.current = self.current, fit
        self._all.append(fit)
        try:
            return original(model, *args, **self._feeding.for_fit(given, name))
        finally:
            self.current, fit.has_ended = outer, True
            fit.is_shortened = self._steps.skipped > fit.skipped_before
            self._steps.pace.plan(0, 0)
            if hasattr(own, "callbacks"):
                own.callbacks = callbacks

    def _held_out(self, model: Model, data: Data, batch_size: int | None, steps: int | None) -> HeldOut:
        return held_out.prepared(model, data, batch_size, steps, self._feeding, self._steps.shortens)

    def _order_of(self, data: Data, shuffle: object) -> Order:
        if "DatasetV2" in callers.bases_of(data):
            return self._shuffles.order_of(data)
        if is_generator(data) and not is_sequence(data):
            return Order(PYTHON)
        if not shuffle:
            return Order(PYTHON if is_sequence(data) else "")
        return Order(FIT, reshuffles=True, is_partial=shuffle == "batch")

    def _callback(self, fit: Fit) -> Callback:
        steps, fits = self._steps, self
        family: Any = family_of(fit.model) or default_family()

        may_cut = fit.has_arrays and not any(map(steering.sees_batches, fit.callbacks))

        class Watch(family.api.callbacks.Callback):  # type: ignore[misc]
            skipped, omitted = steps.skipped, 0
            logs: Mapping[str, Any] = {}

            def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
                if fit.epoch < 0:
                    fit.first_epoch, fit.epochs = epoch, int(self.params.get("epochs") or 1)
                    steps.pace.plan(fit.epochs - epoch, _batches_in_an_epoch(self.params))
                if len(fit.rates) == 1:  # by now each callback knows what it monitors
                    steps.evaluated(CALLBACKS, steering.settings(fit.callbacks, self.logs))
                fit.epoch, self.omitted = epoch, 0
                steps.pace.notice("an epoch" if epoch + 1 < fit.epochs else ("a last epoch", fit.line))

            def on_batch_end(self, batch: int, logs: Any = None) -> None:
                left = _batches_in_an_epoch(self.params) - batch - 1
                if left == 1 and not fit.rates:
                    steps.pace.notice(("a last batch", fit.line))
                was_skipped, self.skipped = steps.skipped > self.skipped and steps.current is None, steps.skipped
                self.omitted = max(left, 0) if self.omitted else 0
                # The first epoch has shown all the rows. The next need not go through them, unless a callback counts.
                if was_skipped and fit.rates and may_cut and left > 0 and steps.role.may_skip(left):
                    self.omitted = left
                    _end_epoch(batch)
                if batch == 0 and steps.current is not None:  # later ones are running means, on some versions
                    steps.evaluated(
                        METRICS, {name: value for name, value in _numbers_in(logs).items() if "loss" not in name}
                    )

            def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
                if self.omitted:
                    steps.leave_out_more(self.omitted)
                    self.skipped = steps.skipped
                steps.settle()
                fit.rates.append(fits._rate_of(fit.model))
                fits._report_epoch(fit, logs or {})
                self.logs = dict(logs or {})

        return Watch()

    def _report_epoch(self, fit: Fit, logs: dict[str, Any]) -> None:
        numbers = _numbers_in(logs)
        validation = {name: value for name, value in numbers.items() if name.startswith("val_")}
        given = self._steps.evaluated(MEANS, {name: numbers[name] for name in numbers if name not in validation})
        cut, totals = (fit.held_out.cut, fit.held_out.totals) if fit.held_out and validation else ("", {})
        totals = {f"val_{name}": value for name, value in totals.items()}
        given.update(self._steps.evaluated(VALIDATION, {**validation, **totals}, cut=cut))
        logs.update({name: _as(logs[name], given[_usual(name)]) for name in logs if _usual(name) in given})

    def evaluate(self, original: Function, model: Model, *args: Any, **kwargs: Any) -> Any:
        """Also for `predict`."""
        is_validation = not original.__name__.startswith("predict") and callers.is_called_by_a_model()
        if self._evaluating or self._steps.is_off or is_validation:
            return original(model, *args, **kwargs)
        self._steps.settle()
        args, given = _by_name(original, args, kwargs)
        name, method = "generator" if "generator" in given else "x", original.__name__
        inputs = [each for each in map(_array_of, nest.leaves(given.get(name))) if each is not None]
        data = HeldOut(given.get(name), given.get("steps"))
        if method.startswith("evaluate"):
            data = self._evaluated_on(model, given, name)
        elif is_generator(data.data) and not is_sequence(data.data):
            given[name] = self._feeding.own_stream(data.data)

        def results() -> tuple[Any, dict[str, Any]]:
            with self._evaluating.entered():
                result = original(model, *args, **given)
            if method.startswith("predict"):
                return result, {f"output {at}": each for at, each in enumerate(nest.flatten(result))}
            return result, dict(zip(_names_of(model, result), nest.flatten(result)))

        def arrays(named: Mapping[str, Any]) -> dict[str, ndarray]:
            return {key: array for key, array in zip(named, map(_array_of, named.values())) if array is not None}

        result, named = results()
        can_repeat = not (is_generator(given.get(name)) or getattr(model, "stateful", False))
        old = self._steps.evaluated(
            PREDICT if method.startswith("predict") else EVALUATE,
            {**arrays(named), **data.totals},
            inputs,
            (lambda: {**arrays(results()[1]), **data.totals}) if can_repeat else None,
            data.cut,
        )
        return nest.pack(result, [_as(own, old[key]) if key in old else own for key, own in named.items()])

    def _evaluated_on(self, model: Model, given: dict[str, Any], name: str) -> HeldOut:
        """Puts the prepared data into the arguments."""
        parts = [name] if given.get("y") is None else [each for each in ("x", "y", "sample_weight") if each in given]
        are_arrays = len(parts) > 1
        data = tuple(given[each] for each in parts) if are_arrays else given.get(name)
        if not are_arrays and nest.is_nested(data):
            return HeldOut(data, given.get("steps"))
        found = self._held_out(model, data, given.get("batch_size"), given.get("steps"))
        given.update(zip(parts, found.data if are_arrays else [found.data]))
        if found.steps != given.get("steps"):
            given["steps"] = found.steps
        return found

    def schedules(self) -> dict[str, ndarray]:
        found = {}
        for at, fit in enumerate(self._all):
            rates = [*fit.rates, *([] if fit.has_ended else self._rates_ahead(fit))]
            if rates and None not in rates:
                found[f"{BY_EPOCH} {at}"] = np.array(rates, np.float64)
        return found

    def _rates_ahead(self, fit: Fit) -> Iterator[float | None]:
        """Of the epoch that is running, and of those after it if only a schedule changes the rate."""
        rate, schedule = self._rate_of(fit.model), steering.schedule_of(fit.callbacks)
        if fit.epoch >= 0 and rate is not None and schedule is not None:
            with contextlib.suppress(Exception):  # the program's own function
                first = fit.epoch + 1
                yield from [rate] * (first - len(fit.rates) - fit.first_epoch)
                for epoch in range(first, min(fit.epochs, first + _MOST_EPOCHS_AHEAD)):
                    rate = float(schedule(epoch, rate))
                    yield rate

    def unreached(self) -> list[str]:
        found = []
        for fit in (each for each in self._all if each.is_shortened or not each.has_ended):
            first, place = fit.epoch + 1 + fit.has_ended, fit.line and f" of the fit at {fit.line}"
            if first <= fit.epochs:
                found.append(
                    f"epochs {max(first, 1)} to {fit.epochs}{place}" if first < fit.epochs else f"epoch {first}{place}"
                )
            found += [f"{name}, which never acted" for name in steering.idle(fit.callbacks, fit.rates)]
        return list(dict.fromkeys(found))


def _by_name(
    method: Function, args: tuple[Any, ...], kwargs: Mapping[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The arguments that have no name, and the others."""
    parameters = list(inspect.signature(method).parameters.values())[1:]
    names = [
        each.name for each in itertools.takewhile(lambda each: each.kind == each.POSITIONAL_OR_KEYWORD, parameters)
    ]
    return (args, dict(kwargs)) if len(args) > len(names) else ((), {**dict(zip(names, args)), **kwargs})


def _batches_in_an_epoch(params: Mapping[str, Any]) -> int:
    rows, size = params.get("samples"), params.get("batch_size")
    return int(params.get("steps") or (-(-rows // size) if rows and size else 0))


def _end_epoch(batch: int) -> None:
    """Tells Keras's loop that this batch is the last. A loop that is not known here goes on."""
    for frame in callers.frames():
        name, held = frame.f_code.co_name, frame.f_locals
        if name in ("fit_loop", "model_iteration") and isinstance(held.get("batches"), list):
            del held["batches"][batch + 1 :]
        elif name == "fit" and hasattr(held.get("data_handler"), "_current_step"):
            held["data_handler"]._current_step = held["data_handler"]._inferred_steps
        elif name == "fit" and hasattr(held.get("epoch_iterator"), "_steps_seen"):
            held["epoch_iterator"]._steps_seen = held["epoch_iterator"].num_batches
        else:
            continue
        return


def _usual(name: str) -> str:
    return re.sub(r"(?<![a-z])(acc|mae|mse)$", lambda found: _SHORT_NAMES[found[0]], name)


def _numbers_in(logs: Mapping[str, Any] | None) -> dict[str, ndarray]:
    arrays = {_usual(name): _array_of(value) for name, value in (logs or {}).items() if name not in _NO_RESULTS}
    return {name: value for name, value in arrays.items() if value is not None}


def _names_of(model: Model, result: Any) -> list[str]:
    count = len(nest.flatten(result))
    names = sorted(result) if isinstance(result, dict) else list(getattr(model, "metrics_names", ()))
    if "compile_metrics" in names:  # Keras 3's name for them all
        at = names.index("compile_metrics")
        names[at : at + 1] = model._compile_metrics.result()
    usual = list(map(_usual, names))
    return usual if len(set(usual)) == len(usual) == count else ["loss", *(f"metric {at}" for at in range(1, count))]


def _array_of(value: Any) -> ndarray | None:
    is_numeric = isinstance(value, (ndarray, np.number, float, int, eager_tensor_class()))
    return np.asarray(value) if is_numeric else None


def _as(own: Any, old: ndarray) -> Any:
    """The old side's value, in the type of this side's."""
    if isinstance(own, eager_tensor_class()):
        return own
    return old if isinstance(own, ndarray) else type(own)(old)
