"""Random tensors, drawn anew in each call of a function. Without a seed, each takes one from NumPy, as it did."""

from __future__ import annotations

import numpy as np

from ..._tensorflow.core import tf
from ..._values.framework_types import DType, Shape, Tensor
from .. import settings
from ..lifting import lifted
from ..variables import variable


def _seed(seed: int | None, limit: int = 10**7) -> int:
    return np.random.randint(limit) if seed is None else seed


def random_normal(
    shape: Shape, mean: Tensor = 0.0, stddev: Tensor = 1.0, dtype: DType = None, seed: int | None = None
) -> Tensor:
    return lifted(tf.random.normal)(shape, mean, stddev, dtype or settings.floatx(), _seed(seed))


def truncated_normal(
    shape: Shape, mean: Tensor = 0.0, stddev: Tensor = 1.0, dtype: DType = None, seed: int | None = None
) -> Tensor:
    return lifted(tf.random.truncated_normal)(shape, mean, stddev, dtype or settings.floatx(), _seed(seed))


def random_uniform(
    shape: Shape, minval: Tensor = 0.0, maxval: Tensor = 1.0, dtype: DType = None, seed: int | None = None
) -> Tensor:
    return lifted(tf.random.uniform)(shape, minval, maxval, dtype or settings.floatx(), _seed(seed))


def random_binomial(shape: Shape, p: Tensor = 0.0, dtype: DType = None, seed: int | None = None) -> Tensor:
    return lifted(lambda drawn, p: tf.cast(drawn <= p, drawn.dtype))(random_uniform(shape, dtype=dtype, seed=seed), p)


def dropout(x: Tensor, level: Tensor, noise_shape: Shape = None, seed: int | None = None) -> Tensor:
    return lifted(tf.nn.dropout)(x, level, noise_shape, _seed(seed))


def random_normal_variable(
    shape: Shape, mean: Tensor, scale: Tensor, dtype: DType = None, name: str | None = None, seed: int | None = None
) -> Tensor:
    return variable(random_normal(shape, mean, scale, dtype, _seed(seed, 10**9)), dtype, name)


def random_uniform_variable(
    shape: Shape, low: Tensor, high: Tensor, dtype: DType = None, name: str | None = None, seed: int | None = None
) -> Tensor:
    return variable(random_uniform(shape, low, high, dtype, _seed(seed, 10**9)), dtype, name)
