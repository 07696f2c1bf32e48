"""Changes in the optimizers: their formulas, their defaults and their clipping."""

from .change import Change, Skips, Source
from .reasons import (
    IN_TF1_MODE,
    IN_THE_FILE,
    NO_GRADIENT,
    NOT_IN_FILES,
    ON_KERAS_2,
    ONLY_MIGRATE,
    REAL_KERAS,
    SUSPECTED,
)
from .versions import (
    FIRST_TF_KERAS,
    KERAS_2,
    KERAS_2_2_4,
    LAST_TF_KERAS,
    STANDALONE,
    TF_1,
    TF_1_15,
    TF_2_2,
    TF_2_10,
    TF_2_15,
    TF_KERAS,
    between,
    up_to,
)

RMSPROP_EPSILON = Change(
    "rmsprop_epsilon",
    up_to(TF_2_10),
    "RMSprop added epsilon to the root of the squares. Now it adds it under the root, so small gradients take "
    "smaller steps.",
    Source(TF_2_10, "optimizers/optimizer_v2/rmsprop.py", "RMSprop"),
    Skips(),
    pin="pinned.RMSprop",
)

ADAGRAD_EPSILON = Change(
    "adagrad_epsilon",
    up_to(TF_2_10),
    "Adagrad added epsilon to the root of the squares. Now it adds it under the root.",
    Source(TF_2_10, "optimizers/optimizer_v2/adagrad.py", "Adagrad"),
    Skips(),
    pin="pinned.Adagrad",
)

ADAGRAD_DEFAULTS = Change(
    "adagrad_defaults",
    STANDALONE,
    "Adagrad's default rate went from 0.01 to 0.001, and its sums start at 0.1, where they started at 0.",
    Source(KERAS_2_2_4, "optimizers.py", "Adagrad"),
    Skips(run=REAL_KERAS),
    pin="pinned.Adagrad(learning_rate=0.01, initial_accumulator_value=0.0)",
)

ADAGRAD_BY_NAME = Change(
    "adagrad_by_name",
    up_to(TF_2_2),
    'The optimizer named "adagrad" started its sums at 0, even where Adagrad() started them at 0.1.',
    Source(TF_2_2, "keras/optimizer_v2/adagrad.py", "from_config"),
    Skips(load=IN_THE_FILE),
    pin="pinned.Adagrad(initial_accumulator_value=0.0)",
)

ADADELTA_RATE = Change(
    "adadelta_rate",
    STANDALONE,
    "Adadelta's default rate went from 1 to 0.001.",
    Source(KERAS_2_2_4, "optimizers.py", "Adadelta"),
    Skips(run=REAL_KERAS, load=IN_THE_FILE),
    pin="Adadelta(learning_rate=1.0)",
)

STEP_COUNTER_RACE = Change(
    "step_counter_race",
    STANDALONE,
    "Standalone Keras read its step counter while raising it. So Adam and decay may have been a step ahead of today's.",
    Source(KERAS_2_2_4, "optimizers.py", "Adam"),
    Skips(),
    pin="optimizer.iterations.assign(1)",
)

DECAY = Change(
    "decay",
    KERAS_2,
    "Keras 3 ignores an optimizer's decay.",
    Source(TF_2_10, "optimizers/optimizer_v2/optimizer_v2.py", "_decayed_lr"),
    Skips(run=ON_KERAS_2),
    pin="InverseTimeDecay(rate, 1, decay)",
)

LR_ARGUMENT = Change(
    "lr_argument",
    up_to(TF_2_10),
    "The optimizers of TF 2.11 to 2.15 ignore lr=, and train at their default rate. Keras 3 refuses it.",
    Source(TF_2_15, "optimizers/optimizer.py", "_process_kwargs"),
    Skips(
        migrate="it writes the new name, or drops what TF 2.15 ignored",
        run="it restores this under optimizer_names",
        load=IN_THE_FILE,
    ),
    pin="learning_rate=rate",
)

MOMENTUM_RATE = Change(
    "momentum_rate",
    TF_1,
    "tf.train.MomentumOptimizer applies the rate after the momentum, and the SGD of Keras inside it. They part when "
    "the rate changes.",
    Source(TF_1_15, "training/momentum.py", "MomentumOptimizer"),
    Skips(migrate="it swaps the two only at a constant rate", run=IN_TF1_MODE, load=NOT_IN_FILES),
    pin="pinned.SGD(rate, momentum, rate_after_momentum=True, used_rows_only=True)",
)

ADAM_SPARSE_SQUARES = Change(
    "adam_sparse_squares",
    KERAS_2,
    "The Adam of Keras 3 squares the gradient of an Embedding before it adds up the rows of a repeated word, so such "
    "a word takes larger steps.",
    Source(TF_2_10, "optimizers/optimizer_v2/optimizer_v2.py", "_deduplicate_indexed_slices"),
    Skips(run=ON_KERAS_2),
    pin="pinned.Adam",
)

