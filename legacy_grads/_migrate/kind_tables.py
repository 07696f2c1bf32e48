"""The kinds of object that rules tell apart, and which names of Keras give which."""

from __future__ import annotations

import functools
from typing import FrozenSet, Tuple

from .known.data import HELPERS
from .known.names import Name, is_gone

Kinds = FrozenSet[Tuple[str, int]]  # each kind, with the number of lists or dicts around it

MODEL, LAYER, OPTIMIZER, CALLBACK, HISTORY, LOGS = "model", "layer", "optimizer", "callback", "history", "logs"
SESSION, FUNCTION, TAPE, MODEL_LOSS, SHAPE = "session", "function", "tape", "model loss", "shape"
TENSOR = "tensor"  # it depends on an input
RAW = "raw"  # beside TENSOR: made by an operator or a function, not by a layer
LAZY = "lazy"  # made of variables and constants alone
WEIGHT, VARIABLE = "weight", "variable"  # of a layer; of K.variable
OTHER = "other"  # another object of Keras or TensorFlow
SCORE = "score"  # a loss or a metric that Keras has reported, or several
ARRAYS = "arrays"  # of unequal shapes, in a list
DATA, OWN, UNKNOWN = "data", "own", "unknown"  # plain Python or NumPy; of a class of the script; anything
KERAS_KINDS = frozenset(
    (MODEL, LAYER, OPTIMIZER, CALLBACK, HISTORY, SESSION, FUNCTION, TAPE, MODEL_LOSS, SHAPE, OTHER)
) | {TENSOR, LAZY, WEIGHT, VARIABLE}
ANY_KIND = KERAS_KINDS | {DATA, LOGS, ARRAYS}
NOTHING: Kinds = frozenset()


@functools.lru_cache(maxsize=None)
def one(kind: str, depth: int = 0) -> Kinds:
    return frozenset({(kind, depth)})


def _table(*rows: tuple[Kinds, str]) -> dict[str, Kinds]:
    return {name: kinds for kinds, names in rows for name in names.split()}


