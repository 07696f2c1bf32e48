"""Changes in which weights train, on which images, and in what layers do only in training."""

from __future__ import annotations

import math
from typing import Callable, Iterator, Sequence

from ... import _changes as changes
from ..._changes import Change
from ..records.row import Row
from ..records.steps import DATA, GRADIENT, LOSS, OF_SKIPPED_STEPS, Weight
from .rule import CauseRule, Finding, ModelEvidence, contrast, shown_by, step_rule
from .step_evidence import StepEvidence

_WRAPPERS = ("Bidirectional", "TimeDistributed")
_AS_AT_COMPILE, _STILL_STATISTICS = "trains what was trainable at compile()", "leaves frozen layers' statistics alone"


def _trainable_after_compile(evidence: ModelEvidence) -> Iterator[Finding]:
    old, new = evidence.old, evidence.new
    for key, other in evidence.matching.weights.items():
        trained = key in old.gradients, other in new.gradients
        flags = key in old.outline.trainable, other in new.outline.trainable
        is_default = "wrt" not in old.outline.arguments and "wrt" not in new.outline.arguments
        if is_default and trained[0] != trained[1] and flags[0] == flags[1]:
            seen = contrast(*("trains the weights" if each else "leaves the weights alone" for each in trained))
            yield Finding(
                key.rpartition("/")[0] or key,
                seen,
                "ignores the change" if trained[0] != flags[0] else "honours the change",
            )


def _frozen_later(seen: StepEvidence) -> list[Finding]:
    """Weights that one side alone moves, where the layer's flag disagrees with what the old side trains."""
    rows = [
        row
        for side, flag in (("old", False), ("new", True))
        for row, new in seen.lone_moves(side)
        if seen.new.facts.layers.get(new.layer, {}).get("trainable") is flag
        and seen.new.facts.layers[new.layer].get("was_trainable") is (not flag)
        and new.is_trainable
        and not _is_wrapped(seen, new)
    ]
    if rows and seen.separates(changes.TRAINABLE_AFTER_COMPILE) and (seen.old.kind or seen.new.kind):
        return shown_by(rows, seen, _AS_AT_COMPILE)
    if seen.old.keras.is_standalone and not seen.new.keras.is_standalone:
        return shown_by(
            [row for row, new in seen.lone_moves("new") if new.leaf.startswith("moving_")], seen, _STILL_STATISTICS
        )
    return []


def _is_wrapped(seen: StepEvidence, weight: Weight) -> bool:
    return weight.kind in _WRAPPERS or seen.new.facts.layers.get(weight.layer, {}).get("is_wrapped", False)


def _wrapper(change: Change, side: str) -> Callable[[StepEvidence], Sequence[Row]]:
    return lambda seen: [
        row for row, new in seen.lone_moves(side) if _is_wrapped(seen, new) and change.applies_to(seen.old.keras)
    ]


def _bare_variables(seen: StepEvidence) -> Sequence[Row]:
    return [row for row, new in seen.lone_moves("old") if not new.is_tracked and seen.separates(changes.BARE_VARIABLES)]


def _lone_moves_in(change: Change, side: str, place: str) -> Callable[[StepEvidence], Sequence[Row]]:
    """The weights that only this side moves, of layers that are trainable on the old side and stand in such a place."""

    def find(seen: StepEvidence) -> Sequence[Row]:
        return [
            row
            for row, new in (seen.lone_moves(side) if seen.separates(change) else ())
            if seen.old.facts.layers.get(seen.old.weights[row.key].layer, {}).get("trainable")
            and seen.new.facts.layers.get(new.layer, {}).get(place)
            and seen.new.facts.layers[new.layer].get("was_trainable") is (side == "new")
        ]

    return find


def _loss_scaling(seen: StepEvidence) -> Sequence[Row]:
    factor = seen.new.facts.lost_scale / seen.old.facts.lost_scale
    if factor == 1 or not seen.separates(changes.LOSS_SCALING):
        return []
    return [row for row in seen.failing if row.phase == GRADIENT and math.isclose(row.slope, factor, rel_tol=0.05)]


def _selu_at_zero(seen: StepEvidence) -> Sequence[Row]:
    """An input of zeros leaves the kernel's gradient alone, so it shows in the bias."""
    has_selu = any(layer.get("activation") == "selu" for layer in seen.new.facts.layers.values())
    if not (seen.separates(changes.SELU_AT_ZERO) and has_selu and seen.agrees_forward()):
        return []
    return [row for row in seen.failing if row.phase == GRADIENT and _leaf(row).startswith("bias") and row.slope < 1]


def _moving_statistics(seen: StepEvidence) -> Sequence[Row]:
    return seen.statistics() if seen.separates(changes.MOVING_STATISTICS) and seen.agrees_forward() else []


def _fused_variance(seen: StepEvidence) -> Sequence[Row]:
    are_variances = all(_leaf(row).startswith("moving_variance") for row in seen.statistics())
    return (
        seen.statistics() if seen.separates(changes.FUSED_VARIANCE) and are_variances and seen.agrees_forward() else []
    )


