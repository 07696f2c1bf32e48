"""Random tensors, drawn anew in each call of a function. Without a seed, each takes one from NumPy, as it did."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._tensorflow.core import tf
from .. import settings
from ..lifting import lifted
from ..variables import variable


def _seed(seed: int | None, limit: int = 10**7) -> int:
    return np.random.randint(limit) if seed is None else seed


def random_normal(shape: Any, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = None, seed: int | None = None) -> Any:
    return lifted(tf.random.normal)(shape, mean, stddev, dtype or settings.floatx(), _seed(seed))


def truncated_normal(shape: Any, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = None, seed: int | None = None) -> Any:
    return lifted(tf.random.truncated_normal)(shape, mean, stddev, dtype or settings.floatx(), _seed(seed))


def random_uniform(shape: Any, minval: Any = 0.0, maxval: Any = 1.0, dtype: Any = None, seed: int | None = None) -> Any:
    return lifted(tf.random.uniform)(shape, minval, maxval, dtype or settings.floatx(), _seed(seed))


def random_binomial(shape: Any, p: Any = 0.0, dtype: Any = None, seed: int | None = None) -> Any:
    return lifted(lambda drawn, p: tf.cast(drawn <= p, drawn.dtype))(random_uniform(shape, dtype=dtype, seed=seed), p)


def dropout(x: Any, level: Any, noise_shape: Any = None, seed: int | None = None) -> Any:
    return lifted(tf.nn.dropout)(x, level, noise_shape, _seed(seed))


def random_normal_variable(
    shape: Any, mean: Any, scale: Any, dtype: Any = None, name: str | None = None, seed: int | None = None
) -> Any:
    return variable(random_normal(shape, mean, scale, dtype, _seed(seed, 10**9)), dtype, name)


def random_uniform_variable(
    shape: Any, low: Any, high: Any, dtype: Any = None, name: str | None = None, seed: int | None = None
) -> Any:
    return variable(random_uniform(shape, low, high, dtype, _seed(seed, 10**9)), dtype, name)
