import numpy as np
import pytest

import legacy_grads as lg

from ..matrix import zoo
from ..matrix.zoo import functional
from .models import X, Y, assert_close, by_hand, classifier


def test_a_compiled_gradient(f):
    model = classifier(f)
    found = lg.gradients(model, X, Y, wrt=["weights", "inputs", lg.layers("hidden")], jit_compile=True)
    assert_close(found, by_hand(f, model))


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["tape", "graph"])
def test_a_compiled_loop(trainable, backend):
    f = trainable
    if (f.mode, backend) == ("graph", "tape"):
        pytest.skip("a tape cannot follow TF 1 loops")
    if f.mode == "eager" and f.version < (2,):
        pytest.skip("TF 1.15's XLA lacks the ops with which Keras checks the shape of a mask")
    case = zoo.masked_sequence(f)
    found = lg.gradients(f.seed_weights(case.model), case.x, case.y, jit_compile=True, backend=backend)
    assert_close(found, f.sgd_step(case.model, case.x, case.y)[0])


@pytest.mark.slow
def test_compiled_rows(f):
    model = classifier(f)
    found = lg.gradients(model, X, Y, wrt=lg.weights("head/bias"), jit_compile=True, per_example=True)
    assert_close(found, [by_hand(f, model)["scores"] - Y])


@pytest.mark.slow
def test_an_op_that_xla_lacks_is_named(eager):
    f = eager
    layer = f.layers.Lambda(lambda t: t * f.tf.numpy_function(np.ones_like, [t], "float32"), output_shape=(5,))
    model = functional(f, (5,), [layer])
    assert_close(lg.gradients(model, X, wrt="inputs"), [np.ones(X.shape)])
    with pytest.raises(lg.Error, match="without jit_compile"):
        lg.gradients(model, X, wrt="inputs", jit_compile=True)


@pytest.mark.slow
def test_a_session_runs_xla_only_when_asked(graph_keras2, monkeypatch):
    f, made, make = graph_keras2, [], graph_keras2.K.function
    model = classifier(f)
    monkeypatch.setattr(f.K, "function", lambda *arguments: made.append(make(*arguments)) or made[-1])
    for jit_compile in (False, True):
        lg.gradients(model, X, of=lg.output(0), jit_compile=jit_compile)
        ran, options = f.tf.compat.v1.RunMetadata(), f.tf.compat.v1.RunOptions(output_partition_graphs=True)
        made[-1]._session.run(made[-1].outputs, dict(zip(made[-1].inputs, [X, np.zeros(6)])), options, ran)
        assert any(node.op == "_XlaRun" for graph in ran.partition_graphs for node in graph.node) == jit_compile
