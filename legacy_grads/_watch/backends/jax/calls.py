"""Calls Python from eager code or from inside compiled code, at that very point of the program."""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any, Callable, Mapping, Sequence

import jax
import numpy as np
from jax.experimental import io_callback
from numpy import ndarray

from ...._values.batch import Spec
from ...._values.framework_types import Tensor
from ...._values.patching import Around, Depth, wrapped
from ....errors import ModelError
from ... import callers


def is_tracer(value: object) -> bool:
    return isinstance(value, jax.core.Tracer)


def is_compiling() -> bool:
    """Whether ops are being gathered, as under `jax.jit` or in a loop of `jax.lax`, and do not run yet."""
    return is_tracer(jax.lax.neg(0))


def called(function: Callable[..., Any], tensors: Sequence[Tensor], like: Sequence[Spec], called_back: Depth) -> Any:
    """Nothing that passes through has a gradient."""
    tensors = [jax.lax.stop_gradient(_untyped(each)) for each in tensors]
    specs = [jax.ShapeDtypeStruct(spec.shape, jax.dtypes.canonicalize_dtype(spec.dtype)) for spec in like]

    def run(*values: Tensor) -> list[ndarray]:
        results = function(*map(as_array, values))
        return [np.asarray(results[at], spec.dtype) for at, spec in enumerate(specs)]

    def call_back(*values: Tensor) -> list[ndarray]:
        with called_back.entered():
            return run(*values)

    known = [each.to_concrete_value() if is_tracer(each) else each for each in tensors]
    if not is_compiling() and all(each is not None for each in known):
        return list(map(jax.numpy.asarray, run(*known)))
    try:
        return io_callback(call_back, specs, *tensors, ordered=True)
    except ValueError as error:
        raise ModelError(
            f"Gradients or random numbers are taken under jax.vmap or jax.pmap, at {callers.program_line()}, which "
            "legacy-grads cannot follow. For the comparison, take them for the whole batch, or in a loop."
        ) from error


def as_array(value: Tensor) -> ndarray:
    array = np.array(value)
    return array.astype(np.float32) if array.dtype.kind == "V" else array


def _untyped(value: Tensor) -> Tensor:
    is_key = jax.dtypes.issubdtype(getattr(value, "dtype", float), jax.dtypes.prng_key)
    return jax.random.key_data(value) if is_key else value


def wrap_for_program(module: ModuleType, arounds: Mapping[str, Around]) -> None:
    """Also where the program has imported these functions by name, before it imported Keras."""
    wrappers = {id(getattr(module, name)): wrapped(getattr(module, name), around) for name, around in arounds.items()}
    loaded = [each for each in list(sys.modules.values()) if type(each) is ModuleType]
    for holder in (module, *(each for each in loaded if callers.is_the_programs(vars(each).get("__file__") or "<"))):
        vars(holder).update(
            {name: wrappers[id(value)] for name, value in vars(holder).items() if id(value) in wrappers}
        )
