"""The data sets, helpers and applications of Keras. The sweep leaves out those that download or draw."""

from __future__ import annotations

from .signatures import signature, swept_in

_WORDS = "path num_words skip_top maxlen"
_MORE_WORDS = "seed start_char oov_char index_from | nb_words>num_words"
_DATA_SETS = {
    **dict.fromkeys(("cifar10.load_data", "fashion_mnist.load_data"), ""),
    **dict.fromkeys(("mnist.load_data", "imdb.get_word_index", "reuters.get_word_index"), "path"),
    "boston_housing.load_data": "path test_split seed",
    "cifar100.load_data": "label_mode",
    "imdb.load_data": f"{_WORDS} {_MORE_WORDS}",
    "reuters.load_data": f"{_WORDS} test_split {_MORE_WORDS}",
}
_OTHERS = {
    **dict.fromkeys(
        ("preprocessing.image.load_img", "utils.load_img"), "path grayscale | color_mode target_size interpolation"
    ),
    "utils.Progbar": "target width verbose interval stateful_metrics",
    "utils.get_file": "fname origin untar md5_hash file_hash cache_subdir | hash_algorithm extract cache_dir",
    "utils.plot_model": "model to_file show_shapes | show_layer_names rankdir",
}
_APPLICATIONS = """densenet inception_resnet_v2 inception_v3 mobilenet mobilenet_v2 nasnet resnet50 vgg16 vgg19
    xception""".split()  # noqa: SIM905
_HELPERS = {
    **{f"datasets.{name}": text for name, text in _DATA_SETS.items()},
    **{f"applications.{name}.preprocess_input": "x" for name in _APPLICATIONS},
    **{f"applications.{name}.decode_predictions": "preds top" for name in (*_APPLICATIONS, "imagenet_utils")},
    **_OTHERS,
}
HELPERS = {
    **swept_in("keras.utils", *(f"keras.preprocessing.{module}" for module in ("image", "sequence", "text"))),
    **{f"keras.{name}": signature(text) for name, text in _HELPERS.items()},
}

# With the same weights, these predict what those of Keras 2.2.4 did.
SAME_APPLICATIONS = ("DenseNet121", "DenseNet169", "DenseNet201", "InceptionV3", "VGG16", "VGG19", "Xception")
APPLICATION = signature("include_top weights | input_shape pooling classes")
