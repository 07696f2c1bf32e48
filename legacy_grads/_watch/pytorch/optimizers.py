"""Sees optimizers being made and applied, and gives their settings under TensorFlow's names."""

from __future__ import annotations

import dataclasses
import math
import weakref
from typing import Any, Callable

import torch
from torch import nn
from torch.optim import Optimizer
from torch.optim.optimizer import register_optimizer_step_post_hook, register_optimizer_step_pre_hook

from ..._compare.records.steps import Clipping, OptimizerFacts
from ..._values.framework_types import Function
from ..._values.patching import Depth, argument, wrap
from .. import callers
from ..steps import Steps
from .derivations import Derivations
from .names import variable_for
from .tensors import Tensors

_NAMES = {"lr": "learning_rate", "eps": "epsilon", "alpha": "rho"}
_SETTINGS = ("lr", "momentum", "nesterov", "alpha", "rho", "eps", "amsgrad", "centered", "initial_accumulator_value")
_ADD_DECAY = ("SGD", "Adam", "Adamax", "NAdam", "RAdam", "RMSprop", "Adagrad", "Adadelta", "ASGD")


@dataclasses.dataclass
class _Known:
    line: str
    name: str = ""
    steps: int = 0
    rates: set[float] = dataclasses.field(default_factory=set)
    facts: OptimizerFacts | None = None  # of the update that is under way


class Optimizers:
    def __init__(self, steps: Steps, tensors: Tensors, derivations: Derivations, unwatched: Depth) -> None:
        self.clipping: list[Clipping] = []  # since the last step
        self._steps = steps
        self._tensors = tensors
        self._derivations = derivations
        self._unwatched = unwatched
        self._made: weakref.WeakKeyDictionary[Optimizer, _Known] = weakref.WeakKeyDictionary()
        self._idle: dict[int, str] = {}
        self._running = 0  # a subclass that calls its base's `step` fires the hooks twice

    def install(self) -> None:
        wrap(Optimizer, "add_param_group", self._add_group)
        register_optimizer_step_pre_hook(self._before)
        register_optimizer_step_post_hook(self._after)
        wrap(nn.utils, "clip_grad_norm_", self._clip)
        wrap(nn.utils, "clip_grad_value_", self._clip)

    def idle(self) -> list[str]:
        return list(self._idle.values())

    def _add_group(self, original: Function, optimizer: Optimizer, param_group: dict[str, Any]) -> None:
        with self._unwatched.entered():
            original(optimizer, param_group)
        self._tensors.optimized.update((id(each), each) for each in optimizer.param_groups[-1]["params"])
        if optimizer not in self._made:
            known = self._made[optimizer] = _Known(callers.program_line())
            self._idle[id(known)] = f"the optimizer {type(optimizer).__name__} of {known.line}"

    def _clip(self, original: Function, *args: Any, **kwargs: Any) -> Any:
        limit = argument(original, "max_norm", args, kwargs)
        kind, limit = ("all", limit) if limit is not None else ("value", argument(original, "clip_value", args, kwargs))
        self.clipping.append(Clipping(kind, float(limit), callers.program_line()))
        with self._unwatched.entered():
            return original(*args, **kwargs)

    def _before(self, optimizer: Optimizer, args: Any, kwargs: Any) -> Any:
        self._running += 1
        self._unwatched.count += 1
        if self._running > 1 or self._steps.is_off:
            return None
        closure = args[1] if len(args) > 1 else kwargs.get("closure")
        if closure is None:
            self._applying(optimizer)
            return None
        return args[:1], {**kwargs, "closure": self._watched_once(optimizer, closure)}

    def _watched_once(self, optimizer: Optimizer, closure: Callable[[], Any]) -> Callable[[], Any]:
        """A line search calls it again, from other weights."""
        calls = 0

        def call() -> Any:
            nonlocal calls
            calls += 1
            if calls > 1:
                return closure()
            outer, self._unwatched.count = self._unwatched.count, 0
            loss = closure()
            self._unwatched.count = outer
            self._applying(optimizer)
            return loss

        return call

    def _applying(self, optimizer: Optimizer) -> None:
        known = self._made.setdefault(optimizer, _Known(""))
        known.name = known.name or variable_for(optimizer) or "optimizer"
        self._idle.pop(id(known), None)
        with torch._C.DisableTorchFunction():
            groups = {
                each: group for group in optimizer.param_groups for each in group["params"] if each.grad is not None
            }
            self._tensors.adopt_unused(tensors=groups)
            self._steps.take_in(is_initial=False)
            step = self._steps.current
            if step is None or not step.derivations:  # an optimizer may step before any gradient, for its scheduler
                return
            keys = {str(self._tensors.key_of(each)): group for each, group in groups.items()}
            if not any(each.settings.get("weight_decay") for each in self._steps.role.step.facts.optimizers):
                decays = {key: _added_decay(optimizer, group) for key, group in keys.items()}
                if any(decays.values()):
                    self._derivations.add_decay(step, {key: decay for key, decay in decays.items() if decay})
            known.facts = OptimizerFacts(type(optimizer).__name__, "", {}, {}, known.steps, known.name, known.line)
            self._steps.applying(keys, known.facts)

    def _after(self, optimizer: Optimizer, args: Any, kwargs: Any) -> None:
        """The program's own hooks have had their say on the settings only now."""
        self._running -= 1
        self._unwatched.count -= 1
        known = self._made.get(optimizer)
        if not self._running and known is not None and known.facts is not None:
            known.steps += 1
            count = _own_count(optimizer) or known.steps
            settings = _settings_of(optimizer, count)
            known.rates.add(settings.get("learning_rate", 0.0))
            known.facts.settings.update(settings)
            known.facts.given.update(
                rates=len(known.rates),
                count=count,
                eps=optimizer.param_groups[0].get("eps"),
                hooks=len(optimizer._optimizer_step_pre_hooks),
            )
            known.facts = None


def _added_decay(optimizer: Optimizer, group: dict[str, Any]) -> float:
    is_added = any(cls.__name__ in _ADD_DECAY for cls in type(optimizer).__mro__)
    return float(group.get("weight_decay", 0)) if is_added and not group.get("decoupled_weight_decay") else 0.0


def _own_count(optimizer: Optimizer) -> int:
    """Adam's steps by its state, which a checkpoint or the program may have set."""
    states = optimizer.state.values() if isinstance(optimizer, torch.optim.Adam) else ()
    return max((int(state.get("step", 0)) for state in states), default=0)


def _settings_of(optimizer: Optimizer, steps: int) -> dict[str, Any]:
    """Those that all its groups share. A class of the program's own may mean anything by them."""
    groups = optimizer.param_groups
    if not type(optimizer).__module__.startswith("torch."):
        return {}
    shared = {
        name: value
        for name, value in groups[0].items()
        if name != "params" and all(each.get(name) == value for each in groups)
    }
    settings = {_NAMES.get(name, name): shared[name] for name in _SETTINGS if name in shared}
    settings.update(zip(("beta_1", "beta_2"), shared.get("betas", ())))
    if shared.get("decoupled_weight_decay") and "weight_decay" in shared:
        settings["weight_decay"] = shared["weight_decay"]
    if isinstance(optimizer, torch.optim.Adam) and {"epsilon", "beta_2"} <= settings.keys():
        settings["epsilon"] *= math.sqrt(1 - settings["beta_2"] ** steps)  # as TensorFlow means it
    return {
        name: value if isinstance(value, bool) else float(f"{float(value):.6g}") for name, value in settings.items()
    }
