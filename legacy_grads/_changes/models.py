"""Changes in how a model is built, named, listed and saved."""

from .change import Change, Skips, Source
from .reasons import (
    IN_THE_FILE,
    NO_GRADIENT,
    NOT_IN_FILES,
    ON_KERAS_2,
    ONLY_MIGRATE,
    REAL_KERAS,
    UNVERIFIED,
)
from .versions import (
    KERAS_2,
    KERAS_2_2_4,
    LAST_TF_KERAS,
    STANDALONE,
    TF_1,
    TF_1_15,
    TF_2_2,
    TF_2_15,
    TF_KERAS,
    between,
    up_to,
)

WEIGHT_ORDER = Change(
    "weight_order",
    STANDALONE,
    "model.weights listed all trainable weights before the others. Now it goes layer by layer.",
    Source(KERAS_2_2_4, "engine/base_layer.py", "weights"),
    Skips(parity=NO_GRADIENT, run=REAL_KERAS, load="it pairs weights by layer"),
)

NESTED_WEIGHT_ORDER = Change(
    "nested_weight_order",
    STANDALONE,
    "For a model inside a model, get_weights listed all trainable weights before the others. Now it goes layer by "
    "layer.",
    Source(KERAS_2_2_4, "engine/network.py", "get_weights"),
    Skips(parity=NO_GRADIENT, run=REAL_KERAS, load="it pairs weights by layer"),
)

RANDOM_STATE_VARIABLES = Change(
    "random_state_variables",
    KERAS_2,
    "In Keras 3, variables also holds the states of random layers.",
    Source(TF_2_15, "engine/base_layer.py", "variables"),
    ONLY_MIGRATE,
)

EMBEDDING_BUILDS_SEQUENTIAL = Change(
    "embedding_builds_sequential",
    KERAS_2,
    "Keras 3 does not build a Sequential from its Embedding alone.",
    Source(TF_2_15, "layers/core/embedding.py", "Embedding"),
    ONLY_MIGRATE,
    pin="input_shape=(None,)",
)

LIST_OF_ONE_TENSOR = Change(
    "list_of_one_tensor",
    KERAS_2,
    "A model of Keras 3 keeps a list of one tensor as a list, in its input and its output too.",
    Source(TF_2_15, "engine/functional.py", "_init_graph_network"),
    ONLY_MIGRATE,
)

OPS_AS_LAYERS = Change(
    "ops_as_layers",
    TF_KERAS,
    "tf.keras lists an operation between layers as a layer. Keras 3 does not.",
    Source(TF_2_15, "layers/core/tf_op_layer.py", "TFOpLambda"),
    ONLY_MIGRATE,
)

LISTED_INPUT_LAYER = Change(
    "listed_input_layer",
    between(TF_2_2, LAST_TF_KERAS),
    "A Sequential of TF 2 lists the InputLayer that it was given. That of Keras 3 does not.",
    Source(TF_2_15, "engine/sequential.py", "layers"),
    ONLY_MIGRATE,
)

CALLED_SEQUENTIAL = Change(
    "called_sequential",
    TF_KERAS,
    "Once a Sequential of Keras 3 has been called, its input and output are those of the call.",
    Source(TF_2_15, "engine/functional.py", "output"),
    ONLY_MIGRATE,
)

SYMBOLIC_TENSORS = Change(
    "symbolic_tensors",
    KERAS_2,
    "The symbolic tensors of Keras 3 have no get_shape(), and TensorFlow's functions refuse them.",
    Source(TF_2_15, "engine/keras_tensor.py", "KerasTensor"),
    ONLY_MIGRATE,
    pin="from legacy_grads import backend",
)

LAYER_NUMBERS = Change(
    "layer_numbers",
    STANDALONE,
    "Automatic layer names started at dense_1. In later versions the first is dense.",
    Source(KERAS_2_2_4, "engine/base_layer.py", "Layer"),
    Skips(parity=NO_GRADIENT, run=REAL_KERAS, load=IN_THE_FILE),
)

INPUT_NAMES = Change(
    "input_names",
    KERAS_2,
    "Keras 3 gives inputs and models other automatic names.",
    Source(TF_2_15, "engine/input_layer.py", "InputLayer"),
    Skips(parity=NO_GRADIENT, run=ON_KERAS_2, load=IN_THE_FILE),
)

WEIGHT_NAMES = Change(
    "weight_names",
    KERAS_2,
    "In Keras 3 a weight is called kernel, where it was dense/kernel:0.",
    Source(TF_2_15, "engine/base_layer.py", "add_weight"),
    ONLY_MIGRATE,
)

CELL_WEIGHT_NAMES = Change(
    "cell_weight_names",
    TF_1,
    "In TF 1 a recurrent weight was called lstm/kernel, with no cell in between.",
    Source(TF_1_15, "keras/layers/recurrent.py", "RNN"),
    Skips(parity=NO_GRADIENT, migrate="it flags this under weight_names", load="it pairs weights by layer"),
)

CONV_LSTM_NAME = Change(
    "conv_lstm_name",
    up_to(TF_2_2),
    "A ConvLSTM2D was called conv_lst_m2d.",
    Source(TF_2_2, "keras/utils/generic_utils.py", "to_snake_case"),
    Skips(parity=NO_GRADIENT, migrate=UNVERIFIED, load=IN_THE_FILE),
)

PREDICT_CLASSES = Change(
    "predict_classes",
    up_to(TF_2_2),
    "A Sequential has lost predict_classes and predict_proba.",
    Source(TF_2_2, "keras/engine/sequential.py", "predict_classes"),
    Skips(parity=NO_GRADIENT, load=NOT_IN_FILES),
    pin="pinned.predict_classes(model, x)",
)

LAYER_METHODS = Change(
    "layer_methods",
    up_to(TF_2_2),
    "A layer has lost apply, and add_update its inputs.",
    Source(TF_2_2, "keras/engine/base_layer.py", "add_update"),
    Skips(parity=NO_GRADIENT, migrate=UNVERIFIED, load=NOT_IN_FILES),
)

FILE_FORMATS = Change(
    "file_formats",
    KERAS_2,
    "Keras 3 writes other formats. It opens few older files, and some of those with other numbers.",
    Source(TF_2_15, "saving/legacy/hdf5_format.py", "load_model_from_hdf5"),
    Skips(parity="it opens a file with the loader", run=ON_KERAS_2),
    pin="lg.load(path)",
)
