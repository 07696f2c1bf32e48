"""TensorFlow's ops for code that also runs in Keras 3 on JAX or PyTorch. There `other_ops` stands in for them."""

from __future__ import annotations

import functools
import importlib
from typing import Any

from .._tensorflow.core import tf
from .._values.framework_types import Tensor
from .process import is_on_tensorflow

# Those that are not at the top of TensorFlow.
_PATHS = {
    "where": "compat.v2.where",
    **{name: f"math.{name}" for name in ("divide_no_nan", "in_top_k", "is_nan", "l2_normalize", "log")},
    **{name: f"math.{name}" for name in ("cumprod", "reduce_variance")},
    **{name: f"nn.{name}" for name in ("batch_normalization", "elu", "moments", "softplus")},
    **{
        f"{name}_cross_entropy_with_logits": f"nn.{name}_cross_entropy_with_logits"
        for name in ("sigmoid", "softmax", "sparse_softmax")
    },
}


class _Ops:
    def __getattr__(self, name: str) -> Any:
        if is_on_tensorflow():
            return functools.reduce(getattr, _PATHS.get(name, name).split("."), tf)
        return getattr(importlib.import_module(f"{__package__}.other_ops"), name)


ops: Any = _Ops()


def rank_of(tensor: Tensor) -> Any:
    """None if it is not known, as in a graph."""
    return getattr(tensor.shape, "rank", None) if hasattr(tensor.shape, "rank") else len(tensor.shape)
