"""Makes a function of tensors work on symbols too. It runs at once if it can, and is a new step otherwise."""

from __future__ import annotations

import functools
import operator
import sys
from typing import Any, Callable, Sequence, TypeVar, cast

import numpy as np

from .._keras.families import default_family
from .._keras.layer_tree import is_variable
from .._keras.process import is_on_tensorflow
from .._keras.state import host_seeds_preserved
from .._tensorflow.core import is_symbolic, tf
from .._values import nest
from .._values.framework_types import DType, Tensor
from .._values.patching import disguised
from ..errors import RequestError, StackError
from . import passes
from .by_version.nodes import NodeAccess, in_package, is_keras_shape_inference, is_keras_tensor, nodes_of
from .by_version.patches import OPERATORS, is_taping
from .evaluation import Evaluation, Rehearsal, ShapeRun, running, scratch_graph
from .steps import SymbolicStep, in_order, is_plain_eager, is_symbol, origin_of, set_origin

_Function = TypeVar("_Function", bound=Callable[..., Any])


def is_running() -> bool:
    """Whether values are wanted here, not expressions: in a trace, in a layer, or under a tape."""
    return not tf.executing_eagerly() or running() is not None or passes.in_a_layer() or is_taping()


def lifted(function: _Function) -> _Function:
    on_tensors = _reading_variables(function)

    def call(*args: Any, **kwargs: Any) -> Any:
        return apply(SymbolicStep(on_tensors, args, kwargs)) if is_on_tensorflow() else function(*args, **kwargs)

    return cast(_Function, disguised(function, call))


def _reading_variables(function: Callable[..., Any]) -> Callable[..., Any]:
    def run(*args: Any, **kwargs: Any) -> Any:
        args, kwargs = nest.map_leaves(lambda x: tf.convert_to_tensor(x) if is_variable(x) else x, (args, kwargs))
        return function(*args, **kwargs)

    return run


def apply(step: SymbolicStep) -> Any:
    evaluation = evaluation_now(step)
    if evaluation is None:
        with tf.init_scope():
            return postponed(step)
    args, kwargs = evaluation.resolved((step.args, step.kwargs))
    assert step.run is not None
    result = step.run(*args, **kwargs)
    if step.effect is not None:
        step.effect(*args)
    return result


def evaluation_now(step: SymbolicStep) -> Evaluation | None:
    """What to run the step in, if it is to run at once."""
    leaves, symbols = step.leaves(), step.inputs()
    if not is_running():
        is_eager_code = any(map(is_plain_eager, leaves)) and not any(map(is_keras_tensor, symbols))
        return Evaluation() if is_eager_code else None
    evaluation = passes.evaluation_for(symbols) if symbols else Evaluation()
    if evaluation is not None or not any(map(is_symbolic, leaves)):
        return evaluation
    if is_keras_shape_inference(tf.compat.v1.get_default_graph()):
        return Rehearsal()
    raise RequestError(
        "A loss or a layer uses a symbolic tensor that the running model does not compute from its inputs. "
        "Make its placeholder an input of the model."
    )


def postponed(step: SymbolicStep) -> Any:
    """Symbols for the results of the step, in their structure."""
    step.args, step.kwargs = with_arrays_copied((step.args, step.kwargs))
    with scratch_graph(), host_seeds_preserved():
        sketch = ShapeRun()
        result = sketch.result_of(step)
        specs = [_spec(leaf) for leaf in nest.flatten(result)]
    given = set(map(id, step.inputs()))
    step.needs += {id(symbol): symbol for symbol in sketch.asked if id(symbol) not in given}.values()
    return nest.pack(result, symbols_for(step, specs))


def with_arrays_copied(arguments: Any) -> Any:
    """A graph holds its constants, whatever later happens to the arrays."""
    return nest.map_leaves(lambda leaf: leaf.copy() if isinstance(leaf, np.ndarray) else leaf, arguments)


def _spec(value: object) -> Any:
    if isinstance(value, tf.SparseTensor):
        raise RequestError("A sparse tensor cannot be symbolic here. Compute it inside a layer or a loss.")
    return None if value is None else tf.TensorSpec.from_tensor(tf.convert_to_tensor(value))


