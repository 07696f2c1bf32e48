import pytest

HEAD = "import tensorflow as tf\ndef loss(y_true, y_pred):\n    return "


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        ("tf.log(y_pred)", "tf.math.log(y_pred)", "moved-name crashes"),
        ("tf.to_float(y_pred)", "tf.compat.v1.to_float(y_pred)", "moved-name crashes"),
        ("tf.reduce_sum(y_pred, keep_dims=1)", "tf.compat.v1.reduce_sum(y_pred, keep_dims=1)", "moved-name changes"),
        ("tf.nn.dropout(y_pred, 0.9)", "tf.nn.dropout(y_pred, rate=1 - 0.9)", "changed-default changes"),
        (
            "tf.nn.dropout(y_pred, a - b, s)",
            "tf.nn.dropout(y_pred, rate=1 - (a - b), noise_shape=s)",
            "changed-default changes",
        ),
        ("tf.nn.dropout(y_pred, keep_prob=p)", "tf.nn.dropout(y_pred, rate=1 - p)", "moved-name crashes"),
    ],
)
def test_a_function_keeps_its_meaning(check, old, new, found):
    check(HEAD + old, HEAD + new, found=[f"3 {found}"])


def test_the_second_argument_of_dropout_is_left_unless_the_era_is_tf1(check):
    code = f"{HEAD}tf.nn.dropout(y_pred, 0.9)"
    check(code, found=[], era="tf2.10")
    check(code, found=[], left=["3 changed-default changes"], era=None)


def test_a_function_that_tf2_replaced_is_taken_from_v1(check):
    old, new = (f"{HEAD}{root}.nn.conv2d(y_pred, filter=w)" for root in ("tf", "tf.compat.v1"))
    check(old, new, found=["3 moved-name unknown"], left=["3 unverified unknown"])
    check(old, found=[], left=["3 unverified unknown"], era="tf2.10")
