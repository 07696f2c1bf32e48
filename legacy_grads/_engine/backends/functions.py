"""Makes and calls concrete functions, and asks for XLA."""

from __future__ import annotations

from typing import Any, Callable, ContextManager, Mapping, Sequence

import numpy as np
from numpy import ndarray

from ..._tensorflow.core import internal, release, tf


def concrete_function(trace: Callable[..., Any], specs: Sequence[Any], jit_compile: bool) -> Any:
    if not jit_compile or release(tf.__version__) >= (2, 5):
        options = {"jit_compile": True} if jit_compile else {}
        return tf.function(trace, autograph=False, **options).get_concrete_function(*specs)
    # These versions tell loops that they are for XLA in a call, but not in `get_concrete_function`.
    context = internal("ops.control_flow_ops").XLAControlFlowContext()
    context.Enter()
    try:
        return tf.function(trace, autograph=False, experimental_compile=True).get_concrete_function(*specs)
    finally:
        context.Exit()


def flat_call(function: Any, substitutes: Mapping[int, Any] = {}) -> Callable[[Sequence[Any]], list[Any]]:
    """Calls a concrete function past the binding of its arguments, which takes longer than a small model does.

    `substitutes` stand in for the tensors that it captured, by their ids.
    """
    captured = [substitutes.get(id(tensor), tensor) for tensor in function.captured_inputs]
    call, convert = function._call_flat, tf.constant
    return lambda values: call([convert(each) if type(each) is ndarray else each for each in values], captured)


def arrays_of(tensors: Sequence[Any], given: Sequence[ndarray]) -> list[ndarray]:
    return unshared([tensor._numpy() for tensor in tensors], given)


def unshared(computed: Sequence[ndarray], given: Sequence[ndarray]) -> list[ndarray]:
    """For large results that a call has just computed from `given`: it copies only those that share memory."""
    arrays: list[ndarray] = []
    for view in computed:
        is_own = view.flags.writeable and not any(np.may_share_memory(view, each) for each in (*given, *arrays))
        arrays.append(view if is_own else view.copy())
    return arrays


def xla_scope() -> ContextManager[Any]:
    """A session compiles the ops that are made inside, in clusters. It leaves out loop bodies, and what XLA lacks."""
    return internal("compiler.xla.jit").experimental_jit_scope()
