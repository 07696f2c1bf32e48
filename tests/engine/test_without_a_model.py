import numpy as np
import pytest

import legacy_grads as lg

from .models import X, assert_close

KERNEL = np.arange(10, dtype="float32").reshape(5, 2) / 10


@pytest.fixture
def raw(f):
    """A TF 1 graph with its session: sum((x @ w) ** 2)."""
    v1 = f.tf.compat.v1
    with v1.Graph().as_default(), v1.Session() as session:
        x, w = v1.placeholder("float32", (None, 5), "x"), v1.Variable(KERNEL, name="fit/w")
        v1.square(v1.matmul(x, w, name="product"), name="loss")
        session.run(v1.global_variables_initializer())
        yield session, x, w


def test_from_session_by_objects_names_and_default(raw):
    session, x, w = raw
    by_w, by_x = 2 * X.T @ X @ KERNEL, 2 * X @ KERNEL @ KERNEL.T
    found = lg.from_session(session, session.graph.get_tensor_by_name("loss:0"), [w, x], {x: X})
    assert list(found) == ["fit/w", "x"] and found.backend == "graph"
    assert found.target == pytest.approx(((X @ KERNEL) ** 2).sum(), rel=1e-5)
    assert_close(found, [by_w, by_x])
    assert_close(lg.from_session(session, "loss", {"mid": "product"}, {"x:0": X}), {"mid": 2 * X @ KERNEL})
    assert_close(lg.from_session(session, "loss", feed_dict={x: X}), [by_w])
    nodes = len(session.graph.get_operations())
    assert_close(lg.from_session(session, "loss", lg.weights("fit"), {x: X}), [by_w])
    assert len(session.graph.get_operations()) == nodes


def test_from_session_through_a_loop_that_has_run_leaves_random_ops_alone(f, raw):
    session, _, w = raw
    v1 = f.tf.compat.v1
    noise = v1.random_uniform((), seed=1)
    _, cube = v1.while_loop(lambda i, t: i < 3, lambda i, t: (i + 1, t * w), (0, v1.ones((5, 2))))
    target = cube + 0 * noise
    with v1.Session() as other:
        stream = [other.run(noise) for _ in range(2)]
    assert session.run([noise, cube])[0] == stream[0]
    assert_close(lg.from_session(session, target, w), [3 * KERNEL**2])
    assert session.run(noise) == stream[1]


def test_from_session_through_an_imported_tf1_loop(f, tmp_path):
    v1, prefix = f.tf.compat.v1, str(tmp_path / "model.ckpt")
    was_enabled = v1.control_flow_v2_enabled()
    v1.disable_control_flow_v2()
    try:
        with v1.Graph().as_default() as old, v1.Session() as session:
            w = v1.Variable(KERNEL, dtype="float32", name="w")
            a = v1.identity(w)
            rows = v1.scan(lambda t, x: v1.cond(x > 0, lambda: t * a, lambda: t), v1.constant([1.0, -1, 1]), a)
            v1.multiply(v1.identity(rows[-1], "cube"), 2, "double")
            session.run(w.initializer)
            v1.train.Saver().save(session, prefix)
    finally:
        if was_enabled:
            v1.enable_control_flow_v2()
    with v1.Graph().as_default(), v1.Session() as session:
        v1.train.import_meta_graph(prefix + ".meta").restore(session, prefix)
        assert_close(lg.from_session(session, "cube"), [3 * KERNEL**2])
    assert v1.control_flow_v2_enabled() == was_enabled
    with v1.Graph().as_default(), v1.Session() as session:
        v1.import_graph_def(old.as_graph_def(), name="")
        with pytest.raises(lg.Error, match=r"came from a GraphDef.*\.meta"):
            lg.from_session(session, "cube", "w")
        assert_close(lg.from_session(session, "double", "cube", {"cube:0": KERNEL}), [2 + 0 * KERNEL])
    assert_close(lg.gradients(lg.load(prefix), {}, of=lg.tensor("cube")), [3 * KERNEL**2])


def test_from_session_names_what_is_wrong(f, raw):
    session, x, w = raw
    with pytest.raises(lg.Error, match="'x', which nothing feeds"):
        lg.from_session(session, "loss", w)
    with pytest.raises(lg.Error, match="Did you mean 'loss'"):
        lg.from_session(session, "los", w, {x: X})
    with pytest.raises(lg.Error, match="shape"):
        lg.from_session(session, "loss", w, {x: X[:, :3]})
    with f.tf.compat.v1.Session() as empty, pytest.raises(lg.Error, match="holds no values"):
        lg.from_session(empty, "loss", w, {x: X})
    with pytest.raises(lg.Error, match="closed"):
        lg.from_session(empty, "loss", w, {x: X})


@pytest.mark.core
def test_from_function_with_a_layer_that_has_no_weights_yet(trainable):
    f = trainable
    layer = f.layers.Dense(2, kernel_initializer="ones", name="bare")
    x = f.tf.constant(X)

    def loss():
        return f.tf.square(layer(x))

    for _ in range(2):
        found = lg.from_function(loss, layer)
        assert list(found) == ["bare/kernel", "bare/bias"] and found.runtime.mode == f.mode
        assert_close(found, [2 * X.T @ X @ np.ones((5, 2)), np.full(2, 2 * X.sum())])
    assert_close(lg.from_function(loss, [layer.bias, x]), [np.full(2, 2 * X.sum()), 4 * X @ np.ones((5, 5))])


def test_from_function_with_plain_variables(eager):
    tf = eager.tf
    used, unused, counter = tf.Variable(3.0, name="used"), tf.Variable([1.0, 2.0]), tf.Variable(0.0, trainable=False)

    def square():
        counter.assign_add(1.0)
        return used * used

    with pytest.warns(lg.GradientWarning):
        found = lg.from_function(square, {"a": used, "b": unused})
    assert (found.target, found["a"], found["b"].tolist(), list(found.disconnected)) == (9, 6, [0, 0], ["b"])
    assert counter.numpy() == 0
    with pytest.raises(lg.Error, match="must be a tensor"):
        lg.from_function(lambda: 3.0, used)
    with pytest.raises(lg.Error, match="pass the layer itself"):
        lg.from_function(square, [])
