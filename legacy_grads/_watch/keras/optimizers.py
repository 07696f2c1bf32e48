"""Sees optimizers being made and applied, and notes their settings, in which causes are looked for."""

from __future__ import annotations

import abc
import dataclasses
import math
import sys
from typing import Any, Iterable, Mapping

import numpy as np

from ..._compare.records.sparse_rows import dense
from ..._compare.records.steps import OptimizerFacts
from ..._tensorflow.core import tf
from ..._values.framework_types import Function, Optimizer
from ..._values.patching import Depth, wrap
from .. import callers
from ..steps import Steps
from ..watched import WatchedStep
from .loss_scales import LossScales

_SETTINGS = (
    "learning_rate",
    "momentum",
    "nesterov",
    "rho",
    "beta_1",
    "beta_2",
    "epsilon",
    "decay",
    "weight_decay",
    "amsgrad",
    "centered",
    "initial_accumulator_value",
    "clipnorm",
    "clipvalue",
    "global_clipnorm",
)
_OLD_NAMES = {"lr": "learning_rate", "beta1": "beta_1", "beta2": "beta_2", "use_nesterov": "nesterov"}


@dataclasses.dataclass
class _KnownOptimizer:
    optimizer: Any
    line: str  # empty unless the program itself made it
    given: dict[str, Any]
    steps: int = 0


class Optimizers(abc.ABC):
    def __init__(self, steps: Steps, loss_scales: LossScales) -> None:
        self._steps = steps
        self._loss_scales = loss_scales
        self._made: dict[int, _KnownOptimizer] = {}
        self._covered: set[type] = set()
        self._inner = Depth()
        self.trained: set[int] = set()  # the ids of models whose own code applied one in eager mode

    def cover(self, cls: type) -> None:
        if cls not in self._covered and callers.is_optimizer_class(cls):
            self._covered.add(cls)
            self._loss_scales.cover(cls)
            wrap(cls, "__init__", self._init)
            for name in ("apply_gradients", "apply", "get_updates"):
                wrap(cls, name, self._apply)

    def used(self) -> list[Optimizer]:
        return [each.optimizer for each in self._made.values() if each.steps]

    def idle(self, others: list[Any]) -> list[str]:
        """Those that took no step, apart from `others`."""
        used = self.used()
        known = {id(value) for each in (*used, *others) for value in (each, *getattr(each, "__dict__", {}).values())}
        copied = {
            type(each.optimizer) for each in self._made.values() if each.steps and not each.line
        }  # by K.get_updates
        return [
            f"the optimizer {type(each.optimizer).__name__} of {each.line}"
            for key, each in self._made.items()
            if each.line and key not in known and type(each.optimizer) not in copied
        ]

    def _init(self, original: Function, optimizer: Optimizer, *args: Any, **kwargs: Any) -> None:
        if id(optimizer) not in self._made:
            for cls in type(optimizer).__mro__:
                self.cover(cls)
            is_the_programs = not callers.is_library(callers.module_of(callers.caller()))
            given = {name: value for name, value in kwargs.items() if isinstance(value, (int, float))}
            self._made[id(optimizer)] = _KnownOptimizer(
                optimizer, callers.program_line() if is_the_programs else "", given
            )
        original(optimizer, *args, **kwargs)

    @abc.abstractmethod
    def _apply(self, original: Function, optimizer: Optimizer, *args: Any, **kwargs: Any) -> Any: ...

    def _applying(
        self,
        optimizer: Optimizer,
        keys: Iterable[str | None],
        settings: Mapping[str, Any],
        scale: float = 1.0,
        norm: float = 0.0,
    ) -> None:
        """For an optimizer with a loss scale, `norm` is that of the gradients as it will use them."""
        known = set(filter(None, keys))
        if not self._steps.paused:
            self.trained.add(id(callers.running_model()))
            self._steps.applying(known, self._counted(optimizer, settings))
        if scale != 1 and self._steps.current is not None:
            _show_lost_scaling(self._steps.current, known, scale, norm)

    def _counted(self, optimizer: Optimizer, settings: Mapping[str, Any]) -> OptimizerFacts:
        """Counts a step. `settings` are those of `settings_of`, with values in place of variables."""
        made = self._made.setdefault(id(optimizer), _KnownOptimizer(optimizer, "", {}))
        made.steps += 1
        plain = {name: _plain(value) for name, value in settings.items()}
        return OptimizerFacts(type(optimizer).__name__, _family_of(optimizer), plain, made.given, made.steps - 1)


def settings_of(optimizer: Optimizer) -> dict[str, Any]:
    """Under today's names."""
    held = {**vars(optimizer), **getattr(optimizer, "_hyper", {})}
    named = {_OLD_NAMES.get(name.lstrip("_"), name.lstrip("_")): value for name, value in held.items()}
    return {name: named[name] for name in _SETTINGS if named.get(name) is not None}


def handed_gradients(arguments: Mapping[str, Any]) -> list[Any]:
    handed = arguments.get("grads") or [gradient for gradient, _ in arguments.get("grads_and_vars", ())]
    return [each for each in handed if each is not None]


def _show_lost_scaling(step: WatchedStep, keys: set[Any], scale: float, norm: float) -> None:
    """If the program only scales, or only unscales, so are the gradients that are compared. Adam would hide it."""
    known = [dense(gradient) for key, gradient in step.gradients.items() if key in keys]
    known_norm = math.sqrt(sum(float(np.square(gradient, dtype=np.float64).sum()) for gradient in known))
    for factor in (float(scale), 1 / float(scale)):
        if 0 < norm < math.inf and math.isclose(norm, factor * known_norm, rel_tol=0.01):
            step.lost_scale = factor
            for gradients in (derivation.gradients for derivation in step.derivations):
                gradients.update({key: factor * dense(gradients[key]) for key in keys.intersection(gradients)})


def updated_by(optimizer: Optimizer, arguments: Any) -> list[Any]:
    """An iterator among the arguments is replaced by a list."""
    if "grads_and_vars" in arguments:
        arguments["grads_and_vars"] = list(arguments["grads_and_vars"])
        return [variable for _, variable in arguments["grads_and_vars"]]
    if arguments.get("trainable_variables") is not None:
        arguments["trainable_variables"] = list(arguments["trainable_variables"])
    return list(arguments.get("trainable_variables") or getattr(optimizer, "_trainable_variables", ()))


def _plain(value: Any) -> Any:
    """A setting that is computed, as by a schedule, is given as its kind."""
    if isinstance(value, bool):
        return value
    is_number = isinstance(value, (int, float, np.number, np.ndarray)) and np.size(value) == 1
    return float(f"{float(value):.6g}") if is_number else f"a {type(value).__name__}"


def _family_of(optimizer: Optimizer) -> str:
    module = type(optimizer).__module__
    package = module.partition(".")[0]
    if package in ("keras", "tf_keras"):
        return str(getattr(sys.modules[package], "__version__", ""))
    return str(tf.keras.__version__) if ".keras." in module and package.startswith("tensorflow") else ""
