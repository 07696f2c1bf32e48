import pytest


@pytest.mark.parametrize(
    ("code", "rule"),
    [
        ("tf.get_variable('a')", "raw-graph"),
        ("tf.TFRecordReader()", "raw-graph"),
        ("tf.train.Saver()", "checkpoint"),
        ("tf.layers.dense(x, 1)", "tf-layers"),
        ("tf.contrib.rnn.GRUCell(1)", "tf-layers"),
        ("tf.feature_column.numeric_column('a')", "estimator"),
        ("keras.callbacks.TensorBoard(write_grads=True)", "write-grads"),
    ],
)
def test_a_graph_beside_keras_is_left_to_a_person(check, code, rule):
    lines = [f"4 {rule} crashes"]
    check(f"import keras\nimport tensorflow as tf\nkeras.layers.Dense(1)\n{code}\n", found=lines, left=lines)
