"""Changes in the losses, and in how a model puts its loss together."""

from .change import Change, Skips, Source
from .reasons import (
    MEASURED,
    NEW_TRAINING,
    NO_GRADIENT,
    NOT_IN_FILES,
    ON_KERAS_2,
    PINNED_LOSS,
    REAL_KERAS,
    SUSPECTED,
    UNVERIFIED,
)
from .versions import (
    BEFORE_KERAS_2_3,
    KERAS_2,
    KERAS_2_2_4,
    STANDALONE,
    TF_1,
    TF_1_15,
    TF_2_2,
    TF_2_15,
    between,
    only,
    standalone,
    up_to,
)

ZERO_SAMPLE_WEIGHTS = Change(
    "zero_sample_weights",
    BEFORE_KERAS_2_3,
    "Keras 2.2.4 divides a weighted loss by the number of non-zero sample weights, and its successors by the number "
    "of rows. A class weight of zero counts in the same way.",
    Source(KERAS_2_2_4, "engine/training_utils.py", "weighted_masked_objective"),
    Skips(run=REAL_KERAS, load=NEW_TRAINING),
    pin="pinned.loss(loss)",
)

CLASS_AND_SAMPLE_WEIGHTS = Change(
    "class_and_sample_weights",
    BEFORE_KERAS_2_3,
    "Given both sample_weight and class_weight, Keras 2.2.4 uses the first alone. Later versions of Keras 2 use "
    "their product, and Keras 3 refuses them.",
    Source(KERAS_2_2_4, "engine/training_utils.py", "standardize_weights"),
    Skips(migrate="it flags this under class_weight_forms", run=REAL_KERAS, load=NOT_IN_FILES),
)

CLASS_WEIGHT_FORMS = Change(
    "class_weight_forms",
    KERAS_2,
    "In Keras 3, class_weight is known to agree only as a dict, for one output, without sample_weight or a "
    "validation split.",
    Source(TF_2_15, "engine/data_adapter.py", "_make_class_weight_map_fn"),
    Skips(parity=SUSPECTED, run=ON_KERAS_2, load=NOT_IN_FILES),
)

ROW_WEIGHTS_ON_STEPS = Change(
    "row_weights_on_steps",
    KERAS_2,
    "On an output with steps or pixels, Keras 3 spreads one weight a row along the wrong axis.",
    Source(TF_2_15, "utils/losses_utils.py", "compute_weighted_loss"),
    Skips(run=ON_KERAS_2, load=NOT_IN_FILES),
)

FED_SAMPLE_WEIGHTS = Change(
    "fed_sample_weights",
    STANDALONE,
    "Standalone Keras has a placeholder for every sample weight. In tf.keras _feed_sample_weights is empty after "
    "compile(), so weights that are fed to it have no effect.",
    Source(KERAS_2_2_4, "engine/training.py", "compile"),
    Skips(parity=NO_GRADIENT, run=REAL_KERAS, load=NOT_IN_FILES),
    pin="K.model_loss(model).sample_weights",
)

ACTIVITY_REGULARIZER = Change(
    "activity_regularizer",
    STANDALONE,
    "Standalone Keras sums an activity regularizer over the batch. Its successors divide it by the batch size.",
    Source(KERAS_2_2_4, "engine/base_layer.py", "__call__"),
    Skips(run=REAL_KERAS),
)

ACTIVITY_REGULARIZER_DROPPED = Change(
    "activity_regularizer_dropped",
    KERAS_2,
    "Keras 3 accepts an activity_regularizer on a SimpleRNN, or on a layer inside TimeDistributed, and ignores it.",
    Source(TF_2_15, "layers/rnn/simple_rnn.py", "SimpleRNN"),
    Skips(migrate=UNVERIFIED, run=ON_KERAS_2),
)

FROZEN_REGULARIZER = Change(
    "frozen_regularizer",
    KERAS_2,
    "Keras 3 leaves the regularizers of frozen weights out of the loss. That changes its value, but no gradient.",
    Source(TF_2_15, "engine/base_layer.py", "_handle_weight_regularization"),
    Skips(run=ON_KERAS_2, load=NEW_TRAINING),
)

SATURATED_SOFTMAX = Change(
    "saturated_softmax",
    BEFORE_KERAS_2_3,
    "Keras 2.2.4 clips probabilities at 1e-7 before a cross-entropy, so a saturated output has no gradient. Later "
    "versions go back to the logits, and keep it.",
    Source(KERAS_2_2_4, "backend/tensorflow_backend.py", "categorical_crossentropy"),
    Skips(run=REAL_KERAS, load=NEW_TRAINING),
    pin="pinned.loss(loss)",
)

SATURATED_SIGMOID = Change(
    "saturated_sigmoid",
    BEFORE_KERAS_2_3,
    "Keras 2.2.4 clips probabilities at 1e-7 before a binary cross-entropy, so a saturated output has no gradient. "
    "Later versions go back to the logits, and keep it.",
    Source(KERAS_2_2_4, "backend/tensorflow_backend.py", "binary_crossentropy"),
    Skips(run=REAL_KERAS, load=NEW_TRAINING),
    pin="pinned.loss(loss)",
)

