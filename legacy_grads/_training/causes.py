"""The known changes that alter a step. Each is named only where the step shows it, and both sides' settings fit."""

from __future__ import annotations

import math
from typing import Callable, Iterator, Sequence

from .. import _changes as changes
from .._changes import Change
from .._parity.causes.rule import advice_on
from .._parity.report_contents import Cause
from .._values.names import listed
from .evidence import Evidence
from .records import GRADIENT, LOSS, Check, Weight

_WRAPPERS = ("Bidirectional", "TimeDistributed")


def _if(condition: object, checks: Sequence[Check]) -> Sequence[Check]:
    return checks if condition else []


def _default_rate(kind: str, rate: float) -> Callable[[Evidence], Sequence[Check]]:
    def find(seen: Evidence) -> Sequence[Check]:
        rates = seen.old.number("learning_rate"), seen.new.number("learning_rate")
        return _if(
            seen.old.kind == seen.new.kind == kind and rates == (rate, 0.001), [*seen.updates(), *seen.stalled()]
        )

    return find


def _epsilon(change: Change, kind: str) -> Callable[[Evidence], Sequence[Check]]:
    def find(seen: Evidence) -> Sequence[Check]:
        fits = seen.separates_optimizers(change, kind) and seen.has_one_rate() and not seen.old.number("momentum")
        return _if(
            fits, [each for each in seen.updates() if each.slope < 1 + each.allowed and not each.is_proportional]
        )

    return find


def _decay(seen: Evidence) -> Sequence[Check]:
    is_scheduled = isinstance(seen.new.optimizer.settings.get("learning_rate"), str)
    is_lost = seen.old.number("decay") and not seen.new.number("decay") and not is_scheduled
    return _if(is_lost and seen.has_one_rate(), [each for each in seen.updates() if each.slope > 1])


def _lr_argument(seen: Evidence) -> Sequence[Check]:
    asked = seen.new.optimizer.given.get("lr")
    return _if(asked and not math.isclose(asked, seen.new.number("learning_rate"), rel_tol=1e-5), seen.updates())


def _counter_race(seen: Evidence) -> Sequence[Check]:
    return _a_step_apart(seen, is_old_ahead=True) or _a_step_apart(seen, is_old_ahead=False)


def _a_step_apart(seen: Evidence, is_old_ahead: bool) -> Sequence[Check]:
    """The updates that are what the rule gives for one step more on one side."""
    old = seen.old
    if old.optimizers_keras is None or not changes.STEP_COUNTER_RACE.applies_to(old.optimizers_keras):
        return []

    def rate(taken: int) -> float:
        first = 1 - old.number("beta_1") ** (taken + 1)
        second = math.sqrt(1 - old.number("beta_2") ** (taken + 1)) if old.kind == "adam" else 1
        return second / first / (1 + old.number("decay") * taken)

    ratio = (rate(old.optimizer.steps) / rate(old.optimizer.steps + 1)) ** (1 if is_old_ahead else -1)
    fitting = [each for each in seen.updates() if abs(each.slope - ratio) < abs(ratio - 1) / 10]
    return _if(old.kind == seen.new.kind and seen.has_one_rate(), fitting)


def _momentum_rate(seen: Evidence) -> Sequence[Check]:
    is_swapped = (seen.old.kind, seen.new.kind) == ("momentum", "sgd") and seen.new.optimizers_keras is not None
    is_alike = seen.old.number("momentum") == seen.new.number("momentum") and seen.old.optimizer.steps
    return _if(is_swapped and is_alike and not seen.sparse_updates(), seen.updates())


def _global_clipnorm(seen: Evidence) -> Sequence[Check]:
    clips = seen.old.number("clipnorm") and seen.new.number("clipnorm")
    return _if(clips and seen.separates_optimizers(changes.GLOBAL_CLIPNORM), seen.updates())


def _sparse(change: Change, fits: Callable[[Evidence], object]) -> Callable[[Evidence], Sequence[Check]]:
    return lambda seen: _if(seen.separates_optimizers(change) and fits(seen), seen.sparse_updates())


