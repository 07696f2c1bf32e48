"""The classes and functions of Keras that mean the same in Keras 3, each with the arguments that do."""

from __future__ import annotations

from typing import Mapping, NamedTuple


class Signature(NamedTuple):
    positional: tuple[str, ...]  # those that stand at the same place in every version
    keywords: frozenset[str]
    renamed: Mapping[str, str]


def signature(text: str) -> Signature:
    """Positional names, then `|` and keywords. `old>new` is a keyword that changed its name."""
    positional, _, others = text.partition("|")
    renamed = dict(word.split(">") for word in others.split() if ">" in word)
    keywords = {*positional.split(), *(word.rpartition(">")[2] for word in others.split())}
    return Signature(tuple(positional.split()), frozenset(keywords), renamed)


def _weights(*kinds: str) -> str:
    return " ".join(f"{kind}_{what}" for kind in kinds for what in ("initializer", "regularizer", "constraint"))


_KERNEL = f"{_weights('kernel', 'bias')} init>kernel_initializer"
_KERAS_1 = "W_regularizer>kernel_regularizer b_regularizer>bias_regularizer bias>use_bias"
_ACTIVE = "activation use_bias activity_regularizer"
_CONVOLUTION = f"filters kernel_size strides padding | data_format dilation_rate {_ACTIVE}"
_RECURRENT = f"""units activation | use_bias {_KERNEL} {_weights("recurrent")} dropout recurrent_dropout
    return_sequences return_state go_backwards unroll output_dim>units"""
_POOL = "pool_size strides padding | data_format border_mode>padding"
MERGES = ("Add", "Average", "Maximum", "Minimum", "Multiply", "Subtract")
RECURRENT = ("LSTM", "GRU", "SimpleRNN")

_LAYERS = {
    "Activation": "activation",
    "BatchNormalization": f"axis momentum epsilon | center scale {_weights('beta', 'gamma')}",
    "Bidirectional": "layer merge_mode",
    "Concatenate": "axis",
    "Conv1D": f"{_CONVOLUTION} {_KERNEL} {_KERAS_1} border_mode>padding",
    "Conv2D": f"{_CONVOLUTION} {_KERNEL} {_KERAS_1} border_mode>padding subsample>strides",
    "Conv2DTranspose": f"filters kernel_size strides padding | data_format {_ACTIVE} {_KERNEL}",
    "Conv3D": f"{_CONVOLUTION} {_KERNEL}",
    "Cropping1D": "cropping",
    "Cropping2D": "cropping",
    "Dense": f"units activation use_bias | {_ACTIVE} {_KERNEL} {_KERAS_1} input_dim output_dim>units",
    "DepthwiseConv2D": f"kernel_size strides padding depth_multiplier | {_ACTIVE} {_weights('depthwise', 'bias')}",
    "Dropout": "rate noise_shape | p>rate",
    "ELU": "alpha",
    "Embedding": f"input_dim output_dim | {_weights('embeddings')} mask_zero input_length weights",
    "Flatten": "",
    "GaussianDropout": "rate",
    "GaussianNoise": "stddev",
    "GRU": f"{_RECURRENT} recurrent_activation reset_after implementation",
    "Lambda": "function output_shape | arguments",
    "LeakyReLU": "negative_slope | alpha>negative_slope",
    "LSTM": f"{_RECURRENT} recurrent_activation unit_forget_bias implementation",
    "Masking": "mask_value",
    "Permute": "dims",
    "PReLU": f"| {_weights('alpha')} shared_axes",
    "ReLU": "max_value negative_slope threshold",
    "RepeatVector": "n",
    "Reshape": "target_shape",
    "SeparableConv2D": f"{_CONVOLUTION} depth_multiplier {_weights('depthwise', 'pointwise', 'bias')}",
    "SimpleRNN": _RECURRENT,
    "Softmax": "axis",
    "SpatialDropout1D": "rate",
    "SpatialDropout2D": "rate",
    "TimeDistributed": "layer",
    "UpSampling1D": "size",
    "UpSampling2D": "size | interpolation",
    "ZeroPadding1D": "padding",
    "ZeroPadding2D": "padding",
    **dict.fromkeys(MERGES, ""),
    **{f"{how}Pooling{n}D": _POOL for how in ("Max", "Average") for n in (1, 2, 3)},
    **{f"Global{how}Pooling{n}D": "" for how in ("Max", "Average") for n in (1, 2)},
}


