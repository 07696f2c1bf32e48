"""Changes in how the loss is put together."""

from __future__ import annotations

import math
from typing import Any, Callable, Iterator, Mapping

from ... import _changes as changes
from ..records.models import TracedLoss
from .rule import CauseRule, Finding, ModelEvidence, contrast, fix, outline_of

_CLIPPED = {
    "categorical_crossentropy": """
        def old_crossentropy(y_true, y_pred):
            p = tf.clip_by_value(y_pred / tf.reduce_sum(y_pred, -1, keepdims=True), 1e-7, 1 - 1e-7)
            return -tf.reduce_sum(y_true * tf.math.log(p), -1)
        """,
    "sparse_categorical_crossentropy": """
        def old_crossentropy(y_true, y_pred):
            labels = tf.reshape(tf.cast(y_true, "int32"), tf.shape(y_pred)[:-1])
            logits = tf.math.log(tf.clip_by_value(y_pred, 1e-7, 1 - 1e-7))
            return tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)
        """,
    "binary_crossentropy": """
        def old_crossentropy(y_true, y_pred):
            p = tf.clip_by_value(y_pred, 1e-7, 1 - 1e-7)
            return -tf.reduce_mean(y_true * tf.math.log(p) + (1 - y_true) * tf.math.log(1 - p), -1)
        """,
}
_CLIPPED_KEYS = tuple(f"clipped {name}" for name in _CLIPPED)
_FROM_LOGITS = {"logits": fix("Take the activation off the last layer, and compile with the loss's from_logits=True.")}
_NEGLIGIBLE = 1e-6


def _clipping_fixes(*names: str) -> dict[str, str]:
    return {**{f"clipped {name}": fix("Compile with this loss.", _CLIPPED[name]) for name in names}, **_FROM_LOGITS}


def _by_fact(
    fact: Callable[[TracedLoss], Any], words: Mapping[Any, str]
) -> Callable[[ModelEvidence], Iterator[Finding]]:
    """Finds the outputs on whose loss one experiment came out differently."""

    def find(evidence: ModelEvidence) -> Iterator[Finding]:
        if not evidence.target_differs:
            return
        for old, new in evidence.losses():
            if {fact(old), fact(new)} == set(words):
                yield Finding(old.output, contrast(words[fact(old)], words[fact(new)]), words[fact(old)])

    return find


def _by_logits(*combinations: tuple[str, str]) -> Callable[[ModelEvidence], Iterator[Finding]]:
    """Finds the outputs, of such an activation and loss, where one side takes the logits and that matters."""

    def find(evidence: ModelEvidence) -> Iterator[Finding]:
        for old, new in evidence.losses():
            takes = [bool(side.takes_logits) for side in (old, new)]
            if takes[0] == takes[1]:
                continue
            taker, other = (old, new) if takes[0] else (new, old)
            name = taker.name or ""
            is_fitting = (taker.activation == "sigmoid") == name.startswith("binary")
            matters = taker.is_saturated if is_fitting else taker.logits_matter and evidence.target_differs
            if matters and other.name in (name, None) and (taker.activation, name) in combinations:
                words = (f"takes {name} from the {'logits' if each else 'clipped probabilities'}" for each in takes)
                yield Finding(old.output, contrast(*words), "logits" if takes[0] else f"clipped {name}")

    return find


def _activity_regularizer(evidence: ModelEvidence) -> Iterator[Finding]:
    traces = evidence.old.trace, evidence.new.trace
    sums = [trace.sums_activity for trace in traces]
    if sums[0] == sums[1] or not evidence.target_differs:
        return
    rows = traces[sums.index(True)].batch_rows if True in sums else 1
    for _, old, new in evidence.tensors():
        terms = [tensor.activity / (1 if is_summed else rows) for tensor, is_summed in zip((old, new), sums)]
        # With its factor already scaled to make up for the change, the two terms would be about equal.
        is_unscaled = min(terms) > 0 and terms[sums.index(True)] / terms[sums.index(False)] > math.sqrt(rows)
        if is_unscaled and max(terms) > _NEGLIGIBLE * abs(evidence.old.gradients.target):
            words = ["sums the penalty over the rows" if each else "divides it by the batch size" for each in sums]
            yield Finding(old.layer, contrast(*words) + f" ({rows:g} here)", words[0])


def _penalties_differ(evidence: ModelEvidence) -> bool:
    return evidence.target_differs and not math.isclose(
        evidence.old.trace.penalties, evidence.new.trace.penalties, rel_tol=1e-4
    )


