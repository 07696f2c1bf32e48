import pytest

HEAD = "from tensorflow import keras\n"


@pytest.mark.parametrize(
    "code",
    [
        "keras.layers.LayerNormalization(axis=1, epsilon=tiny)",
        "keras.layers.Conv2D(8, 3, groups=2, padding=padding, activation='gelu')",
        "keras.losses.Huber(delta=2.0)",
        "keras.metrics.AUC(curve='PR')",
        "keras.optimizers.schedules.CosineDecay(0.1, 100)",
        "keras.Sequential().fit(x, y, shuffle=True, validation_freq=2)",
        "keras.Sequential().fit(x, y, verbose=False)",
    ],
)
def test_what_the_sweep_found_to_agree_is_clean(check, code):
    check(f"{HEAD}{code}\n", found=[], era="tf2.15")


@pytest.mark.parametrize(
    ("code", "finding"),
    [
        ("keras.layers.SimpleRNNCell(3, recurrent_dropout=0.1)", "changed-default changes"),
        ("keras.layers.RNN(cell, trainable=False)", "changed-default changes"),
        ("keras.layers.Dropout(0.1, seed=1)", "changed-default changes"),
        ("keras.layers.SpatialDropout1D(0.1, input_shape=(2, 3))", "moved-name crashes"),
        ("keras.layers.SeparableConv1D(2, 2, padding='causal')", "moved-name crashes"),
        ("keras.Sequential().compile('sgd', 'logcosh')", "moved-name crashes"),
    ],
)
def test_what_it_found_to_fail_is_listed_with_that_severity(check, code, finding):
    check(f"{HEAD}{code}\n", found=[f"2 {finding}"], left=[f"2 {finding}"], era="tf2.15")


def test_a_variable_may_hold_a_value_that_fails(check):
    code = f"{HEAD}keras.layers.SeparableConv1D(2, 2, padding=padding)\n"
    check(code, found=[], left=["2 unverified unknown"], era="tf2.15")


def test_a_failure_beside_something_else_counts_only_beside_it(check):
    loss = f"{HEAD}keras.losses.BinaryCrossentropy(from_logits=True)\n"
    check(loss, found=[], era="tf2.2")
    check(f"{loss}keras.layers.Dense(1, 'sigmoid')\n", found=[], left=["2 unverified unknown"], era="tf2.2")
    check(f"{loss}keras.layers.Dense(1, 'sigmoid')\n", found=[], era="tf2.15")


def test_a_rate_that_tf_2_15_ignored_is_dropped(check):
    old = f"{HEAD}keras.optimizers.SGD(lr=0.5)\n"
    check(old, f"{HEAD}keras.optimizers.SGD()\n", found=["2 changed-default changes"], era="tf2.15")
    check(old, f"{HEAD}keras.optimizers.SGD(learning_rate=0.5)\n", found=["2 moved-name crashes"], era="tf2.2")
