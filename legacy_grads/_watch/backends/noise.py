"""Gives the functions of `keras.random` the noise that they have on TensorFlow, from a seed that both sides share."""

from __future__ import annotations

import functools
import inspect
import math
from typing import Any, Sequence

import keras
import numpy as np
from keras import ops
from keras.src import backend as own_backend
from keras.src.backend.common.symbolic_scope import in_symbolic_scope
from keras.src.random.seed_generator import draw_seed
from numpy import ndarray

from ..._values.batch import Spec
from ..._values.framework_types import DType, Function, Shape, Tensor
from ..._values.patching import wrap
from .. import callers, origins, streams
from ..keras.layers import Layers
from .backend import Backend


class Noise:
    """Each public method but `install` and `draw` stands in for the function of that name, and is given its key."""

    def __init__(self, layers: Layers, backend: Backend) -> None:
        self.unshared: set[str] = set()
        self._layers = layers
        self._backend = backend

    def install(self) -> None:
        for name in ("normal", "truncated_normal", "uniform", "randint", "categorical", "binomial", "gamma", "beta"):
            wrap(own_backend.random, name, functools.partial(self._shared, getattr(self, name)))
        wrap(own_backend.random, "shuffle", functools.partial(self._shared, self.shuffle))
        wrap(own_backend.random, "dropout", self._dropout)

    def _shared(self, stand_in: Function, original: Function, *args: Any, **kwargs: Any) -> Tensor:
        if in_symbolic_scope():
            return original(*args, **kwargs)
        bound = inspect.signature(original).bind(*args, **kwargs)
        bound.apply_defaults()
        given = dict(bound.arguments)
        if any(ops.is_tensor(given.get(name)) for name in ("alpha", "beta")):  # the draw may have a gradient
            self.unshared.add(original.__name__)
            return original(*args, **kwargs)
        return stand_in(_key_of(given.pop("seed")), **given)

    def draw(
        self,
        kind: str,
        key: Tensor,
        shape: Shape,
        dtype: DType,
        *parameters: Tensor,
        stated: Sequence[Any] | None = None,
    ) -> Tensor:
        """`kind` is one of `DISTRIBUTIONS`. `stated` are the shift and the scale that the caller will apply."""
        draws, sizes = self._backend.draws, tuple(map(int, shape))
        use = "initializer" if callers.is_initializing() else "step"
        running = self._layers.running() if use == "step" else None
        site = draws.site(
            kind, use, running.label if running else "", -1, self._layers.weight_before(running) if running else ""
        )
        streams.note_draw(math.prod(sizes))
        if running is None and kind in origins.KINDS:  # so that a weight which is made next counts as drawn
            streams.note_draw(None)
        are_numbers = stated is not None and all(isinstance(each, (int, float, np.number)) for each in stated)
        known = (float(stated[0]), float(stated[1])) if stated and are_numbers else None
        wanted = keras.backend.standardize_dtype(dtype)
        spec = Spec(wanted if wanted in ("int64", "float64") else "int32" if "int" in wanted else "float32", sizes)

        def sample(state: ndarray, *values: ndarray) -> list[ndarray]:
            drawn = draws.drawn(site, sizes, state.tobytes(), *values)
            origins.note(kind, drawn, known)
            return [draws.by_rows(site, drawn)]

        return ops.cast(self._backend.called(sample, [key, *map(ops.convert_to_tensor, parameters)], [spec])[0], wanted)

    def normal(self, key: Tensor, shape: Shape, mean: Tensor, stddev: Tensor, dtype: DType) -> Tensor:
        return self._scaled("normal", key, shape, mean, stddev, dtype)

    def truncated_normal(self, key: Tensor, shape: Shape, mean: Tensor, stddev: Tensor, dtype: DType) -> Tensor:
        return self._scaled("truncated", key, shape, mean, stddev, dtype)

    def uniform(self, key: Tensor, shape: Shape, minval: Tensor, maxval: Tensor, dtype: DType) -> Tensor:
        return self._scaled("uniform", key, shape, minval, maxval - minval, dtype)

    def _scaled(self, kind: str, key: Tensor, shape: Shape, shift: Tensor, scale: Tensor, dtype: DType) -> Tensor:
        drawn = self.draw(kind, key, shape, dtype, stated=(shift, scale))
        return drawn * ops.cast(scale, drawn.dtype) + ops.cast(shift, drawn.dtype)

    def randint(self, key: Tensor, shape: Shape, minval: Tensor, maxval: Tensor, dtype: DType) -> Tensor:
        return self.draw("integer", key, shape, dtype, minval, maxval)

    def categorical(self, key: Tensor, logits: Tensor, num_samples: int, dtype: DType) -> Tensor:
        return self.draw("choice", key, (ops.shape(logits)[0], num_samples), dtype, logits)

    def binomial(self, key: Tensor, shape: Shape, counts: Tensor, probabilities: Tensor, dtype: DType) -> Tensor:
        return self.draw("binomial", key, shape, dtype, counts, probabilities)

    def gamma(self, key: Tensor, shape: Shape, alpha: Tensor, dtype: DType) -> Tensor:
        return self.draw("gamma", key, shape, dtype, alpha)

    def beta(self, key: Tensor, shape: Shape, alpha: Tensor, beta: Tensor, dtype: DType) -> Tensor:
        first = self.gamma(key, shape, alpha, dtype)
        return first / (first + self.gamma(key + 12, shape, beta, dtype))

    def shuffle(self, key: Tensor, x: Tensor, axis: int) -> Tensor:
        """As each backend does it: JAX orders each column by itself, and PyTorch each entry of the axes before."""
        x = ops.convert_to_tensor(x)
        axis %= x.ndim
        varying = x.ndim if keras.backend.backend() == "jax" else axis + 1
        order = ops.argsort(self.draw("uniform", key, x.shape[:varying], "float32"), axis)
        order = ops.reshape(order, (*order.shape, *[1] * (x.ndim - varying)))
        return ops.take_along_axis(x, ops.broadcast_to(order, x.shape), axis)

    def _dropout(
        self, original: Function, inputs: Tensor, rate: float, noise_shape: Shape = None, seed: Any = None
    ) -> Tensor:
        if in_symbolic_scope() or (not ops.is_tensor(rate) and rate in (0, 1)):
            return original(inputs, rate, noise_shape, seed)
        inputs = ops.convert_to_tensor(inputs)
        shape = own_backend.random._get_concrete_noise_shape(inputs, noise_shape)
        is_kept = self.draw("uniform", _key_of(seed), shape, inputs.dtype) >= ops.cast(rate, inputs.dtype)
        return ops.where(is_kept, inputs / (1 - rate), ops.zeros_like(inputs))


def _key_of(seed: Any) -> Tensor:
    """On JAX a seed may be a key already."""
    return seed if ops.is_tensor(seed) and keras.backend.backend() == "jax" else draw_seed(seed)
