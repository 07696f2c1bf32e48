"""The decorators of `keras.legacy.interfaces`, which people copied along with an optimizer or a layer."""

from __future__ import annotations

import functools
from typing import Any, Callable

from . import arguments


def legacy_get_updates_support(method: Any) -> Any:
    return method  # every optimizer takes both signatures


def generate_legacy_interface(
    allowed_positional_args: Any = None, conversions: Any = None, preprocessor: Any = None, **_: Any
) -> Callable[[Any], Any]:
    def translate(args: Any, kwargs: Any) -> arguments.Arguments:
        args, kwargs = preprocessor(args, kwargs)[:2] if preprocessor else (args, kwargs)
        return args, arguments.renamed(kwargs, dict(conversions or ()))

    return functools.partial(_translating, translate)


def _translating(translate: Any, method: Any) -> Any:
    @functools.wraps(method)
    def call(*args: Any, **kwargs: Any) -> Any:
        args, kwargs = translate(args, kwargs)
        return method(*args, **kwargs)

    return call


def _as_for(kind: str) -> Callable[[Any], Any]:
    def translate(args: Any, kwargs: Any) -> arguments.Arguments:
        others, kwargs = arguments.in_keras2_spelling(kind, args[1:], kwargs)
        return (args[0], *others), kwargs

    return functools.partial(_translating, translate)


_KINDS = {
    **{kind.lower(): kind for kind in ("Dense", "Dropout", "Embedding", "PReLU", "GaussianNoise", "GaussianDropout")},
    **{
        kind.lower(): kind
        for kind in ("Conv1D", "Conv2D", "Conv3D", "ConvLSTM2D", "Lambda", "Cropping2D", "Cropping3D")
    },
    **{
        kind.lower(): kind
        for kind in ("UpSampling1D", "UpSampling2D", "UpSampling3D", "ZeroPadding2D", "ZeroPadding3D")
    },
    **{f"pooling{rank}d": f"MaxPooling{rank}D" for rank in (1, 2, 3)},
    "global_pooling": "GlobalMaxPooling2D",
    "recurrent": "LSTM",
    "separable_conv2d": "SeparableConv2D",
    "deconv2d": "Conv2DTranspose",
    "batchnorm": "BatchNormalization",
    "spatialdropout1d": "SpatialDropout1D",
    "spatialdropoutNd": "SpatialDropout2D",
    "model_constructor": "Model",
    "input": "InputLayer",
}
globals().update({f"legacy_{name}_support": _as_for(kind) for name, kind in _KINDS.items()})
