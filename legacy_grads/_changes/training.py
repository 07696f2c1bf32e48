"""Changes in what `fit` trains and reports, and in what a seed fixes."""

from .change import Change, Skips, Source
from .reasons import (
    IN_TF1_MODE,
    IN_THE_FILE,
    MEASURED,
    NEW_TRAINING,
    NO_GRADIENT,
    NOT_IN_FILES,
    NOT_RESTORED,
    ON_KERAS_2,
    ONLY_MIGRATE,
    REAL_KERAS,
    SUSPECTED,
    UNVERIFIED,
)
from .versions import (
    FIRST_TF_KERAS,
    KERAS_2,
    KERAS_2_2_4,
    STANDALONE,
    TF_1,
    TF_1_15,
    TF_2_2,
    TF_2_10,
    TF_2_15,
    TF_KERAS,
    between,
    tf_keras,
    up_to,
)

TRAINABLE_AFTER_COMPILE = Change(
    "trainable_after_compile",
    KERAS_2,
    "Keras 2 trains what was trainable at compile(). Keras 3 also honours a later change of trainable, so "
    "set it again before each model's step. Standalone Keras never moved the statistics of a part that was frozen "
    "before its first step: give those layers momentum=1.0.",
    Source(TF_2_15, "engine/training.py", "compile"),
    Skips(run=ON_KERAS_2, load=NOT_IN_FILES),
    pin="part.trainable = as_at_compile",
)

MODEL_TRAINABLE = Change(
    "model_trainable",
    STANDALONE,
    "In standalone Keras a model's trainable left the flags of its layers alone. Now it is handed on to them.",
    Source(KERAS_2_2_4, "engine/network.py", "trainable_weights"),
    Skips(run=REAL_KERAS, load="the file does not record a model's own flag"),
    pin="pinned.set_trainable(model, False)",
)

FROZEN_WRAPPERS = Change(
    "frozen_wrappers",
    KERAS_2,
    "trainable=False in the constructor of a TimeDistributed or a Bidirectional froze the inner layer. In Keras 3 it "
    "does not, nor for a Bidirectional in TF 2.2 to 2.10.",
    Source(KERAS_2_2_4, "layers/wrappers.py", "Wrapper"),
    Skips(run=ON_KERAS_2, load=IN_THE_FILE),
    pin="wrapper.trainable = True; wrapper.trainable = False",  # Keras 3 ignores the value that it already has
)

WRAPPING_UNFREEZES = Change(
    "wrapping_unfreezes",
    STANDALONE,
    "In standalone Keras, a frozen layer became trainable when a TimeDistributed or a Bidirectional wrapped it.",
    Source(KERAS_2_2_4, "layers/wrappers.py", "Wrapper"),
    Skips(run=NOT_RESTORED, load=IN_THE_FILE),
    pin="wrapper.trainable = False; wrapper.trainable = True",
)

LAYERS_IN_LAYERS = Change(
    "layers_in_layers",
    STANDALONE,
    "Standalone Keras did not train a layer that another layer merely held as an attribute.",
    Source(KERAS_2_2_4, "engine/base_layer.py", "trainable_weights"),
    Skips(run=REAL_KERAS, load=NEW_TRAINING),
)

BARE_VARIABLES = Change(
    "bare_variables",
    TF_KERAS,
    "tf.keras trains a tf.Variable that a layer holds as an attribute. Keras 3 does not.",
    Source(TF_2_15, "engine/base_layer.py", "__setattr__"),
    Skips(run=ON_KERAS_2, load=NEW_TRAINING),
    pin="keras.Variable(value)",
)

MOVING_STATISTICS = Change(
    "moving_statistics",
    STANDALONE,
    "The BatchNormalization of standalone Keras debiases its moving statistics, and corrects the variance for the "
    "batch's size.",
    Source(KERAS_2_2_4, "layers/normalization.py", "BatchNormalization"),
    Skips(run=REAL_KERAS),
    pin="pinned.BatchNormalization",
)

