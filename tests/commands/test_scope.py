"""A report says what it compared, and does not pass what it never looked at."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import legacy_grads as lg

from .conftest import HAS_BOTH, SPECS, assert_refused, needs_both, run

pytestmark = pytest.mark.slow

SAVE = """
import numpy as np
from tensorflow import keras

for name in ("trained", "forgotten"):
    layers = [keras.layers.Lambda(lambda x: x / 127.5 - 1, name="scale"), keras.layers.Dense(2, name="score")]
    model = keras.Sequential([keras.Input((3,)), *layers])
    model.compile("sgd", "mse")
    model.save(name + ".h5")
np.savez("rows.npz", x=np.arange(12.0).reshape(4, 3), y=np.ones((4, 2)))
"""


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    keras2 = {**os.environ, "TF_USE_LEGACY_KERAS": str(int(HAS_BOTH))}
    subprocess.run([sys.executable, "-c", SAVE], cwd=folder, env=keras2, check=True, capture_output=True)
    return folder


def test_two_files_say_whether_their_weights_are_equal(saved):
    files = ["trained.h5", "--new-model", "forgotten.h5", "--data", "rows.npz"]
    result = run("parity", *files, "--json", "--html", "report.html", cwd=saved)
    report = json.loads(result.stdout)
    assert (result.returncode, report["verdict"]) == (0, "ok"), result.stderr
    assert report["compared"] == {
        "model": "trained.h5 against forgotten.h5",
        "data": "4 rows from rows.npz",
        "pass": "inference",
        "weights": "the old side's weights (the new side's own weights differ: 1 of 2)",
        "limits": ["with random layers off", "without the optimizer"],
    }
    assert any("'score/kernel'" in note and "--own-weights" in note for note in report["notes"])
    page = (saved / "report.html").read_text("utf-8")
    assert all(words in page for words in ("trained.h5 against forgotten.h5", "4 rows from rows.npz", "inference"))

    result = run("parity", *files, "--own-weights", "--training", cwd=saved)
    last = result.stdout.splitlines()[-1]
    assert result.returncode == 1 and last.startswith("DIFFERENT: 2 of 2 gradients differ, first at score (forward)")
    assert last.endswith(
        "Compared in training, on 4 rows from rows.npz, at their own weights, of which 1 of 2 differ, "
        "with random layers off, without the optimizer."
    )


def test_a_side_that_runs_the_files_own_lambda_is_not_given_another(saved):
    (saved / "wrong.py").write_text("def scale(x):\n    return x / 255\n")
    recorded = lg.record(saved / "trained.h5", path=saved / "own.npz", custom_objects=saved / "wrong.py", wrt="inputs")
    plain = lg.record(saved / "trained.h5", path=saved / "plain.npz", wrt="inputs")
    assert np.array_equal(recorded["input"], plain["input"])


def test_a_side_whose_command_asks_for_theano_is_refused():
    result = run("parity", f"{SPECS}:linear", "--new", f"env KERAS_BACKEND=theano {sys.executable}")
    assert_refused(result, "theano")


@needs_both
def test_keras_3_does_not_run_on_tensorflow_where_the_user_has_chosen_another_backend(monkeypatch):
    monkeypatch.setenv("KERAS_BACKEND", "torch")
    with pytest.raises(lg.Error, match="KERAS_BACKEND chooses torch"):
        lg.parity(f"{SPECS}:linear", "graph,keras2", "keras3")
    report = lg.parity(f"{SPECS}:linear", "graph,keras2", "keras3-tensorflow")
    assert report.ok and report.new.startswith("TensorFlow")
