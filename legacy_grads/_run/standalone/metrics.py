"""Metrics of Keras 2.2.4: plain functions of a batch."""

from __future__ import annotations

from typing import Any

from .. import stock
from . import lookup, losses

K = stock.backend
serialize = lookup.serialize


def binary_accuracy(y_true: Any, y_pred: Any) -> Any:
    return K.mean(K.equal(y_true, K.round(y_pred)), -1)


def sparse_categorical_accuracy(y_true: Any, y_pred: Any) -> Any:
    return K.cast(K.equal(K.flatten(y_true), K.cast(K.argmax(y_pred), K.floatx())), K.floatx())


def top_k_categorical_accuracy(y_true: Any, y_pred: Any, k: int = 5) -> Any:
    return sparse_top_k_categorical_accuracy(K.argmax(y_true), y_pred, k)


def sparse_top_k_categorical_accuracy(y_true: Any, y_pred: Any, k: int = 5) -> Any:
    """One number for the batch."""
    return K.mean(K.in_top_k(y_pred, K.cast(K.flatten(y_true), "int32"), k), -1)


def deserialize(config: Any, custom_objects: Any = None) -> Any:
    return lookup.find("metrics", config, custom_objects)


def get(identifier: Any) -> Any:
    return deserialize(identifier)


def named(metric: Any, output: Any, loss: Any) -> tuple[str, Any]:
    """The name in the logs, and the function. "accuracy" goes by the output and its loss."""
    if metric not in ("accuracy", "acc", "crossentropy", "ce"):
        function = get(metric)
        return getattr(function, "name", None) or function.__name__, function
    kind = "categorical"
    if K.int_shape(output)[-1] == 1 or loss is losses.binary_crossentropy:
        kind = "binary"
    elif loss is losses.sparse_categorical_crossentropy:
        kind = "sparse_categorical"
    return ("acc", get(f"{kind}_accuracy")) if metric.startswith("acc") else ("ce", get(f"{kind}_crossentropy"))
