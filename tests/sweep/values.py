"""The values that the sweep gives to each argument, as code. The first is for an argument that must be given."""

import fnmatch

_GEOMETRY = {1: ("2", "(3,)"), 2: ("2", "(3, 2)"), 3: ("2", "(3, 2, 1)")}
_FLAT_IMAGE = "probe.images(6, 5, 3)[0]"
_FILL_MODES = ('"constant"', '"nearest"', '"reflect"', '"wrap"')

# The patterns of a callable's name, each with the values that only it takes. The first that has an argument counts.
_VALUES = {
    "Bidirectional": {
        "layer": ("layers.LSTM(2)", "layers.GRU(2, return_sequences=True)", "layers.SimpleRNN(2, return_state=True)"),
        "backward_layer": ("layers.LSTM(3, go_backwards=True)",),
    },
    "TimeDistributed": {"layer": ("layers.Dense(2)", "layers.BatchNormalization()", 'layers.Activation("tanh")')},
    "*Conv1D": {"padding": ('"same"', '"causal"')},
    "ConvRNN2D": {"cell": ("layers.ConvLSTM2DCell(2, 2)",)},
    "Embedding": {"input_dim": ("6",), "input_length": ("5",), "weights": ("[np.ones((6, 3))]",)},
    "*Padding1D": {"padding": ("2", "(1, 2)")},
    "*Padding2D": {"padding": ("2", "(1, 2)", "((1, 0), (0, 2))")},
    "*Padding3D": {"padding": ("2", "(1, 2, 0)")},
    "Cropping1D": {"cropping": ("2", "(0, 2)")},
    "Cropping2D": {"cropping": ("1", "((1, 0), (0, 2))")},
    "Cropping3D": {"cropping": ("1", "((1, 0), (0, 2), (1, 1))")},
    **{
        f"*{rank}D*": {"kernel_size": sizes, "pool_size": ("3", sizes[1]), "strides": sizes, "size": ("3", sizes[1])}
        for rank, sizes in _GEOMETRY.items()
    },
    "Lambda": {
        "function": ("lambda x, factor=2.0: factor * x[:, :2]",),
        "output_shape": ("(2, 4)", "lambda shape: (shape[0], 2, 4)"),
    },
    "EinsumDense": {"output_shape": ("(5, 3)",)},
    "MultiHeadAttention": {"output_shape": ("3",)},
    "Normalization": {"mean": ("0.5",), "variance": ("2.0",), "axis": ("None",)},
    "Rescaling": {"scale": ("0.5",)},
    "StringLookup": {"vocabulary": ('["a", "d"]',), "mask_token": ('""',), "oov_token": ('"?"',)},
    "TextVectorization": {"vocabulary": ('["a", "b"]',), "split": ('"character"',)},
    "IntegerLookup": {"vocabulary": ("[2, 1]",), "mask_token": ("0",), "oov_token": ("-5",)},
    "RandomFlip": {"mode": ('"horizontal"', '"vertical"')},
    "Dense": {"input_dim": ("4",)},
    "VarianceScaling": {"mode": ('"fan_out"', '"fan_avg"'), "scale": ("2.0",)},
    "OrthogonalRegularizer": {"mode": ('"columns"',)},
    "Constant": {"value": ("0.3", "np.arange(48.0)")},
    "*Norm": {"axis": ("1", "[0, 1]"), "rate": ("0.5",)},
    "LeakyReLU": {"alpha": ("0.1",)},
    "*_brightness*": {"scale": ("False",)},
    "*Score": {"beta": ("2.0",)},
    "Adafactor": {"epsilon_1": ("0.01",), "epsilon_2": ("2.0",)},
    "PiecewiseConstantDecay": {"boundaries": ("[1, 3]",), "values": ("[0.3, 0.1, 0.02]",)},
    "ModelCheckpoint": {"save_freq": ("3",)},
    "EarlyStopping": {"patience": ("1", "2")},
    "ReduceLROnPlateau": {"patience": ("1", "0"), "epsilon": ("0.5",)},
    "pad_sequences": {"padding": ('"post"',), "dtype": ('"float32"',), "value": ("7",)},
    "to_*al": {"y": ("[2, 0, 1]", "np.array([[2], [0]])"), "num_classes": ("4",), "dtype": ('"int32"',)},
    "normalize": {"x": ("probe.data(3)",), "order": ("1",)},
    "make_sampling_table": {"size": ("5",)},
    "smart_resize": {"size": ("(4, 4)",)},
    "skipgrams": {"sampling_table": ("np.linspace(0, 1, 6)",)},
    "apply_affine_transform": {"order": ("0",), "shear": ("10",)},
    "*_img": {"interpolation": ('"bilinear"',), "path": ('"image.png"',)},
    "img_to_array": {"dtype": ('"uint8"',)},
    "Time*Generator": {"data": ("probe.data(2, rows=12)",), "targets": ("np.arange(12)",)},
    "timeseries_*": {"data": ("probe.data(2, rows=12)",), "targets": ("np.arange(12)",)},
    "compile": {
        "optimizer": ('"sgd"',),
        "loss": ('"categorical_crossentropy"',),
        "metrics": ('["accuracy"]',),
        "weighted_metrics": ('["accuracy"]',),
    },
    **{key: {"x": ("x",), "y": ("y",)} for key in ("fit", "evaluate", "predict", "*_batch")},
    **{key: {"filters": ('"!"',)} for key in ("Tokenizer", "hashing_trick", "one_hot", "text_to_*")},
    "*": {
        **dict.fromkeys(("x", "img"), (_FLAT_IMAGE,)),
        **dict.fromkeys(("activation", "recurrent_activation"), ('"softsign"',)),
        **dict.fromkeys(("dropout", "recurrent_dropout", "rate"), ("0.4",)),
        **dict.fromkeys(("filters", "height", "width", "num_bins", "max_tokens"), ("4",)),
        **dict.fromkeys(
            ("units", "output_dim", "length", "sequence_length", "maxlen", "decay_steps", "num_words"), ("3",)
        ),
        **dict.fromkeys(
            ("first_decay_steps", "num_classes", "num_labels", "batch_size", "validation_batch_size"), ("3",)
        ),
        **dict.fromkeys(("groups", "num_heads", "key_dim", "depth_multiplier", "dilation_rate", "top_k", "k"), ("2",)),
        **dict.fromkeys(("period", "cooldown", "start_from_epoch", "warmup_steps", "ngrams", "window_size"), ("2",)),
        **dict.fromkeys(("sampling_rate", "stride", "sequence_stride", "start_index", "power_iterations"), ("2",)),
        **dict.fromkeys(("epochs", "steps", "steps_per_epoch", "steps_per_execution", "workers"), ("2",)),
        **dict.fromkeys(("validation_freq", "max_queue_size", "ema_overwrite_frequency", "num_oov_indices"), ("2",)),
        **dict.fromkeys(("output_padding", "ignore_class", "class_id", "initial_epoch", "validation_steps"), ("1",)),
        **dict.fromkeys(("histogram_freq", "embeddings_freq", "num_regressors"), ("1",)),
        "interpolation_order": ("0",),
        **dict.fromkeys(("seed", "salt", "value_dim", "output_sequence_length", "num_thresholds", "n"), ("5",)),
        **dict.fromkeys(("end_index", "num_tokens", "vocabulary_size", "document_count"), ("8",)),
        **dict.fromkeys(("rg", "theta", "rotation_range", "shear_range", "channel_shift_range", "intensity"), ("20",)),
        **dict.fromkeys(("l", "l1", "l2", "decay", "weight_decay", "schedule_decay", "label_smoothing"), ("0.2",)),
        **dict.fromkeys(("l1_regularization_strength", "l2_regularization_strength", "min_lr", "beta"), ("0.2",)),
        **dict.fromkeys(("l2_shrinkage_regularization_strength", "min_value", "minval", "end_learning_rate"), ("0.2",)),
        **dict.fromkeys(("clipnorm", "clipvalue", "global_clipnorm", "clip_threshold", "zca_epsilon"), ("0.2",)),
        **dict.fromkeys(("learning_rate", "lr", "initial_learning_rate", "sampling_factor"), ("0.05",)),
        **dict.fromkeys(("alpha", "negative_slope", "threshold", "delta", "factor", "mean", "stddev"), ("0.3",)),
        **dict.fromkeys(("height_factor", "width_factor", "wrg", "hrg", "offset", "validation_split"), ("0.3",)),
        **dict.fromkeys(("width_shift_range", "height_shift_range", "rescale", "warmup_target"), ("0.3",)),
        **dict.fromkeys(("momentum", "rho", "beta_1", "beta_2", "ema_momentum", "decay_rate", "m_mul"), ("0.6",)),
        **dict.fromkeys(("max_value", "maxval", "recall", "precision", "sensitivity", "specificity"), ("0.6",)),
        **dict.fromkeys(("initial_accumulator_value", "min_delta", "zx", "zy", "brightness"), ("0.6",)),
        **dict.fromkeys(("gain", "gamma", "power", "t_mul", "tx", "ty", "cval", "fill_value"), ("1.5",)),
        **dict.fromkeys(("negative_samples", "baseline", "initial_value_threshold", "mask_value"), ("2.0",)),
        **dict.fromkeys(("learning_rate_power", "beta_2_decay"), ("-0.3",)),
        **dict.fromkeys(("zoom_range", "brightness_range"), ("(0.6, 1.3)",)),
        **dict.fromkeys(("text", "input_text"), ('"The cat, the DOG-and a cat!"',)),
        **dict.fromkeys(
            ("on_epoch_begin", "on_epoch_end"), ('lambda epoch, logs: probe.keep(str(epoch), logs.get("loss"))',)
        ),
        **dict.fromkeys(
            ("on_batch_begin", "on_batch_end"), ('lambda batch, logs: probe.keep(str(batch), logs.get("loss"))',)
        ),
        **dict.fromkeys(("on_train_begin", "on_train_end"), ('lambda logs: probe.keep("called", 1)',)),
        "arguments": ('{"factor": 3.0}',),
        "attention_axes": ("(1,)",),
        "average": ('"micro"', '"macro"', '"weighted"'),
        "axes": ("2", "(1, 1)", "-1"),
        "axis": ("1", "-2", "[1, 2]"),
        "bias_axes": ('"d"',),
        "bin_boundaries": ("[0.0, 0.5]",),
        "callbacks": ("[keras.callbacks.History()]",),
        "cell": ("layers.SimpleRNNCell(3)", "[layers.SimpleRNNCell(3), layers.SimpleRNNCell(2)]"),
        "cells": ("[layers.SimpleRNNCell(3), layers.SimpleRNNCell(2)]",),
        "class_aggregation": ('"variance_weighted_average"',),
        "class_weight": ("{0: 0.5, 1: 2.0, 2: 0.0}",),
        "color_mode": ('"grayscale"', '"rgba"'),
        "count_mode": ('"steps"',),
        "curve": ('"PR"',),
        "data_format": ('"channels_first"',),
        "dims": ("(2, 1)",),
        "distribution": ('"normal"', '"uniform"', '"truncated_normal"', '"untruncated_normal"'),
        "epsilon": ("0.01", "0.0"),
        "equation": ('"abc,cd->abd"',),
        "file_format": ('"bmp"',),
        "filename": ('"log.csv"',),
        "filepath": ('"model.{epoch}.h5"',),
        "fill_mode": _FILL_MODES,
        "fn": ("lambda y_true, y_pred: y_pred[..., 0]",),
        "hash_function": ('"md5"',),
        "implementation": ("1", "2"),
        "init": ('"ones"',),
        "inputs": ("inputs",),
        "intensity_range": ("20",),
        "profile_batch": ("0", "2"),
        "interpolation": ('"nearest"', '"bilinear"', '"bicubic"'),
        "label_weights": ("[1.0, 2.0, 0.5]",),
        "jit_compile": ("True", "False"),
        "log_dir": ('"logs/first"',),
        "loss_weights": ("[0.5]",),
        "merge_mode": ('"sum"', '"mul"', '"ave"', "None"),
        "mode": ('"min"', '"max"'),
        "monitor": ('"loss"', '"val_acc"'),
        "name": ('"chosen"',),
        "noise_shape": ("(None, 1, 4)",),
        "normalizer": ("[2.0]",),
        "oov_token": ('"?"',),
        "output_mode": ('"multi_hot"', '"count"', '"one_hot"'),
        "padding": ('"same"',),
        "preprocessing_function": ("lambda image: image / 2",),
        "reduction": ('"sum"', '"none"', '"sum_over_batch_size"'),
        "run_eagerly": ("True",),
        "sample_weight_mode": ('"temporal"',),
        "renorm_momentum": ("0.6",),
        "fused": ("False",),
        "virtual_batch_size": ("2",),
        "sample_weight": ("probe.weights(8)",),
        "schedule": ("lambda epoch: 0.3 / (1 + epoch)", "lambda epoch, rate: rate / 2"),
        "score_mode": ('"concat"',),
        "separator": ('";"',),
        "sequence": ("[1, 2, 3, 4, 5]",),
        "sequences": ("[[1, 2], [3, 4, 5, 6], []]",),
        "shared_axes": ("[1]",),
        "split": ('"-"',),
        "standardize": ('"lower"', "None"),
        "summation_method": ('"minoring"', '"majoring"'),
        "target_class_ids": ("[1]",),
        "target_shape": ("(-1, 2)", "[10, 2]"),
        "target_size": ("(4, 3)",),
        "thresholds": ("0.4", "[0.3, 0.6]"),
        "truncating": ('"post"',),
        "update_freq": ('"batch"', "2"),
        "validation_data": ("(x[:5], y[:5])", "(x, y, probe.weights(8))"),
        "y_pred": ("y_pred",),
        "y_true": ("y_true",),
        "value_range": ("(-1, 1)",),
        "verbose": ("1", "2", "0"),
    },
}
_OF_WEIGHTS = {
    "initializer": "keras.initializers.Constant({})",
    "regularizer": "keras.regularizers.l2({})",
    "constraint": "keras.constraints.MaxNorm({})",
}

