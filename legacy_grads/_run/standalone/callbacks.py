"""The callbacks that Keras 2.2.4 ran otherwise."""

from __future__ import annotations

from typing import Any

from .. import stock
from .tensorboard import TensorBoard

__all__ = ["EarlyStopping", "ModelCheckpoint", "TensorBoard"]
_callbacks: Any = stock.source("callbacks")


class EarlyStopping(_callbacks.Callback):  # type: ignore[misc]
    """It counts from the baseline, and restores the best weights only if it stops the training."""

    def __init__(
        self,
        monitor: str = "val_loss",
        min_delta: float = 0,
        patience: int = 0,
        verbose: int = 0,
        mode: str = "auto",
        baseline: float | None = None,
        restore_best_weights: bool = False,
    ) -> None:
        super().__init__()
        self.monitor, self.min_delta, self.patience, self.verbose = monitor, min_delta, patience, verbose
        self.baseline, self.restore_best_weights = baseline, restore_best_weights
        self._sign = 1 if mode == "max" or (mode != "min" and "acc" in monitor) else -1
        self.on_train_begin()

    def on_train_begin(self, logs: Any = None) -> None:
        self.wait, self.stopped_epoch, self.best_weights = 0, 0, None
        self.best = -self._sign * float("inf") if self.baseline is None else self.baseline

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        value = _callbacks.EarlyStopping.get_monitor_value(self, logs)
        if value is None:
            return
        if self._sign * (value - self.best) > self.min_delta:
            self.best, self.wait = value, 0
            self.best_weights = self.model.get_weights() if self.restore_best_weights else None
            return
        self.wait += 1
        if self.wait >= self.patience:
            self.stopped_epoch, self.model.stop_training = epoch, True
            if self.best_weights is not None:
                self.model.set_weights(self.best_weights)
            if self.verbose:
                print(f"Epoch {epoch + 1:05d}: early stopping")


class ModelCheckpoint(_callbacks.ModelCheckpoint):  # type: ignore[misc]
    def __init__(
        self,
        filepath: Any,
        monitor: str = "val_loss",
        verbose: int = 0,
        save_best_only: bool = False,
        save_weights_only: bool = False,
        mode: str = "auto",
        period: int = 1,
    ) -> None:
        super().__init__(filepath, monitor, verbose, save_best_only, save_weights_only, mode)
        self.period = period
