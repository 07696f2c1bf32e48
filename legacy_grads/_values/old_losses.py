"""The losses of Keras 2.2.4: each name that it knew, and the function behind it."""

_SHORT = {
    "mse": "mean_squared_error",
    "mae": "mean_absolute_error",
    "mape": "mean_absolute_percentage_error",
    "msle": "mean_squared_logarithmic_error",
    "kld": "kullback_leibler_divergence",
}
_OTHERS = ("hinge", "squared_hinge", "categorical_hinge", "logcosh", "poisson", "cosine_proximity")
_CROSSENTROPIES = ("categorical_crossentropy", "sparse_categorical_crossentropy", "binary_crossentropy")

OLD_LOSSES = {
    **{name: name for name in (*_SHORT.values(), *_OTHERS, *_CROSSENTROPIES)},
    **_SHORT,
    **{short.upper(): name for short, name in _SHORT.items()},
    "cosine": "cosine_proximity",
}
