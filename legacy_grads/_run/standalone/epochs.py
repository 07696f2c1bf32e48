"""The loops of Keras 2.2.4: callbacks see each batch's own values, and an epoch's are their mean by rows."""

from __future__ import annotations

from typing import Any, Callable, Iterable, Sequence, Tuple

import numpy as np

from .. import stock

# The number of rows, and a function that runs them.
Batch = Tuple[int, Callable[[], Any]]


class _Means:
    """By position, since two outputs can have one name."""

    def __init__(self, model: Any) -> None:
        self._names, self._rows = model.metrics_names, 0
        self._is_running = [name in model.stateful_metric_names for name in self._names]
        self.values: list[Any] = [0.0] * len(self._names)
        for metric in model.stateful_metric_functions:
            metric.reset_states()

    def add(self, rows: int, values: Any) -> dict[str, Any]:
        values = values if isinstance(values, list) else [values]
        share, self._rows = rows / (self._rows + rows), self._rows + rows
        self.values = [
            value if is_running else mean * (1 - share) + np.float64(value) * share
            for mean, value, is_running in zip(self.values, values, self._is_running)
        ]
        return dict(zip(self._names, values))

    def result(self) -> dict[str, Any]:
        return dict(zip(self._names, self.values))


def _progress_bar(model: Any, steps: int, verbose: int) -> Any:
    return stock.source("utils.generic_utils").Progbar(steps, verbose=verbose, stateful_metrics=_all_names(model))


def _all_names(model: Any) -> list[str]:
    return [*model.metrics_names, *(f"val_{name}" for name in model.metrics_names)]


def evaluate(model: Any, batches: Iterable[Batch], steps: int, verbose: int) -> Any:
    means, bar = _Means(model), _progress_bar(model, steps, int(verbose == 1))
    for step, (rows, run) in enumerate(batches, 1):
        means.add(rows, run())
        bar.update(step)
    return means.values[0] if len(means.values) == 1 else means.values


class Training:
    def __init__(self, model: Any, callbacks: Sequence[Any] | None, params: dict[str, Any], validation: Any) -> None:
        model.history = stock.source("callbacks").History()
        self._model, self._params = model, params
        self._callbacks = [*(callbacks or ()), model.history]
        self._watched = getattr(model, "callback_model", None) or model
        params["metrics"] = _all_names(model) if params["do_validation"] else list(model.metrics_names)
        self._tell("set_model", self._watched)
        self._tell("set_params", params)
        for callback in self._callbacks:
            callback.validation_data = validation

    def _tell(self, event: str, *args: Any) -> None:
        for callback in self._callbacks:
            (getattr(callback, event, None) or getattr(callback, event.replace("train_batch", "batch")))(*args)

    def run(self, first: int, steps: int, batches: Callable[[], Iterable[Batch]], validate: Callable[[], Any]) -> Any:
        self._watched.stop_training = False
        self._tell("on_train_begin", {})
        for epoch in range(first, self._params["epochs"]):
            if self._watched.stop_training:
                break
            self._epoch(epoch, steps, batches, validate)
        self._tell("on_train_end", {})
        return self._model.history

    def _epoch(
        self, epoch: int, steps: int, batches: Callable[[], Iterable[Batch]], validate: Callable[[], Any]
    ) -> None:
        verbose = self._params["verbose"]
        if verbose:
            print(f"Epoch {epoch + 1}/{self._params['epochs']}")
        means, bar = _Means(self._model), _progress_bar(self._model, steps, verbose)
        self._tell("on_epoch_begin", epoch, {})
        for step, (rows, run) in enumerate(batches()):
            logs: dict[str, Any] = {"batch": step, "size": rows}
            self._tell("on_train_batch_begin", step, logs)
            logs.update(means.add(rows, run()))
            if step + 1 < steps:
                bar.update(step + 1, list(means.result().items()))
            self._tell("on_train_batch_end", step, logs)
            if self._watched.stop_training:
                break
        totals, logs = means.result(), {}
        if self._params["do_validation"] and not self._watched.stop_training:
            values = validate()
            names = [f"val_{name}" for name in self._model.metrics_names]
            logs.update(zip(names, values if isinstance(values, list) else [values]))
        logs.update(totals)
        bar.update(steps, list(logs.items()))
        self._tell("on_epoch_end", epoch, logs)
