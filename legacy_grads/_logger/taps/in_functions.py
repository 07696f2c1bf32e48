"""Taps for eager models. While a step is traced or run, the optimizer also copies its gradients into variables."""

from __future__ import annotations

import contextlib
import math
from typing import Any, Callable, Iterable, Iterator, Sequence

from ..._keras import private
from ..._keras.families import overrides
from ..._keras.layer_tree import held_by
from ..._keras.replicas import Replicas, current_replica, scope_left, strategy_of
from ..._tensorflow.core import inside_xla, tf, variable_checks_lifted
from ..._values import codec, nest
from ..._values.framework_types import Function, Gradient, Model, Optimizer, Tensor, Variable
from ..._values.patching import wrapped
from .tap import Tap, TappedStep, dense, identity_of, refusal

# The arguments of `apply_gradients` with which the optimizer itself sums the gradients of the replicas.
_WHEN_IT_SUMS = {"experimental_aggregate_gradients": True, "skip_gradients_aggregation": False}


class _CopyingTap(Tap):
    def __init__(self, model: Model) -> None:
        self._buffers: dict[Any, Any] = {}
        # By the variable and the replica: the shape, the parts and the scale.
        self._seen: dict[tuple[int, int], tuple[tuple[int, ...], list[Any], Any]] = {}
        self._unclipped: dict[int, dict[int, Any]] = {}  # by replica, since they take turns in the middle of a step
        self._inside: set[int] = set()
        self._already_summed: set[int] = set()  # over the replicas
        strategy = strategy_of(model)
        self._replicas = Replicas(strategy, []) if strategy and strategy.num_replicas_in_sync > 1 else None
        self._hooks: list[tuple[dict[str, Any], str, Any]] = []
        found = [*nest.flatten(model.optimizer), *held_by(model)]
        for optimizer in {id(each): each for each in found if hasattr(type(each), "apply_gradients")}.values():
            self._hook(optimizer, sees_loss=not overrides(model, "train_step"))

    def _hook(self, optimizer: Optimizer, *, sees_loss: bool) -> None:
        def add(name: str, hook: Callable[..., Any]) -> None:
            method = getattr(optimizer, name, None)
            if method is not None:
                self._hooks.append((optimizer.__dict__, name, wrapped(method, hook)))

        def apply_gradients(
            method: Function, grads_and_vars: Iterable[tuple[Gradient, Variable]], *args: Any, **kwargs: Any
        ) -> Any:
            pairs = list(grads_and_vars)
            if current_replica() not in self._inside and any(kwargs.get(k, v) != v for k, v in _WHEN_IT_SUMS.items()):
                self._already_summed.update(identity_of(variable) for _, variable in pairs)
            with self._copying(pairs, None):
                return method(pairs, *args, **kwargs)

        def apply(
            method: Function, grads: Sequence[Gradient], trainable_variables: Sequence[Variable] | None = None
        ) -> Any:
            variables = (
                private.variables_trained_by(optimizer) if trainable_variables is None else list(trainable_variables)
            )
            # Keras 3 takes the loss scale out inside the optimizer.
            scale = type(optimizer).scale_loss(optimizer, 1.0)
            with self._copying(zip(grads, variables), scale):
                return method(grads, trainable_variables and variables)

        def clip(method: Function, gradients: Sequence[Gradient]) -> Any:
            clipped = method(gradients)
            if current_replica() not in self._inside:  # TF 2.2 and 2.3 clip before they call apply_gradients
                self._unclipped[current_replica()] = {id(after): before for before, after in zip(gradients, clipped)}
            return clipped

        def see_loss(method: Function, loss: Tensor, *args: Any, **kwargs: Any) -> Any:
            if tf.is_tensor(loss):
                self._copy("loss", tf.cast(tf.reduce_sum(loss), tf.float64), ())
            return method(loss, *args, **kwargs)

        is_keras3 = hasattr(optimizer, "scale_loss")
        add("apply", apply) if is_keras3 else add("apply_gradients", apply_gradients)
        add(private.CLIPS_GRADIENTS, clip)
        if sees_loss:
            add("scale_loss" if is_keras3 else "minimize", see_loss)

    @contextlib.contextmanager
    def _copying(self, pairs: Iterable[tuple[Any, Any]], scale: Tensor) -> Iterator[None]:
        """An optimizer that another one calls is left out."""
        replica = current_replica()
        if replica in self._inside:
            yield
            return
        self._inside.add(replica)
        try:
            self._copy_all(list(pairs), scale)
            yield
        finally:
            self._inside.remove(replica)

    def _copy_all(self, pairs: list[tuple[Any, Any]], scale: Tensor) -> None:
        unclipped = self._unclipped.pop(current_replica(), {})
        if tf.is_tensor(scale) and pairs:
            scale = self._copy(("scale", identity_of(pairs[0][1])), scale, ())
        for gradient, variable in pairs:
            gradient, key, shape = unclipped.get(id(gradient), gradient), identity_of(variable), tuple(variable.shape)
            if gradient is None:
                parts = []
            elif isinstance(gradient, tf.IndexedSlices) and not inside_xla():  # under XLA no variable changes its shape
                parts = [self._copy((key, name), getattr(gradient, name), None) for name in ("values", "indices")]
            else:
                parts = [self._copy(key, tf.convert_to_tensor(gradient), shape)]
            self._seen[key, current_replica()] = shape, parts, scale

    def _copy(self, key: object, tensor: Tensor, shape: tuple[int, ...] | None) -> Any:
        key = key, current_replica()
        if key not in self._buffers:
            start = (0, *tensor.shape[1:]) if shape is None else shape
            with variable_checks_lifted(), tf.init_scope():
                zeros = tf.zeros([size or 0 for size in start], tensor.dtype)
                self._buffers[key] = tf.Variable(zeros, trainable=False, shape=tf.TensorShape(shape))
        self._buffers[key].assign(tensor, read_value=False)
        return self._buffers[key]

    def _attach(self) -> None:
        for attributes, name, hook in self._hooks:
            attributes[name] = hook

    def _detach(self) -> None:
        for attributes, name, hook in self._hooks:
            if attributes.get(name) is hook:
                del attributes[name]

    def after_step(self) -> None:
        if not self._seen:
            raise refusal(
                "its step called no optimizer that is an attribute of the model, "
                "or did so inside a function of its own that was traced before"
            )

    def read(self) -> TappedStep:
        with scope_left():
            found = self._read_here()
        if self._replicas is None or self._replicas.workers == 1:
            return found
        # Every worker saw the variables in one order, under ids of its own.
        keys = [key for key in found.gradients if key not in self._already_summed]
        message = codec.to_bytes([found.loss, [found.gradients[key] for key in keys]])
        losses, arrays = zip(*map(codec.from_bytes, self._replicas.exchanged(message)))
        return TappedStep(sum(losses), {**found.gradients, **dict(zip(keys, map(_sum, zip(*arrays))))})

    def _read_here(self) -> TappedStep:
        """Summed over this worker's replicas, as the optimizer sums them."""
        copies: dict[int, list[Any]] = {}
        for (key, _), (shape, parts, scale) in self._seen.items():
            if key not in copies or key not in self._already_summed:
                array = dense([part.numpy() for part in parts], shape) if parts else None
                array = array if array is None or scale is None else array / array.dtype.type(float(scale))
                copies.setdefault(key, []).append(array)
        losses = [float(buffer) for (name, _), buffer in self._buffers.items() if name == "loss"]
        return TappedStep(sum(losses) if losses else math.nan, {key: _sum(arrays) for key, arrays in copies.items()})


