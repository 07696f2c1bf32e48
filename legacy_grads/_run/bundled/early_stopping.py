"""EarlyStopping restored the best weights only when it stopped the training, and it stopped sooner."""

from __future__ import annotations

from ... import _changes as changes
from ..._changes.versions import Version
from ..._values.framework_types import Callback, Function, Logs
from ..._values.patching import intercepting
from .. import stock


def restore(era: Version) -> None:
    stopping = stock.source("callbacks").EarlyStopping
    is_early = changes.WATCHING_CALLBACKS.applies_to(era)

    @intercepting(stopping, "on_train_begin")
    def on_train_begin(original: Function, self: Callback, logs: Logs = None) -> None:
        original(self, logs)
        if is_early and self.baseline is not None:
            self.best = self.baseline

    @intercepting(stopping, "on_epoch_end")
    def on_epoch_end(original: Function, self: Callback, epoch: int, logs: Logs = None) -> None:
        current = self.get_monitor_value(logs)
        if current is None:
            return
        improves = self._is_improvement(current, self.best)
        original(self, epoch, logs)
        # The early one stopped even after the first epoch. TF 2.10's did so even after a better one.
        if self.wait >= self.patience and (not improves if is_early else epoch > 0):
            self.stopped_epoch, self.model.stop_training = epoch, True
            if self.restore_best_weights:
                self.model.set_weights(self.best_weights)

    @intercepting(stopping, "on_train_end")
    def on_train_end(original: Function, self: Callback, logs: Logs = None) -> None:
        best, self.best_weights = self.best_weights, None
        original(self, logs)
        self.best_weights = best
