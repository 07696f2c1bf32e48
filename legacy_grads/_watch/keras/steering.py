"""What Keras's callbacks are set to do to the training. Skipped steps may keep them from doing it."""

from __future__ import annotations

import inspect
from typing import Any, Callable, Mapping, Sequence

import numpy as np
from numpy import ndarray

from ..._values.framework_types import Callback
from .. import callers

_STOPPING, _REDUCING, _SAVING = "EarlyStopping", "ReduceLROnPlateau", "ModelCheckpoint"
_SETTINGS = {
    _STOPPING: ("patience", "min_delta", "baseline", "restore_best_weights"),
    _REDUCING: ("patience", "min_delta", "factor", "cooldown", "min_lr"),
    _SAVING: ("save_best_only",),
}


def settings(callbacks: Sequence[Callback], logs: Mapping[str, Any]) -> dict[str, ndarray]:
    """`logs` are those of the first epoch, whose values tell what is monitored under any name."""
    found: dict[str, float] = {}
    for kind, names in _SETTINGS.items():
        own = [each for each in callbacks if kind in callers.bases_of(each) and getattr(each, "save_best_only", True)]
        if kind != _SAVING and (own or all(map(_is_stock, callbacks))):  # else one of the program's may do the same
            found[f"{kind}/count"] = len(own)
        for callback in own[:1]:
            found.update({f"{kind}/{name}": abs(getattr(callback, name, 0) or 0) for name in names})
            found[f"{kind}/finds_what_it_monitors"] = callback.monitor in logs
            if callback.monitor in logs:
                found[f"{kind}/monitored_value"] = float(logs[callback.monitor])
                is_better = getattr(callback, "monitor_op", None)
                if is_better is not None:
                    found[f"{kind}/seeks_the_least"] = bool(is_better(0.0, 1e6))
    return {name: np.array(value, np.float64) for name, value in found.items()}


def idle(callbacks: Sequence[Callback], rates: Sequence[float | None]) -> list[str]:
    has_acted: dict[str, Callable[[Callback], object]] = {
        _STOPPING: lambda callback: getattr(callback, "stopped_epoch", 0),
        _REDUCING: lambda callback: len(set(rates)) > 1,
    }
    return [
        kind
        for kind, test in has_acted.items()
        for each in callbacks
        if kind in callers.bases_of(each) and not test(each)
    ]


def went_back(callback: Callback, last_epoch: int) -> bool:
    """Whether an EarlyStopping that has not stopped the fit has restored the weights of an earlier epoch."""
    if _STOPPING not in callers.bases_of(callback) or not _is_stock(callback) or callback.stopped_epoch:
        return False
    best = getattr(callback, "best_weights", None)
    is_earlier = best is not None and getattr(callback, "best_epoch", last_epoch) < last_epoch
    return is_earlier and all(map(np.array_equal, callback.best_weights, callback.model.get_weights()))


def schedule_of(callbacks: Sequence[Callback]) -> Callable[[int, float], float] | None:
    """The next epoch's rate, from its number and the rate before; None if something else may change it."""
    if not all(_is_stock(each) and _REDUCING not in callers.bases_of(each) for each in callbacks):
        return None
    schedules = [each.schedule for each in callbacks if "LearningRateScheduler" in callers.bases_of(each)]

    def rate_in(epoch: int, rate: float) -> float:
        for schedule in schedules:
            rate = schedule(epoch, rate) if len(inspect.signature(schedule).parameters) > 1 else schedule(epoch)
        return rate

    return rate_in


def sees_batches(callback: Callback) -> bool:
    hooks = (
        getattr(callback, f"on_{kind}_{when}", None) for kind in ("batch", "train_batch") for when in ("begin", "end")
    )
    return isinstance(getattr(callback, "save_freq", None), int) or any(
        not callers.is_library(getattr(hook, "__module__", None) or "") for hook in hooks if hook is not None
    )


def _is_stock(callback: Callback) -> bool:
    return callers.is_library(type(callback).__module__) and type(callback).__name__ != "LambdaCallback"
