"""The losses of Keras 2.2.4.

Each takes the labels and the predictions, and returns the loss of each row. They take symbolic tensors too, and never
add or drop an axis.

Examples:
    >>> K.eval(pinned.hinge(K.constant([[0.0], [1.0]]), K.constant([[0.5], [0.5]]))).tolist()
    [1.0, 0.5]
"""

from __future__ import annotations

import math
from typing import Any, Callable

from .._backend.lifting import lifted
from .._backend.ops import arithmetic as K
from .._backend.ops import nn
from .._backend.settings import epsilon
from .._formulas.losses import elementwise_huber, hinge_of, negative_cosine, positive_cosine
from .._keras import saved_functions
from .._keras.families import default_family
from .._values.framework_types import Tensor
from .._values.old_losses import OLD_LOSSES
from . import keras3


def mean_squared_error(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """The mean squared error."""
    return K.mean(K.square(y_pred - y_true), -1)


def mean_absolute_error(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """The mean absolute error."""
    return K.mean(K.abs(y_pred - y_true), -1)


def mean_absolute_percentage_error(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """The mean absolute error in percent."""
    return 100 * K.mean(K.abs(y_pred - y_true) / _at_least_epsilon(K.abs(y_true)), -1)


def mean_squared_logarithmic_error(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """The mean squared error of `log(1 + y)`."""
    return mean_squared_error(*(K.log(_at_least_epsilon(y) + 1) for y in (y_true, y_pred)))


def _at_least_epsilon(x: Tensor, limit: float | None = None) -> Any:
    return K.clip(x, epsilon(), limit)


def hinge(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """The hinge loss, which does not read labels of 0 as -1."""
    return lifted(hinge_of)(y_pred * y_true)


def squared_hinge(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """The squared hinge loss, which does not read labels of 0 as -1."""
    return lifted(hinge_of)(y_pred * y_true, squared=True)


def categorical_hinge(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """The hinge loss for one-hot labels."""
    return K.maximum(0.0, K.max(y_pred * (1 - y_true), -1) - K.sum(y_pred * y_true, -1) + 1)


def logcosh(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """The mean logarithm of the error's hyperbolic cosine."""
    error = y_pred - y_true
    return K.mean(error + nn.softplus(-2 * error) - math.log(2), -1)


def categorical_crossentropy(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """The cross-entropy of clipped probabilities, for one-hot labels."""
    return nn.categorical_crossentropy(y_true, y_pred)


def sparse_categorical_crossentropy(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """The cross-entropy of clipped probabilities, for class numbers."""
    return nn.sparse_categorical_crossentropy(y_true, y_pred)


def binary_crossentropy(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """The binary cross-entropy of clipped probabilities."""
    return K.mean(nn.binary_crossentropy(y_true, y_pred), -1)


def kullback_leibler_divergence(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """The Kullback-Leibler divergence."""
    wanted, given = _at_least_epsilon(y_true, 1), _at_least_epsilon(y_pred, 1)
    return K.sum(wanted * K.log(wanted / given), -1)


def poisson(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """The Poisson loss."""
    return K.mean(y_pred - K.log(y_pred + epsilon()) * y_true, -1)


def cosine_proximity(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """The negative cosine similarity."""
    return lifted(negative_cosine)(y_true, y_pred)


def by_name(name: str) -> Callable[[Any, Any], Any]:
    if name not in OLD_LOSSES:
        raise ValueError(f"Keras 2.2.4 has no loss {name!r}. Pass the function itself.")
    return globals()[OLD_LOSSES[name]]


def of_tf_keras(name: str) -> Callable[[Any, Any], Any]:
    """The loss of this name in tf.keras 1.15."""
    if name.startswith(("cosine", "huber")):
        return positive_cosine if name.startswith("cosine") else elementwise_huber
    # Like those of Keras 3, these start from the logits, or turn the labels 0 and 1 into -1 and 1.
    if name in ("hinge", "squared_hinge") or (name in OLD_LOSSES and name.endswith("crossentropy")):
        return getattr(keras3.load().losses, name)
    return by_name(name)


def _register() -> None:
    """Keras would save each by its bare name, and read that back as its own loss of that name."""
    family = default_family()
    if family is not None and hasattr(family.api.utils, "register_keras_serializable"):
        saved_functions.keep_registered_names()
        for name in set(OLD_LOSSES.values()):
            # Not under legacy_grads, where the backend has other functions of the same names.
            family.api.utils.register_keras_serializable("legacy_grads.pinned")(by_name(name))


_register()
