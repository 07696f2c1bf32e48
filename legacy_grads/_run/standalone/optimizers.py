"""The optimizers of Keras 2.2.4. The installed Keras still has their update rules, under a private name."""

from __future__ import annotations

import contextlib
import functools
from typing import Any, Callable, Iterator

from ... import _changes as changes
from ..._formulas import clipping
from .. import stock
from ..differences import warn_of_the_step_counter
from . import lookup

HANDLES = (
    changes.ADAGRAD_DEFAULTS,
    changes.ADADELTA_RATE,
    changes.STEP_COUNTER_RACE,
    changes.GLOBAL_CLIPNORM,
    changes.GET_UPDATES_STATE,
)
K, tf = stock.backend, stock.tf
_rules: Any = stock.source("optimizers.optimizer_v1")
serialize = lookup.serialize


def _in_both_signatures(method: Callable[..., Any]) -> Callable[..., Any]:
    """(loss, params), and the (params, constraints, loss) of Keras 2.0."""

    @functools.wraps(method)
    def get_updates(self: Any, *args: Any, **kwargs: Any) -> Any:
        is_older = len(args) == 3 or (len(args) > 0 and isinstance(args[0], (list, tuple)) and "loss" in kwargs)
        kwargs.update(zip(("params", "constraints", "loss") if is_older else ("loss", "params"), args))
        self._is_stepping = True
        try:
            return method(self, kwargs["loss"], kwargs["params"])
        finally:
            self._is_stepping = False

    return get_updates


def clip_norm(g: Any, c: float, n: Any) -> Any:
    return g if c <= 0 else clipping.scaled_down(g, c, n)


class Optimizer(_rules.Optimizer):  # type: ignore[misc]
    _is_stepping = False

    def __init_subclass__(cls) -> None:
        if "get_updates" in vars(cls) and cls.get_updates.__code__.co_argcount <= 3:
            cls.get_updates = _in_both_signatures(vars(cls)["get_updates"])

    def get_gradients(self, loss: Any, params: Any) -> list[Any]:
        gradients = K.gradients(loss, params)
        if any(each is None for each in gradients):
            raise ValueError(
                "The loss has no gradient for a weight. Look for an op without one between them, such as K.argmax, "
                "K.round or K.eval, and for a layer that does not use its weight."
            )
        if getattr(self, "clipnorm", 0) > 0:
            gradients = clipping.clipped_together(gradients, self.clipnorm)
        if getattr(self, "clipvalue", 0) > 0:
            gradients = [clipping.clipped_alone(tf.convert_to_tensor(each), None, self.clipvalue) for each in gradients]
        if self._is_stepping and gradients:  # so that no weight changes while the backward pass still reads it
            return tf.tuple(gradients, control_inputs=[tf.convert_to_tensor(loss)])
        return gradients


class _Stock(Optimizer):
    """In 2.2.4 the step counter was read and raised in no fixed order. This takes the order that it mostly had."""

    _raises_count_first = True
    _corrects_bias = False
    iterations: Any
    lr: Any
    initial_decay: float
    weights: list[Any]

    def get_updates(self, loss: Any, params: Any) -> list[Any]:
        if self._corrects_bias or self.initial_decay > 0:
            warn_of_the_step_counter("Keras 2.2.4", type(self).__name__)
        with self._counter_raised() as raised:
            updates = super().get_updates(loss, params)
        later = [each for each in updates if isinstance(each, tuple)]
        updates = [each for each in updates if not isinstance(each, tuple)]
        with tf.control_dependencies(updates):
            self.updates = [raised, *updates, *(stock.v1.assign(*each) for each in later)]
        return self.updates

    @contextlib.contextmanager
    def _counter_raised(self) -> Iterator[Any]:
        """Hands the update rule a finished rate and step number in place of the variables."""
        before = {name: vars(self)[name] for name in ("iterations", "lr", "initial_decay") if name in vars(self)}
        raised = tf.identity(self.iterations.assign_add(1))
        count = raised if self._raises_count_first else raised - 1
        if before.get("initial_decay", 0) > 0:
            self.lr, self.initial_decay = self.lr / (1 + self.decay * tf.cast(count, self.decay.dtype)), 0
        step = self.iterations = count + 1
        step.assign_add = lambda _: step
        try:
            yield raised
        finally:
            self.__dict__.update(before)
        self.weights = [self.iterations if each is step else each for each in self.weights]


class SGD(_Stock, _rules.SGD):  # type: ignore[misc]
    _raises_count_first = False


class RMSprop(_Stock, _rules.RMSprop):  # type: ignore[misc]
    pass


class Adagrad(_Stock, _rules.Adagrad):  # type: ignore[misc]
    pass


class Adadelta(_Stock, _rules.Adadelta):  # type: ignore[misc]
    pass


class Adam(_Stock, _rules.Adam):  # type: ignore[misc]
    _corrects_bias = True


class Adamax(_Stock, _rules.Adamax):  # type: ignore[misc]
    _corrects_bias = True


class Nadam(_Stock, _rules.Nadam):  # type: ignore[misc]
    _corrects_bias = True


class TFOptimizer(_rules.TFOptimizer, Optimizer):  # type: ignore[misc]
    def get_updates(self, loss: Any, params: Any) -> Any:
        return super().get_updates(loss, params)


def deserialize(config: Any, custom_objects: Any = None) -> Any:
    return lookup.find("optimizers", config, custom_objects)


def get(identifier: Any) -> Any:
    return TFOptimizer(identifier) if isinstance(identifier, stock.v1.train.Optimizer) else deserialize(identifier)
