"""The settings that the backend shares with Keras."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from .._tensorflow.core import tf
from . import passes


def _backends() -> list[Any]:
    """That of each Keras in use, the latest first."""
    roots = [nodes.package.split(".")[0] for nodes in reversed(passes.KERASES)] + ["tf_keras", "keras"]
    found = [getattr(sys.modules.get(root), "backend", None) for root in dict.fromkeys(roots)]
    return [backend for backend in found if hasattr(backend, "floatx")] or [tf.keras.backend]


def backend() -> str:
    return "tensorflow"


def epsilon() -> float:
    return _backends()[0].epsilon()


def floatx() -> str:
    return _backends()[0].floatx()


def image_data_format() -> str:
    return _backends()[0].image_data_format()


def image_dim_ordering() -> str:
    return "th" if image_data_format() == "channels_first" else "tf"


def set_epsilon(e: float) -> None:
    for each in _backends():
        each.set_epsilon(e)


def set_floatx(floatx: str) -> None:
    for each in _backends():
        each.set_floatx(floatx)
        if hasattr(each, "standardize_dtype"):  # Keras 3 reads floatx once, when its first layer is made
            sys.modules["keras"].config.set_dtype_policy(floatx)


def set_image_data_format(data_format: str) -> None:
    for each in _backends():
        each.set_image_data_format(data_format)


def set_image_dim_ordering(dim_ordering: str) -> None:
    set_image_data_format({"th": "channels_first", "tf": "channels_last"}.get(dim_ordering, dim_ordering))


def normalize_data_format(value: str | None) -> str:
    data_format = (value or image_data_format()).lower()
    if data_format not in ("channels_first", "channels_last"):
        raise ValueError(f'data_format is "channels_first" or "channels_last", not {value!r}.')
    return data_format


def cast_to_floatx(x: Any) -> Any:
    return np.asarray(x, floatx())


def get_uid(prefix: str = "") -> int:
    return _backends()[0].get_uid(prefix)


def name_scope(name: str) -> Any:
    return tf.name_scope(name)


def clear_keras() -> None:
    for each in _backends():
        each.clear_session()
