"""Follows Keras's `fit` through its epochs."""

from __future__ import annotations

import contextlib
import dataclasses
from typing import Any, Callable, Iterator, Mapping

import numpy as np
from numpy import ndarray

from ..._compare.checks.schedules import BY_EPOCH
from ..._compare.records.evaluations import CALLBACKS
from ..._compare.records.orders import FIT, PYTHON, Order
from ..._keras.families import default_family, family_of
from ..._values import nest
from ..._values.framework_types import Callback, Data, Function, Model
from .. import callers
from ..steps import Steps
from . import held_out, steering
from .batches import augmentation_of
from .feeding import Feeding, Passes, Source, is_generator, is_sequence
from .held_out import HeldOut
from .results import Results, by_name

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
    augmentation: str = ""  # as in `Facts`
    is_shortened: bool = False
    has_ended: bool = False


class Fits:
    def __init__(
        self,
        steps: Steps,
        feeding: Feeding,
        order_of: Callable[[Data], Order | None],
        results: Results,
        rate_of: Callable[[Model], float | None],
    ) -> None:
        """`order_of` knows the framework's own kinds of dataset, and gives None for other data."""
        self.current: Fit | None = None
        self.went_back = False  # as `steering.went_back`, until the next step's facts are taken
        self._steps = steps
        self._feeding = feeding
        self._order_of_dataset = order_of
        self._results = results
        self._rate_of = rate_of
        self._all: list[Fit] = []

    def fit(self, original: Function, model: Model, *args: Any, **kwargs: Any) -> Any:
        if self._steps.is_off or (self.current is not None and callers.is_called_by_a_model()):
            return original(model, *args, **kwargs)
        self._steps.settle()
        args, given, name = by_name(original, args, kwargs)
        given = held_out.split(given) if self._steps.shortens else given
        order = self._order_of(given.get(name), given.get("shuffle", True))
        augmentation = augmentation_of(given.get(name))
        given, source = self._feeding.for_fit(given, name)
        validation = None
        if given.get("validation_data") is not None:
            size = given.get("validation_batch_size") or given.get("batch_size")
            validation = held_out.prepared(
                model,
                given["validation_data"],
                size,
                given.get("validation_steps"),
                self._feeding,
                self._steps.shortens,
            )
            given["validation_data"] = validation.data
            if given.get("validation_steps") != validation.steps:
                given["validation_steps"] = validation.steps
        own = given.get("callbacks") or []
        callbacks = list(getattr(own, "callbacks", own))
        fit = Fit(model, callers.program_line(), order, callbacks, validation, self._steps.skipped)
        fit.augmentation = augmentation
        fit.has_arrays = not given.get("steps_per_epoch") and all(
            isinstance(each, ndarray) for each in nest.flatten(given.get(name))
        )
        given["callbacks"] = [self._callback(fit, source), *callbacks]
        if hasattr(own, "callbacks"):
            given["callbacks"][0].set_params(getattr(own, "params", {}))
            own.callbacks, given["callbacks"] = given["callbacks"], own
        outer, self.current = self.current, fit
        self._all.append(fit)
        try:
            history = original(model, *args, **given)
            with self._steps.paused.entered():
                self.went_back |= any(steering.went_back(each, fit.epoch) for each in callbacks)
            return history
        finally:
            self.current, fit.has_ended, fit.held_out = outer, True, None
            fit.is_shortened = self._steps.skipped > fit.skipped_before
            self._steps.pace.plan(0, 0)
            if hasattr(own, "callbacks"):
                own.callbacks = callbacks

    def _order_of(self, data: Data, shuffle: object) -> Order:
        order = self._order_of_dataset(data)
        if order is not None:
            return order
        if is_generator(data) and not is_sequence(data):
            return Order(PYTHON)
        if not shuffle:
            return Order(PYTHON if is_sequence(data) else "")
        return Order(FIT, reshuffles=True, is_partial=shuffle == "batch")

    def _callback(self, fit: Fit, source: Source | Passes | None) -> Callback:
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
                if source is not None:
                    source.use_up(1)
                left = _batches_in_an_epoch(self.params) - batch - 1
                if left == 1 and not fit.rates:
                    steps.pace.notice(("a last batch", fit.line))
                was_skipped, self.skipped = steps.skipped > self.skipped and steps.current is None, steps.skipped
                self.omitted = max(left, 0) if self.omitted else 0
                # The first epoch has shown all the rows. The next need not go through them, unless a callback counts.
                if was_skipped and fit.rates and may_cut and left > 0 and steps.role.may_skip(left):
                    self.omitted = left
                    _end_epoch(batch)
                if batch == 0:  # later ones are running means, on some versions
                    fits._results.of_batch(logs)

            def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
                if self.omitted:
                    steps.leave_out_more(self.omitted)
                    self.skipped = steps.skipped
                steps.settle()
                fit.rates.append(fits._rate_of(fit.model))
                fits._results.of_epoch(logs or {}, fit.held_out)
                self.logs = dict(logs or {})

        return Watch()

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
            handler = held["data_handler"]
            handler._current_step = handler._inferred_steps
            handler._adapter.should_recreate_iterator = lambda: True  # else the next epoch would go on from here
        elif name == "fit" and hasattr(held.get("epoch_iterator"), "_steps_seen"):
            held["epoch_iterator"]._steps_seen = held["epoch_iterator"].num_batches
        else:
            continue
        return
