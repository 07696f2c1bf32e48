"""Changes in what a layer computes, or in its defaults."""

from .change import Change, Skips, Source
from .reasons import (
    IN_TF1_MODE,
    IN_THE_FILE,
    NEW_TRAINING,
    NO_GRADIENT,
    NOT_IN_FILES,
    ON_KERAS_2,
    REAL_KERAS,
    UNVERIFIED,
)
from .versions import (
    BEFORE_KERAS_2_3,
    FIRST_TF_KERAS,
    KERAS_2,
    KERAS_2_2_4,
    LAST_TF_KERAS,
    STANDALONE,
    TF_1,
    TF_1_15,
    TF_2_0,
    TF_2_2,
    TF_2_15,
    between,
    tf_keras,
    up_to,
)

RECURRENT_ACTIVATION = Change(
    "recurrent_activation",
    TF_1,
    "The default recurrent_activation of LSTM and GRU went from hard_sigmoid to sigmoid after Keras 2.2.4 and TF "
    "1.15. That of ConvLSTM did in Keras 3.",
    Source(KERAS_2_2_4, "layers/recurrent.py", "LSTM"),
    Skips(run=IN_TF1_MODE, load=IN_THE_FILE),
    pin="recurrent_activation=K.hard_sigmoid",
)

RESET_AFTER = Change(
    "reset_after",
    TF_1,
    "From TF 2 on, a GRU by default applies its reset gate after the recurrent product, and has a second bias.",
    Source(KERAS_2_2_4, "layers/recurrent.py", "GRU"),
    Skips(run=IN_TF1_MODE, load=IN_THE_FILE),
    pin="reset_after=False",
)

GATE_DROPOUT = Change(
    "gate_dropout",
    TF_1,
    "By default each gate of an LSTM or a GRU had a dropout mask of its own. Now they share one, unless the layer has "
    "a recurrent_dropout.",
    Source(KERAS_2_2_4, "layers/recurrent.py", "LSTMCell"),
    Skips(run=IN_TF1_MODE),
    pin="pinned.dropout_per_gate(layer)",
)

CUDNN_OPTIONS = {
    "activation": "tanh",
    "recurrent_activation": "sigmoid",
    "recurrent_dropout": 0,
    "reset_after": True,
    "unroll": False,
    "use_bias": True,
}
STEP_DROPOUT = Change(
    "step_dropout",
    between(TF_2_0, LAST_TF_KERAS),
    "In eager mode, an LSTM or a GRU whose options cuDNN can run drew a mask of its inputs for each time step. Keras 3 "
    "draws one for all steps.",
    Source(TF_2_15, "layers/rnn/lstm.py", "LSTM"),
    Skips(run=ON_KERAS_2),
    pin="pinned.dropout_per_step(layer)",
)

LOOP_DROPOUT = Change(
    "loop_dropout",
    between(TF_2_0, LAST_TF_KERAS),
    "In a tf.function, as in fit, a recurrent layer or cell that was not unrolled drew both its dropout masks anew at "
    "each time step. Keras 3 draws them once for all steps.",
    Source(TF_2_15, "layers/rnn/dropout_rnn_cell_mixin.py", "DropoutRNNCellMixin"),
    Skips(run=ON_KERAS_2),
    pin="pinned.dropout_per_step(layer)",
)

BACKWARD_INNER_LAYER = Change(
    "backward_inner_layer",
    KERAS_2,
    "Around a layer that goes backwards, a Bidirectional made one that goes forwards. That of Keras 3 fails.",
    Source(TF_2_15, "layers/rnn/bidirectional.py", "Bidirectional"),
    Skips(parity=NO_GRADIENT, run=ON_KERAS_2),
    pin="pinned.bidirectional(layer)",
)

HARD_SIGMOID = Change(
    "hard_sigmoid",
    KERAS_2,
    "Keras 3 redefined hard_sigmoid: it went from 0.2 x + 0.5 to x / 6 + 0.5, clipped to 0 and 1.",
    Source(TF_2_15, "backend.py", "hard_sigmoid"),
    Skips(run=ON_KERAS_2),
    pin="K.hard_sigmoid",
)

SELU_AT_ZERO = Change(
    "selu_at_zero",
    TF_1,
    "The slope of Keras's selu at exactly 0 went from 1.758 to 1.051. That shows where zeros meet a bias of 0.",
    Source(KERAS_2_2_4, "activations.py", "selu"),
    Skips(),
    pin="pinned.selu",
)

IMAGE_RESIZE = Change(
    "image_resize",
    TF_1,
    "tf.image.resize samples at half-pixel centres from TF 2 on.",
    Source(TF_1_15, "ops/image_ops_impl.py", "resize_images"),
    Skips(run=IN_TF1_MODE, load=IN_THE_FILE),
    pin="tf.compat.v1.image.resize_images",
)

BILINEAR_UPSAMPLING = Change(
    "bilinear_upsampling",
    STANDALONE,
    "A bilinear UpSampling2D or K.resize_images samples at half-pixel centres in every tf.keras from 1.15 on, and at "
    "top-left corners in standalone Keras.",
    Source(KERAS_2_2_4, "backend/tensorflow_backend.py", "resize_images"),
    Skips(run=REAL_KERAS),
)

BATCH_DOT = Change(
    "batch_dot",
    BEFORE_KERAS_2_3 + between(FIRST_TF_KERAS, TF_1_15),
    "Dot and K.batch_dot took every axis but the last two for a batch axis. Now only the first is one, which shows "
    "with more than three axes.",
    Source(TF_1_15, "keras/backend.py", "batch_dot"),
    Skips(),
    pin="K.batch_dot",
)

