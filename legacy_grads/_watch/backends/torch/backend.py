"""Follows the gradients that PyTorch takes of Keras's variables."""

from __future__ import annotations

import contextlib
import copy
import functools
import types
import zlib
from typing import Any, Callable, Iterator, Sequence

import keras
import numpy as np
import torch
from numpy import ndarray

from ...._compare.records.steps import INPUT
from ...._values import nest
from ...._values.batch import Spec
from ...._values.framework_types import Data, Function, Layer, Model, Tensor, Tensors, Variable
from ...._values.patching import Depth, argument, wrap
from ... import callers
from ...draws import Draws
from ...keras.layers import Layers
from ...keras.results import Results
from ...watched import Derivation
from ..backend import Backend
from ..noise import Noise
from ..weights import plain
from .steps import LateSteps, nodes_behind
from .weights import TorchWeights

_COMPILED = "the code as torch.compile compiles it"
# The kind of each one's noise; None where it is not shared.
_SAMPLERS = {
    **dict.fromkeys(("randn", "randn_like"), "normal"),
    **dict.fromkeys(("rand", "rand_like"), "uniform"),
    **dict.fromkeys(("normal", "bernoulli", "multinomial", "poisson", "randint", "randperm")),
}


class TorchBackend(Backend):
    weights: TorchWeights
    steps: LateSteps

    def __init__(self, layers: Layers) -> None:
        super().__init__(layers)
        self.weights = TorchWeights(layers)
        self.steps = LateSteps(self.weights)
        self.draws = Draws(self.steps)
        self._every: list[Variable] = []  # the optimizers' and the metrics' too
        self._in_backward = Depth()

    def install(self, results: Results) -> None:
        self._results = results
        torch.manual_seed(0)
        wrap(torch.autograd, "backward", self._backward)
        wrap(torch.autograd, "grad", self._grad)
        wrap(torch, "compile", self._compile)
        wrap(keras.Variable, "_initialize", self._note_variable)

    def _note_variable(self, original: Function, variable: Variable, value: Tensor) -> None:
        original(variable, value)
        self._every.append(variable)

    def _compile(self, original: Function, model: Function | None = None, **options: Any) -> Any:
        """Compiled code would not call back into Python."""
        self.unreached[_COMPILED] = None
        return (lambda function: function) if model is None else model

    def values_of(self, tensor: Tensor) -> ndarray | None:
        has_values = isinstance(tensor, torch.Tensor) and not tensor.is_meta and tensor.layout == torch.strided
        return plain(tensor) if has_values else None

    def called(self, function: Callable[..., Any], tensors: Sequence[Tensor] = (), like: Sequence[Spec] = ()) -> Any:
        results = function(*map(plain, tensors))
        return [
            keras.ops.convert_to_tensor(np.asarray(results[at], spec.dtype), spec.dtype) for at, spec in enumerate(like)
        ]

    def call_layer(self, layer: Layer, call: Callable[[], Tensors], args: Tensors, is_model: bool) -> Tensors:
        if self._in_backward:  # a layer that is computed again
            return call()
        self.steps.settle()
        arrays = self._results.arrays_in(args)
        self.steps.note_arrays(arrays)
        if not self.steps.has_calls:
            self.passes.begin(self.weights.variables)
        before = self.steps.statistics()
        outputs = call()
        is_result = is_model and not self._results.inner and self.steps.current is None
        is_result = is_result and not callers.is_called_by_a_model()
        self.steps.note_call(before, arrays, outputs, self._results.arrays_in(outputs) if is_result else [])
        return outputs

    def _backward(self, original: Function, *args: Any, **kwargs: Any) -> None:
        """It adds to each leaf's `grad`. What it adds is its gradient."""
        if self._in_backward or self.steps.is_off:
            return original(*args, **kwargs)
        targets = nest.leaves(argument(original, "tensors", args, kwargs))
        nodes = nodes_behind(targets)
        leaves = [node.variable for node in nodes if hasattr(node, "variable")]
        earlier = [leaf.grad for leaf in leaves]
        for leaf in leaves:
            leaf.grad = None
        try:
            with self._in_backward.entered():
                original(*args, **kwargs)
            found = [leaf.grad for leaf in leaves]
        finally:
            for leaf, old in zip(leaves, earlier):
                leaf.grad = leaf.grad if old is None else old if leaf.grad is None else old.add_(leaf.grad)
        return self._report(targets, argument(original, "grad_tensors", args, kwargs), nodes, leaves, found)

    def _grad(self, original: Function, *args: Any, **kwargs: Any) -> Any:
        if self._in_backward or self.steps.is_off:
            return original(*args, **kwargs)
        targets, sources, seeds, is_nested = (
            argument(original, name, args, kwargs) for name in ("outputs", "inputs", "grad_outputs", "create_graph")
        )
        with self._in_backward.entered():
            gradients = original(*args, **kwargs)
        sources = nest.leaves(sources)
        if not is_nested or all(map(self.weights.key_of_tensor, sources)):  # else it is part of a loss, as a penalty is
            self._report(nest.leaves(targets), seeds, nodes_behind(nest.leaves(targets)), sources, gradients)
        return gradients

    def _report(
        self,
        targets: list[Tensor],
        seeds: Tensors,
        nodes: list[Any],
        sources: list[Tensor],
        gradients: Sequence[Tensor],
    ) -> None:
        self.steps.begin_before(nodes)
        scale = self.loss_scales.of_loss(targets)
        factor = 1.0 if scale is None else float(scale)
        found = {
            self._key_of(source) or f"{INPUT}{at}": plain(gradient.to_dense()) / factor
            for at, (source, gradient) in enumerate(zip(sources, gradients))
            if gradient is not None
        }
        loss = None if nest.leaves(seeds) else sum(float(each.detach().double().sum()) for each in targets) / factor
        self.steps.derived(Derivation(loss, dict(found), [], self.passes.if_new(self.passes.taken(), found)))

    def _key_of(self, source: Tensor) -> str | None:
        """A parameter that the program has made without Keras is a weight from here on."""
        key = self.weights.key_of_tensor(source)
        if key is None and isinstance(source, torch.nn.Parameter):
            key = self.weights.add(
                types.SimpleNamespace(name="Variable", shape=source.shape, trainable=True, _value=source)
            )
            self.steps.take_in(is_initial=False)
        return key

    def make_train_function(self, model: Model, make: Callable[[], Any]) -> Any:
        return make()

    def prepare(self, model: Model, state: Sequence[Any]) -> None:
        """Its weights are always in its variables."""

    def train(self, train_step: Function, model: Model, state: Sequence[Any], data: Data) -> Any:
        with torch.set_grad_enabled(torch.is_grad_enabled() or bool(self.steps.paused)):
            return train_step(model, *state, data)

    @contextlib.contextmanager
    def restored(self) -> Iterator[None]:
        tensors = [each._value for each in self._every if not each._value.is_meta]
        kept = [(each.detach().clone(), each.grad) for each in tensors]
        for tensor in tensors:
            tensor.grad = None
        try:
            yield
        finally:
            for tensor, (value, gradient) in zip(tensors, kept):
                tensor.data.copy_(value)
                tensor.grad = gradient

    def skip(self, state: Sequence[Any], last: Any) -> Any:
        return copy.copy(last)

    def advance(self, model: Model, counter: Variable, count: int) -> None:
        counter.assign_add(count)

    def number_in(self, variable: Variable) -> float:
        return float(plain(variable))


create = TorchBackend


def share_noise(noise: Noise, backend: TorchBackend) -> None:
    """For the program's own calls of PyTorch's random ops."""

    def draw(kind: str | None, original: Function, *args: Any, **kwargs: Any) -> Tensor:
        generator = kwargs.get("generator") or torch.default_generator
        state = generator.get_state()
        own = original(*args, **kwargs)
        is_the_programs = callers.is_the_programs(callers.caller().f_code.co_filename)
        if backend.steps.is_off or own.is_meta or torch.equal(state, generator.get_state()):
            return own
        if kind is not None and is_the_programs:
            key = torch.tensor([zlib.crc32(state.numpy().tobytes()) >> 1, 0])
            own.data.copy_(noise.draw(kind, key, own.shape, own.dtype))
        elif is_the_programs or original.__name__.startswith("dropout"):
            noise.unshared.add(f"torch.{original.__name__}")
        return own

    for name, kind in _SAMPLERS.items():
        wrap(torch, name, functools.partial(draw, kind))
    wrap(torch.nn.functional, "dropout", functools.partial(draw, None))