SIGMOID_WITH_CATEGORICAL_LOSS = Change(
    "sigmoid_with_categorical_loss",
    up_to(TF_2_2),
    "Newer Keras takes a cross-entropy from the cached logits, whatever the activation was. So a sigmoid output "
    "under a categorical loss now trains as a softmax would.",
    Source(TF_2_2, "keras/backend.py", "categorical_crossentropy"),
    Skips(load=NEW_TRAINING),
    pin="pinned.loss(loss)",
)

SOFTMAX_WITH_BINARY_LOSS = Change(
    "softmax_with_binary_loss",
    up_to(TF_2_2),
    "Newer Keras takes a cross-entropy from the cached logits, whatever the activation was. So a softmax output "
    "under a binary loss now trains as a sigmoid would.",
    Source(TF_2_2, "keras/backend.py", "binary_crossentropy"),
    Skips(load=NEW_TRAINING),
    pin="pinned.loss(loss)",
)

PROBABILITIES_AS_LOGITS = Change(
    "probabilities_as_logits",
    up_to(TF_2_2),
    "With from_logits=True, a cross-entropy took the output of a softmax or a sigmoid for logits, and so applied that "
    "twice. Newer Keras goes back to the real logits.",
    Source(TF_2_2, "keras/backend.py", "categorical_crossentropy"),
    Skips(migrate=MEASURED, load=NEW_TRAINING),
)

UNNORMALISED_LABELS = Change(
    "unnormalised_labels",
    BEFORE_KERAS_2_3,
    "After Keras 2.2.4, a categorical cross-entropy runs in one op on the logits. Its gradient is right only for "
    "labels that sum to one, so it is wrong for several ones in a row, and for a row of zeros.",
    Source(KERAS_2_2_4, "backend/tensorflow_backend.py", "categorical_crossentropy"),
    Skips(migrate=PINNED_LOSS, run=REAL_KERAS, load=NEW_TRAINING),
    pin="pinned.loss(loss)",
)

COSINE_SIGN = Change(
    "cosine_sign",
    only(TF_1_15),
    "The cosine loss of tf.keras 1.15 is the similarity itself. In Keras 2.2.4 and TF 2 it is its negative.",
    Source(TF_1_15, "keras/losses.py", "cosine_proximity"),
    Skips(migrate=UNVERIFIED),
)

HINGE_LABELS = Change(
    "hinge_labels",
    BEFORE_KERAS_2_3,
    "After Keras 2.2.4, the hinge losses turn labels of 0 and 1 into -1 and 1.",
    Source(KERAS_2_2_4, "losses.py", "hinge"),
    Skips(run=REAL_KERAS),
    pin="pinned.loss(loss)",
)

HUBER_MEAN = Change(
    "huber_mean",
    between(standalone(2, 3), TF_1_15),
    "Huber's loss had a value for each entry. From TF 2.2 on it is their mean over the last axis, which divides a "
    "summed or unreduced loss by that axis's length.",
    Source(TF_1_15, "keras/losses.py", "huber_loss"),
    Skips(),
)

LABELS_AS_A_COLUMN = Change(
    "labels_as_a_column",
    KERAS_2,
    "A loss of one's own got labels of one axis as a column. Keras 3 leaves them as they are, unless the loss is a "
    "function and the output is a column too.",
    Source(TF_2_15, "engine/compile_utils.py", "match_dtype_and_rank"),
    Skips(run=ON_KERAS_2, load=NEW_TRAINING),
    pin="pinned.column_labels(loss)",
)

VECTORS_AS_COLUMNS = Change(
    "vectors_as_columns",
    up_to(TF_2_2),
    "fit made a column of every input or label of one axis. Keras 3 fails if one model meets both shapes.",
    Source(TF_2_2, "keras/engine/data_adapter.py", "expand_1d"),
    Skips(parity=NO_GRADIENT, run="the last Keras 2 takes both shapes", load=NOT_IN_FILES),
)

LOSS_WRAPPER_AXES = Change(
    "loss_wrapper_axes",
    TF_1,
    "From TF 2 on, compile() adds or drops a last axis of length 1 before it calls a loss function.",
    Source(TF_1_15, "keras/losses.py", "LossFunctionWrapper"),
    Skips(parity=SUSPECTED, migrate="it flags this under labels_as_a_column", load=NEW_TRAINING),
)

LOSS_FUNCTION_AXES = Change(
    "loss_function_axes",
    KERAS_2,
    "In Keras 3 a function such as mean_squared_error itself adds or drops a last axis of length 1.",
    Source(TF_2_15, "losses.py", "mean_squared_error"),
    Skips(parity=SUSPECTED, run=ON_KERAS_2, load=NEW_TRAINING),
    pin="pinned.mean_squared_error",
)
