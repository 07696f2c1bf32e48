"""Sees each request for gradients, and the stateless scopes in which the program says which array is which weight."""

from __future__ import annotations

import dataclasses
import functools
from typing import TYPE_CHECKING, Any, Sequence

import jax
import keras
from keras.src.backend.common.symbolic_scope import in_symbolic_scope
from numpy import ndarray

from ...._compare.records.steps import INPUT
from ...._values.batch import Spec
from ...._values.framework_types import Function, Tensor
from ...._values.patching import Depth, wrap
from ...watched import Derivation
from .calls import wrap_for_program

if TYPE_CHECKING:
    from .backend import JaxBackend

_BARE_ARRAYS = "how arrays are trained that are no variables of Keras"


@dataclasses.dataclass
class _Pass:
    """The function that is being differentiated."""

    keys: dict[int, str] = dataclasses.field(default_factory=dict)  # by a tensor's id: the weight that it stands for
    tensors: list[Tensor] = dataclasses.field(default_factory=list)  # those, so that their ids stay their own
    has_begun: bool = False


class Gradients:
    def __init__(self, backend: JaxBackend) -> None:
        self.has_our_weights = Depth()  # true in code that was given them, and that changes them only as Keras does
        self.running: _Pass | None = None
        self._backend = backend
        self._steps, self._weights = backend.steps, backend.weights
        self._applying = Depth()

    def install(self) -> None:
        self._plain = jax.value_and_grad
        wrap_for_program(jax, {"value_and_grad": self._value_and_grad, "grad": self._grad})
        wrap(keras.StatelessScope, "__enter__", self._enter)
        wrap(keras.StatelessScope, "__exit__", self._exit)
        for cls in keras.optimizers.LossScaleOptimizer.__mro__:
            wrap(cls, "stateless_apply", self._apply)

    def _apply(self, original: Function, *args: Any, **kwargs: Any) -> Any:
        with self._applying.entered():
            return original(*args, **kwargs)

    def _grad(
        self, original: Function, fun: Function, argnums: Any = 0, has_aux: bool = False, *args: Any, **kwargs: Any
    ) -> Function:
        both = self._value_and_grad(self._plain, fun, argnums, has_aux, *args, **kwargs)

        @functools.wraps(fun)
        def gradients(*args: Any, **kwargs: Any) -> Any:
            value, found = both(*args, **kwargs)
            return (found, value[1]) if has_aux else found

        return gradients

    def _value_and_grad(
        self, original: Function, fun: Function, argnums: Any = 0, has_aux: bool = False, *more: Any, **options: Any
    ) -> Function:
        positions = [argnums] if isinstance(argnums, int) else list(argnums)

        @functools.wraps(fun)
        def both(*args: Any, **kwargs: Any) -> Any:
            if self.running is not None or self._steps.is_off or in_symbolic_scope():  # as for a gradient penalty
                return original(fun, argnums, has_aux, *more, **options)(*args, **kwargs)
            at_home = {id(each._value): key for key, each in self._weights.variables.items()}
            keys = [at_home.get(id(leaf)) for leaf in jax.tree.leaves([args[at] for at in positions])]
            running = _Pass()
            if any(keys):
                running.has_begun = True
                self._backend.called(self._steps.begin)

            def watched(*args: Any, **kwargs: Any) -> tuple[Tensor, Any]:
                sources = jax.tree.leaves([args[at] for at in positions])
                result = fun(*args, **kwargs)
                keys[:] = [running.keys.get(id(source), key) for source, key in zip(sources, keys)]
                loss, extra = result if has_aux else (result, None)
                return loss, (extra, self._backend.loss_scales.of_loss([loss]))

            self.running = running
            self._backend.passes.begin(self._weights.variables)
            try:
                (loss, (extra, scale)), gradients = original(watched, argnums, True, *more, **options)(*args, **kwargs)
            finally:
                self.running = None
            self._report(keys, jax.tree.leaves(gradients), loss, 1.0 if scale is None else scale)
            return (loss, extra) if has_aux else loss, gradients

        return both

    def _report(self, keys: Sequence[str | None], gradients: Sequence[Tensor], loss: Tensor, scale: Tensor) -> None:
        passes = self._backend.passes
        named = {
            key or f"{INPUT}{at}": gradient
            for at, (key, gradient) in enumerate(zip(keys, gradients))
            if jax.dtypes.issubdtype(gradient.dtype, jax.numpy.floating)
        }
        if any(keys) and any(key.startswith(INPUT) for key in named):
            self._backend.unreached[_BARE_ARRAYS] = None
        operations = passes.taken()

        def derived(loss: ndarray, scale: ndarray, *values: ndarray) -> None:
            unscaled = {key: value if scale == 1 else value / scale for key, value in zip(named, values)}
            self._steps.derived(
                Derivation(float(loss) / float(scale), dict(unscaled), [], passes.if_new(operations, named))
            )

        self._backend.called(derived, [loss, scale, *named.values()])

    def _weights_in(self, scope: Any) -> dict[str, Tensor]:
        mapping, variables = scope.state_mapping, self._weights.variables
        return {key: mapping[id(variables[key])] for key in self._weights.live if id(variables[key]) in mapping}

    def _enter(self, original: Function, scope: Any) -> Any:
        given, running = self._weights_in(scope) if scope.state_mapping else {}, self.running
        if running is not None:
            running.keys.update((id(tensor), key) for key, tensor in given.items())
            running.tensors += given.values()
        if given and not (self.has_our_weights or self._steps.is_off or in_symbolic_scope()):
            is_training = running is not None or bool(self._applying)
            given = self._exchanged(given, is_training, begins=running is not None and not running.has_begun)
            scope.state_mapping.update((id(self._weights.variables[key]), tensor) for key, tensor in given.items())
            if running is not None:
                running.has_begun = True
            if is_training:
                scope.watched_weights = given
        return original(scope)

    def _exchanged(self, given: dict[str, Tensor], is_training: bool, begins: bool) -> dict[str, Tensor]:
        """Our values, with the gradients of the program's."""
        steps, weights = self._steps, self._weights

        def exchange(*arrays: ndarray) -> list[ndarray]:
            values, step = dict(zip(given, arrays)), steps.current
            may_be_updated = step is not None and step.derivations and step.applied is None  # by hand
            if is_training or may_be_updated:
                for key, value in values.items():
                    weights.show(key, value)
            if begins:
                steps.begin()
            elif not is_training:
                steps.settle()
            return list(weights.read(given).values()) if is_training else list(map(weights.stand_in, given, arrays))

        like = [Spec(tensor.dtype.name, tensor.shape) for tensor in given.values()]
        ours = self._backend.called(exchange, list(given.values()), like)
        return {key: our + (own - jax.lax.stop_gradient(own)) for (key, own), our in zip(given.items(), ours)}

    def _exit(self, original: Function, scope: Any, *details: Any) -> Any:
        result = original(scope, *details)
        given = vars(scope).pop("watched_weights", None)
        if given and details[0] is None:
            changed = {key: each for key, each in self._weights_in(scope).items() if each is not given.get(key)}
            if changed:
                self._backend.called(
                    lambda *arrays: list(map(self._weights.show, changed, arrays)), list(changed.values())
                )
        return result
