"""Sparse inputs, against NumPy by hand."""

import numpy as np
import pytest
from scipy import sparse

import legacy_grads as lg

from .models import assert_close

DENSE = np.array([[0, 2, 0, 0], [1, 0, 0, -3], [0, 0, 0, 0], [0, 0, 4, 5], [6, 0, 0, 0]], "float32")
KERNEL = np.arange(8, dtype="float32").reshape(4, 2) / 10
Y = np.ones((5, 2), "float32")


def forms(tf):
    entries = np.argwhere(DENSE), DENSE[DENSE != 0], DENSE.shape
    found = [sparse.csr_matrix(DENSE), sparse.coo_matrix(DENSE), tf.compat.v1.SparseTensorValue(*entries), DENSE]
    return [*found, tf.SparseTensor(*entries)] if tf.executing_eagerly() else found


def with_kernel(f, function, width, dtype):
    class Product(f.layers.Layer):
        def build(self, shape):
            self.kernel = self.add_weight(
                name="kernel", shape=(4, 2), initializer=f.keras.initializers.Constant(KERNEL)
            )
            self.built = True

        def call(self, x):
            return f.tf.reshape(function(x, f.tf.convert_to_tensor(self.kernel)), (-1, 2))

        def compute_output_shape(self, shape):
            return (None, 2)

    x = f.keras.Input((width,), sparse=True, dtype=dtype)
    return with_values(f, f.keras.Model(x, Product(name="product", dtype="float32")(x)))


def with_values(f, model):
    if not f.can_train:  # Keras 3 in graph mode leaves that to its user
        f.assign(model.weights, [KERNEL])
    return model


@pytest.mark.core
def test_a_sparse_input_in_every_form(f):
    model = with_kernel(f, f.tf.sparse.sparse_dense_matmul, 4, "float32")
    model.compile("sgd", "mse")
    by_output = 2 * (DENSE @ KERNEL - Y) / Y.size
    expected = [DENSE.T @ by_output, by_output @ KERNEL.T * (DENSE != 0)]
    for x in forms(f.tf):
        assert_close(lg.gradients(model, x, Y, wrt=["weights", "inputs"]), expected)
    backwards = f.tf.compat.v1.SparseTensorValue(np.argwhere(DENSE)[::-1], DENSE[DENSE != 0][::-1], DENSE.shape)
    with pytest.warns(lg.GradientWarning, match="3 batches"):
        found = lg.gradients(model, backwards, sparse.csr_matrix(Y), wrt=["weights", "inputs"], batch_size=2)
    assert_close(found, expected)
    for indices, message in (([[0, 4], [1, 1]], "outside its shape"), ([[1, 1], [1, 1]], "two values for one place")):
        with pytest.raises(lg.Error, match=message):
            lg.gradients(model, f.tf.compat.v1.SparseTensorValue(indices, [1.0, 2.0], (5, 4)), Y)


@pytest.mark.core
def test_a_stock_layer_on_a_sparse_input_beside_a_dense_one(f):
    x, shift = f.keras.Input((4,), sparse=True, name="x"), f.keras.Input((2,), name="shift")
    layer = f.layers.Dense(2, use_bias=False, kernel_initializer=f.keras.initializers.Constant(KERNEL), name="dense")
    try:
        model = f.keras.Model([x, shift], f.layers.Add()([layer(x), shift]))
    except (TypeError, ValueError):
        pytest.skip("the Dense of this Keras takes no sparse input")
    with_values(f, model).compile("sgd", "mse")
    data, expected = [sparse.csr_matrix(DENSE), Y], [DENSE.T @ (2 * DENSE @ KERNEL / Y.size)]
    assert_close(lg.gradients(model, data, Y), expected)
    assert_close(lg.gradients(model, dict(zip(("x", "shift"), data)), Y, batch_size=2), expected)
    assert_close(lg.gradients(model, iter([([data[0][:2], Y[:2]], Y[:2]), ([data[0][2:], Y[2:]], Y[2:])])), expected)
    rows = lg.gradients(model, data, Y, per_example=True)["dense/kernel"]
    np.testing.assert_allclose(rows.mean(0), expected[0], rtol=1e-5)


def test_a_model_that_does_not_declare_its_sparse_input_is_told_to(f):
    class Product(f.keras.Model):
        def call(self, x):
            return f.tf.sparse.sparse_dense_matmul(x, KERNEL) * f.tf.reduce_sum(x.values)

    with pytest.raises(lg.Error, match="sparse=True"):
        lg.gradients(Product(), sparse.csr_matrix(DENSE), of=lg.output(0), wrt="inputs")


@pytest.mark.core
def test_a_stored_zero_is_an_entry(f):
    def summed_rows(ids, table):
        return f.tf.math.unsorted_segment_sum(
            f.tf.gather(table, f.tf.cast(ids.values, "int32")), ids.indices[:, 0], ids.dense_shape[0]
        )

    ids = f.tf.compat.v1.SparseTensorValue([[0, 0], [0, 1], [1, 0], [2, 2]], [0, 3, 0, 1], (3, 3))
    for dtype in ("int32", "float32"):
        found = lg.gradients(with_kernel(f, summed_rows, 3, dtype), ids, of=lg.output(0))
        assert found["product/kernel"][:, 0].tolist() == [2, 1, 0, 1]


@pytest.mark.core
def test_a_sparse_feed_in_a_session(f):
    v1, values = f.tf.compat.v1, forms(f.tf)[:4]
    for shape in (None, (None, 4), (5, 4)):
        with v1.Graph().as_default(), v1.Session() as session:
            x, w = v1.sparse_placeholder("float32", shape, "x"), v1.Variable(KERNEL, name="w")
            target = v1.sparse_tensor_dense_matmul(x, w) ** 2
            session.run(w.initializer)
            by_output = 2 * DENSE @ KERNEL
            expected = {"w": DENSE.T @ by_output, "x": (by_output @ KERNEL.T)[DENSE != 0]}
            for value in (*values, tuple(values[2])):
                assert_close(lg.from_session(session, target, [w, x], {x: value}), expected)
            with pytest.raises(lg.Error, match=r"'x/values'.*nothing feeds"):
                lg.from_session(session, target, w)