def _with_common_keywords(layer: str, text: str) -> Signature:
    common = "name" if layer.startswith("SpatialDropout") else "name trainable input_shape"
    return signature(f"{text} {common}" if "|" in text else f"{text} | {common}")


LAYERS = {f"keras.layers.{name}": _with_common_keywords(name, text) for name, text in _LAYERS.items()}

_RANDOM_INITIALIZERS = {
    "RandomNormal": "mean stddev",
    "RandomUniform": "minval maxval",
    "TruncatedNormal": "mean stddev",
    "Orthogonal": "gain",
    **{f"{who}_{how}": "" for who in ("glorot", "he", "lecun") for how in ("normal", "uniform")},
}
RANDOM_INITIALIZERS = {f"keras.initializers.{name}" for name in _RANDOM_INITIALIZERS}
_OTHERS = {
    **{f"initializers.{name}": text for name, text in _RANDOM_INITIALIZERS.items()},
    "initializers.Constant": "value",
    "initializers.Ones": "",
    "initializers.Zeros": "",
    "initializers.get": "identifier",
    "activations.get": "identifier",
    "constraints.MaxNorm": "max_value axis",
    "constraints.NonNeg": "",
    "constraints.UnitNorm": "axis",
    "regularizers.l1": "l1 | l>l1",
    "regularizers.l2": "l2 | l>l2",
    "regularizers.l1_l2": "l1 l2",
    "layers.Input": "shape | batch_shape dtype name tensor",
    "layers.InputLayer": "shape | input_shape>shape name",
    "layers.concatenate": "inputs axis | name",
    **{f"layers.{name.lower()}": "inputs | name" for name in MERGES},
    "models.Model": "inputs outputs | name input>inputs output>outputs",
    "models.Sequential": "layers | name",
    "callbacks.History": "",
    "callbacks.LambdaCallback": "| on_epoch_begin on_epoch_end on_train_begin on_train_end",
    "callbacks.LearningRateScheduler": "schedule verbose",
    "callbacks.TerminateOnNaN": "",
    "losses.BinaryCrossentropy": "from_logits",
    "losses.CategoricalCrossentropy": "from_logits",
    "losses.SparseCategoricalCrossentropy": "from_logits",
    "losses.MeanAbsoluteError": "",
    "losses.MeanSquaredError": "",
    "metrics.BinaryAccuracy": "| name",
    "preprocessing.sequence.pad_sequences": "sequences maxlen | padding truncating value",
    "utils.to_categorical": "x num_classes | y>x",
}
OTHERS = {f"keras.{name}": signature(text) for name, text in _OTHERS.items()}

_EVERY_OPTIMIZER = "lr>learning_rate decay clipnorm clipvalue global_clipnorm"
_OPTIMIZERS = {
    "SGD": "learning_rate momentum | nesterov",
    "Adam": "learning_rate beta_1 beta_2 | epsilon amsgrad",
    "RMSprop": "learning_rate rho | epsilon",
    "Adagrad": "learning_rate | epsilon",
    "Adadelta": "learning_rate rho | epsilon",
}
OPTIMIZERS = {f"keras.optimizers.{name}": signature(f"{text} {_EVERY_OPTIMIZER}") for name, text in _OPTIMIZERS.items()}
KERAS = {**LAYERS, **OTHERS, **OPTIMIZERS}

ACTIVATIONS = ("elu", "exponential", "linear", "relu", "selu", "sigmoid", "softmax", "softplus", "softsign", "tanh")
INITIALIZERS = (
    *(name for name in _RANDOM_INITIALIZERS if name.islower()),
    *("normal", "uniform", "random_normal", "random_uniform", "truncated_normal", "orthogonal", "ones", "zeros"),
)

_DATA = "x y sample_weight"
METHODS = {
    "compile": signature("optimizer loss | metrics loss_weights"),
    "evaluate": signature("x y batch_size verbose sample_weight"),
    "fit": signature(
        """x y batch_size epochs verbose callbacks | validation_split validation_data shuffle class_weight
        sample_weight initial_epoch nb_epoch>epochs"""
    ),
    "get_layer": signature("name index"),
    "predict": signature("x batch_size verbose"),
    "predict_on_batch": signature("x"),
    "summary": signature(""),
    "test_on_batch": signature(_DATA),
    "train_on_batch": signature(f"{_DATA} class_weight"),
}
