"""Small models whose gradients can be worked out in NumPy."""

import numpy as np

from ..matrix.zoo import functional, normal, one_hot

X, Y = normal(5), one_hot()


def classifier(f, loss="categorical_crossentropy", extra=()):
    layers = [f.layers.Dense(4, activation="tanh", name="hidden"), *extra]
    model = functional(f, (5,), [*layers, f.layers.Dense(3, activation="softmax", name="head")])
    if loss is not None:
        model.compile(f.sgd(), loss)
    return f.seed_weights(model)


def by_hand(f, model, x=X, y=Y, weights=None, d_logits=None):
    """Backpropagation through `classifier`: of its cross-entropy, or from given gradients of its logits."""
    variables = [variable for layer in model.layers for variable in layer.weights]
    w1, b1, w2, b2 = (value.astype("float64") for value in f.values(variables))
    hidden = np.tanh(x @ w1 + b1)
    exp = np.exp(hidden @ w2 + b2)
    scores = exp / exp.sum(1, keepdims=True)
    if d_logits is None:
        d_logits = (scores - y) / len(x) * (1 if weights is None else np.asarray(weights)[:, None])
    elif callable(d_logits):
        d_logits = d_logits(scores)
    d_hidden = d_logits @ w2.T
    d_sum = d_hidden * (1 - hidden**2)
    return {
        "hidden/kernel": x.T @ d_sum,
        "hidden/bias": d_sum.sum(0),
        "head/kernel": hidden.T @ d_logits,
        "head/bias": d_logits.sum(0),
        "input": d_sum @ w1.T,
        "hidden/output": d_hidden,
        "scores": scores,
    }


def assert_close(found, expected, tolerance=1e-5):
    """Each of `found` against its namesake, or its place in a list, relative to the tensor's largest entry."""
    assert len(found) > 0
    if isinstance(expected, list):
        assert len(expected) == len(found)
        expected = dict(zip(found, expected))
    for key, array in found.items():
        assert array.shape == np.shape(expected[key]), key
        np.testing.assert_allclose(array, expected[key], 0, tolerance * np.abs(expected[key]).max(), False, key)


def node_count(f):
    return len(f.tf.compat.v1.get_default_graph().get_operations())
