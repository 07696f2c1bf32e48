"""Makes tf.data give its batches in one order on every version."""

from __future__ import annotations

import inspect
from typing import Any, Iterator

from ..._values.framework_types import Function
from ..._values.patching import argument, wrap
from .. import callers, streams
from ..keras.feeding import Feeding, drawn
from ..keras.libraries import loaded
from .noise import Noise


class Pipelines:
    def __init__(self, feeding: Feeding, noise: Noise) -> None:
        self._feeding = feeding
        self._noise = noise

    def install(self) -> None:
        for module in loaded("data.ops.dataset_ops", "data.ops.structured_function"):
            if getattr(vars(module).get("StructuredFunctionWrapper"), "__module__", None) == module.__name__:
                wrap(module.StructuredFunctionWrapper, "__init__", self._in_pipeline)
        (datasets,) = loaded("data.ops.dataset_ops")
        for cls in (datasets.DatasetV2, datasets.DatasetV1):
            wrap(cls, "map", _one_at_a_time)
            wrap(cls, "interleave", _one_at_a_time)
        original = datasets.DatasetV2.from_generator
        datasets.DatasetV2.from_generator = staticmethod(
            lambda generator, *args, **kwargs: original(self._maker(generator), *args, **kwargs)
        )

    def _in_pipeline(self, original: Function, *args: Any, **kwargs: Any) -> None:
        with self._noise.in_pipeline.entered():
            original(*args, **kwargs)

    def _maker(self, make: Function) -> Any:
        if not callable(make) or callers.is_library(getattr(make, "__module__", None) or ""):
            return make
        stream = self._feeding.new_stream()

        def generator(*args: Any) -> Iterator[Any]:
            with streams.drawing_from(stream):
                batches = iter(make(*args))
            yield from drawn(batches, stream)

        return generator


def _one_at_a_time(original: Function, *args: Any, **kwargs: Any) -> Any:
    """Parallel calls would take their noise in any order."""
    if argument(original, "num_parallel_calls", args, kwargs) is None:
        return original(*args, **kwargs)
    given = inspect.signature(original).bind(*args, **kwargs).arguments
    return original(
        **{name: value for name, value in given.items() if name not in ("num_parallel_calls", "deterministic")}
    )
