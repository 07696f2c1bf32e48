"""The initializers of Keras 2.2.4. They take their seeds from NumPy, so `np.random.seed` gives the same weights."""

from __future__ import annotations

import inspect
from typing import Any

import numpy as np

from ... import _changes as changes
from .. import stock
from ..differences import warn_of_orthogonal_signs
from . import lookup

HANDLES = (changes.NUMPY_SEEDS,)
K = stock.backend
_STDDEV_OF_TRUNCATED_NORMAL = 0.87962566103423978
serialize = lookup.serialize


_Initializer: Any = stock.source("initializers").Initializer


class Initializer(_Initializer):  # type: ignore[misc]
    def get_config(self) -> dict[str, Any]:
        if type(self).__module__ != __name__:
            return {}
        return dict(vars(self))

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        return cls(**{key: value for key, value in config.items() if key != "dtype"})


class Constant(Initializer):
    def __init__(self, value: Any = 0) -> None:
        self.value = value

    def __call__(self, shape: Any, dtype: Any = None) -> Any:
        return K.constant(self.value, dtype, shape)


class Zeros(Initializer):
    def __call__(self, shape: Any, dtype: Any = None) -> Any:
        return K.constant(0, dtype, shape)


class Ones(Initializer):
    def __call__(self, shape: Any, dtype: Any = None) -> Any:
        return K.constant(1, dtype, shape)


class RandomUniform(Initializer):
    def __init__(self, minval: float = -0.05, maxval: float = 0.05, seed: int | None = None) -> None:
        self.minval, self.maxval, self.seed = minval, maxval, seed

    def __call__(self, shape: Any, dtype: Any = None) -> Any:
        return K.random_uniform(shape, self.minval, self.maxval, dtype, self.seed)


class _Normal(Initializer):
    def __init__(self, mean: float = 0.0, stddev: float = 0.05, seed: int | None = None) -> None:
        self.mean, self.stddev, self.seed = mean, stddev, seed


class RandomNormal(_Normal):
    def __call__(self, shape: Any, dtype: Any = None) -> Any:
        return K.random_normal(shape, self.mean, self.stddev, dtype, self.seed)


class TruncatedNormal(_Normal):
    def __call__(self, shape: Any, dtype: Any = None) -> Any:
        return K.truncated_normal(shape, self.mean, self.stddev, dtype, self.seed)


class VarianceScaling(Initializer):
    def __init__(
        self, scale: float = 1.0, mode: str = "fan_in", distribution: str = "normal", seed: int | None = None
    ) -> None:
        self.scale, self.mode, self.distribution, self.seed = scale, mode.lower(), distribution.lower(), seed

    def __call__(self, shape: Any, dtype: Any = None) -> Any:
        fan_in, fan_out = _compute_fans(shape)
        fan = {"fan_in": fan_in, "fan_out": fan_out, "fan_avg": (fan_in + fan_out) / 2}[self.mode]
        variance = self.scale / max(1.0, fan)
        if self.distribution == "uniform":
            limit = (3 * variance) ** 0.5
            return K.random_uniform(shape, -limit, limit, dtype, self.seed)
        return K.truncated_normal(shape, 0.0, variance**0.5 / _STDDEV_OF_TRUNCATED_NORMAL, dtype, self.seed)


def _compute_fans(shape: Any) -> tuple[float, float]:
    if len(shape) not in (2, 3, 4, 5):
        return (float(np.prod(shape)) ** 0.5,) * 2
    field = float(np.prod(shape[:-2]))
    return field * shape[-2], field * shape[-1]


class Orthogonal(Initializer):
    def __init__(self, gain: float = 1.0, seed: int | None = None) -> None:
        self.gain, self.seed = gain, seed

    def __call__(self, shape: Any, dtype: Any = None) -> Any:
        if self.seed is not None:
            np.random.seed(self.seed)
        warn_of_orthogonal_signs(shape)
        draws = np.random.normal(size=(int(np.prod(shape[:-1])), shape[-1]))
        left, _, right = np.linalg.svd(draws, full_matrices=False)
        return self.gain * (left if left.shape == draws.shape else right).reshape(shape)


class Identity(Initializer):
    def __init__(self, gain: float = 1.0) -> None:
        self.gain = gain

    def __call__(self, shape: Any, dtype: Any = None) -> Any:
        """A matrix that is not square is filled with copies of the identity."""
        size = min(shape)
        return self.gain * np.tile(np.eye(size), (shape[0] // size, shape[1] // size))


def _scaling(name: str, scale: float, mode: str) -> Any:
    def make(seed: int | None = None) -> VarianceScaling:
        return VarianceScaling(scale, mode, name.partition("_")[2], seed)

    make.__name__ = name
    return make


glorot_normal, glorot_uniform = (_scaling(name, 1.0, "fan_avg") for name in ("glorot_normal", "glorot_uniform"))
he_normal, he_uniform = (_scaling(name, 2.0, "fan_in") for name in ("he_normal", "he_uniform"))
lecun_normal, lecun_uniform = (_scaling(name, 1.0, "fan_in") for name in ("lecun_normal", "lecun_uniform"))


def deserialize(config: Any, custom_objects: Any = None) -> Any:
    name = config if isinstance(config, str) else config["class_name"]
    if name[:1].isupper() and name.endswith(("Normal", "Uniform")) and name.startswith(("Glorot", "He", "Lecun")):
        name = stock.source("utils.generic_utils").to_snake_case(name)  # a file from tf.keras
        return globals()[name](config["config"].get("seed"))
    found = lookup.find("initializers", config, custom_objects)
    return found() if inspect.isfunction(found) and found.__module__ == __name__ else found


def get(identifier: Any) -> Any:
    return deserialize(identifier) if isinstance(identifier, (str, dict)) else identifier
