"""`tf.contrib.opt.ScipyOptimizerInterface`: SciPy's minimizers on the variables of a graph."""

from __future__ import annotations

import importlib
from typing import Any, Callable, Mapping, Sequence

import numpy as np

from ..._values.framework_types import Data, Session, Tensor, Tensors, Variable
from ...errors import StackError
from .. import stock
from ..differences import warn_once

tf = stock.v1


def _in_one_vector(tensors: Sequence[Tensor]) -> Any:
    return tf.concat([tf.reshape(tensor, [-1]) for tensor in tensors], 0)


class ScipyOptimizerInterface:
    def __init__(
        self,
        loss: Tensor,
        var_list: Sequence[Variable] | None = None,
        equalities: Any = None,
        inequalities: Any = None,
        var_to_bounds: Mapping[Any, Any] | None = None,
        **optimizer_kwargs: Any,
    ) -> None:
        self.optimizer_kwargs = optimizer_kwargs
        variables = tf.trainable_variables() if var_list is None else list(var_list)
        shapes = [variable.shape.as_list() for variable in variables]
        self._values = _in_one_vector(variables)
        self._given = tf.placeholder(self._values.dtype.base_dtype, [None])
        sizes = [int(np.prod(shape)) for shape in shapes]
        self._variables, self._ends = variables, np.cumsum(sizes)[:-1]
        if any(hasattr(variable, "handle") for variable in variables):
            warn_once(
                "ScipyOptimizerInterface cannot try out values of resource variables, which tf.keras layers have too. "
                "As on tf1.15, the loss does not follow them. To optimize them, make them with use_resource=False."
            )
        parts = tf.split(self._given, sizes)
        self._assign = tf.group([tf.assign(x, tf.reshape(y, z)) for x, y, z in zip(variables, parts, shapes)])

        def with_gradient(value: object) -> list[Any]:
            return [value, _in_one_vector(tf.gradients(value, variables, unconnected_gradients="zero"))]

        self._loss = with_gradient(loss)
        kinds = (("eq", equalities or ()), ("ineq", inequalities or ()))
        self._constraints = [(kind, *with_gradient(each)) for kind, group in kinds for each in group]
        self._bounds = None
        if var_to_bounds is not None:
            limits = [var_to_bounds.get(variable, (-np.inf, np.inf)) for variable in variables]
            sides = ([np.broadcast_to(x[side], shape).ravel() for x, shape in zip(limits, shapes)] for side in (0, 1))
            self._bounds = list(zip(*map(np.concatenate, sides)))

    def minimize(
        self,
        session: Session = None,
        feed_dict: Any = None,
        fetches: Tensors = None,
        step_callback: Callable[[Any], Any] | None = None,
        loss_callback: Callable[..., Any] | None = None,
        **run_kwargs: Any,
    ) -> None:
        try:
            optimize = importlib.import_module("scipy.optimize")
        except ImportError as error:
            raise StackError("ScipyOptimizerInterface needs SciPy. Install it with: pip install scipy") from error
        session = session or tf.get_default_session()

        def at(point: Data, tensors: Tensors) -> Any:
            parts = zip(self._variables, np.split(point, self._ends))
            tried = {variable: part.reshape(variable.shape.as_list()) for variable, part in parts}
            return session.run(tensors, {**tried, **(feed_dict or {})})

        def loss_and_gradient(point: Data) -> tuple[Any, Any]:
            loss, gradient, *fetched = at(point, [*self._loss, *(fetches or ())])
            if loss_callback is not None:
                loss_callback(*fetched)
            return loss, gradient.astype(np.float64)

        def function_of(tensor: Tensor) -> Callable[[Any], Any]:
            return lambda point: np.asarray(at(point, tensor), np.float64)

        result = optimize.minimize(
            loss_and_gradient,
            session.run(self._values).astype(np.float64),
            jac=True,
            callback=step_callback,
            constraints=[{"type": x, "fun": function_of(y), "jac": function_of(z)} for x, y, z in self._constraints],
            bounds=self._bounds,
            **{"method": "L-BFGS-B", **self.optimizer_kwargs},
        )
        session.run(self._assign, {self._given: result.x}, **run_kwargs)