ATTRIBUTES = _table(
    (one(LAYER, 1), "layers"),
    (one(LAYER), "layer forward_layer backward_layer cell"),
    (one(MODEL), "model"),
    (one(OPTIMIZER), "optimizer"),
    (one(LOGS) | one(HISTORY) | one(SCORE), "history"),
    (one(SHAPE), "shape"),
    (one(OTHER), "dtype"),
    (one(TENSOR), "input output total_loss loss"),
    (
        one(TENSOR, 1),
        "inputs outputs targets sample_weights feeds losses _feed_inputs _feed_targets _feed_sample_weights",
    ),
    (one(WEIGHT, 1), "weights trainable_weights non_trainable_weights variables trainable_variables"),
    (one(WEIGHT), "kernel bias gamma beta moving_mean moving_variance embeddings lr learning_rate iterations"),
)
METHODS = _table(
    (one(LAYER), "get_layer"),
    (one(HISTORY), "fit fit_generator"),
    (one(WEIGHT), "add_weight"),
    (one(SHAPE), "get_shape"),
    (one(ARRAYS), "get_weights"),
    (one(TENSOR, 1), "get_gradients get_updates gradient"),
    (one(DATA), "predict predict_classes predict_proba predict_on_batch"),
    (one(DATA) | one(SCORE), "evaluate train_on_batch test_on_batch"),
    (one(DATA), "run eval numpy count_params as_list compile set_weights"),
)
_MADE_BY = _table(
    (one(OTHER), "pinned.summary_writer"),
    (one(TENSOR), "pinned.apply_gradients keras.layers.Input K.placeholder tf.placeholder K.learning_phase"),
    (one(TENSOR, 1) | one(RAW, 1), "K.gradients tf.gradients K.get_gradients K.get_updates"),
    (one(MODEL), "keras.models.Model keras.models.Sequential keras.models.load_model keras.models.clone_model lg.load"),
    (one(LAYER), "pinned.Merge pinned.keeping_masks pinned.carrying_outputs pinned.BatchNormalization"),
    (one(TENSOR, 1), "pinned.named_apart"),
    (one(DATA, 2), "pinned.standardize_user_data"),
    (one(FUNCTION), "K.function"),
    (one(SESSION), "K.get_session tf.Session tf.InteractiveSession"),
    (one(TAPE), "tf.GradientTape"),
    (one(MODEL_LOSS), "K.model_loss"),
    (one(OPTIMIZER), "pinned.SGD pinned.RMSprop pinned.Adagrad pinned.Adadelta pinned.Adam pinned.Adamax pinned.Nadam"),
    (one(OPTIMIZER), "pinned.Ftrl"),
    (one(MODEL), "pinned.load_model"),
    (one(LAYER), "pinned.TimeDistributed pinned.with_weights pinned.bidirectional"),
    (one(LAYER), "pinned.dropout_per_gate pinned.dropout_per_step"),
    (one(CALLBACK), "pinned.EarlyStopping pinned.ModelCheckpoint pinned.ReduceLROnPlateau pinned.TensorBoard"),
    (one(DATA), "pinned.predict_generator pinned.ImageDataGenerator"),
    (one(UNKNOWN), "pinned.Constant pinned.column_labels pinned.drawing_anew pinned.one_shot_iterator"),
    (one(WEIGHT), "tf.Variable tf.get_variable"),
    (one(VARIABLE), "K.variable K.zeros K.ones K.eye K.random_normal_variable K.random_uniform_variable"),
    (one(ARRAYS), "K.batch_get_value"),
    (one(DATA), "K.eval K.get_value K.int_shape K.ndim K.dtype K.epsilon K.floatx K.count_params K.backend"),
    (one(DATA), "K.image_data_format K.image_dim_ordering K.cast_to_floatx pinned.predict_classes"),
    (one(DATA), "K.normalize_data_format K.is_tensor K.is_sparse K.get_variable_shape"),
    (one(DATA), "tf.ConfigProto tf.GPUOptions"),
    (one(UNKNOWN), "keras.activations.get keras.initializers.get"),
)
# Libraries that never hand back an object of Keras.
_PLAIN = frozenset(
    """argparse csv cv2 datetime glob gym h5py json logging math matplotlib numpy os pandas pathlib PIL random re scipy
    seaborn skimage sklearn subprocess sys tempfile time""".split()  # noqa: SIM905
)


def _is_pinned_config(name: Name) -> bool:
    return name.last == "from_config" and _MADE_BY.get(name.path.rpartition(".")[0]) == one(OPTIMIZER)


@functools.lru_cache(maxsize=None)
def made_by(name: Name) -> Kinds | None:
    """What a call gives; None for a function of tensors."""
    if name.path in _MADE_BY:
        return _MADE_BY[name.path]
    if not name.is_framework:
        return one(DATA if name.path.partition(".")[0] in _PLAIN else UNKNOWN)
    if name.path in HELPERS:
        return one(UNKNOWN if name.last == "preprocess_input" else DATA)  # that one takes tensors too
    if name.is_in("keras.layers", "tf.layers"):
        return one(TENSOR if name.last.islower() else LAYER)
    if name.is_in("keras.optimizers") or name.last.endswith("Optimizer") or _is_pinned_config(name):
        return one(OPTIMIZER)
    if name.is_in("keras.callbacks"):
        return one(CALLBACK)
    if name.is_in("keras.applications") and not name.last.islower():
        return one(MODEL)
    if name.is_in("lg"):
        return one(DATA)
    if is_gone(name):
        return one(UNKNOWN)  # its own finding says enough
    is_function = (
        name.is_in("K", "tf", "pinned", "keras.losses", "keras.activations", "keras.ops") and name.last.islower()
    )
    return None if is_function and name.path != "pinned.loss" else one(OTHER)
