"""The optimizers of Keras 2.2.4 and of tf.keras up to TF 2.10, as mixins for the `Optimizer` of Keras 3.

They have the defaults of tf.keras. Saved models hold their options, and their state in the order of `slot_names`.
"""

from __future__ import annotations

import inspect
from typing import Any, Sequence

from .._keras import private
from .._keras.ops import ops
from .._keras.process import is_on_tensorflow, require_tensorflow
from .._tensorflow.core import tf
from .._values.framework_types import DType, Gradient, Initializer, Optimizer, Shape, Tensor, Variable
from . import clipping
from .mixins import stock


class UpdateRule:
    """What all of them share. Each adds up the repeated rows of a table's gradient before it takes a step.

    `decay` divides the rate by `1 + decay * iterations`. `summed_norm` adds up those rows for `global_clipnorm` too.
    `used_rows_only` leaves alone the rows that a batch did not use, in the optimizers where tf.keras did so.
    `counts_first` raises the step counter before it is read, as standalone Keras mostly did.
    """

    _OPTIONS: tuple[str, ...] = ()
    slot_names: tuple[str, ...] = ()
    _skips_unused_rows = False
    _first_value = 0.0  # of the first slot
    iterations: Any
    built: bool

    def __init__(
        self,
        learning_rate: Tensor,
        *,
        decay: float = 0.0,
        summed_norm: bool = False,
        used_rows_only: bool = False,
        counts_first: bool = False,
        clipvalue: float | None = None,
        **options: Any,
    ) -> None:
        stock(UpdateRule, self).__init__(learning_rate=learning_rate, **options)
        self.clipvalue = clipvalue  # the constructor of Keras 3 takes one kind of clipping only
        self.decay, self.summed_norm, self.used_rows_only = decay, summed_norm, used_rows_only
        self.counts_first = counts_first

    def build(self: Optimizer, variables: Sequence[Variable]) -> None:
        if self.built:
            return
        stock(UpdateRule, self).build(variables)

        is_sparse = any(variable.name == "embeddings" for variable in variables)
        if self.used_rows_only and self._skips_unused_rows and self.slot_names and is_sparse:
            require_tensorflow(f"To leave an Embedding's unused rows alone, this pinned.{type(self).__name__}")

        def start(shape: Shape, dtype: DType) -> Any:
            return ops.fill(shape, ops.cast(self._first_value, dtype))

        self.slots = [
            [self._new_slot(variable, name, start if at == 0 else "zeros") for variable in variables]
            for at, name in enumerate(self.slot_names)
        ]

    def _new_slot(self: Optimizer, variable: Variable, name: str, initializer: Initializer) -> Any:
        return self.add_variable_from_reference(variable, name, initializer)

    def _steps_counted(self, dtype: DType) -> Any:
        return ops.cast(self.iterations, dtype) + float(self.counts_first)

    def _clip_gradients(self: Optimizer, gradients: Sequence[Gradient]) -> list[Any]:
        return clipping.clipped(gradients, self.global_clipnorm, self.summed_norm, self.clipnorm, self.clipvalue)

    def update_step(self: Optimizer, gradient: Gradient, variable: Variable, learning_rate: Tensor) -> None:
        def number(value: Tensor) -> Any:
            return ops.cast(value, variable.dtype)

        slots = [each[private.index_in(self, variable)] for each in self.slots]
        before = [ops.convert_to_tensor(slot) for slot in slots]
        counted = self._steps_counted(variable.dtype)
        rate = number(learning_rate) / (1 + self.decay * counted)
        weight, summed = ops.convert_to_tensor(variable), number(ops.convert_to_tensor(gradient))
        step, *after = self._step(weight, summed, rate, counted + 1, *before)
        if (
            self.used_rows_only
            and self._skips_unused_rows
            and is_on_tensorflow()
            and isinstance(gradient, tf.IndexedSlices)
        ):
            used = _used_rows(gradient, variable)
            step, after = ops.where(used, step, 0), self._state_of_used_rows(used, before, after)
        for slot, value in zip(slots, after):
            self.assign(slot, value)
        self.assign_sub(variable, step)

    def _step(self, weight: Variable, gradient: Gradient, rate: Tensor, count: Tensor, *state: Any) -> Sequence[Any]:
        """What to take from the weight at the step of this number, from 1, and then the new state."""
        raise NotImplementedError

    def _state_of_used_rows(self, used: Tensor, before: Sequence[Any], after: Sequence[Any]) -> Sequence[Any]:
        return [ops.where(used, new, old) for old, new in zip(before, after)]

    def get_config(self) -> dict[str, Any]:
        names = ("decay", "summed_norm", "used_rows_only", "counts_first", *self._OPTIONS)
        return {**stock(UpdateRule, self).get_config(), **{name: getattr(self, name) for name in names}}


