"""Changes in how an optimizer turns a gradient into an update."""

from __future__ import annotations

import math
from typing import Callable, Sequence

from ... import _changes as changes
from ..._changes import Change
from ..records.row import Row
from .rule import CauseRule, Finding, shown_by, step_rule
from .step_evidence import StepEvidence

_Finder = Callable[[StepEvidence], Sequence[Row]]
_RAISED_FIRST, _READ_FIRST = "raises its counter first", "reads its counter first"
_FIRST_SUMS = "initial_accumulator_value"


def _default_rate(kind: str, rate: float) -> _Finder:
    def find(seen: StepEvidence) -> Sequence[Row]:
        rates = seen.old.number("learning_rate"), seen.new.number("learning_rate")
        fits = seen.old.kind == seen.new.kind == kind and rates == (rate, 0.001)
        return [*seen.updates(), *seen.stalled()] if fits else []

    return find


def _epsilon(change: Change, kind: str) -> _Finder:
    def find(seen: StepEvidence) -> Sequence[Row]:
        if not (seen.separates_optimizers(change, kind) and seen.has_one_rate()) or seen.old.number("momentum"):
            return []
        if any(seen.old.number(name) != seen.new.number(name) for name in ("epsilon", _FIRST_SUMS)):
            return []  # that would shrink the updates too
        return [row for row in seen.updates() if row.slope < 1 + row.allowed and not row.is_proportional]

    return find


def _starts_its_sums_higher(seen: StepEvidence, change: Change) -> bool:
    sums = seen.old.number(_FIRST_SUMS), seen.new.number(_FIRST_SUMS)
    return seen.separates_optimizers(change, "adagrad") and sums == (0, 0.1) and seen.has_one_rate()


def _adagrad_defaults(seen: StepEvidence) -> Sequence[Row]:
    """The sums start higher also where the program gives the rate."""
    is_in_sums = _starts_its_sums_higher(seen, changes.ADAGRAD_DEFAULTS)
    return seen.updates() if is_in_sums else _default_rate("adagrad", 0.01)(seen)


def _adagrad_by_name(seen: StepEvidence) -> Sequence[Row]:
    """The name makes an optimizer with that one argument."""
    is_by_name = seen.old.optimizer.given == {_FIRST_SUMS: 0} and not seen.new.optimizer.given
    return seen.updates() if is_by_name and _starts_its_sums_higher(seen, changes.ADAGRAD_BY_NAME) else []


def _zero_epsilon(seen: StepEvidence) -> Sequence[Row]:
    is_given = seen.old.optimizer.given.get("epsilon") == seen.new.optimizer.given.get("epsilon") == 0
    is_replaced = seen.old.number("epsilon") and not seen.new.number("epsilon")
    return seen.updates() if is_given and is_replaced else []


def _decay(seen: StepEvidence) -> Sequence[Row]:
    is_scheduled = isinstance(seen.new.optimizer.settings.get("learning_rate"), str)
    is_lost = seen.old.number("decay") and not seen.new.number("decay") and not is_scheduled
    return [row for row in seen.updates() if row.slope > 1] if is_lost and seen.has_one_rate() else []


def _lr_argument(seen: StepEvidence) -> Sequence[Row]:
    asked = seen.new.optimizer.given.get("lr")
    return seen.updates() if asked and not math.isclose(asked, seen.new.number("learning_rate"), rel_tol=1e-5) else []


def _counter_race(seen: StepEvidence) -> list[Finding]:
    """The updates that are what the rule gives for one step more on one side."""
    old = seen.old
    is_racing = old.optimizers_keras is not None and changes.STEP_COUNTER_RACE.applies_to(old.optimizers_keras)
    if not (is_racing and old.kind == seen.new.kind and seen.has_one_rate()):
        return []

    def rate(steps: int) -> float:
        first = 1 - old.number("beta_1") ** (steps + 1)
        second = math.sqrt(1 - old.number("beta_2") ** (steps + 1)) if old.kind == "adam" else 1
        return second / first / (1 + old.number("decay") * steps)

    def off_by(ratio: float) -> list[Row]:
        return [row for row in seen.updates() if abs(row.slope - ratio) < abs(ratio - 1) / 10]

    ratio = rate(old.optimizer.steps) / rate(old.optimizer.steps + 1)
    return shown_by(off_by(ratio), seen, _RAISED_FIRST) or shown_by(off_by(1 / ratio), seen, _READ_FIRST)


def _momentum_rate(seen: StepEvidence) -> Sequence[Row]:
    is_swapped = (seen.old.kind, seen.new.kind) == ("momentum", "sgd") and seen.new.optimizers_keras is not None
    is_alike = seen.old.number("momentum") == seen.new.number("momentum") and seen.old.optimizer.steps
    return seen.updates() if is_swapped and is_alike and not seen.sparse_updates() else []


def _global_clipnorm(seen: StepEvidence) -> Sequence[Row]:
    clips = seen.old.number("clipnorm") and seen.new.number("clipnorm")
    return seen.updates() if clips and seen.separates_optimizers(changes.GLOBAL_CLIPNORM) else []


def _given_gradients_unclipped(seen: StepEvidence) -> Sequence[Row]:
    clips = any(seen.old.number(name) and seen.new.number(name) for name in ("clipnorm", "clipvalue"))
    is_lost = clips and seen.old.facts.is_by_hand and seen.separates_optimizers(changes.GIVEN_GRADIENTS_UNCLIPPED)
    return seen.updates() if is_lost and seen.has_one_rate() else []


