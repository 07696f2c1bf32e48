"""Makes and calls concrete functions, and asks for XLA."""

from __future__ import annotations

from typing import Any, Callable, ContextManager, Mapping, Sequence

from numpy import ndarray

from .tensorflow import internal, release, tf


def concrete_function(trace: Callable[..., Any], specs: Sequence[Any], jit_compile: bool) -> Any:
    name = "jit_compile" if release(tf.__version__) >= (2, 5) else "experimental_compile"
    return tf.function(trace, autograph=False, **({name: True} if jit_compile else {})).get_concrete_function(*specs)


def flat_call(function: Any, substitutes: Mapping[int, Any] = {}) -> Callable[[Sequence[Any]], list[Any]]:
    """Calls a concrete function past the binding of its arguments, which takes longer than a small model does.

    `substitutes` stand in for the tensors that it captured, by their ids.
    """
    captured = [substitutes.get(id(tensor), tensor) for tensor in function.captured_inputs]
    call, convert = function._call_flat, tf.constant
    return lambda values: call([convert(each) if type(each) is ndarray else each for each in values], captured)


def array_of(tensor: Any) -> Any:
    return tensor.numpy()


def xla_scope() -> ContextManager[Any]:
    """A session compiles the ops that are made inside."""
    return internal("compiler.xla.jit").experimental_jit_scope()