def _used_rows(gradient: Gradient, variable: Variable) -> Any:
    uses = tf.math.unsorted_segment_sum(ops.ones_like(gradient.indices), gradient.indices, variable.shape[0])
    return ops.reshape(uses > 0, [-1] + [1] * (len(variable.shape) - 1))


def _moved(average: Variable, value: Tensor, momentum: float) -> Any:
    """The old optimizers held the momentum in the variable's type, where 1 - 0.999 is not 0.001."""
    kept = ops.constant(momentum, average.dtype)
    return kept * average + (1 - kept) * value


def _unbiased_share(momentum: float, count: Tensor) -> Any:
    return 1 - ops.pow(ops.constant(momentum, count.dtype), count)


class SGD(UpdateRule):
    """The old SGD. With `rate_after_momentum`, it is tf.train.MomentumOptimizer."""

    _OPTIONS = ("momentum", "nesterov", "rate_after_momentum")
    _skips_unused_rows = True

    def __init__(
        self,
        learning_rate: Tensor = 0.01,
        momentum: float = 0.0,
        nesterov: bool = False,
        rate_after_momentum: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(learning_rate, **options)
        self.momentum, self.nesterov, self.rate_after_momentum = momentum, nesterov, rate_after_momentum
        self.slot_names = ("momentum",) if momentum else ()

    def _step(self, weight: Variable, gradient: Gradient, rate: Tensor, count: Tensor, *state: Any) -> Sequence[Any]:
        if not state:
            return [rate * gradient]
        inside, outside = (1.0, rate) if self.rate_after_momentum else (rate, 1.0)
        velocity = self.momentum * state[0] - inside * gradient
        return -outside * (self.momentum * velocity - inside * gradient if self.nesterov else velocity), velocity


class RMSprop(UpdateRule):
    """The old RMSprop. Without momentum it divides by `sqrt(squares) + epsilon`; Keras 3 adds under the root."""

    _OPTIONS = ("rho", "epsilon", "momentum", "centered")

    def __init__(
        self,
        learning_rate: Tensor = 0.001,
        rho: float = 0.9,
        epsilon: float = 1e-7,
        *,
        momentum: float = 0.0,
        centered: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(learning_rate, **options)
        self.rho, self.epsilon, self.momentum, self.centered = rho, epsilon, momentum, centered
        self.slot_names = ("squares", "momentum") if momentum else ("squares",)
        if centered:
            self.slot_names += ("mean",)
        self._skips_unused_rows = bool(momentum)

    def _step(self, weight: Variable, gradient: Gradient, rate: Tensor, count: Tensor, *state: Any) -> Sequence[Any]:
        squares = _moved(state[0], ops.square(gradient), self.rho)
        mean = [_moved(state[-1], gradient, self.rho)] if self.centered else []
        spread = squares - ops.square(mean[0]) if self.centered else squares
        if not self.momentum:
            return [rate * gradient / (ops.sqrt(spread) + self.epsilon), squares, *mean]
        velocity = self.momentum * state[1] + rate * gradient / ops.sqrt(spread + self.epsilon)
        return [velocity, squares, velocity, *mean]


class Adagrad(UpdateRule):
    """The old Adagrad divides by `sqrt(squares) + epsilon`. Keras 3 divides by `sqrt(squares + epsilon)`."""

    _OPTIONS = ("initial_accumulator_value", "epsilon")
    slot_names = ("squares",)

    def __init__(
        self,
        learning_rate: Tensor = 0.001,
        initial_accumulator_value: float = 0.1,
        epsilon: float = 1e-7,
        **options: Any,
    ) -> None:
        super().__init__(learning_rate, **options)
        self.initial_accumulator_value = self._first_value = initial_accumulator_value
        self.epsilon = epsilon

    def _step(self, weight: Variable, gradient: Gradient, rate: Tensor, count: Tensor, *state: Any) -> Sequence[Any]:
        squares = state[0] + ops.square(gradient)
        return rate * gradient / (ops.sqrt(squares) + self.epsilon), squares


class Adadelta(UpdateRule):
    _OPTIONS = ("rho", "epsilon")
    slot_names = ("squares", "squared_steps")
    _skips_unused_rows = True

    def __init__(self, learning_rate: Tensor = 0.001, rho: float = 0.95, epsilon: float = 1e-7, **options: Any) -> None:
        super().__init__(learning_rate, **options)
        self.rho, self.epsilon = rho, epsilon

    def _step(self, weight: Variable, gradient: Gradient, rate: Tensor, count: Tensor, *state: Any) -> Sequence[Any]:
        squares = _moved(state[0], ops.square(gradient), self.rho)
        step = gradient * ops.sqrt(state[1] + self.epsilon) / ops.sqrt(squares + self.epsilon)
        return rate * step, squares, _moved(state[1], ops.square(step), self.rho)


class _WithMoments(UpdateRule):
    _OPTIONS: tuple[str, ...] = ("beta_1", "beta_2", "epsilon")
    slot_names: tuple[str, ...] = ("mean", "squares")

    def __init__(
        self,
        learning_rate: Tensor = 0.001,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-7,
        **options: Any,
    ) -> None:
        super().__init__(learning_rate, **options)
        self.beta_1, self.beta_2, self.epsilon = beta_1, beta_2, epsilon


class Adam(_WithMoments):
    _OPTIONS = (*_WithMoments._OPTIONS, "amsgrad")

    def __init__(self, *args: Any, amsgrad: bool = False, **options: Any) -> None:
        super().__init__(*args, **options)
        self.amsgrad = amsgrad
        if amsgrad:
            self.slot_names += ("largest_squares",)

    def _step(self, weight: Variable, gradient: Gradient, rate: Tensor, count: Tensor, *state: Any) -> Sequence[Any]:
        after = [_moved(state[0], gradient, self.beta_1), _moved(state[1], ops.square(gradient), self.beta_2)]
        if self.amsgrad:
            after.append(ops.maximum(state[2], after[1]))
        rate *= ops.sqrt(_unbiased_share(self.beta_2, count)) / _unbiased_share(self.beta_1, count)
        return [rate * after[0] / (ops.sqrt(after[-1]) + self.epsilon), *after]


class Adamax(_WithMoments):
    slot_names = ("mean", "largest")
    _skips_unused_rows = True

    def _step(self, weight: Variable, gradient: Gradient, rate: Tensor, count: Tensor, *state: Any) -> Sequence[Any]:
        mean, largest = _moved(state[0], gradient, self.beta_1), ops.maximum(self.beta_2 * state[1], ops.abs(gradient))
        return rate / _unbiased_share(self.beta_1, count) * mean / (largest + self.epsilon), mean, largest


class Nadam(_WithMoments):
    """The old Nadam, whose momentum warms up at the pace of `schedule_decay`. Keras 3 takes 1 for that."""

    _OPTIONS = (*_WithMoments._OPTIONS, "schedule_decay")
    _skips_unused_rows = True

    def __init__(self, *args: Any, schedule_decay: float = 0.004, **options: Any) -> None:
        super().__init__(*args, **options)
        self.schedule_decay = schedule_decay

    def build(self: Optimizer, variables: Sequence[Variable]) -> None:
        if not self.built:
            super().build(variables)
            has_aggregation = "aggregation" in inspect.signature(self.add_variable).parameters  # not in Keras 3.0
            options = {"aggregation": "mean"} if has_aggregation else {}
            self.momentum_product = self.add_variable(
                (), "ones", variables[0].dtype, name="momentum_product", **options
            )

    def _backend_update_step(self, *args: Any) -> None:
        product = self.momentum_product
        product.assign(product * self._momentum(self._steps_counted(product.dtype) + 1))
        stock(Nadam, self)._backend_update_step(*args)

    def _momentum(self, count: Tensor) -> Any:
        return self.beta_1 * (1 - 0.5 * ops.pow(ops.constant(0.96, count.dtype), count * self.schedule_decay))

    def _step(self, weight: Variable, gradient: Gradient, rate: Tensor, count: Tensor, *state: Any) -> Sequence[Any]:
        mean, squares = _moved(state[0], gradient, self.beta_1), _moved(state[1], ops.square(gradient), self.beta_2)
        now, then, product = (
            self._momentum(count),
            self._momentum(count + 1),
            ops.cast(self.momentum_product, count.dtype),
        )
        ahead = (1 - now) * gradient / (1 - product) + then * mean / (1 - product * then)
        return rate * ahead / (ops.sqrt(squares / _unbiased_share(self.beta_2, count)) + self.epsilon), mean, squares

    def _state_of_used_rows(self, used: Tensor, before: Sequence[Any], after: Sequence[Any]) -> Sequence[Any]:
        return after  # tf.keras let the moments of every row fade


class Ftrl(UpdateRule):
    _OPTIONS = (
        "learning_rate_power",
        "initial_accumulator_value",
        "l1_regularization_strength",
        "l2_regularization_strength",
        "l2_shrinkage_regularization_strength",
        "beta",
    )
    slot_names = ("squares", "linear")
    _skips_unused_rows = True

    def __init__(
        self,
        learning_rate: Tensor = 0.001,
        learning_rate_power: float = -0.5,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: float = 0.0,
        l2_regularization_strength: float = 0.0,
        *,
        l2_shrinkage_regularization_strength: float = 0.0,
        beta: float = 0.0,
        **options: Any,
    ) -> None:
        super().__init__(learning_rate, **options)
        self.learning_rate_power, self.beta = learning_rate_power, beta
        self.initial_accumulator_value = self._first_value = initial_accumulator_value
        self.l1_regularization_strength = l1_regularization_strength
        self.l2_regularization_strength = l2_regularization_strength
        self.l2_shrinkage_regularization_strength = l2_shrinkage_regularization_strength

    def _step(self, weight: Variable, gradient: Gradient, rate: Tensor, count: Tensor, *state: Any) -> Sequence[Any]:
        l1, l2 = self.l1_regularization_strength, self.l2_regularization_strength
        squares = state[0] + ops.square(gradient)
        root_before, root = (ops.pow(each, -self.learning_rate_power) for each in (state[0], squares))
        shrunk = gradient + 2 * self.l2_shrinkage_regularization_strength * weight
        linear = state[1] + shrunk - (root - root_before) / rate * weight
        target = ops.divide_no_nan(ops.clip_by_value(linear, -l1, l1) - linear, (root + self.beta) / rate + 2 * l2)
        return weight - target, squares, linear


RULES = {each.__name__: each for each in (SGD, RMSprop, Adagrad, Adadelta, Adam, Adamax, Nadam, Ftrl)}
