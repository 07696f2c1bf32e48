"""Why a PyTorch port turns its gradients into other updates."""

from __future__ import annotations

import dataclasses
import math
from typing import Callable, Iterator, Mapping, Optional, Sequence, Tuple

from ... import _changes as changes
from ..._changes import ports
from ..records.ports import Clue
from ..records.steps import Clipping, OptimizerFacts
from . import port_fixes
from .step_evidence import StepEvidence, StepSide

_Finding = Optional[Tuple[str, str]]  # what was seen, and the code that mends it
_NEGLIGIBLE_EPSILON = 1e-11
_CLIPS = {
    "all": ("all gradients by one norm of", "torch.nn.utils.clip_grad_norm_(parameters, {:g})"),
    "each": ("each gradient by its own norm of", "for p in parameters:\n    torch.nn.utils.clip_grad_norm_(p, {:g})"),
    "value": ("each entry at", "torch.nn.utils.clip_grad_value_(parameters, {:g})"),
}


def differ(old: float, new: float) -> bool:
    return not math.isclose(old, new, rel_tol=1e-3)


def clues_in_updates(seen: StepEvidence, keys: tuple[str, ...]) -> Iterator[Clue]:
    """`keys` are the port's for the trained weights whose updates differ."""
    olds, news = _by_optimizer(seen.old), _by_optimizer(seen.new)
    if len(olds) != len(news):
        return
    for old, new in zip(olds, news):
        kind = old.kind.replace("adamw", "adam")
        are_known = old.optimizer.settings and new.optimizer.settings and not old.facts.pytorch
        if not are_known or kind != new.kind.replace("adamw", "adam"):
            continue
        for change, rule in _RULES.get(kind, ()):
            found = rule(old, new)
            if found:
                yield Clue(change.id, new.optimizer.line, *found, keys)
    yield from _in_clipping(seen, keys)


def _by_optimizer(side: StepSide) -> Sequence[StepSide]:
    return [side._replace(facts=dataclasses.replace(side.facts, optimizers=[each])) for each in side.facts.optimizers]


def _adam(old: StepSide, new: StepSide) -> _Finding:
    epsilon, own, given = old.number("epsilon"), new.number("epsilon"), new.optimizer.given["eps"]
    seen = f"epsilon is {epsilon:g} on the old side, and the port's {given:g} acts as {own:.3g}"
    matters = differ(epsilon, own) and max(epsilon, own) > _NEGLIGIBLE_EPSILON
    return (seen, port_fixes.ADAM.format(epsilon=epsilon, name=new.optimizer.name)) if matters else None


def _adam_counter(old: StepSide, new: StepSide) -> _Finding:
    if not old.counts_first or old.optimizer.steps or new.optimizer.given["count"] != 1:
        return None
    return "the old Adam starts at its second step", port_fixes.ADAM_COUNTER.format(name=new.optimizer.name)


def _rmsprop(old: StepSide, new: StepSide) -> _Finding:
    version, momentum, epsilon = old.optimizers_keras, old.number("momentum"), old.number("epsilon")
    rho = old.number("rho") or old.number("decay")
    if version is None or momentum or not changes.RMSPROP_EPSILON.applies_to(version):  # epsilon is under the root
        start = 1 if version is None else 0
        code = port_fixes.RMSPROP.format(
            start=start, rho=rho, momentum=momentum, epsilon=epsilon, name=new.optimizer.name
        )
        return "the old RMSprop has another formula", code
    own_rho, own_epsilon = new.number("rho"), new.number("epsilon")
    seen = f"the decay and epsilon are {rho:g} and {epsilon:g} against {own_rho:g} and {own_epsilon:g}"
    is_other = differ(rho, own_rho) or differ(epsilon, own_epsilon)
    return (seen, _constructor(new.optimizer, alpha=rho, eps=epsilon)) if is_other else None


def _adagrad(old: StepSide, new: StepSide) -> _Finding:
    version, epsilon, own_epsilon = old.optimizers_keras, old.number("epsilon"), new.number("epsilon")
    start, own = (side.number("initial_accumulator_value") for side in (old, new))
    if version is not None and not changes.ADAGRAD_EPSILON.applies_to(version):  # there it is under the root
        start, epsilon = start + epsilon, 0.0
    seen = f"the sums start at {start:g} against {own:g}, and epsilon is {epsilon:g} against {own_epsilon:g}"
    is_other = differ(start, own) or (not start and differ(epsilon, own_epsilon))
    return (seen, _constructor(new.optimizer, initial_accumulator_value=start, eps=epsilon)) if is_other else None


def _momentum(old: StepSide, new: StepSide) -> _Finding:
    """A hook of the port's may have mended this already."""
    rate, momentum, given = old.number("learning_rate"), old.number("momentum"), new.optimizer.given
    has_other_rate = rate and not old.number("decay") and differ(rate, new.number("learning_rate"))
    if (
        not momentum
        or differ(momentum, new.number("momentum"))
        or has_other_rate
        or given["rates"] < 2
        or given["hooks"]
    ):
        return None
    return "the rate has changed under momentum", port_fixes.MOMENTUM.format(name=new.optimizer.name)


_RULES: Mapping[str, Sequence[tuple[ports.PortChange, Callable[[StepSide, StepSide], _Finding]]]] = {
    "adam": [(ports.ADAM_EPSILON, _adam), (ports.ADAM_COUNTER, _adam_counter)],
    "rmsprop": [(ports.RMSPROP_FORMULA, _rmsprop)],
    "adagrad": [(ports.ADAGRAD_FORMULA, _adagrad)],
    "sgd": [(ports.MOMENTUM_BUFFER, _momentum)],
}


def _constructor(optimizer: OptimizerFacts, **settings: float) -> str:
    settings = {"lr": optimizer.settings.get("learning_rate", 0.0), **settings}
    words = ", ".join(f"{name}={value:.8g}" for name, value in settings.items())
    return f"{optimizer.name} = torch.optim.{optimizer.kind}(parameters, {words})"


def _in_clipping(seen: StepEvidence, keys: tuple[str, ...]) -> Iterator[Clue]:
    old, new = _clipping_of(seen.old), _clipping_of(seen.new)
    if old is not None and (new is None or new.kind != old.kind or differ(old.limit, new.limit)):
        words, code = _CLIPS[old.kind]
        port = f"{_CLIPS[new.kind][0]} {new.limit:g}" if new else "nothing"
        text = f"the old side clips {words} {old.limit:g}, and the port {port}"
        line = new.line if new else seen.new.optimizer.line
        yield Clue(ports.GRADIENT_CLIPPING.id, line, text, code.format(old.limit), keys)


def _clipping_of(side: StepSide) -> Clipping | None:
    version = side.optimizers_keras
    is_global = version is not None and changes.GLOBAL_CLIPNORM.applies_to(version)
    settings = {"global_clipnorm": "all", "clipnorm": "all" if is_global else "each", "clipvalue": "value"}
    found = [Clipping(kind, side.number(name)) for name, kind in settings.items() if side.number(name)]
    found = found or side.facts.clipping
    if side.facts.pytorch and len(found) > len(side.facts.optimizers) and found[0].kind == "all":
        return dataclasses.replace(found[0], kind="each")
    return found[0] if found else None
