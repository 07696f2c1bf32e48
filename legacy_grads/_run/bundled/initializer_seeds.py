"""An initializer with no seed drew from the stream that `tf.random.set_seed` fixes."""

from __future__ import annotations

from typing import Any

from ..._changes.versions import Version
from ..._values.framework_types import Function
from ..._values.patching import intercepting
from .. import stock


def restore(era: Version) -> None:
    if era.is_tf1:  # the initializers of TF 1 still do
        return
    generator = stock.backend.RandomGenerator

    @intercepting(generator, "__init__")
    def init(original: Function, self: Any, seed: int | None = None, rng_type: Any = None, **kwargs: Any) -> None:
        is_unseeded = seed is None and rng_type == generator.RNG_STATELESS
        original(self, seed, generator.RNG_LEGACY_STATEFUL if is_unseeded else rng_type, **kwargs)
