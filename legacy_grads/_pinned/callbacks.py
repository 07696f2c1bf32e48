"""Callbacks as they were in TF 1. Keras 3 knows no `val_acc`, and stops otherwise."""

from __future__ import annotations

import importlib
import os
import warnings
from typing import Any

import numpy as np

from .._tensorflow.core import tf
from .._values.framework_types import FilePath, Logs
from ..errors import GradientWarning
from . import files, keras3, loops

keras = keras3.load()


def _resolved(mode: str, monitor: str) -> str:
    return mode if mode in ("min", "max") else "max" if "acc" in monitor else "min"


class _MonitoringCallback(keras.callbacks.Callback):  # type: ignore[misc,name-defined]
    def __init__(self, monitor: str, mode: str, verbose: int) -> None:
        super().__init__()
        self.monitor, self.verbose = monitor, verbose
        self._sign = 1 if _resolved(mode, monitor) == "max" else -1
        self.best, self.monitor_op = -self._sign * np.inf, np.greater if self._sign > 0 else np.less

    def _improves(self, logs: dict[str, Any], margin: float = 0) -> bool | None:
        """Whether the monitored value is the best so far. None if the value is not logged."""
        if self.monitor not in logs:
            message = f"{type(self).__name__} watches {self.monitor}, but the logs have only {', '.join(logs)}."
            warnings.warn(message, GradientWarning, stacklevel=2)
            return None
        is_better = bool(self._sign * logs[self.monitor] - margin > self._sign * self.best)
        self.best = logs[self.monitor] if is_better else self.best
        return is_better


class EarlyStopping(_MonitoringCallback):
    """The `EarlyStopping` of TF 1. It restores the best weights only if it stops the training.

    Args:
        monitor: the name of the value to watch, such as "val_loss" or "val_acc".
        min_delta, patience, verbose, mode, baseline, restore_best_weights: as in Keras 2.2.4.

    Examples:
        >>> stop = pinned.EarlyStopping("loss", min_delta=100)
        >>> model.fit(x, y, epochs=9, callbacks=[stop], verbose=0).epoch
        [0, 1]
    """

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
        super().__init__(monitor, mode, verbose)
        self.min_delta, self.patience, self.baseline = min_delta, patience, baseline
        self.restore_best_weights, self.best_weights = restore_best_weights, None
        self.wait = self.stopped_epoch = 0

    def on_train_begin(self, logs: Logs = None) -> None:
        self.wait = self.stopped_epoch = 0
        self.best = -self._sign * np.inf if self.baseline is None else self.baseline

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        improves = self._improves(logs or {}, self.min_delta)
        if improves:
            self.wait, self.best_weights = 0, self.model.get_weights() if self.restore_best_weights else None
        elif improves is not None:
            self.wait += 1
            if self.wait >= self.patience:
                self.stopped_epoch, self.model.stop_training = epoch, True
                if self.best_weights is not None:
                    self.model.set_weights(self.best_weights)

    def on_train_end(self, logs: Logs = None) -> None:
        if self.stopped_epoch and self.verbose:
            print(f"Stopped early, after epoch {self.stopped_epoch + 1}.")


class ModelCheckpoint(_MonitoringCallback):
    """The `ModelCheckpoint` of TF 1. It saves under any name, with `pinned.save` or `pinned.save_weights`.

    Args:
        filepath: the file to write. It may hold `{epoch}` and the names of logged values.
        monitor: the name of the value to watch, such as "val_loss" or "val_acc".
        verbose, save_best_only, save_weights_only, mode, period: as in Keras 2.2.4.

    Examples:
        >>> saving = pinned.ModelCheckpoint("{epoch}.hdf5", period=2)
        >>> history = model.fit(x, y, epochs=3, callbacks=[saving], verbose=0)
        >>> [name for name in os.listdir() if name.endswith(".hdf5")]
        ['2.hdf5']
    """

    def __init__(
        self,
        filepath: FilePath,
        monitor: str = "val_loss",
        verbose: int = 0,
        save_best_only: bool = False,
        save_weights_only: bool = False,
        mode: str = "auto",
        period: int = 1,
    ) -> None:
        super().__init__(monitor, "max" if mode == "auto" and monitor.startswith("fmeasure") else mode, verbose)
        self.filepath, self.period, self.epochs_since_last_save = os.fspath(filepath), period, 0
        self.save_best_only, self.save_weights_only = save_best_only, save_weights_only

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        self.epochs_since_last_save += 1
        if self.epochs_since_last_save < self.period:
            return
        self.epochs_since_last_save = 0
        if not self.save_best_only or self._improves(logs or {}):
            path = self.filepath.format(epoch=epoch + 1, **logs or {})
            (files.save_weights if self.save_weights_only else files.save)(self.model, path)
            if self.verbose:
                print(f"Saved {path} after epoch {epoch + 1}.")