# What an argument needs beside it to have an effect.
COMPANIONS = {
    "nesterov": {"momentum": "0.6"},
    "output_padding": {"strides": "2"},
    "ema_momentum": {"use_ema": "True"},
    "ema_overwrite_frequency": {"use_ema": "True"},
    "amsgrad": {"beta_2": "0.6"},
    "truncating": {"maxlen": "3"},
    "steps_per_epoch": {"epochs": "2", "batch_size": "2"},
    "initial_epoch": {"epochs": "2"},
    "validation_steps": {"validation_data": "(x, y)", "steps_per_epoch": "2"},
    "validation_freq": {"validation_data": "(x, y)", "epochs": "3"},
    "validation_batch_size": {"validation_data": "(x, y)"},
    "zca_epsilon": {"zca_whitening": "True"},
    "warmup_target": {"warmup_steps": "2"},
    "label_weights": {"multi_label": "True"},
    "cooldown": {"patience": "1"},
    "min_lr": {"patience": "1"},
    "min_delta": {"patience": "1"},
    "initial_value_threshold": {"save_best_only": "True"},
}
COMPANIONS_IN = {
    "ReduceLROnPlateau": {key: {"patience": "1"} for key in ("monitor", "factor", "mode", "epsilon")},
    "ModelCheckpoint": {key: {"save_best_only": "True"} for key in ("monitor", "mode")},
    "Normalization": {
        "mean": {"variance": "2.0"},
        "variance": {"mean": "0.5"},
        "invert": {"mean": "0.5", "variance": "2.0"},
    },
    "ImageDataGenerator": {key: {"rotation_range": "40"} for key in ("fill_mode", "cval", "interpolation_order")},
    "apply_affine_transform": {key: {"theta": "40"} for key in ("fill_mode", "cval", "order")},
}
# Arguments that act on each other. Each pair is tried with the first value of both.
PAIRS = (
    ("strides", "padding"),
    ("dilation_rate", "padding"),
    ("output_padding", "padding"),
    ("return_sequences", "go_backwards"),
    ("return_sequences", "return_state"),
    ("dropout", "recurrent_dropout"),
    ("dropout", "return_sequences"),
    *(("dropout", option) for option in ("activation", "recurrent_activation", "reset_after", "unroll", "use_bias")),
    ("max_value", "threshold"),
    ("negative_slope", "threshold"),
    ("momentum", "centered"),
    ("momentum", "epsilon"),
    ("clipnorm", "clipvalue"),
    ("from_logits", "label_smoothing"),
    ("baseline", "patience"),
    ("restore_best_weights", "patience"),
    ("class_weight", "validation_split"),
    ("sample_weight", "validation_split"),
    ("class_weight", "sample_weight"),
)


def values_for(name, argument, default):
    """Those other than the default. `name` is the callable's."""
    if default in ("True", "False"):
        return ("False" if default == "True" else "True",)
    owner, _, part = argument.rpartition("_")
    if owner and part in _OF_WEIGHTS:  # each weight has a number of its own, so that a swap shows
        return (_OF_WEIGHTS[part].format(0.1 + sum(owner.encode()) % 37 / 100),)
    tables = (table for pattern, table in _VALUES.items() if fnmatch.fnmatchcase(name, pattern))
    values = next((table[argument] for table in tables if argument in table), ())
    return tuple(value for value in values if value.replace('"', "'") != default)


def companions_for(name, argument):
    return COMPANIONS_IN.get(name, {}).get(argument) or COMPANIONS.get(argument, {})
