"""Changes in how a mask passes from layer to layer, and in what it does there."""

from .change import Change, Skips, Source
from .reasons import FLAGGED_MASK, ON_KERAS_2, REAL_KERAS, SUSPECTED
from .versions import (
    FIRST_TF_KERAS,
    KERAS_2,
    KERAS_2_2_4,
    STANDALONE,
    TF_2_2,
    TF_2_10,
    TF_2_15,
    between,
    tf_keras,
    up_to,
)

MASK_DROPPED = Change(
    "mask_dropped",
    KERAS_2,
    "In Keras 3 a recurrent layer, Bidirectional or TimeDistributed may not pass its mask on. Later layers then read "
    "the padding, and the loss is averaged over all steps, masked or not.",
    Source(TF_2_15, "layers/rnn/base_rnn.py", "compute_mask"),
    Skips(run=ON_KERAS_2),
    pin="pinned.keeping_masks(layer)",
)

MERGED_MASKS = Change(
    "merged_masks",
    KERAS_2,
    "A merge layer of Keras 2 masks a step that any input masks. Keras 3 masks it only if all inputs do.",
    Source(TF_2_15, "layers/merging/base_merge.py", "compute_mask"),
    Skips(migrate=FLAGGED_MASK, run=ON_KERAS_2),
)

MASKED_OUTPUTS = Change(
    "masked_outputs",
    STANDALONE,
    "After standalone Keras, a Bidirectional that returns sequences gives zeros at masked steps. That shows where a "
    "later layer ignores the mask.",
    Source(KERAS_2_2_4, "layers/wrappers.py", "Bidirectional"),
    Skips(run=REAL_KERAS),
    pin="pinned.carrying_outputs(layer)",
)

MASKED_FIRST_STEPS = Change(
    "masked_first_steps",
    up_to(KERAS_2_2_4),
    "Before its first unmasked step, a recurrent layer of Keras 2.2.4 outputs its initial state. Those of tf.keras "
    "give zeros.",
    Source(KERAS_2_2_4, "backend/tensorflow_backend.py", "rnn"),
    Skips(run=REAL_KERAS),
    pin="K.rnn",
)

MASKED_SOFTMAX = Change(
    "masked_softmax",
    up_to(TF_2_2),
    "The Softmax layer passed a mask on without using it. Now it leaves the masked entries out.",
    Source(TF_2_2, "keras/layers/advanced_activations.py", "Softmax"),
    Skips(migrate=FLAGGED_MASK),
)

MASKED_RELU = Change(
    "masked_relu",
    between(FIRST_TF_KERAS, TF_2_2),
    "The ReLU layer of early tf.keras dropped a mask. That of every other Keras passes it on.",
    Source(TF_2_2, "keras/layers/advanced_activations.py", "ReLU"),
    Skips(migrate=FLAGGED_MASK),
)

MASKED_ATTENTION = Change(
    "masked_attention",
    between(tf_keras(2, 4), tf_keras(2, 9)),
    "MultiHeadAttention ignored the masks of its inputs before TF 2.10.",
    Source(TF_2_10, "layers/attention/multi_head_attention.py", "_compute_attention_mask"),
    Skips(parity=SUSPECTED, migrate=FLAGGED_MASK, run="it has no era between TF 2.2 and TF 2.10"),
)

MASKS_PASSED_ON = Change(
    "masks_passed_on",
    KERAS_2,
    "Identity, Normalization and Rescaling end a mask in Keras 2, and may pass it on in Keras 3.",
    Source(TF_2_15, "layers/core/identity.py", "Identity"),
    Skips(migrate=FLAGGED_MASK, run=ON_KERAS_2),
)

MASKED_BATCH_NORM = Change(
    "masked_batch_norm",
    up_to(TF_2_10),
    "The last releases of Keras 2, and Keras 3, leave masked steps out of a BatchNormalization's statistics.",
    Source(TF_2_10, "layers/normalization/batch_normalization.py", "_moments"),
    Skips(migrate=FLAGGED_MASK),
)

MASKED_LOSS_COUNT = Change(
    "masked_loss_count",
    between(FIRST_TF_KERAS, TF_2_10),
    "Keras 2.2.4, the last releases of Keras 2 and Keras 3 divide a masked loss by the number of unmasked steps. The "
    "versions between divide it by the number of all steps.",
    Source(TF_2_10, "utils/losses_utils.py", "compute_weighted_loss"),
    Skips(),
)
