"""The patch for each change, in the order in which they are made."""

from __future__ import annotations

from ... import _changes as changes
from ..._changes.versions import Version
from . import (
    adagrad,
    augmentation,
    batch_dot,
    cell_weight_names,
    checkpoints,
    clipping,
    dropout_seeds,
    early_stopping,
    fused_epsilon,
    graph_functions,
    graph_seeds,
    initializer_seeds,
    layer_methods,
    layer_names,
    logits,
    loop_outputs,
    masked_batch_norm,
    masked_loss,
    masks,
    metrics,
    optimizer_names,
    predict_classes,
    private_names,
    selu,
    static_shapes,
    tf1_losses,
    tf_layers,
)

# A patch is made if one of its changes applies to the era.
_PATCHES = (
    (optimizer_names.restore, [changes.OPTIMIZER_NAMES, changes.RMSPROP_EPSILON, changes.ADAGRAD_EPSILON]),
    (masked_batch_norm.restore, [changes.MASKED_BATCH_NORM]),
    (fused_epsilon.restore, [changes.FUSED_EPSILON]),
    (masked_loss.restore, [changes.MASKED_LOSS_COUNT]),
    (loop_outputs.restore, [changes.LOOP_GRADIENTS]),
    (adagrad.restore, [changes.ADAGRAD_BY_NAME]),
    (augmentation.restore, [changes.IMAGE_AUGMENTATION]),
    (layer_methods.restore, [changes.LAYER_METHODS]),
    (clipping.restore, [changes.GIVEN_GRADIENTS_UNCLIPPED]),
    (
        logits.restore,
        [changes.SIGMOID_WITH_CATEGORICAL_LOSS, changes.SOFTMAX_WITH_BINARY_LOSS, changes.PROBABILITIES_AS_LOGITS],
    ),
    (masks.restore_softmax, [changes.MASKED_SOFTMAX]),
    (masks.restore_relu, [changes.MASKED_RELU]),
    (predict_classes.restore, [changes.PREDICT_CLASSES]),
    (layer_names.restore, [changes.CONV_LSTM_NAME]),
    (graph_seeds.restore, [changes.GRAPH_SEEDS]),
    (private_names.restore, [changes.PRIVATE_PATHS]),
    (initializer_seeds.restore, [changes.INITIALIZER_REUSE]),
    (graph_functions.restore, [changes.FUNCTION_WITHOUT_OUTPUTS]),
    (batch_dot.restore, [changes.BATCH_DOT]),
    (tf1_losses.restore_cosine, [changes.COSINE_SIGN]),
    (tf1_losses.restore_huber, [changes.HUBER_MEAN]),
    (tf1_losses.restore_wrapper, [changes.LOSS_WRAPPER_AXES]),
    (cell_weight_names.restore, [changes.CELL_WEIGHT_NAMES]),
    (early_stopping.restore, [changes.WATCHING_CALLBACKS, changes.BEST_WEIGHTS]),
    (checkpoints.restore, [changes.SAVE_FREQUENCY]),
    (metrics.restore_thresholds, [changes.NEAREST_THRESHOLD]),
    (metrics.restore_names, [changes.KL_DIVERGENCE_NAME]),
    (dropout_seeds.restore, [changes.DROPOUT_SEEDS]),
    (selu.restore, [changes.SELU_AT_ZERO]),
    (tf_layers.restore, [changes.TF_LAYERS_PATHS]),
    (static_shapes.restore_floats, [changes.FLOAT_DIMENSIONS]),
    (static_shapes.restore_transposed, [changes.TRANSPOSED_SHAPES]),
)


def restore_changes(era: Version) -> None:
    for patch, handled in _PATCHES:
        if any(change.applies_to(era) for change in handled):
            patch(era)
