"""Changes in TensorFlow itself, and in what a graph did that eager code does not."""

from .change import Change, Skips, Source
from .reasons import (
    GRAPH_CODE,
    IN_TF1_MODE,
    IN_THE_FILE,
    NO_GRADIENT,
    NOT_IN_FILES,
    ON_KERAS_2,
    ONLY_MIGRATE,
    RENAMED,
    SUSPECTED,
)
from .versions import KERAS_2, TF_1, TF_1_15, TF_2_2, TF_2_10, TF_2_15, up_to

FUNCTION_ARGUMENTS = Change(
    "function_arguments",
    TF_1,
    "TF 2 gave many functions other arguments.",
    Source(TF_1_15, "ops/nn_ops.py", "dropout"),
    Skips(parity=SUSPECTED, run=IN_TF1_MODE, load=IN_THE_FILE),
    pin="tf.compat.v1",
)

KEEP_PROB = Change(
    "keep_prob",
    TF_1,
    "The second argument of tf.nn.dropout was the share to keep, and is the share to drop.",
    Source(TF_1_15, "ops/nn_ops.py", "dropout"),
    Skips(run=IN_TF1_MODE, load=IN_THE_FILE),
    pin="tf.nn.dropout(x, rate=1 - keep_prob)",
)

FLOAT_DIMENSIONS = Change(
    "float_dimensions",
    TF_1,
    "A shape could hold a whole number as a float, as `width / 2` gives it. Now that raises.",
    Source(TF_1_15, "framework/tensor_shape.py", "Dimension"),
    Skips(parity=NO_GRADIENT, migrate="only a run shows it, and `--verify` then adds the stopgap", load=NOT_IN_FILES),
)

TRANSPOSED_SHAPES = Change(
    "transposed_shapes",
    TF_1,
    "conv2d_transpose took its static shape from output_shape. Now the batch size is that of its input, often unknown.",
    Source(TF_1_15, "ops/nn_ops.py", "conv2d_transpose"),
    Skips(parity=NO_GRADIENT, load=NOT_IN_FILES),
)

TENSOR_EQUALITY = Change(
    "tensor_equality",
    TF_1,
    "In TF 1, == on tensors told whether they were the same object. From TF 2 on it compares their entries.",
    Source(TF_1_15, "framework/ops.py", "enable_tensor_equality"),
    Skips(parity=NO_GRADIENT, run=IN_TF1_MODE, load=NOT_IN_FILES),
)

GRAPH_TENSOR_EQUALITY = Change(
    "graph_tensor_equality",
    KERAS_2,
    "In a graph of Keras 2, == on tensors still told whether they were the same object.",
    Source(TF_2_2, "framework/ops.py", "enable_tensor_equality"),
    ONLY_MIGRATE,
)

LATE_BINDING = Change(
    "late_binding",
    KERAS_2,
    "A graph ran a loss or a Lambda once, when it was built. Keras 3 runs it later, with the values that its names "
    "have then.",
    Source(TF_2_15, "engine/training_v1.py", "compile"),
    Skips(parity=SUSPECTED, run=ON_KERAS_2, load=NOT_IN_FILES),
)

SPARSE_GRADIENTS = Change(
    "sparse_gradients",
    KERAS_2,
    "K.gradients gave a list of rows for a looked-up table. That of legacy_grads.backend is dense.",
    Source(TF_2_15, "backend.py", "gradients"),
    ONLY_MIGRATE,
)

FUNCTION_WITHOUT_OUTPUTS = Change(
    "function_without_outputs",
    TF_1,
    "In TF 1 a K.function could have updates and no outputs.",
    Source(TF_1_15, "keras/backend.py", "GraphExecutionFunction"),
    Skips(parity=NO_GRADIENT, migrate=GRAPH_CODE, load=NOT_IN_FILES),
    pin="K.function",
)

LOOP_GRADIENTS = Change(
    "loop_gradients",
    up_to(TF_2_10),
    "With eager execution off, a loop could be differentiated after the session had run.",
    Source(TF_2_2, "ops/control_flow_util_v2.py", "output_all_intermediates"),
    Skips(parity=NO_GRADIENT, migrate=GRAPH_CODE, load=NOT_IN_FILES),
)

PRIVATE_PATHS = Change(
    "private_paths",
    up_to(TF_2_2),
    "Many public names have moved between TensorFlow's own files, from which scripts imported them.",
    Source(TF_2_2, "framework/ops.py", "Tensor"),
    Skips(parity=NO_GRADIENT, migrate=RENAMED, load=NOT_IN_FILES),
)

TF_LAYERS_PATHS = Change(
    "tf_layers_paths",
    TF_1,
    "tensorflow.python.layers and the private paths of the cells held the classes of tf.layers. Now they hold a "
    "stale copy.",
    Source(TF_1_15, "layers/core.py", "Dense"),
    Skips(parity=NO_GRADIENT, migrate=GRAPH_CODE, load=NOT_IN_FILES),
)