def _sum(arrays: Iterable[Any]) -> Any:
    given = [array for array in arrays if array is not None]
    return sum(given[1:], given[0]) if given else None


class _TappedFunction:
    """Stands in for a train function. The optimizer has the hooks only during a call, so the model saves as ever."""

    def __init__(self, function: Function, tap: _CopyingTap) -> None:
        self._function = function
        self.tap = tap

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        self.tap._attach()
        try:
            return self._function(*args, **kwargs)
        finally:
            self.tap._detach()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or "_function" not in vars(self):
            raise AttributeError(name)
        return getattr(self._function, name)


class FunctionTap(_CopyingTap):
    """Taps a traced train function until the next `compile`, since tracing anew restarts its random ops."""

    @classmethod
    def on(cls, model: Model) -> Tap:
        if not isinstance(model.train_function, _TappedFunction):
            model.train_function = None
            model.make_train_function()
            model.train_function = _TappedFunction(model.train_function, cls(model))
        return model.train_function.tap

    def is_live(self, model: Model) -> bool:
        return getattr(model.train_function, "tap", None) is self and bool(self._seen)


class V1EagerTap(_CopyingTap):
    """Taps eager TF 1.15, which runs arrays and datasets in a cached function, and generators op by op."""

    _is_resting = False

    @classmethod
    def on(cls, model: Model) -> Tap:
        cell = private.v1_eager_train_function_cell(model)
        if cell is None:
            return cls(model)
        if not isinstance(cell.cell_contents, _TappedFunction):
            traced = cell.cell_contents
            fresh = (
                tf.function(traced.python_function, autograph=False) if hasattr(traced, "python_function") else traced
            )
            cell.cell_contents = _TappedFunction(fresh, cls(model))
        return cell.cell_contents.tap

    def before_step(self) -> None:
        self._attach()
        self._is_resting = False

    def after_step(self) -> None:
        self._detach()
        super().after_step()

    def rest(self) -> None:
        self._detach()
        self._is_resting = True

    def is_live(self, model: Model) -> bool:
        is_same_optimizer = any(attributes is vars(model.optimizer) for attributes, _, _ in self._hooks)
        return is_same_optimizer and bool(self._seen) and not self._is_resting
