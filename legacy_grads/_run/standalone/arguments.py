"""The arguments that Keras 2.2.4 took: its own order of them, and the spellings of Keras 1."""

from __future__ import annotations

import re
from typing import Any, Dict, Tuple

from ... import _changes as changes
from ..facade import table

HANDLES = (changes.CONVOLUTION_ARGUMENTS,)
Arguments = Tuple[Tuple[Any, ...], Dict[str, Any]]

_WEIGHTS = {
    "init": "kernel_initializer",
    "bias": "use_bias",
    "W_regularizer": "kernel_regularizer",
    "b_regularizer": "bias_regularizer",
    "W_constraint": "kernel_constraint",
    "b_constraint": "bias_constraint",
}
_RECURRENT = {
    "inner_init": "recurrent_initializer",
    "inner_activation": "recurrent_activation",
    "U_regularizer": "recurrent_regularizer",
    "dropout_W": "dropout",
    "dropout_U": "recurrent_dropout",
    "consume_less": "implementation",
}
_WINDOWS = {"border_mode": "padding", "subsample": "strides", "subsample_length": "strides", "nb_filter": "filters"}
# By a pattern for the layer's class.
_SPELLINGS = {
    r"Dense": {**_WEIGHTS, "output_dim": "units"},
    r"SimpleRNN|GRU|LSTM": {**_WEIGHTS, **_RECURRENT, "output_dim": "units"},
    r"(Separable)?Conv\dD(Transpose)?": {**_WEIGHTS, **_WINDOWS, "filter_length": "kernel_size"},
    r"ConvLSTM2D": {**_WEIGHTS, **_WINDOWS, **_RECURRENT},
    r"(Max|Average)Pooling\dD": {"border_mode": "padding", "pool_length": "pool_size", "stride": "strides"},
    r".*[23]D(Transpose)?": {"dim_ordering": "data_format"},
    r".*Dropout(\dD)?": {"p": "rate"},
    r"GaussianNoise": {"sigma": "stddev"},
    r"UpSampling1D": {"length": "size"},
    r"PReLU": {"init": "alpha_initializer"},
    r"BatchNormalization": {"beta_init": "beta_initializer", "gamma_init": "gamma_initializer"},
    r"Embedding": {old: new.replace("kernel", "embeddings") for old, new in _WEIGHTS.items() if "kernel" in new},
    r"Model": {"input": "inputs", "output": "outputs"},
    r".*": {"input_dtype": "dtype"},
}
_VALUES: dict[str, dict[str, Any]] = {
    "dim_ordering": {"tf": "channels_last", "th": "channels_first", "default": None},
    "consume_less": {"cpu": 1, "mem": 1, "gpu": 2},
}
_KERNEL_SIZES = ("nb_row", "nb_col", "kernel_dim1", "kernel_dim2", "kernel_dim3")


def renamed(kwargs: dict[str, Any], spellings: dict[str, str]) -> dict[str, Any]:
    result = dict(kwargs)
    for old in spellings.keys() & kwargs.keys():
        if spellings[old] in result:
            raise TypeError(f"Got both {old} and {spellings[old]}, which are the same argument.")
        value = result.pop(old)
        result[spellings[old]] = _VALUES[old][value] if old in _VALUES else value
    return result


def for_layer(kind: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Arguments:
    args, kwargs = in_keras2_spelling(kind, args, kwargs)
    order = table("keras2.2.4-parameters").get(kind, ())
    if 2 < len(args) < len(order):
        return args[:2], {**dict(zip(order[2:], args[2:])), **kwargs}
    return args, kwargs


def in_keras2_spelling(kind: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Arguments:
    for pattern, spellings in _SPELLINGS.items():
        kwargs = renamed(kwargs, spellings) if re.fullmatch(pattern, kind) else kwargs
    if re.fullmatch(r"(Separable)?Conv(LSTM)?[23]D(Transpose)?", kind):
        args, kwargs = _with_one_kernel_size(kind, args, kwargs)
    if kind in ("SimpleRNN", "GRU", "LSTM", "Conv1D") and "input_dim" in kwargs:
        kwargs["input_shape"] = (kwargs.pop("input_length", None), kwargs.pop("input_dim"))
    if kind == "SeparableConv2D" and "kernel_initializer" in kwargs:
        kwargs["depthwise_initializer"] = kwargs["pointwise_initializer"] = kwargs.pop("kernel_initializer")
    if "LSTM" in kind:
        kwargs.pop("forget_bias_init", None)  # 2.2.4 then used ones, whatever it said
    if kind == "Embedding":
        kwargs.pop("dropout", None)  # and ignored this
    if kind == "BatchNormalization" and kwargs.get("mode") == 0:
        del kwargs["mode"]
    return args, kwargs


def _with_one_kernel_size(kind: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Arguments:
    """Conv2D(32, 3, 3) had a 3 by 3 kernel. Today the second 3 would be the stride."""
    if kind == "Conv2DTranspose":
        kwargs.pop("output_shape", None)
        args = args[:3] if len(args) == 4 and isinstance(args[3], tuple) else args
    sizes = (*args[1:], *(kwargs[key] for key in _KERNEL_SIZES if key in kwargs))
    if len(sizes) != (3 if "3D" in kind else 2) or not all(isinstance(size, int) for size in sizes):
        return args, kwargs
    return args[:1], {**{key: value for key, value in kwargs.items() if key not in _KERNEL_SIZES}, "kernel_size": sizes}
