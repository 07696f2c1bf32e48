"""Each example runs as a script, and its result is then checked by independent means."""

import os
import subprocess
import sys

import pytest

from .. import flavours
from ..conftest import ROOT

pytestmark = pytest.mark.slow

PRELUDE = """
import runpy, sys
import numpy as np
sys.argv = sys.argv[1:]
globals().update(runpy.run_path(sys.argv[0], run_name="__main__"))
def close(found, expected, tolerance=1e-5):
    np.testing.assert_allclose(found, expected, 0, tolerance * np.abs(expected).max())
"""


def check(script, assertions, *arguments, folder=ROOT):
    command = [sys.executable, "-c", PRELUDE + assertions, ROOT / "examples" / script, *arguments]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(ROOT), os.environ.get("PYTHONPATH", "")])}
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, cwd=folder, env=environment)
    assert result.returncode == 0, result.stderr[-3000:]
    assert "Gradients of the" in result.stdout


@pytest.mark.core
def test_output_by_everything():
    assertions = """
w1, b1, w2, b2, w3, b3 = model.get_weights()
first = np.tanh(x @ w1 + b1); second = np.tanh(first @ w2 + b2); score = 1 / (1 + np.exp(-second @ w3 - b3))
by_second = (score * (1 - score)) @ w3.T
by_first = (by_second * (1 - second**2)) @ w2.T
assert len(gradients) == 10
close(gradients["second/output"], by_second)
close(gradients["first/kernel"], x.T @ (by_first * (1 - first**2)))
close(gradients["input"], (by_first * (1 - first**2)) @ w1.T)
"""
    check("output_by_everything.py", assertions)


@pytest.mark.core
@pytest.mark.newest
@pytest.mark.skipif(flavours.installed() == ["keras3"], reason="Keras 3 cannot fit in graph mode")
def test_loss_in_a_callback():
    assertions = """
assert model.count_params() == 122570 and [each.backend for each in history] == ["graph"] * 2
K = keras.backend
recipe = K.function(model._feed_inputs + model._feed_targets, K.gradients(model.total_loss, model.trainable_weights))
for found, expected in zip(history[-1].values(), recipe([x, y[:, None]])):
    close(found, expected, 1e-4)  # one batch of 300 images sums 270,000 terms in float32
"""
    check("loss_in_a_callback.py", assertions, "300")


@pytest.mark.core
def test_bare_layers():
    assertions = """
w1, b1, w2, b2 = (weight.numpy() for weight in hidden.trainable_weights + output.trainable_weights)
inner = np.tanh(x.numpy() @ w1 + b1)
error = inner @ w2 + b2 - y.numpy()
assert list(gradients) == ["hidden/kernel", "hidden/bias", "output/kernel", "output/bias"]
close(gradients["output/kernel"], inner.T @ error)
close(gradients["hidden/kernel"], x.numpy().T @ (error @ w2.T * (1 - inner**2)))
"""
    check("bare_layers.py", assertions)


@pytest.mark.newest
def test_inception_class_score():
    assertions = """
scores = model.predict(image, verbose=0)[0].astype("float64")
by_features = model.get_weights()[-2] @ (scores[346] * ((np.arange(1000) == 346) - scores))
close(gradients["mixed10/output"], np.broadcast_to(by_features / 64, (1, 8, 8, 2048)))
assert gradients["input"].shape == image.shape and gradients["input"].any()
"""
    check("inception_class_score.py", assertions)


@pytest.mark.thorough
def test_digits_in_tensorboard(tmp_path):
    pytest.importorskip("sklearn", reason="the digits come with scikit-learn")
    assertions = """
from tensorboard.backend.event_processing.event_multiplexer import EventMultiplexer
runs = EventMultiplexer(size_guidance={"histograms": 0}).AddRunsFromDirectory("logs").Reload()
assert set(runs.Runs()) == {"train", "gradients"}
found = runs.Histograms("gradients", "weights/scores/kernel")
assert [each.step for each in found] == list(range(30))
close(found[-1].histogram_value.sum_squares, np.sum(model.get_weights()[-2] ** 2))
"""
    check("digits_in_tensorboard.py", assertions, folder=tmp_path)
    assert (tmp_path / "gradient_flow.png").exists()