FUSED_VARIANCE = Change(
    "fused_variance",
    KERAS_2,
    "On images, Keras 2 moves a BatchNormalization's variance towards the batch's times n / (n - 1). Keras 3 has no "
    "such factor.",
    Source(TF_2_15, "layers/normalization/batch_normalization.py", "_fused_batch_norm"),
    Skips(run=ON_KERAS_2),
    pin='pinned.BatchNormalization(like="tf1.15")',
)

LEAST_FUSED_EPSILON = 1.001e-5
FUSED_EPSILON = Change(
    "fused_epsilon",
    up_to(tf_keras(2, 11)),
    "On images, batch normalisation raised a smaller epsilon to 1.001e-5. From TF 2.12 on it keeps the one that it is "
    "given. Even 1e-5 shows where the variance is small.",
    Source(TF_1_15, "ops/nn_impl.py", "fused_batch_norm"),
    Skips(),
    pin="epsilon=1.001e-5",
)

MOVING_AVERAGE_UPDATE = Change(
    "moving_average_update",
    TF_1,
    "From TF 2 on, K.moving_average_update no longer takes out the bias towards its start.",
    Source(TF_1_15, "keras/backend.py", "moving_average_update"),
    Skips(parity=SUSPECTED, run=IN_TF1_MODE, load=NOT_IN_FILES),
    pin="K.moving_average_update",
)

BATCH_LOGS = Change(
    "batch_logs",
    TF_1,
    "The logs of a batch held that batch's own loss. From TF 2 on they hold the epoch's running mean.",
    Source(KERAS_2_2_4, "engine/training_arrays.py", "fit_loop"),
    Skips(parity=NO_GRADIENT, run=IN_TF1_MODE, load=NOT_IN_FILES),
    pin="pinned.compile(model, optimizer, loss)",
)

LOG_KEYS = Change(
    "log_keys",
    KERAS_2,
    "The logs of Keras 3 have no size or batch, and call the rate learning_rate, where it was lr.",
    Source(TF_2_15, "callbacks.py", "LearningRateScheduler"),
    ONLY_MIGRATE,
)

EVALUATION_INSIDE_FIT = Change(
    "evaluation_inside_fit",
    KERAS_2,
    "In Keras 3, an evaluation between two batches resets the running means of the fit that it interrupts.",
    Source(TF_2_15, "engine/training.py", "test_on_batch"),
    ONLY_MIGRATE,
)

OUTPUT_LOSSES = Change(
    "output_losses",
    KERAS_2,
    "With several outputs, Keras 3 names, orders and averages the reported losses otherwise.",
    Source(TF_2_15, "engine/compile_utils.py", "LossesContainer"),
    ONLY_MIGRATE,
)

SHARED_OUTPUT_LOSSES = Change(
    "shared_output_losses",
    KERAS_2,
    "Keras 3 reports one loss for all the outputs that come from one layer or model.",
    Source(TF_2_15, "engine/functional.py", "_set_output_names"),
    ONLY_MIGRATE,
    pin="pinned.named_apart(outputs)",
)

METRIC_NAMES = Change(
    "metric_names",
    TF_1,
    '"accuracy" was logged as acc, and "mae" and "mse" under their long names. Now a metric keeps the name that it '
    "was given.",
    Source(KERAS_2_2_4, "engine/training.py", "compile"),
    Skips(parity=NO_GRADIENT, run=IN_TF1_MODE, load=NEW_TRAINING),
    pin='metrics=["acc"]',
)

ACCURACY_KIND = Change(
    "accuracy_kind",
    TF_1,
    'The loss chose the kind of accuracy that "accuracy" stands for. From TF 2 on the shapes choose.',
    Source(KERAS_2_2_4, "engine/training.py", "compile"),
    Skips(run=IN_TF1_MODE, load=NEW_TRAINING),
    pin='BinaryAccuracy(name="acc")',
)

