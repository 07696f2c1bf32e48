"""Follows a model's `train_step`, and the functions that the program compiles."""

from __future__ import annotations

import contextlib
import functools
import inspect
from typing import Any, Callable, ContextManager, Sequence

import jax
import keras
from keras.src.backend.common.symbolic_scope import in_symbolic_scope
from numpy import ndarray

from ...._compare.records.evaluations import CALL, FUNCTION
from ...._keras.families import is_stock
from ...._values.batch import Spec
from ...._values.framework_types import Data, DType, Function, Layer, Model, Shape, Tensor, Tensors, Variable
from ...._values.patching import disguised, patched, wrap
from ....errors import ModelError
from ... import callers
from ...draws import Draws
from ...keras.layers import Layers
from ...keras.results import Results
from ...steps import Steps
from ..backend import Backend
from ..noise import Noise
from . import calls
from .gradients import Gradients
from .weights import JaxWeights

_DRAW_NOTHING = ("split", "fold_in", "clone", "key_data", "key_impl")


class JaxBackend(Backend):
    weights: JaxWeights

    def __init__(self, layers: Layers) -> None:
        super().__init__(layers)
        self.weights = JaxWeights(layers)
        self.steps = Steps(self.weights)
        self.draws = Draws(self.steps)
        self._gradients = Gradients(self)
        self._compiled: dict[int, dict[Function, Function]] = {}  # for each model that Keras would compile, by its id
        self._held: dict[int, tuple[list[Tensor], int]] = {}  # by an optimizer's variable's id: its place in the state

    def install(self, results: Results) -> None:
        self._results, self._plain_jit = results, jax.jit
        jax.config.update("jax_cpu_enable_async_dispatch", False)  # a step must be over when its call returns
        self._gradients.install()
        # To compute again in the backward pass changes no number, and would draw again.
        calls.wrap_for_program(jax, {"jit": self._jit, "checkpoint": lambda original, fun, **options: fun})
        wrap(keras.Variable, "_direct_assign", self.weights.assign)

    def values_of(self, tensor: Tensor) -> ndarray | None:
        has_values = isinstance(tensor, jax.Array) and not calls.is_tracer(tensor) and not tensor.is_deleted()
        is_key = has_values and jax.dtypes.issubdtype(tensor.dtype, jax.dtypes.prng_key)
        return calls.as_array(tensor) if has_values and not is_key else None

    def called(self, function: Callable[..., Any], tensors: Sequence[Tensor] = (), like: Sequence[Spec] = ()) -> Any:
        return calls.called(function, tensors, like, self.called_back)

    @property
    def is_traced(self) -> bool:
        return self._gradients.running is not None or calls.is_compiling()

    def call_layer(self, layer: Layer, call: Callable[[], Tensors], args: Tensors, is_model: bool) -> Tensors:
        if calls.is_compiling():
            return call()
        if self._gradients.running is not None:
            self.steps.note_arrays(self._results.arrays_in(args))
            return call()
        self.steps.settle()
        self.steps.note_arrays(self._results.arrays_in(args))
        outputs = call()
        if is_model and not self._results.inner:
            self._results.of_call(CALL, args, outputs)
        return outputs

    def _jit(self, original: Function, *args: Any, **options: Any) -> Any:
        if not callers.is_the_programs(callers.caller().f_code.co_filename):
            return original(*args, **options)
        if not args:
            return lambda function: self._watched(function, original(function, **options))
        return self._watched(args[0], original(*args, **options))

    def _watched(self, function: Function, compiled: Any) -> Function:
        def call(*args: Any, **kwargs: Any) -> Any:
            if self.is_traced:  # inside the function's own trace, its arguments would be other tensors
                return function(*args, **kwargs)
            if self.steps.is_off:
                return compiled(*args, **kwargs)
            given = self._results.arrays_in(jax.tree.leaves((args, kwargs)))
            shapes = {weight.shape for weight in self.weights.live.values()}
            data = [array for array in given if array.shape not in shapes and array.size > 2]  # less a seed's state
            if data:
                self.steps.settle()
                self.steps.note_arrays(data)
            closed = self.steps.closed
            with self.steps.call():
                result = self._run(compiled, *args, **kwargs)
            if self.steps.closed == closed and not self._results.inner:
                self._results.of_call(FUNCTION, data, jax.tree.leaves(result))
            return result

        vars(disguised(function, call)).update(
            lower=compiled.lower, trace=compiled.trace, eval_shape=compiled.eval_shape
        )
        return call

    def _run(self, compiled: Function, *args: Any, **kwargs: Any) -> Any:
        self.draws.next_call()
        result = jax.block_until_ready(compiled(*args, **kwargs))
        jax.effects_barrier()
        return result

    def make_train_function(self, model: Model, make: Callable[[], Any]) -> Any:
        """We compile `train_step` ourselves, so that each batch passes through Python."""
        before, is_compiled = model.train_function, model.jit_compile and not model.run_eagerly
        with patched(model, "_jit_compile", False):
            made = make()
        if model.train_function is not before:
            self._compiled.pop(id(model), None)
            if is_compiled:
                self._compiled[id(model)] = {}
        return made

    def prepare(self, model: Model, state: Sequence[Any]) -> None:
        if self.is_traced:
            raise ModelError(
                f"train_step is called from compiled code at {callers.program_line()}, which legacy-grads cannot "
                "follow. For the comparison, leave that jax.jit out, or train by `fit`."
            )
        self.steps.settle()
        self._with_our_weights(model, state[0])
        self._hold(model, state[0])

    def train(self, train_step: Function, model: Model, state: Sequence[Any], data: Data) -> Any:
        function: Function = functools.partial(train_step, model)
        if id(model) in self._compiled:
            function = self._compiled[id(model)].setdefault(train_step, self._plain_jit(function))
        with self._gradients.has_our_weights.entered() if is_stock(train_step) else contextlib.nullcontext():
            # A step that is taken again has its old state, and must start from the weights that were just written.
            exchange = self.weights.ours_for if self.steps.paused else None
            logs, after = self._run(function, self._with_our_weights(model, state[0], exchange), data)
        self._with_our_weights(model, after)
        if not self.steps.paused:
            after = tuple(map(list, after))
            self._hold(model, after)
        return logs, after

    def _with_our_weights(
        self, model: Model, state: Sequence[Sequence[Tensor]], exchange: Function | None = None
    ) -> Any:
        """By default it also takes note of the program's."""
        variables = model.trainable_variables, model.non_trainable_variables
        exchanged = [list(map(exchange or self.weights.exchanged, *pair)) for pair in zip(variables, state)]
        return (*exchanged, *map(list, state[len(variables) :]))

    def _hold(self, model: Model, state: Any) -> None:
        variables = model.optimizer.variables if model.optimizer is not None else ()
        self._held.update((id(variable), (state[2], at)) for at, variable in enumerate(variables))

    def restored(self) -> ContextManager[None]:
        return self.weights.restored()

    def skip(self, state: Sequence[Any], last: Any) -> Any:
        return dict(last[0]), state[0]

    def advance(self, model: Model, counter: Variable, count: int) -> None:
        if model._jax_state_synced or id(counter) not in self._held:
            counter.assign_add(count)
        else:
            values, at = self._held[id(counter)]
            values[at] = values[at] + count

    def number_in(self, variable: Variable) -> float:
        if variable._value is not None:
            return float(variable._value)
        values, at = self._held[id(variable)]  # `fit` has taken it out
        return float(values[at])

    def evaluating(self) -> ContextManager[None]:
        return self._gradients.has_our_weights.entered()

    def hand_over(self) -> None:
        if not self.called_back:
            self.weights.bring_home()