FROZEN_BATCH_NORM = Change(
    "frozen_batch_norm",
    TF_1,
    "From TF 2 on, a BatchNormalization with trainable=False runs as in inference. Before, only its weights were "
    "frozen.",
    Source(KERAS_2_2_4, "layers/normalization.py", "BatchNormalization"),
    Skips(run=IN_TF1_MODE),
    pin="pinned.BatchNormalization",
)

TIME_DISTRIBUTED_BATCH_NORM = Change(
    "time_distributed_batch_norm",
    KERAS_2,
    "Keras 2's TimeDistributed folds the steps into the batch. Keras 3's calls its layer once for each step, so a "
    "BatchNormalization inside takes its statistics from one step at a time.",
    Source(TF_2_15, "layers/rnn/time_distributed.py", "TimeDistributed"),
    Skips(run=ON_KERAS_2),
    pin="pinned.TimeDistributed",
)

TRAINING_ARGUMENT_LEAKS = Change(
    "training_argument_leaks",
    KERAS_2,
    "In Keras 3, a training= that one layer is called with stays in force for the layers after it, dropout too.",
    Source(TF_2_15, "engine/base_layer.py", "_set_training_mode"),
    Skips(run=ON_KERAS_2),
)

CONVOLUTION_ARGUMENTS = Change(
    "convolution_arguments",
    STANDALONE,
    "Standalone Keras read Conv2D(32, 3, 3) as Keras 1 did, with a kernel of 3 by 3. Now the last number is the "
    "stride.",
    Source(KERAS_2_2_4, "legacy/interfaces.py", "conv2d_args_preprocessor"),
    Skips(run=REAL_KERAS, load=IN_THE_FILE),
    pin="Conv2D(filters, (rows, columns))",
)

LAMBDA_OUTPUT_SHAPE = Change(
    "lambda_output_shape",
    STANDALONE,
    "Standalone Keras trusted the output_shape of a Lambda, and shaped the labels by it.",
    Source(KERAS_2_2_4, "layers/core.py", "Lambda"),
    Skips(run=REAL_KERAS, load=NEW_TRAINING),
)

LAMBDA_INPUT_TYPES = Change(
    "lambda_input_types",
    KERAS_2,
    "Keras 3 tries a Lambda on floats to find its shape, whatever the type of its input.",
    Source(TF_2_15, "layers/core/lambda_layer.py", "Lambda"),
    Skips(parity=NO_GRADIENT, migrate=UNVERIFIED, run=ON_KERAS_2),
)

GAUSSIAN_NOISE_LIMIT = Change(
    "gaussian_noise_limit",
    KERAS_2,
    "The GaussianNoise of Keras 3 takes no stddev above 1.",
    Source(TF_2_15, "layers/regularization/gaussian_noise.py", "GaussianNoise"),
    Skips(parity=NO_GRADIENT, migrate=UNVERIFIED, run=ON_KERAS_2),
)

FULL_DROPOUT = Change(
    "full_dropout",
    STANDALONE,
    "A Dropout with a rate of 1 or more did nothing. That of Keras 3 drops all at 1, and takes no more.",
    Source(KERAS_2_2_4, "layers/core.py", "Dropout"),
    Skips(run=REAL_KERAS, load=NEW_TRAINING),
    pin="Dropout(0.0)",
)

REMOVED_LAYERS = Change(
    "removed_layers",
    KERAS_2,
    "Keras 3 has no LocallyConnected layers, no ThresholdedReLU, and no layers that wrap a TensorFlow op.",
    Source(TF_2_15, "layers/locally_connected/locally_connected2d.py", "LocallyConnected2D"),
    Skips(parity=NO_GRADIENT, migrate=UNVERIFIED, run=ON_KERAS_2),
)

INITIALIZER_REUSE = Change(
    "initializer_reuse",
    up_to(TF_2_2),
    "An initializer with no seed drew new values for each layer, from the stream that TensorFlow's seed fixes. Now "
    "one object gives the same values each time.",
    Source(TF_2_2, "ops/init_ops_v2.py", "_RandomGenerator"),
    Skips(load=NOT_IN_FILES),
    pin="kernel_initializer=type(shared).from_config(shared.get_config())",
)

EINSUM_FANS = Change(
    "einsum_fans",
    between(tf_keras(2, 4), LAST_TF_KERAS),
    "In MultiHeadAttention and EinsumDense, an initializer such as Glorot's took a kernel of three axes for a "
    "convolution's. Today's Keras 3 counts its inputs and outputs by the equation, which gives larger first values.",
    Source(TF_2_15, "initializers/initializers.py", "_compute_fans"),
    Skips(parity="it reports both distributions, under initializer", run=ON_KERAS_2, load=NOT_IN_FILES),
    pin='kernel_initializer=pinned.drawing_anew("glorot_uniform")',
)

CONSTANT_SHAPE = Change(
    "constant_shape",
    KERAS_2,
    "The Constant initializer reshaped an array to the weight's shape. Keras 3 broadcasts it.",
    Source(TF_2_15, "initializers/initializers.py", "Constant"),
    Skips(parity=NO_GRADIENT, run=ON_KERAS_2, load="the file holds the weights"),
    pin="pinned.Constant",
)

L1_L2_DEFAULTS = Change(
    "l1_l2_defaults",
    KERAS_2,
    "The defaults of l1_l2 went from 0.01 to 0 in Keras 3.",
    Source(TF_2_15, "regularizers.py", "l1_l2"),
    Skips(run=ON_KERAS_2, load=IN_THE_FILE),
    pin="l1_l2(l1=0.01, l2=0.01)",
)