def _embedding_clipping(seen: Evidence) -> Sequence[Check]:
    """The norm is then another, and with it every update."""
    clips = seen.old.number("clipnorm") and seen.new.number("global_clipnorm") and seen.new.facts.sparse
    return _if(clips and seen.separates_optimizers(changes.EMBEDDING_CLIPPING), seen.updates())


def _selu_at_zero(seen: Evidence) -> Sequence[Check]:
    """An input of zeros leaves the kernel's gradient alone, so it shows in the bias."""
    biases = [
        each for each in seen.failing if each.phase == GRADIENT and each.key.rpartition("/")[2].startswith("bias")
    ]
    has_selu = any(each.get("activation") == "selu" for each in seen.new.facts.layers.values())
    return _if(
        seen.separates(changes.SELU_AT_ZERO) and has_selu and _agrees_forward(seen),
        [each for each in biases if each.slope < 1],
    )


def _frozen_later(seen: Evidence) -> Sequence[Check]:
    """On the old side too the layer's flag disagrees with what is trained."""
    return [
        check
        for side, flag in (("old", False), ("new", True))
        for check, new in seen.lone_moves(side)
        if seen.separates(changes.TRAINABLE_AFTER_COMPILE)
        and (seen.old.kind or seen.new.kind)
        and seen.new.facts.layers.get(new.layer, {}).get("trainable") is flag
        and new.is_trainable
        and not _is_wrapped(seen, new)
    ]


def _frozen_statistics(seen: Evidence) -> Sequence[Check]:
    moved = [check for check, new in seen.lone_moves("new") if new.leaf.startswith("moving_")]
    return _if(seen.old.keras.is_standalone and not seen.new.keras.is_standalone, moved)


def _is_wrapped(seen: Evidence, weight: Weight) -> bool:
    return weight.kind in _WRAPPERS or seen.new.facts.layers.get(weight.layer, {}).get("is_wrapped", False)


def _wrapper(change: Change, side: str) -> Callable[[Evidence], Sequence[Check]]:
    return lambda seen: _if(
        change.applies_to(seen.old.keras), [check for check, new in seen.lone_moves(side) if _is_wrapped(seen, new)]
    )


def _bare_variables(seen: Evidence) -> Sequence[Check]:
    bare = [check for check, new in seen.lone_moves("old") if not new.is_tracked]
    return _if(seen.separates(changes.BARE_VARIABLES), bare)


def _fused_variance(seen: Evidence) -> Sequence[Check]:
    are_variances = all(each.key.rpartition("/")[2].startswith("moving_variance") for each in seen.statistics())
    return _if(seen.separates(changes.FUSED_VARIANCE) and are_variances and _agrees_forward(seen), seen.statistics())


def _moving_statistics(seen: Evidence) -> Sequence[Check]:
    return _if(seen.separates(changes.MOVING_STATISTICS) and _agrees_forward(seen), seen.statistics())


def _agrees_forward(seen: Evidence) -> bool:
    return not any(each.phase == LOSS for each in seen.failing)


