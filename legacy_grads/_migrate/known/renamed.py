"""The keywords of Keras that have another name now. Standalone Keras still took some of Keras 1."""

from __future__ import annotations

_KERAS_1 = "init>kernel_initializer W_regularizer>kernel_regularizer b_regularizer>bias_regularizer bias>use_bias"
_RENAMED = {
    "Model.fit": "nb_epoch>epochs",
    "keras.layers.Conv1D": f"{_KERAS_1} border_mode>padding",
    "keras.layers.Conv2D": f"{_KERAS_1} border_mode>padding subsample>strides",
    "keras.layers.Dense": f"{_KERAS_1} output_dim>units",
    "keras.layers.Dropout": "p>rate",
    "keras.layers.LeakyReLU": "alpha>negative_slope",
    **dict.fromkeys(("keras.layers.Conv2DTranspose", "keras.layers.Conv3D"), "init>kernel_initializer"),
    **{f"keras.layers.{name}": "init>kernel_initializer output_dim>units" for name in ("LSTM", "GRU", "SimpleRNN")},
    **{f"keras.layers.{how}Pooling{n}D": "border_mode>padding" for how in ("Max", "Average") for n in (1, 2, 3)},
    **{
        f"keras.optimizers.{name}": "lr>learning_rate"
        for name in ("SGD", "RMSprop", "Adagrad", "Adadelta", "Adam", "Adamax", "Nadam")
    },
    "keras.preprocessing.text.Tokenizer": "nb_words>num_words",
    **{f"keras.preprocessing.text.{name}": "text>input_text" for name in ("one_hot", "text_to_word_sequence")},
    "keras.regularizers.l1": "l>l1",
    "keras.regularizers.l2": "l>l2",
    "keras.utils.to_categorical": "y>x",
}


def renamed_in(path: str) -> dict[str, str]:
    """Each old keyword, with today's."""
    return dict(word.split(">") for word in _RENAMED.get(path, "").split())
