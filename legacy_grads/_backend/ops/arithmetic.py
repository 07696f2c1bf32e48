"""Element-wise functions, reductions and products."""

from __future__ import annotations

import builtins
from typing import Any, Callable

from ..._formulas.batch_dot import batch_dot as keras224_batch_dot
from ..._keras.ops import ops, rank_of
from ..._tensorflow.core import tf
from ..._values.framework_types import Axes, DType, Tensor, Tensors
from .. import settings
from ..lifting import lifted


def _unary(name: str) -> Callable[..., Any]:
    return lifted(lambda x: getattr(ops, name)(x))


def _binary(name: str) -> Callable[..., Any]:
    return lifted(lambda x, y: getattr(ops, name)(x, y))


def _reduction(name: str, prepare: Callable[[Any], Any] = lambda x: x) -> Callable[..., Any]:
    return lifted(lambda x, axis=None, keepdims=False: getattr(ops, name)(prepare(x), axis, keepdims))


def _numeric(x: Tensor) -> Any:
    x = ops.convert_to_tensor(x)
    return ops.cast(x, settings.floatx()) if str(getattr(x.dtype, "name", x.dtype)).endswith("bool") else x


def _boolean(x: Tensor) -> Any:
    return ops.cast(x, "bool")


abs, cos, exp, log, round, sign, sin, square = map(_unary, "abs cos exp log round sign sin square".split())  # noqa: SIM905
equal, not_equal, maximum, minimum = map(_binary, ("equal", "not_equal", "maximum", "minimum"))
greater, greater_equal, less, less_equal = map(_binary, ("greater", "greater_equal", "less", "less_equal"))
max, min, sum, prod = map(_reduction, ("reduce_max", "reduce_min", "reduce_sum", "reduce_prod"))
logsumexp = _reduction("reduce_logsumexp")
mean = _reduction("reduce_mean", _numeric)
any, all = _reduction("reduce_any", _boolean), _reduction("reduce_all", _boolean)


@lifted
def var(x: Tensor, axis: Axes = None, keepdims: bool = False) -> Tensor:
    return ops.reduce_variance(_numeric(x), axis, keepdims)


@lifted
def std(x: Tensor, axis: Axes = None, keepdims: bool = False) -> Tensor:
    return ops.sqrt(var(x, axis, keepdims))


@lifted
def cumsum(x: Tensor, axis: int = 0) -> Tensor:
    return ops.cumsum(x, axis)


@lifted
def cumprod(x: Tensor, axis: int = 0) -> Tensor:
    return ops.cumprod(x, axis)


@lifted
def argmax(x: Tensor, axis: int = -1) -> Tensor:
    return ops.argmax(x, axis)


@lifted
def argmin(x: Tensor, axis: int = -1) -> Tensor:
    return ops.argmin(x, axis)


@lifted
def sqrt(x: Tensor) -> Tensor:
    return ops.sqrt(clip(x, 0, None))


@lifted
def pow(x: Tensor, a: Tensor) -> Tensor:
    return ops.pow(x, a)


@lifted
def clip(x: Tensor, min_value: Tensor, max_value: Tensor) -> Tensor:
    x = ops.convert_to_tensor(x)
    widest = getattr(x.dtype, "max", 2**31 - 1) if "int" in str(x.dtype) else float("inf")
    low = ops.cast(-widest, x.dtype) if min_value is None else _like(x, min_value)
    high = ops.cast(widest, x.dtype) if max_value is None else _like(x, max_value)
    return ops.clip_by_value(x, low, ops.maximum(high, low))


def _like(x: Tensor, bound: Tensor) -> Any:
    return ops.cast(ops.convert_to_tensor(bound, dtype_hint=x.dtype), x.dtype)


@lifted
def cast(x: Tensor, dtype: DType) -> Tensor:
    return ops.cast(x, dtype)


@lifted
def identity(x: Tensor, name: str | None = None) -> Tensor:
    return ops.identity(x)


@lifted
def stop_gradient(variables: Tensors) -> Tensor:
    return (
        list(map(ops.stop_gradient, variables))
        if isinstance(variables, (list, tuple))
        else ops.stop_gradient(variables)
    )


@lifted
def l2_normalize(x: Tensor, axis: Axes = None) -> Tensor:
    return ops.l2_normalize(x, axis)


def _tensors(x: Tensor, y: Tensor) -> tuple[Any, Any]:
    dtype = next((each.dtype for each in (x, y) if ops.is_tensor(each)), None)
    return ops.convert_to_tensor(x, dtype), ops.convert_to_tensor(y, dtype)


@lifted
def dot(x: Tensor, y: Tensor) -> Tensor:
    """Over the last axis of `x` and the last but one of `y`."""
    if isinstance(x, tf.SparseTensor):
        return tf.sparse.sparse_dense_matmul(x, y)
    x, y = _tensors(x, y)
    if rank_of(x) is None or rank_of(y) is None or rank_of(x) == rank_of(y) == 2:
        return ops.matmul(x, y)
    return ops.tensordot(x, y, [[rank_of(x) - 1], [builtins.max(rank_of(y) - 2, 0)]])


@lifted
def batch_dot(x: Tensor, y: Tensor, axes: Axes = None) -> Tensor:
    return keras224_batch_dot(*_tensors(x, y), axes)