def _sparse(change: Change, fits: Callable[[StepEvidence], object]) -> _Finder:
    return lambda seen: seen.sparse_updates() if seen.separates_optimizers(change) and fits(seen) else []


def _sparse_squares(seen: StepEvidence) -> Sequence[Row]:
    """Keras 3 has sparse gradients on TensorFlow alone, so its backends differ in this too."""
    sparse, updates = set(seen.old.facts.sparse) ^ set(seen.new.facts.sparse), seen.updates()
    versions = seen.old.optimizers_keras, seen.new.optimizers_keras
    are_keras3 = all(each and not changes.ADAM_SPARSE_SQUARES.applies_to(each) for each in versions)
    if are_keras3 and seen.old.kind == "adam" and all(row.key in sparse for row in updates):
        return updates
    return _sparse(changes.ADAM_SPARSE_SQUARES, lambda seen: seen.old.kind == "adam")(seen)


def _has_state_that_decays(seen: StepEvidence) -> bool:
    return bool(seen.old.optimizer.steps and (seen.old.number("momentum") or seen.old.kind == "adadelta"))


def _embedding_clipping(seen: StepEvidence) -> Sequence[Row]:
    """Clipping slices gives another norm, which changes every update."""
    clips = seen.old.number("clipnorm") and seen.new.number("global_clipnorm") and seen.new.facts.sparse
    return seen.updates() if clips and seen.separates_optimizers(changes.EMBEDDING_CLIPPING) else []


_DEFAULT_RATES = "the old and the new default as the two sides' rates, and updates that differ"
_SMALLER_UPDATES = "one rate on both sides, and updates that are smaller on the new side, by no one factor"

RULES = (
    step_rule(changes.ADADELTA_RATE, _DEFAULT_RATES, _default_rate("adadelta", 1.0), "Give the old rate."),
    step_rule(
        changes.ADAGRAD_DEFAULTS,
        "the old and the new default as the two sides' rates or first sums, and updates that differ",
        _adagrad_defaults,
        "Use the pin, with your own rate if you gave one.",
    ),
    step_rule(
        changes.ADAGRAD_BY_NAME,
        "an Adagrad without arguments whose sums start at 0 on the old side alone, and updates that differ",
        _adagrad_by_name,
    ),
    step_rule(
        changes.ZERO_EPSILON,
        "an epsilon of 0 that only the new optimizer keeps, and updates that differ",
        _zero_epsilon,
        "Give the old value.",
    ),
    step_rule(changes.RMSPROP_EPSILON, _SMALLER_UPDATES, _epsilon(changes.RMSPROP_EPSILON, "rmsprop")),
    step_rule(changes.ADAGRAD_EPSILON, _SMALLER_UPDATES, _epsilon(changes.ADAGRAD_EPSILON, "adagrad")),
    step_rule(
        changes.DECAY,
        "a decay that only the old optimizer has, and updates that are larger on the new side",
        _decay,
        "Give the rate as a schedule from keras.optimizers.schedules.",
    ),
    step_rule(
        changes.LR_ARGUMENT,
        "an `lr` that the new optimizer was given and does not have, and updates that differ",
        _lr_argument,
        "Use the argument's new name.",
    ),
    CauseRule(
        changes.STEP_COUNTER_RACE,
        "updates that are off by just the factor that one step more gives",
        {
            _RAISED_FIRST: "Start the new optimizer's counter a step later.",
            _READ_FIRST: "In this model the old side read its counter first, so start the new side's a step earlier: "
            "at 0 on Keras 3, and under `run` at -1, with `K.set_value(optimizer.iterations, -1)`.",
        },
        in_step=_counter_race,
        pinned=(_RAISED_FIRST,),
    ),
    step_rule(
        changes.MOMENTUM_RATE,
        "the momentum of `tf.train` against that of Keras, and updates that differ after the first",
        _momentum_rate,
    ),
    step_rule(
        changes.GLOBAL_CLIPNORM,
        "`clipnorm` on both sides, and updates that differ",
        _global_clipnorm,
        "Rename the argument.",
    ),
    step_rule(
        changes.GIVEN_GRADIENTS_UNCLIPPED,
        "an optimizer that clips, in a step that no Keras model takes, and updates that differ",
        _given_gradients_unclipped,
        "Leave out `clipnorm` and `clipvalue`: they had no effect.",
    ),
    step_rule(
        changes.ADAM_SPARSE_SQUARES,
        "Adam, and updates that differ only where the gradient is sparse",
        _sparse_squares,
    ),
    step_rule(
        changes.SPARSE_UPDATES,
        "momentum or Adadelta, and later updates that differ only where the gradient is sparse",
        _sparse(changes.SPARSE_UPDATES, _has_state_that_decays),
    ),
    step_rule(
        changes.EMBEDDING_CLIPPING,
        "clipping by the global norm on both sides, a sparse gradient, and updates that differ",
        _embedding_clipping,
    ),
    step_rule(
        changes.SPARSE_CLIPVALUE,
        "`clipvalue`, and updates that differ only where the gradient is sparse",
        _sparse(changes.SPARSE_CLIPVALUE, lambda seen: seen.old.number("clipvalue")),
        "Hand the optimizer the gradient as the tape gives it.",
    ),
)
