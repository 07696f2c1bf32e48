"""Experiments for the changes that a tool handles on every version, so that its code never consults their entries.

Each table is keyed by the id of the change. tests/unit/test_changes.py requires an entry here for each such change.
"""

# Old code, and what the migrated code must contain. tests/unit/test_changes.py runs them.
REWRITTEN_BY_MIGRATE = {
    "predict_classes": ("model = keras.Sequential()\nmodel.predict_classes(x)", "pinned.predict_classes(model, x)"),
    "decay": ("keras.optimizers.SGD(lr=0.1, decay=0.5)", "pinned.SGD("),
}

# A recording in tests/data/resumed.zip, and the setting through which the change acts on it.
# tests/loading/test_resuming.py checks that the loaded model takes the recorded steps, and that the setting matters.
KEPT_BY_LOAD = {
    "rmsprop_epsilon": ("tf115_rmsprop", "epsilon"),
    "adagrad_epsilon": ("tf115_adagrad", "epsilon"),
    "decay": ("tf115_adamax", "decay"),
    "optimizer_names": ("tf115_sgd", "decay"),  # of Keras 2's optimizers, only the legacy ones have it
    "adam_sparse_squares": ("tf115_amsgrad", "beta_2"),
    "embedding_clipping": ("tf115_adadelta", "clipnorm"),
    "sparse_clipvalue": ("tf115_rmsprop", "clipvalue"),
    "moving_statistics": ("keras224_images", "momentum"),
}

# Words of the warning. tests/run/test_recordings.py looks for them, and compares the steps with recorded ones.
WARNED_OF_BY_RUN = {"step_counter_race": "read its step counter while raising it"}