RULES: Sequence[tuple[Change, Callable[[Evidence], Sequence[Check]]]] = (
    (changes.ADADELTA_RATE, _default_rate("adadelta", 1.0)),
    (changes.ADAGRAD_DEFAULTS, _default_rate("adagrad", 0.01)),
    (changes.RMSPROP_EPSILON, _epsilon(changes.RMSPROP_EPSILON, "rmsprop")),
    (changes.ADAGRAD_EPSILON, _epsilon(changes.ADAGRAD_EPSILON, "adagrad")),
    (changes.DECAY, _decay),
    (changes.LR_ARGUMENT, _lr_argument),
    (changes.STEP_COUNTER_RACE, _counter_race),
    (changes.MOMENTUM_RATE, _momentum_rate),
    (changes.GLOBAL_CLIPNORM, _global_clipnorm),
    (changes.ADAM_SPARSE_SQUARES, _sparse(changes.ADAM_SPARSE_SQUARES, lambda seen: seen.old.kind == "adam")),
    (
        changes.SPARSE_UPDATES,
        _sparse(
            changes.SPARSE_UPDATES,
            lambda seen: seen.old.optimizer.steps and (seen.old.number("momentum") or seen.old.kind == "adadelta"),
        ),
    ),
    (changes.EMBEDDING_CLIPPING, _embedding_clipping),
    (changes.SPARSE_CLIPVALUE, _sparse(changes.SPARSE_CLIPVALUE, lambda seen: seen.old.number("clipvalue"))),
    (changes.TRAINABLE_AFTER_COMPILE, lambda seen: _frozen_later(seen) or _frozen_statistics(seen)),
    (changes.FROZEN_WRAPPERS, _wrapper(changes.FROZEN_WRAPPERS, "new")),
    (changes.WRAPPING_UNFREEZES, _wrapper(changes.WRAPPING_UNFREEZES, "old")),
    (changes.BARE_VARIABLES, _bare_variables),
    (changes.SELU_AT_ZERO, _selu_at_zero),
    (changes.MOVING_STATISTICS, _moving_statistics),
    (changes.FUSED_VARIANCE, _fused_variance),
)
# What to do with the catalogue's pin, where that is no class to use in place of another.
_FIXES = {
    changes.ADADELTA_RATE: "Give the old rate.",
    changes.DECAY: "Give the rate as a schedule from keras.optimizers.schedules.",
    changes.LR_ARGUMENT: "Use the argument's new name.",
    changes.STEP_COUNTER_RACE: "Start the new optimizer's counter a step later.",
    changes.GLOBAL_CLIPNORM: "Rename the argument.",
    changes.SPARSE_CLIPVALUE: "Hand the optimizer the gradient as the tape gives it.",
    changes.TRAINABLE_AFTER_COMPILE: "Before each model's batch, set `trainable` as it was at its compile().",
    changes.FROZEN_WRAPPERS: "Freeze the wrapper after it is made.",
    changes.WRAPPING_UNFREEZES: "Unfreeze the wrapper after it is made.",
    changes.BARE_VARIABLES: "Make the variable with `self.add_weight`, or as one of Keras.",
    changes.KEEP_PROB: "Pass the share to drop.",
}


def causes_in(seen: Evidence, number: int) -> Iterator[Cause]:
    for change, find in RULES:
        checks = find(seen)
        if checks:
            keys = [each.key for each in checks]
            layers = dict.fromkeys(seen.old.weights[key].layer or key for key in keys)
            cause = _cause(change, f"At step {number}, it shows in {listed(keys, 3)}.", tuple(layers))
            yield cause._replace(fix=_other_fix(change, seen) or cause.fix)
    if not _agrees_forward(seen) and seen.separates(changes.KEEP_PROB):
        rates = [rate for _, rate in seen.new.facts.dropout]
        lost = [(place, rate) for place, rate in seen.old.facts.dropout if not _is_among(rate, rates)]
        for place, rate in (each for each in lost if _is_among(1 - each[1], rates)):
            yield _cause(
                changes.KEEP_PROB,
                f"At {place}, the old side drops {rate:.0%} and the new side {1 - rate:.0%}.",
                (place,),
            )


def _other_fix(change: Change, seen: Evidence) -> str:
    """Where the change shows in a way that its pin does not mend."""
    if change is changes.STEP_COUNTER_RACE and not _a_step_apart(seen, is_old_ahead=True):
        return (
            "In this model the old side read its counter first, so start the new side's a step earlier: at 0 on "
            "Keras 3, and under `run` at -1, with `K.set_value(optimizer.iterations, -1)`."
        )
    if change is changes.TRAINABLE_AFTER_COMPILE and not _frozen_later(seen):
        return "Give those layers `momentum=1.0`."
    return ""


def _is_among(rate: float, rates: Sequence[float]) -> bool:
    return any(math.isclose(rate, each, abs_tol=1e-6) for each in rates)


def _cause(change: Change, seen: str, layers: tuple[str, ...]) -> Cause:
    return Cause(
        change.id, f"{seen} {change.what}", f"{_FIXES.get(change, 'Use the pin.')} {advice_on(change.pin)}", layers
    )
