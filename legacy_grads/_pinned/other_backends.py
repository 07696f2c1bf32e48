"""The steps of a pinned model on PyTorch and on JAX."""

from __future__ import annotations

import importlib
from typing import Any, Callable, Sequence

from .._keras import private
from .._values import nest
from .._values.framework_types import Data, Function, Model, Tensor, Variable
from .._values.patching import patched
from . import keras3

keras = keras3.load()


def differentiated(function: Callable[[], tuple[Tensor, Any]], weights: Sequence[Variable]) -> tuple[list[Any], Any]:
    """The function gives a loss, and a function that gives logs. Returns the gradients, and the logs."""
    if keras.backend.backend() == "torch":
        values = [weight.value for weight in weights]
        frozen = [value.requires_grad_() for value in values if not value.requires_grad]  # since it was compiled
        loss, measure = function()
        gradients = importlib.import_module("torch").autograd.grad(loss, values, allow_unused=True) if values else ()
        for value in frozen:
            value.requires_grad_(False)
        return list(gradients), measure()
    outer = keras3.stateless_scope()

    def pure(values: Sequence[Tensor]) -> Any:
        with keras.StatelessScope([*outer.pairs(), *zip(weights, values)], collect_losses=True) as scope:
            loss, measure = function()
            logs = measure()
        return loss, (logs, [scope.get_current_value(variable) for variable in outer.variables])

    gradients, (logs, after) = importlib.import_module("jax").grad(pure, has_aux=True)([each.value for each in weights])
    for variable, value in zip(outer.variables, after):
        variable.assign(value)
    return gradients, logs


class _Scope(keras.StatelessScope):  # type: ignore[misc,name-defined]
    """It knows its variables, which Keras's own keeps only by their ids."""

    def __init__(self, groups: Sequence[Sequence[Variable]], state: Sequence[Sequence[Tensor]]) -> None:
        self.variables = [variable for group in groups for variable in group]
        super().__init__(list(zip(self.variables, (value for group in state for value in group))), collect_losses=True)

    def pairs(self) -> list[tuple[Variable, Tensor]]:
        return [(variable, self.get_current_value(variable)) for variable in self.variables]


def _groups(model: Model) -> list[list[Variable]]:
    """The state of a step on JAX, in Keras's order."""
    others = [variable for metric in model.get_objective().metrics for variable in metric.variables]
    others += [variable for layer in model._flatten_layers() for variable in private.kept_beside_weights(layer)]
    return [model.trainable_variables, model.non_trainable_variables, model.optimizer.variables, others]


def stateless(model: Model, step: Function, state: Any, data: Data) -> tuple[Any, Any]:
    """On JAX a step is given the variables' values, and returns the new ones."""
    groups = _groups(model)
    with _Scope(groups, state) as scope:
        logs = step(data)
    return logs, tuple([scope.get_current_value(variable) for variable in group] for group in groups)


def on_next_batch(model: Model, step: Function, prepare: Function) -> Function:
    is_jax = keras.backend.backend() == "jax"
    run = importlib.import_module("jax").jit(step) if is_jax and model.jit_compile and not model.run_eagerly else step

    def on_batch(batches: Any) -> Any:
        data = nest.map_leaves(_as_tensor, next(batches))
        prepare(keras.utils.unpack_x_y_sample_weight(data)[0])
        if not is_jax:
            return run(data)
        groups = _groups(model)
        with patched(model, "_jax_state_synced", False):
            logs, state = run(tuple([variable.value for variable in group] for group in groups), data)
        for group, values in zip(groups, state):
            for variable, value in zip(group, values):
                variable.assign(value)
        return logs

    return on_batch


def _as_tensor(array: Data) -> Tensor:
    return keras.ops.convert_to_tensor(array, keras.config.floatx() if array.dtype == "float64" else None)
