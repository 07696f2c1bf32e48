"""The names that the Keras which saved a file had itself.

Any other name is the user's own, even if a later Keras has a `gelu`, a `dice` or an `Attention` of its own.
"""

from __future__ import annotations

import re

from ..._changes.versions import Version, standalone, tf_keras

_KERAS_224 = {
    "activation": "softmax(_v2)? | log_softmax(_v2)? | elu | selu | softplus | softsign | relu6? | tanh | sigmoid"
    "| hard_sigmoid | exponential | linear",
    "loss": "mean_(squared|absolute|absolute_percentage|squared_logarithmic)_error | (?i:mse|mae|mape|msle|kld)"
    "| (squared_|categorical_)?hinge | logcosh | (binary|categorical|sparse_categorical)_crossentropy"
    "| kullback_leibler_divergence | poisson | cosine(_proximity)?",
    "layer": "Layer | InputLayer | Dense | Activation | Embedding | Masking | Lambda | ActivityRegularization"
    "| Flatten | Reshape | Permute | RepeatVector | BatchNormalization(V[12])? | TimeDistributed | Bidirectional"
    "| Conv[123]D | Conv[23]DTranspose | SeparableConv[12]D | DepthwiseConv2D | LocallyConnected[12]D"
    "| ((Global)?(Max|Average)Pooling|UpSampling|ZeroPadding|Cropping|SpatialDropout)[123]D"
    "| Softmax | (Leaky|P|Thresholded)?ReLU | ELU | (Gaussian|Alpha)?Dropout | GaussianNoise"
    "| Add | Subtract | Multiply | Average | Maximum | Minimum | Concatenate | Dot"
    "| RNN | (SimpleRNN|GRU|LSTM|ConvLSTM2D)(Cell)? | StackedRNNCells | CuDNN(GRU|LSTM)",
}
_LOSS_CLASSES = (
    "Mean(Squared|Absolute|AbsolutePercentage|SquaredLogarithmic)Error | (Squared|Categorical)?Hinge | LogCosh | Huber"
    "| (Binary|Categorical|SparseCategorical)Crossentropy | KLDivergence | Poisson | CosineSimilarity"
)
# What tf.keras added, by the release of TensorFlow.
_TF_KERAS = {
    (1, 15): {
        "loss": f"{_LOSS_CLASSES} | huber_loss | cosine_similarity | (?i:bce)",
        "layer": "(Additive)?Attention | LayerNormalization | DenseFeatures | TensorFlowOpLayer | Add(Loss|Metric)",
    },
    (2, 2): {"activation": "swish", "layer": "Normalization | Rescaling | Resizing | CenterCrop | Random.*"},
    (2, 4): {
        "activation": "gelu | silu | leaky_relu",
        "loss": "huber | log_cosh | kl_divergence",
        "layer": "(?!RMSNormalization|Group|SpectralNormalization|UnitNormalization|Identity).*",
    },
    (2, 8): {"loss": "binary_focal_crossentropy | BinaryFocalCrossentropy"},
    (2, 9): {"layer": "UnitNormalization"},
    (2, 11): {"layer": "GroupNormalization"},
    (2, 12): {"activation": "mish", "layer": "Identity"},
    (2, 13): {
        "loss": "categorical_focal_crossentropy | CategoricalFocalCrossentropy",
        "layer": "SpectralNormalization",
    },
}


def had(writer: Version, kind: str, name: str) -> bool:
    patterns = [_KERAS_224[kind]]
    if not writer.is_standalone:
        patterns += [
            added[kind] for version, added in _TF_KERAS.items() if kind in added and writer >= tf_keras(*version)
        ]
    elif kind == "loss" and writer >= standalone(2, 3):
        patterns.append(f"{_LOSS_CLASSES} | huber_loss")
    return any(re.fullmatch(pattern, name, re.VERBOSE) for pattern in patterns)
