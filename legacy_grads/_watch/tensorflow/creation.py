"""Sees each variable being made."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._tensorflow.core import eager_tensor_class
from ..._values.framework_types import Function, Variable
from ..._values.patching import Depth, wrap
from ..draws import Draws
from ..keras.weights import is_being_made_a_weight
from ..steps import Steps
from .variables import Variables, handle_of


class Creation:
    def __init__(self, steps: Steps, variables: Variables, draws: Draws) -> None:
        self._steps = steps
        self._variables = variables
        self._draws = draws
        self._covered: set[type] = set()
        self._in_keras_variable = Depth()

    def cover(self, cls: type) -> None:
        is_tensorflows = cls.__name__ in ("ResourceVariable", "RefVariable", "UnliftedInitializerVariable")
        if cls not in self._covered and (is_tensorflows or "_deferred_initialize" in vars(cls)):
            self._covered.add(cls)
            wrap(cls, "__init__", self._tf_variable if is_tensorflows else self._keras_variable)
            wrap(cls, "_deferred_initialize", self._deferred)

    def _tf_variable(self, original: Function, variable: Variable, *args: Any, **kwargs: Any) -> None:
        original(variable, *args, **kwargs)
        self._variables.every[id(handle_of(variable))] = variable
        if isinstance(kwargs.get("initial_value", args[0] if args else None), eager_tensor_class()):
            self._draws.forget_last(int(np.prod(variable.shape.as_list())))
        if not self._in_keras_variable:
            self._add(variable)

    def _keras_variable(self, original: Function, variable: Variable, *args: Any, **kwargs: Any) -> None:
        with self._in_keras_variable.entered():
            original(variable, *args, **kwargs)
        self._add(variable)

    def _deferred(self, original: Function, variable: Variable) -> None:
        with self._in_keras_variable.entered():
            original(variable)
        if not self._steps.is_off:
            self._steps.take_in()

    def _add(self, variable: Variable) -> None:
        if not self._steps.is_off and "float" in str(variable.dtype) and is_being_made_a_weight():
            self._steps.settle()
            self._variables.add(variable)
            self._steps.take_in()