def _frozen_regularizer(evidence: ModelEvidence) -> Iterator[Finding]:
    words = {True: "adds the frozen weights' penalty", False: "leaves it out"}
    old_adds, new_adds = (changes.FROZEN_REGULARIZER.applies_to(side.version) for side in (evidence.old, evidence.new))
    adding, leaving = (evidence.old, evidence.new) if old_adds else (evidence.new, evidence.old)
    if old_adds != new_adds and _penalties_differ(evidence) and leaving.trace.penalties < adding.trace.penalties:
        for path, old, new in evidence.layers():
            if old.has_penalty and new.has_penalty and not (new if old_adds else old).trainable:
                yield Finding(path, contrast(words[old_adds], words[new_adds]), words[old_adds])


def _activity_regularizer_dropped(evidence: ModelEvidence) -> Iterator[Finding]:
    if not _penalties_differ(evidence):
        return
    for _, old, new in evidence.tensors():
        has = [tensor.activity > 0 for tensor in (old, new)]
        side, tensor = (evidence.new, new) if has[0] else (evidence.old, old)
        is_known = outline_of(side, tensor).kind in ("SimpleRNN", "TimeDistributed")
        if has[0] != has[1] and is_known and not changes.ACTIVITY_REGULARIZER_DROPPED.applies_to(side.version):
            words = ["adds the penalty" if each else "leaves it out" for each in has]
            yield Finding(old.layer, contrast(*words), words[0])


def _unnormalised_labels(evidence: ModelEvidence) -> Iterator[Finding]:
    words = {True: "differentiates as if they did", False: "takes the true derivative"}
    for old, new in evidence.losses():
        assumes = [side.assumes_labels_sum_to_one for side in (old, new)]
        is_softmax = old.activation == new.activation == "softmax"
        if set(assumes) == set(words) and is_softmax:
            seen = "the labels do not sum to one: " + contrast(*(words[bool(each)] for each in assumes))
            yield Finding(old.output, seen, "logits" if assumes[0] else "clipped categorical_crossentropy")


def _class_and_sample_weights(evidence: ModelEvidence) -> Iterator[Finding]:
    outlines = evidence.old.outline, evidence.new.outline
    words = {"sample": "ignores class_weight", "product": "multiplies the two"}
    has_both = evidence.has_sample_weights and all("class_weight" in each.arguments for each in outlines)
    rules = [each.both_weights for each in outlines]
    if has_both and evidence.target_differs and set(rules) == set(words):
        yield Finding("loss", contrast(*map(words.__getitem__, rules)), words[rules[0]])


def _l1_l2_defaults(evidence: ModelEvidence) -> Iterator[Finding]:
    if not (_penalties_differ(evidence) and evidence.separates(changes.L1_L2_DEFAULTS)):
        return
    for path, old, new in evidence.layers():
        factors = (pair for name in old.l1_l2 for pair in zip(old.l1_l2[name], new.l1_l2.get(name, ())))
        if any(math.isclose(one, 0.01, rel_tol=1e-6) and not other for one, other in factors):
            yield Finding(path, contrast("has a factor of 0.01 in its l1_l2", "of 0"))


def _huber_mean(evidence: ModelEvidence) -> Iterator[Finding]:
    widths = {tensor.shape[-1] for tensor in evidence.old.trace.tensors if tensor.is_output and tensor.shape} - {1}
    for old, new in evidence.losses() if evidence.separates(changes.HUBER_MEAN) else ():
        for width in widths if all("huber" in (side.name or "").lower() for side in (old, new)) else ():
            if evidence.target_differs and old.value and math.isclose(old.value, width * new.value, rel_tol=1e-4):
                yield Finding(old.output, contrast(f"sums over the last axis of length {width}", "takes its mean"))


def _probabilities_as_logits(evidence: ModelEvidence) -> Iterator[Finding]:
    """Short of the clip, only from_logits=True makes it matter whether a loss finds the logits."""
    for old, new in evidence.losses() if evidence.separates(changes.PROBABILITIES_AS_LOGITS) else ():
        is_fitting = (new.activation == "sigmoid") == (new.name or "").startswith("binary")
        if is_fitting and new.logits_matter and not (new.is_saturated or old.logits_matter) and evidence.target_differs:
            yield Finding(old.output, contrast(f"applies the {new.activation} twice", "once"))