def symbols_for(step: SymbolicStep, specs: Sequence[Any]) -> list[Any]:
    """A symbol for each result of a step: KerasTensors if it depends on one, so that layers take them."""
    positions = [position for position, spec in enumerate(specs) if spec is not None]
    inputs = list(filter(is_keras_tensor, step.inputs()))
    if inputs:

        def run_in_a_model(values: Sequence[Any]) -> list[Any]:
            evaluation = Evaluation(passes.learning_phase_here(), dict(zip(map(origin_of, inputs), values)))
            outputs = nest.flatten(evaluation.result_of(step))
            return [outputs[position] for position in positions]

        nodes = nodes_of(inputs[0])
        assert nodes is not None
        made = nodes.connect(run_in_a_model, inputs, [specs[position] for position in positions])
    else:
        made = [Deferred(specs[position]) for position in positions]
    symbols = {at: set_origin(symbol, step, at, specs[at]) for at, symbol in zip(positions, made)}
    return [symbols.get(position) for position in range(len(specs))]


def likely_keras() -> NodeAccess:
    """The Keras for a new placeholder: the one that was used last."""
    if passes.KERASES:
        return passes.KERASES[-1]
    family = default_family()
    if "tf_keras" not in sys.modules and family is None:
        raise StackError("Keras is not installed. Install it with: pip install keras")
    return in_package("tf_keras.src" if "tf_keras" in sys.modules or family is None else family.package)


def operate(name: str, first: Tensor, *others: Any) -> Any:
    return apply(operator_step(name, first, *others))


def operator_step(name: str, first: Tensor, *others: Any) -> SymbolicStep:
    """`first.__add__(other)` and its like, by TensorFlow's rules."""
    if name == "__getitem__":
        return SymbolicStep(_reading_variables(_sliced), (first, _opened(others[0])))
    if name.startswith("__r"):
        return SymbolicStep(_reading_variables(getattr(operator, "__" + name[3:])), (*others, first))
    return SymbolicStep(_reading_variables(getattr(operator, name)), (first, *others))


def _opened(key: object) -> list[Any]:
    """An index with dicts for slices, so that the symbols in them can be found."""
    parts = key if isinstance(key, (tuple, list)) else [key]
    return [{"slice": [x.start, x.stop, x.step]} if isinstance(x, slice) else x for x in parts]


def _sliced(tensor: Tensor, key: list[Any]) -> Any:
    parts = tuple(slice(*part["slice"]) if isinstance(part, dict) else part for part in key)
    return tensor[parts[0] if len(parts) == 1 else parts]  # a mask works only alone


def with_operators(cls: type) -> Any:
    def method(name: str) -> Callable[..., Any]:
        return disguised(operate, lambda *operands: operate(name, *operands))

    for name in OPERATORS:
        setattr(cls, name, method(name))
    return cls


@with_operators
class Deferred:
    """An expression of variables and constants alone. It is computed anew wherever its value is needed."""

    __array_priority__ = 100

    def __init__(self, spec: Any) -> None:
        self.shape, self.dtype = spec.shape, spec.dtype
        _register_conversion()

    def get_shape(self) -> Any:
        return self.shape

    def __tf_tensor__(self, dtype: DType = None, name: str | None = None) -> Any:
        if tf.executing_eagerly() and any(origin_of(each).step.takes_gradients for each in in_order([self])):
            value = tf.function(lambda: Evaluation().resolved(self), autograph=False)()
        else:
            value = (passes.evaluation_for([self]) or Evaluation()).resolved(self)
        return tf.convert_to_tensor(value, dtype, name=name)

    def numpy(self) -> Any:
        return self.__tf_tensor__().numpy()

    def __array__(self, dtype: DType = None, copy: Any = None) -> Any:
        return np.asarray(self.numpy(), dtype)

    def __float__(self) -> float:
        return float(self.numpy())

    def __bool__(self) -> bool:
        return bool(self.numpy())

    def __iter__(self) -> Any:
        return (operate("__getitem__", self, row) for row in range(self.shape[0]))

    def __repr__(self) -> str:
        return f"<expression of shape {self.shape} and dtype {self.dtype.name}; K.eval gives its value>"


@functools.lru_cache(maxsize=None)
def _register_conversion() -> None:
    def convert(value: Deferred, dtype: DType = None, name: str | None = None, as_ref: bool = False) -> Any:
        return value.__tf_tensor__(dtype, name)

    tf.register_tensor_conversion_function(Deferred, convert)


def is_tensor(x: Tensor) -> bool:
    return is_symbol(x) or is_variable(x) or tf.is_tensor(x)
