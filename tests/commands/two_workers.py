"""One of two workers of a MultiWorkerMirroredStrategy. TF_CONFIG says which."""

import time

import numpy as np
import pytest

import legacy_grads as lg
from legacy_grads._keras import replicas

from ..engine.models import X, Y, assert_close, by_hand, classifier
from ..flavours import Flavour, installed

f = Flavour(installed()[0], "eager", logical_cpus=1)
strategy = f.tf.distribute.MultiWorkerMirroredStrategy()
number = strategy.cluster_resolver.task_id
plain = classifier(f)
with strategy.scope():
    model = classifier(f)
    model.compile(f.sgd(0.5), "categorical_crossentropy")

batches = iter([(X[:5], Y[:5]), (X[5:], Y[5:])])
assert_close(lg.gradients(model, batches, wrt=["weights", "inputs"]), by_hand(f, plain))
rows = lg.gradients(model, X[:5], Y[:5], wrt=lg.weights("head/bias"), per_example=True)
assert_close(rows, [(by_hand(f, plain)["scores"] - Y)[:5]])
with pytest.raises(lg.Error, match="different data"):
    lg.gradients(model, X + number, Y)
for unlike in (
    {"x": X[: 1 + 3 * number], "y": Y[: 1 + 3 * number]},
    {"x": iter([(X, Y)] * (1 + number))},
    {"x": X, "y": Y, "wrt": ["weights", "inputs"][number]},
):
    with pytest.raises(lg.Error, match="calls differ"):
        lg.gradients(model, **unlike)

if f.name != "keras3":  # whose own fit fails on several workers
    fixed, tapped = lg.GradientLogger(X, Y), lg.GradientLogger()
    before = model.get_weights()
    model.fit(X, Y, batch_size=6, shuffle=False, verbose=0, callbacks=[fixed, tapped])
    assert_close(tapped.history[0], [(old - new) * 2 for old, new in zip(before, model.get_weights())], 1e-4)
    plain.set_weights(model.get_weights())
    assert_close(fixed.history[0], by_hand(f, plain))

# With other weights on each worker, a row shows where it ran.
with strategy.scope():
    linear = f.keras.Sequential([f.keras.Input((5,)), f.layers.Dense(1, use_bias=False)])
kernel = linear.weights[0].value if f.name == "keras3" else linear.weights[0]
kernel.values[0].assign(np.full((5, 1), number + 1, "float32"))
print(lg.gradients(linear, X[:5], wrt="inputs")["input"][:, 0].tolist())

replicas.PATIENCE = 1
if number == 0:
    with pytest.raises(lg.Error, match="has not joined"):
        lg.gradients(linear, X[:5], wrt="inputs")
else:
    time.sleep(3)
