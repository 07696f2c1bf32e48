"""TensorFlow itself: imported on first use, with the few internals that have no public name."""

from __future__ import annotations

import contextlib
import functools
import importlib
import re
import sys
from typing import Any, Callable, ContextManager, Iterator, Sequence

from .._values.framework_types import Graph, Operation, Tensor, Variable
from ..errors import StackError


def release(version: str) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", version)[:2])


def require_supported(version: str) -> None:
    if release(version) < (1, 15):
        raise StackError(
            f"TensorFlow {version} is older than 1.15, the first that legacy-grads supports. "
            "TF 1 code runs unchanged on it: pip install tensorflow==1.15.5 (on Python 3.7)."
        )


@functools.lru_cache(maxsize=None)
def load() -> Any:
    try:
        module = importlib.import_module("tensorflow")
        module = vars(module).get("__wrapped__", module)  # under enable_legacy, the real one
        version = module.__version__
    except Exception as error:  # a broken install raises anything from TypeError to OSError
        if isinstance(error, ModuleNotFoundError) and error.name == "tensorflow":
            raise StackError("TensorFlow is not installed. Install it with: pip install tensorflow tf-keras") from None
        raise StackError(f"TensorFlow fails to import ({error}). Reinstall it in a fresh environment.") from error
    require_supported(version)
    return module


class _Lazy:
    def __getattr__(self, name: str) -> Any:
        value = getattr(load(), name)
        if name in ("Variable", "Tensor", "executing_eagerly"):  # often used, and nobody replaces them
            setattr(self, name, value)
        return value


tf: Any = _Lazy()


@functools.lru_cache(maxsize=None)
def internal(name: str) -> Any:
    load()
    return importlib.import_module("tensorflow.python." + name)


def process_mode() -> str:
    return "eager" if internal("framework.ops").executing_eagerly_outside_functions() else "graph"


def inside_function() -> bool:
    return not tf.executing_eagerly() and tf.compat.v1.get_default_graph().building_function


def entered(graph: Graph) -> ContextManager[Any]:
    """Makes `graph` current, or eager execution if it is None."""
    return internal("eager.context").eager_mode() if graph is None else graph.as_default()


def is_symbolic(value: object) -> bool:
    is_tensor = "tensorflow" in sys.modules and isinstance(value, tf.Tensor)
    return is_tensor and not isinstance(value, internal("framework.ops").EagerTensor)


@functools.lru_cache(maxsize=None)
def eager_tensor_class() -> type:
    return internal("framework.ops").EagerTensor


def is_distributed(value: object) -> bool:
    """Whether this is a variable with a copy on each replica. In TF 1.15 it is no `tf.Variable`."""
    return hasattr(type(value), "distribute_strategy") and hasattr(type(value), "values")


def copies_of(variable: Variable) -> Sequence[Any]:
    """Its copy on each local replica, or else itself alone."""
    return variable.values if is_distributed(variable) else [variable]


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or type(error).__name__ == "ResourceExhaustedError"


def graph_of(value: object) -> Any:
    """The graph that holds a variable or tensor; None for an eager one."""
    value = copies_of(value)[0]
    tensor = getattr(value, "handle", value)
    if isinstance(tensor, tf.Variable) or is_symbolic(tensor):
        return None if tensor.graph.building_function else tensor.graph
    return None


@contextlib.contextmanager
def variable_checks_lifted() -> Iterator[None]:
    """Lets a trace make the private metrics that a loss or `add_metric` needs. `tf.function` would trace again."""
    with tf.init_scope():
        graphs = [tf.compat.v1.get_default_graph()]
    graphs.append(tf.compat.v1.get_default_graph())
    creators = [graph._variable_creator_stack for graph in graphs]
    for graph in graphs:
        graph._variable_creator_stack = []
    try:
        yield
    finally:
        for graph, stack in zip(graphs, creators):
            graph._variable_creator_stack = stack


def autograph_allowed() -> ContextManager[Any]:
    """Lets Keras convert the Python control flow in users' layers, as it does in `fit`."""
    context = internal("autograph.core.ag_ctx")
    return context.ControlStatusCtx(status=context.Status.ENABLED)


def functions_run_eagerly() -> bool:
    return _eagerness_reader()()


@functools.lru_cache(maxsize=None)
def _eagerness_reader() -> Callable[[], bool]:
    old = internal("eager.def_function")
    return getattr(tf.config, "functions_run_eagerly", None) or (lambda: old.RUN_FUNCTIONS_EAGERLY)


@contextlib.contextmanager
def functions_are_inlined(inlined: bool) -> Iterator[None]:
    """Sets whether a `tf.function` runs its Python, so that the layers it calls can be seen."""
    before = functions_run_eagerly()
    switch = getattr(tf.config, "run_functions_eagerly", None) or tf.config.experimental_run_functions_eagerly
    switch(inlined)
    try:
        yield
    finally:
        switch(before)


@contextlib.contextmanager
def tf1_control_flow() -> Iterator[None]:
    """Inside, loops and branches are built as in TF 1. The gradient of such a loop needs that."""
    module = internal("ops.control_flow_util")
    before, module.ENABLE_CONTROL_FLOW_V2 = module.ENABLE_CONTROL_FLOW_V2, False
    try:
        yield
    finally:
        module.ENABLE_CONTROL_FLOW_V2 = before


def copy_handle_data(source: Tensor, target: Tensor) -> None:
    """Carries over the shapes behind a variable's handle or a tensor list."""
    module = "ops.handle_data_util" if release(tf.__version__) >= (2, 5) else "ops.custom_gradient"
    internal(module).copy_handle_data(source, target)


def graph_store(graph: Graph) -> dict[Any, Any]:
    """A dict that lives exactly as long as the graph, and may refer to it."""
    if not hasattr(graph, "_legacy_grads"):
        graph._legacy_grads = {}
    return graph._legacy_grads


def inside_xla() -> bool:
    return not tf.executing_eagerly() and internal("ops.control_flow_util").GraphOrParentsInXlaContext(
        tf.compat.v1.get_default_graph()
    )


def branches_of(op: Operation) -> list[Any]:
    """The graphs of a TF 2 `cond`."""
    module = internal("ops.cond_v2")
    return list((getattr(module, "get_func_graphs", None) or module._get_func_graphs)(op))


def without_autocast(variable: Variable) -> Any:
    """The variable inside Keras 2's mixed-precision wrapper."""
    return variable._variable if "AutoCast" in type(variable).__name__ else variable
