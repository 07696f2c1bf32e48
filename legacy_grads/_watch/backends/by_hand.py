"""Ends a step whose variables belong to no layer. No call of a layer then shows that the next pass begins."""

from __future__ import annotations

import sys

import keras

from ..._values.framework_types import Function, Tensor, Variable
from ..._values.patching import wrap
from .. import callers
from .backend import Backend


def install(backend: Backend) -> None:
    """It ends when all that got a gradient have been assigned, and the program takes the `value` of one."""
    steps, weights, read = backend.steps, backend.weights, keras.Variable.value.fget
    assigned: dict[str | None, object] = {}  # the step in which each weight last was

    def assign(original: Function, variable: Variable, *args: Tensor, **kwargs: Tensor) -> Tensor:
        assigned[weights.key_of(variable)] = steps.current
        return original(variable, *args, **kwargs)

    def value(variable: Variable) -> Tensor:
        step, key = steps.current, weights.key_of(variable)
        is_bare = key in weights.live and not weights.live[key].layer
        if step is not None and is_bare and callers.is_the_programs(sys._getframe(1).f_code.co_filename):
            derived = {key for each in step.derivations for key in each.gradients if key in weights.live}
            if derived and not steps.is_off and all(assigned.get(key) is step for key in derived):
                steps.settle()
        return read(variable)

    wrap(keras.Variable, "_direct_assign", assign)
    keras.Variable.value = property(value)