WATCHING_CALLBACKS = Change(
    "watching_callbacks",
    up_to(TF_2_2),
    "EarlyStopping could stop after the first epoch, and took its baseline for the best value so far. A callback took "
    "a monitor with acc in its name for one that should rise; Keras 3 refuses a name that it does not know.",
    Source(KERAS_2_2_4, "callbacks.py", "EarlyStopping"),
    Skips(parity=SUSPECTED, load=NOT_IN_FILES),
    pin="pinned.EarlyStopping",
)

BEST_WEIGHTS = Change(
    "best_weights",
    up_to(TF_2_10),
    "EarlyStopping restored the best weights only when it stopped the training. Now it always does.",
    Source(TF_2_10, "callbacks.py", "EarlyStopping"),
    Skips(load=NOT_IN_FILES),
)

SAVE_FREQUENCY = Change(
    "save_frequency",
    between(FIRST_TF_KERAS, TF_1_15),
    "A number as the save_freq of a ModelCheckpoint counted rows. Now it counts batches.",
    Source(TF_1_15, "keras/callbacks.py", "ModelCheckpoint"),
    Skips(parity=NO_GRADIENT, migrate=UNVERIFIED, load=NOT_IN_FILES),
)

NEAREST_THRESHOLD = Change(
    "nearest_threshold",
    up_to(TF_2_2),
    "SensitivityAtSpecificity, SpecificityAtSensitivity and PrecisionAtRecall took the threshold that came nearest to "
    "the given level. Now they take the best of those that reach it.",
    Source(TF_2_2, "keras/metrics.py", "SensitivityAtSpecificity"),
    Skips(migrate=MEASURED, load=NEW_TRAINING),
)

KL_DIVERGENCE_NAME = Change(
    "kl_divergence_name",
    up_to(TF_2_2),
    "The metric kld was logged as kullback_leibler_divergence. Now it is kl_divergence.",
    Source(TF_2_2, "keras/losses.py", "kullback_leibler_divergence"),
    Skips(parity=NO_GRADIENT, migrate=MEASURED, load=NEW_TRAINING),
)

SEEDS = Change(
    "seeds",
    KERAS_2,
    "In Keras 3 the same seed gives other initial weights, dropout and shuffles, and Keras draws from Python's "
    "generator.",
    Source(TF_2_15, "backend.py", "RandomGenerator"),
    ONLY_MIGRATE,
)

NUMPY_SEEDS = Change(
    "numpy_seeds",
    STANDALONE,
    "Standalone Keras draws its seeds from NumPy, so np.random.seed alone fixes its weights and its dropout.",
    Source(KERAS_2_2_4, "backend/tensorflow_backend.py", "random_uniform"),
    Skips(parity=NO_GRADIENT, run=REAL_KERAS, load=NOT_IN_FILES),
)

DROPOUT_SEEDS = Change(
    "dropout_seeds",
    up_to(TF_2_2),
    "Each op of a Dropout with a seed had that very seed. Later the seed goes up by one with each call.",
    Source(TF_2_2, "keras/layers/core.py", "Dropout"),
    Skips(parity=NO_GRADIENT, migrate=UNVERIFIED, load=NOT_IN_FILES),
)

GRAPH_SEEDS = Change(
    "graph_seeds",
    up_to(TF_2_2),
    "Under a graph's seed, a random op takes its own from the number of ops before it, which differs between versions.",
    Source(TF_2_2, "framework/random_seed.py", "get_seed"),
    Skips(parity=NO_GRADIENT, load=NOT_IN_FILES),
)

IMAGE_AUGMENTATION = Change(
    "image_augmentation",
    up_to(TF_2_2),
    "ImageDataGenerator came from the package keras-preprocessing, which turned, shifted and whitened images "
    "otherwise. It also stretched an image to the range of 0 to 255 before it changed its brightness.",
    Source(TF_2_2, "keras/preprocessing/image.py", "ImageDataGenerator"),
    Skips(load=NOT_IN_FILES),
    pin="pinned.ImageDataGenerator",
)