def _leaf(row: Row) -> str:
    return row.key.rpartition("/")[2]


def _keep_prob(seen: StepEvidence) -> Iterator[Finding]:
    has_noise = any(draw.is_in_step for draw in seen.old.draws)  # the facts hold the dropouts of earlier models too
    if seen.agrees_forward() or not has_noise or not seen.separates(changes.KEEP_PROB):
        return

    def new_side_drops(rate: float) -> bool:
        return any(math.isclose(rate, other, abs_tol=1e-6) for _, other in seen.new.facts.dropout)

    for place, rate in seen.old.facts.dropout:
        if new_side_drops(1 - rate) and not new_side_drops(rate):
            yield Finding(place, f"the old side drops {rate:.0%} and the new side {1 - rate:.0%}, at {place}")


def _image_augmentation(seen: StepEvidence) -> list[Finding]:
    is_augmented = seen.old.facts.augmentation and seen.old.facts.augmentation == seen.new.facts.augmentation
    keys = [row.key for row in seen.failing if row.phase == DATA and not row.key.endswith(OF_SKIPPED_STEPS)]
    if is_augmented and seen.separates(changes.IMAGE_AUGMENTATION) and keys == ["x 0"]:
        return [Finding(keys[0], "the same settings give other images")]
    return []


def _row_weights_on_steps(seen: StepEvidence) -> list[Finding]:
    has_them = seen.old.facts.has_row_weights_on_steps and seen.new.facts.has_row_weights_on_steps
    if has_them and seen.separates(changes.ROW_WEIGHTS_ON_STEPS) and not seen.agrees_forward():
        return [Finding(LOSS, contrast("weighs the rows", "the steps"))]
    return []


RULES = (
    CauseRule(
        changes.ROW_WEIGHTS_ON_STEPS,
        "one sample weight a row, labels with steps or pixels, and a loss that differs",
        {"": "Repeat each row's weight for all of its steps or pixels."},
        in_step=_row_weights_on_steps,
    ),
    CauseRule(
        changes.IMAGE_AUGMENTATION,
        "an ImageDataGenerator that changes images with the same settings on both sides, and only images that differ",
        {"": "Use the pin."},
        in_step=_image_augmentation,
        pinned=("",),
    ),
    CauseRule(
        changes.TRAINABLE_AFTER_COMPILE,
        "a weight with the same flag on both sides, which only one side trains",
        {
            "ignores the change": "Take out the change of trainable that follows compile(): it had no effect.",
            "honours the change": "Call compile() again after the change of trainable.",
            _AS_AT_COMPILE: "Before each model's batch, set `trainable` as it was at its compile().",
            _STILL_STATISTICS: "Give those layers `momentum=1.0`.",
        },
        _trainable_after_compile,
        _frozen_later,
        pinned=(_AS_AT_COMPILE,),
    ),
    step_rule(
        changes.FROZEN_WRAPPERS,
        "a wrapped layer's weights, which only the new side moves",
        _wrapper(changes.FROZEN_WRAPPERS, "new"),
        "Freeze the wrapper after it is made.",
    ),
    step_rule(
        changes.WRAPPING_UNFREEZES,
        "a wrapped layer's weights, which only the old side moves",
        _wrapper(changes.WRAPPING_UNFREEZES, "old"),
        "Unfreeze the wrapper after it is made.",
    ),
    step_rule(
        changes.BARE_VARIABLES,
        "a layer's own `tf.Variable`, which only the old side moves",
        _bare_variables,
        "Make the variable with `self.add_weight`, or as one of Keras.",
    ),
    step_rule(
        changes.MODEL_TRAINABLE,
        "a layer of a frozen model, which is trainable and moves on the old side alone",
        _lone_moves_in(changes.MODEL_TRAINABLE, "old", "is_in_frozen_model"),
        "Leave the flags of the model's layers as they were.",
    ),
    step_rule(
        changes.LAYERS_IN_LAYERS,
        "a layer that is an attribute of another, and that only the new side moves",
        _lone_moves_in(changes.LAYERS_IN_LAYERS, "new", "is_held"),
        "Set `trainable = False` on the inner layer.",
    ),
    step_rule(
        changes.LOSS_SCALING,
        "a loss scale that one side only puts on or only takes off, and gradients that are off by just that factor",
        _loss_scaling,
        "Call `scale_loss` in place of `get_scaled_loss`, and hand the scaled gradients to `apply_gradients`.",
    ),
    step_rule(
        changes.SELU_AT_ZERO,
        "a `selu`, an equal loss, and a bias whose gradient is smaller on the new side",
        _selu_at_zero,
    ),
    step_rule(changes.MOVING_STATISTICS, "an equal loss, and moving statistics that differ", _moving_statistics),
    step_rule(
        changes.FUSED_VARIANCE, "an equal loss, and moving statistics of which only variances differ", _fused_variance
    ),
    CauseRule(
        changes.KEEP_PROB,
        "a loss that differs, and a dropout that drops on one side the share that it keeps on the other",
        {"": "Pass the share to drop."},
        in_step=_keep_prob,
        pinned=("",),
    ),
)