class ReduceLROnPlateau(keras.callbacks.ReduceLROnPlateau):  # type: ignore[misc,name-defined]
    """The `ReduceLROnPlateau` of TF 1, which knows that `val_acc` should rise.

    Args:
        monitor: the name of the value to watch, such as "val_loss" or "val_acc".
        factor, patience, verbose, mode, min_delta, cooldown, min_lr, epsilon: as in Keras 2.2.4.

    Examples:
        >>> pinned.ReduceLROnPlateau("val_acc").mode
        'max'
    """

    def __init__(
        self,
        monitor: str = "val_loss",
        factor: float = 0.1,
        patience: int = 10,
        verbose: int = 0,
        mode: str = "auto",
        min_delta: float = 1e-4,
        cooldown: int = 0,
        min_lr: float = 0,
        epsilon: float | None = None,
    ) -> None:
        margin = min_delta if epsilon is None else epsilon
        super().__init__(monitor, factor, patience, verbose, _resolved(mode, monitor), margin, cooldown, min_lr)

    def on_train_begin(self, logs: Logs = None) -> None:
        super().on_train_begin(logs)
        self.best = np.inf if self.mode == "min" else -np.inf  # late versions of Keras 3 keep that of the last fit


class TensorBoard(keras.callbacks.TensorBoard):  # type: ignore[misc,name-defined]
    """Keras 3's `TensorBoard`, which also shows the outputs of layers in the projector.

    Args:
        *args, **options: those of `keras.callbacks.TensorBoard`.
        embeddings_freq: the number of epochs between two such entries; 0 for none.
        embeddings_layer_names: the layers. By default, each `Embedding`.
        embeddings_metadata: the file of labels, or a dict of them by layer.
        embeddings_data: the inputs to run the layers on.

    Examples:
        >>> board = pinned.TensorBoard("logs", embeddings_freq=1, embeddings_layer_names=["dense"], embeddings_data=x)
        >>> history = model.fit(x, y, callbacks=[board], verbose=0)
        >>> os.path.exists("logs/projector_config.pbtxt")
        True
    """

    def __init__(
        self,
        *args: Any,
        embeddings_freq: int = 0,
        embeddings_layer_names: Any = None,
        embeddings_metadata: Any = None,
        embeddings_data: Any = None,
        **options: Any,
    ) -> None:
        super().__init__(*args, **options)
        self._period, self._names = embeddings_freq, embeddings_layer_names
        self._metadata, self._data = embeddings_metadata, embeddings_data

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        super().on_epoch_end(epoch, logs)
        if self._period and epoch % self._period == 0:
            self._project(epoch)

    def _project(self, epoch: int) -> None:
        projector = importlib.import_module("tensorboard.plugins.projector")
        tables = [layer.name for layer in self.model.layers if isinstance(layer, keras.layers.Embedding)]
        config, points = projector.ProjectorConfig(), {}
        for name in self._names or tables:
            part = keras.Model(self.model.inputs, self.model.get_layer(name).output)
            outputs = loops.predict(part, self._data, None, None)
            points[name] = tf.Variable(outputs.reshape(len(outputs), -1))
            labels = self._metadata.get(name) if isinstance(self._metadata, dict) else self._metadata
            config.embeddings.add(tensor_name=f"{name}/.ATTRIBUTES/VARIABLE_VALUE", metadata_path=labels)
        path = tf.train.Checkpoint(**points).write(os.path.join(self.log_dir, f"keras_embedding.ckpt-{epoch}"))
        config.model_checkpoint_path = os.path.abspath(path)
        projector.visualize_embeddings(self.log_dir, config)