def _lambda_output_shape(evidence: ModelEvidence) -> Iterator[Finding]:
    """Only a Lambda that declares an axis lets standalone Keras train an output that has none."""
    for old, new in evidence.losses() if evidence.separates(changes.LAMBDA_OUTPUT_SHAPE) else ():
        if (old.adds_an_axis, new.adds_an_axis) == (False, True) and evidence.target_differs:
            yield Finding(old.output, contrast("scores each row's output against all labels", "against its own"))


RULES = (
    CauseRule(
        changes.LAMBDA_OUTPUT_SHAPE,
        "an output with no axis but the rows, and the model's own loss taken again on a column of it",
        {
            "": fix(
                "That was most likely a mistake. To keep it, compile with on_every_pair(loss).",
                """
                def on_every_pair(loss):
                    def paired(y_true, y_pred):
                        y_true, y_pred = tf.reshape(y_true, (-1, 1)), tf.reshape(y_pred, (1, -1))
                        return loss(y_true + 0 * y_pred, y_pred + 0 * y_true)

                    return paired
                """,
            )
        },
        _lambda_output_shape,
    ),
    CauseRule(
        changes.PROBABILITIES_AS_LOGITS,
        "probabilities within the clip, and a loss that changes on the new side alone when the logits are hidden",
        {
            "": fix(
                "That was most likely a mistake. To keep it, compile with on_probabilities(loss).",
                """
                def on_probabilities(loss):
                    return lambda y_true, y_pred: loss(y_true, y_pred + 0.0)
                """,
            )
        },
        _probabilities_as_logits,
    ),
    CauseRule(
        changes.L1_L2_DEFAULTS,
        "a factor that is 0.01 on the old side and 0 on the new, and penalties that add up differently",
        {"": "Give both factors."},
        _l1_l2_defaults,
        pinned=("",),
    ),
    CauseRule(
        changes.HUBER_MEAN,
        "a Huber loss that is smaller on the new side by just the length of the last axis",
        {"": "Multiply that output's entry of `loss_weights` by the length of the last axis."},
        _huber_mean,
    ),
    CauseRule(
        changes.ZERO_SAMPLE_WEIGHTS,
        "the model's own loss, taken again with the zeros replaced by 1e-20",
        {
            "leaves zero weights out of the mean": fix(
                "Pass each batch's weights through this function.",
                """
                def old_weights(sample_weight):
                    return sample_weight / np.mean(sample_weight != 0)
                """,
            ),
            "counts them": fix(
                "Pass the weights through this function.",
                """
                def old_weights(sample_weight):
                    return np.where(sample_weight == 0, 1e-20, sample_weight)
                """,
            ),
        },
        _by_fact(
            lambda loss: loss.counts_zero_weights, {False: "leaves zero weights out of the mean", True: "counts them"}
        ),
        pinned=("leaves zero weights out of the mean",),
    ),
    CauseRule(
        changes.CLASS_AND_SAMPLE_WEIGHTS,
        "both arguments, and each Keras's rule for them",
        {
            "ignores class_weight": fix("Leave class_weight out: it had no effect."),
            "multiplies the two": fix(
                "Multiply each row's class weight into sample_weight, and leave class_weight out."
            ),
        },
        _class_and_sample_weights,
    ),
    CauseRule(
        changes.ACTIVITY_REGULARIZER,
        "the regularizer's value on the layer's output, as each side adds it to the loss",
        {
            "sums the penalty over the rows": fix(
                "Multiply the regularizer's factor by the batch size: l2(0.1) becomes l2(0.1 * batch_size)."
            ),
            "divides it by the batch size": fix(
                "Divide the regularizer's factor by the batch size: l2(0.1) becomes l2(0.1 / batch_size)."
            ),
        },
        _activity_regularizer,
    ),
    CauseRule(
        changes.ACTIVITY_REGULARIZER_DROPPED,
        "a regularizer that only one side applies, and penalties that add up differently",
        {
            "adds the penalty": fix(
                "Move the factors to an ActivityRegularization(l1, l2) after the layer. If the old side is standalone "
                "Keras, multiply them by the batch size."
            ),
            "leaves it out": fix("Take the activity_regularizer off the layer: it had no effect."),
        },
        _activity_regularizer_dropped,
    ),
    CauseRule(
        changes.FROZEN_REGULARIZER,
        "a frozen layer with a regularizer, and penalties that add up to less on Keras 3",
        {
            "adds the frozen weights' penalty": fix(
                "Put AddPenalty(lambda: layer.kernel_regularizer(layer.kernel)) after the layer.",
                """
                class AddPenalty(keras.layers.Layer):
                    def __init__(self, penalty):
                        super().__init__()
                        self.penalty = penalty

                    def call(self, inputs):
                        self.add_loss(self.penalty())
                        return inputs
                """,
            ),
            "leaves it out": fix("Take the regularizer off the frozen layer."),
        },
        _frozen_regularizer,
    ),
    CauseRule(
        changes.SATURATED_SOFTMAX,
        "probabilities beyond the clip, and the model's own loss taken again with the logits hidden",
        _clipping_fixes("categorical_crossentropy", "sparse_categorical_crossentropy"),
        _by_logits(("softmax", "categorical_crossentropy"), ("softmax", "sparse_categorical_crossentropy")),
        pinned=_CLIPPED_KEYS,
    ),
    CauseRule(
        changes.SATURATED_SIGMOID,
        "probabilities beyond the clip, and the model's own loss taken again with the logits hidden",
        _clipping_fixes("binary_crossentropy"),
        _by_logits(("sigmoid", "binary_crossentropy")),
        pinned=_CLIPPED_KEYS,
    ),
    CauseRule(
        changes.SIGMOID_WITH_CATEGORICAL_LOSS,
        "outputs that do not sum to one, and the model's own loss taken again with the logits hidden",
        _clipping_fixes("categorical_crossentropy", "sparse_categorical_crossentropy"),
        _by_logits(("sigmoid", "categorical_crossentropy"), ("sigmoid", "sparse_categorical_crossentropy")),
        pinned=_CLIPPED_KEYS,
    ),
    CauseRule(
        changes.SOFTMAX_WITH_BINARY_LOSS,
        "outputs that sum to one, and the model's own loss taken again with the logits hidden",
        _clipping_fixes("binary_crossentropy"),
        _by_logits(("softmax", "binary_crossentropy")),
        pinned=_CLIPPED_KEYS,
    ),
    CauseRule(
        changes.UNNORMALISED_LABELS,
        "such labels, and that op in the model's own loss",
        _clipping_fixes("categorical_crossentropy"),
        _unnormalised_labels,
        pinned=_CLIPPED_KEYS,
        in_gradient_of_loss=True,
    ),
    CauseRule(
        changes.MASKED_LOSS_COUNT,
        "the model's own loss with the mask, against the same with the mask given as weights",
        {
            "averages over unmasked steps": fix(
                'Pass old_weights(mask) as sample_weight. In graph mode, compile with sample_weight_mode="temporal".',
                """
                def old_weights(mask):
                    return mask / np.mean(mask)
                """,
            ),
            "averages over all steps": fix(
                "Pass old_weights(mask) as sample_weight.",
                """
                def old_weights(mask):
                    return np.full(len(mask), np.mean(mask))
                """,
            ),
        },
        _by_fact(
            lambda loss: loss.counts_masked_steps,
            {False: "averages over unmasked steps", True: "averages over all steps"},
        ),
    ),
    CauseRule(
        changes.COSINE_SIGN,
        "the model's own loss of the output against itself",
        {
            word: fix("Compile with loss_weights=[-1.0], or negate that output's weight.")
            for word in ("minimises the similarity", "maximises the similarity")
        },
        _by_fact(lambda loss: loss.cosine_sign, {1: "minimises the similarity", -1: "maximises the similarity"}),
    ),
    CauseRule(
        changes.HINGE_LABELS,
        "labels that hold zeros, and the model's own loss taken again on -1 and 1",
        {
            "takes the labels as they are": fix(
                "Compile with this loss. For squared_hinge, square the maximum.",
                """
                def old_hinge(y_true, y_pred):
                    return tf.reduce_mean(tf.maximum(1 - y_true * y_pred, 0.0), -1)
                """,
            ),
            "reads 0 as -1": fix("Pass 2 * y - 1 as the labels."),
        },
        _by_fact(lambda loss: loss.maps_zero_labels, {False: "takes the labels as they are", True: "reads 0 as -1"}),
        pinned=("takes the labels as they are",),
    ),
    CauseRule(
        changes.LABELS_AS_A_COLUMN,
        "labels of one axis, and the model's own loss taken again on a column of them",
        {
            "gives the loss a column": fix(
                "Compile with with_a_column(loss).",
                """
                def with_a_column(loss):
                    return lambda y_true, y_pred: loss(tf.reshape(y_true, (-1, 1)), y_pred)
                """,
            ),
            "gives it a vector": fix("Flatten the labels inside the loss."),
        },
        _by_fact(lambda loss: loss.takes_a_column, {True: "gives the loss a column", False: "gives it a vector"}),
        pinned=("gives the loss a column",),
    ),
)