create = JaxBackend


def share_noise(noise: Noise, backend: JaxBackend) -> None:
    """For the program's own calls of `jax.random`."""

    def normal(key: Tensor, shape: Shape = (), dtype: DType = None) -> Tensor:
        return noise.draw("normal", key, shape, dtype)

    def uniform(key: Tensor, shape: Shape = (), dtype: DType = None, minval: Tensor = 0, maxval: Tensor = 1) -> Tensor:
        return noise.uniform(key, shape, minval, maxval, dtype)

    def bernoulli(key: Tensor, p: Tensor = 0.5, shape: Shape = None) -> Tensor:
        return noise.draw("uniform", key, jax.numpy.shape(p) if shape is None else shape, None) >= 1 - p

    def randint(key: Tensor, shape: Shape, minval: Tensor, maxval: Tensor, dtype: DType = "int32") -> Tensor:
        return noise.randint(key, shape, minval, maxval, dtype)

    stand_ins: dict[str, Function] = {"normal": normal, "uniform": uniform, "bernoulli": bernoulli, "randint": randint}

    def draw(original: Function, *args: Any, **kwargs: Any) -> Tensor:
        if in_symbolic_scope() or backend.steps.is_off:
            return original(*args, **kwargs)
        if original.__name__ in stand_ins:
            return stand_ins[original.__name__](*args, **kwargs)
        if backend.is_traced:
            noise.unshared.add(f"jax.random.{original.__name__}")
        return original(*args, **kwargs)

    functions = {name: each for name, each in vars(jax.random).items() if inspect.isfunction(each)}
    samplers = [name for name, each in functions.items() if "key" in inspect.signature(each).parameters]
    calls.wrap_for_program(jax.random, {name: draw for name in samplers if name not in _DRAW_NOTHING})
