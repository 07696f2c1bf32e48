"""The losses whose formula in Keras 2.2.4 was another."""

from __future__ import annotations

from typing import Any

from ... import _changes as changes
from ..._formulas import losses as formulas
from .. import stock
from . import backend, lookup

HANDLES = (changes.HINGE_LABELS,)
serialize = lookup.serialize


def categorical_crossentropy(y_true: Any, y_pred: Any) -> Any:
    return backend.categorical_crossentropy(y_true, y_pred)


def sparse_categorical_crossentropy(y_true: Any, y_pred: Any) -> Any:
    return backend.sparse_categorical_crossentropy(y_true, y_pred)


def binary_crossentropy(y_true: Any, y_pred: Any) -> Any:
    return stock.tf.reduce_mean(backend.binary_crossentropy(y_true, y_pred), -1)


def hinge(y_true: Any, y_pred: Any) -> Any:
    return formulas.keras224_hinge(y_true, y_pred)


def squared_hinge(y_true: Any, y_pred: Any) -> Any:
    return formulas.keras224_squared_hinge(y_true, y_pred)


def cosine_proximity(y_true: Any, y_pred: Any) -> Any:
    return formulas.negative_cosine(y_true, y_pred)


# These two only had other names, which show in the logs and in saved files.
def logcosh(y_true: Any, y_pred: Any) -> Any:
    return stock.source("losses").log_cosh(y_true, y_pred)


def kullback_leibler_divergence(y_true: Any, y_pred: Any) -> Any:
    return stock.source("losses").kl_divergence(y_true, y_pred)


def deserialize(name: Any, custom_objects: Any = None) -> Any:
    return lookup.find("losses", name, custom_objects)


def get(identifier: Any) -> Any:
    return deserialize(identifier)