RATE_TYPES = Change(
    "rate_types",
    KERAS_2,
    "Keras 3 takes only a Python float as a rate or a momentum.",
    Source(TF_2_15, "optimizers/optimizer.py", "_build_learning_rate"),
    ONLY_MIGRATE,
    pin="float(rate)",
)

ZERO_EPSILON = Change(
    "zero_epsilon",
    between(FIRST_TF_KERAS, TF_2_10),
    "An optimizer took epsilon=0 for K.epsilon(). Now it divides by zero.",
    Source(TF_2_10, "optimizers/optimizer_v2/adam.py", "Adam"),
    Skips(run="it runs the optimizers of that time", load=IN_THE_FILE),
    pin="epsilon=K.epsilon()",
)

SPARSE_UPDATES = Change(
    "sparse_updates",
    TF_KERAS,
    "With momentum, Adadelta, Adamax, Nadam or Ftrl, tf.keras updated only the rows of an Embedding that a batch "
    "used. Each pinned optimizer has the option for that.",
    Source(TF_2_15, "optimizers/sgd.py", "update_step"),
    Skips(run=ON_KERAS_2),
    pin="pinned.SGD(rate, momentum, used_rows_only=True)",
)

OPTIMIZER_NAMES = Change(
    "optimizer_names",
    up_to(TF_2_10),
    '"adam" and the other names gave the optimizers that are now called legacy, with lr, decay and get_gradients.',
    Source(TF_2_10, "optimizers/__init__.py", "deserialize"),
    Skips(parity=NO_GRADIENT, migrate="it handles each changed formula under its own entry"),
)

SHARED_OPTIMIZER = Change(
    "shared_optimizer",
    KERAS_2,
    "One optimizer could serve several models. That of Keras 3 serves one, and keeps its state.",
    Source(TF_2_10, "optimizers/optimizer_v2/optimizer_v2.py", "add_slot"),
    ONLY_MIGRATE,
)

GET_UPDATES_STATE = Change(
    "get_updates_state",
    STANDALONE,
    "In standalone Keras each call of get_updates made new moments. In tf.keras the calls of one optimizer share them.",
    Source(KERAS_2_2_4, "optimizers.py", "get_updates"),
    Skips(parity=SUSPECTED, run=REAL_KERAS, load=NOT_IN_FILES),
    pin="K.get_updates(optimizer, loss, params)",
)

GLOBAL_CLIPNORM = Change(
    "global_clipnorm",
    STANDALONE,
    "In standalone Keras, clipnorm clips by the norm of all gradients together. Later it clips each by its own.",
    Source(KERAS_2_2_4, "optimizers.py", "get_gradients"),
    Skips(run=REAL_KERAS),
    pin="global_clipnorm=limit",
)

GIVEN_GRADIENTS_UNCLIPPED = Change(
    "given_gradients_unclipped",
    between(FIRST_TF_KERAS, TF_2_2),
    "An optimizer of early tf.keras clipped the gradients that it computed, and not those given to apply_gradients.",
    Source(TF_2_2, "keras/optimizer_v2/optimizer_v2.py", "_compute_gradients"),
    Skips(),
)

GET_GRADIENTS_UNCLIPPED = Change(
    "get_gradients_unclipped",
    between(TF_2_10, LAST_TF_KERAS),
    "In late tf.keras, get_gradients does not clip. That of every earlier Keras does, and so does K.get_gradients.",
    Source(TF_2_10, "optimizers/optimizer_v2/optimizer_v2.py", "get_gradients"),
    ONLY_MIGRATE,
)

EMBEDDING_CLIPPING = Change(
    "embedding_clipping",
    KERAS_2,
    "Keras 3 clips the gradient of an Embedding before it adds up the rows of a repeated word. Each pinned optimizer "
    "clips it as tf.keras did, and with summed_norm as standalone Keras did.",
    Source(TF_2_15, "optimizers/optimizer.py", "_clip_gradients"),
    Skips(run=ON_KERAS_2),
    pin="pinned.SGD(rate, global_clipnorm=limit, summed_norm=True)",
)

SPARSE_CLIPVALUE = Change(
    "sparse_clipvalue",
    KERAS_2,
    "clipvalue clipped the gradient of an Embedding once for each use of a word. Keras 3 does so only while that "
    "gradient is a list of rows: a dense one, as from K.gradients, has its sum clipped.",
    Source(KERAS_2_2_4, "optimizers.py", "get_gradients"),
    Skips(migrate="it flags this under embedding_clipping", run=ON_KERAS_2),
    pin="optimizer.apply(tape.gradient(loss, weights), weights)",
)

LOSS_SCALING = Change(
    "loss_scaling",
    TF_KERAS,
    "A LossScaleOptimizer had get_scaled_loss and get_unscaled_gradients. That of Keras 3 has scale_loss, and "
    "unscales the gradients itself as it applies them.",
    Source(TF_2_15, "mixed_precision/loss_scale_optimizer.py", "get_unscaled_gradients"),
    Skips(run=ON_KERAS_2, load=NOT_IN_FILES),
)
