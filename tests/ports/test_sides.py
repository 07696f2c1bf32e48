"""Which backend a side's Keras runs on, and a new side's own arguments and folder."""

import json
import subprocess
import sys

import pytest

import legacy_grads as lg
from legacy_grads._worker import backends

from ..commands.conftest import assert_refused, run
from .conftest import side

READS_ITS_RATE = """
import sys
import tensorflow as tf

rate = float(open(sys.argv[2]).read() if sys.argv[1] == "--rate-in" else sys.argv[2])
weight = tf.Variable([1.0, 2.0])
for _ in range(2):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(weight**2)
    weight.assign_sub(rate * tape.gradient(loss, weight))
"""


@pytest.fixture
def settings(tmp_path, monkeypatch):
    if side("torch") != sys.executable:
        pytest.skip("asks about this Python's packages")
    monkeypatch.setenv("KERAS_HOME", str(tmp_path))
    monkeypatch.delenv("KERAS_BACKEND", raising=False)
    return lambda backend: (tmp_path / "keras.json").write_text(json.dumps({"backend": backend}))


def test_the_word_wins_over_the_variable_and_that_over_the_settings(settings, monkeypatch):
    settings("tensorflow")
    assert backends.chosen(None, "torch", None) == "torch"
    settings("jax")
    assert backends.chosen(None, "torch", None) == backends.chosen("keras3", None, "eager") == "jax"
    monkeypatch.setenv("KERAS_BACKEND", "torch")
    assert backends.chosen(None, None, None) == "torch"
    assert backends.chosen("keras3-jax", "torch", None) == "jax"
    assert backends.chosen("keras2", None, None) == "tensorflow"


@pytest.mark.parametrize(
    "backend, mode, message",
    [("openvino", None, "cannot follow"), ("jax", "graph", "no graph mode"), ("tensorflow", None, "keras3-jax or")],
)
def test_a_backend_that_cannot_be_had_is_refused(settings, backend, mode, message):
    settings(backend)
    with pytest.raises(lg.Error, match=message):
        backends.chosen(None, None, mode)


@pytest.mark.parametrize("words", ["graph,keras3-jax", "keras3-torch,run"])
def test_words_that_need_tensorflow_are_refused_beside_another_backend(words):
    assert_refused(run("parity", "examples/train.py", "--new", words), "needs TensorFlow")


@pytest.mark.parametrize("view", ["", "copy"])
def test_the_new_side_has_its_own_arguments_and_folder(view, tmp_path, monkeypatch):
    monkeypatch.setenv("LEGACY_GRADS_VIEW", view)
    (tmp_path / "train.py").write_text(READS_ITS_RATE)
    (tmp_path / "port").mkdir()
    (tmp_path / "port/the rate").write_text("0.1")
    sides = ["--old", side("tf2.15"), "--new", side("tf2.15")]
    own = ["--new-dir", "port", "--new-args", "--rate-in 'the rate'"]
    result = run("parity", "train.py", *sides, *own, "--", "--rate", "0.1", cwd=tmp_path)
    assert result.returncode == 0 and "OK" in result.stdout, result.stdout + result.stderr


def test_a_folder_or_arguments_that_cannot_apply_are_refused():
    assert_refused(run("parity", "examples/train.py", "--new-dir", "nowhere"), "no folder 'nowhere'")
    assert_refused(run("parity", "examples/train.py", "--new-args", "'a"), "No closing quotation")
    assert_refused(run("parity", "examples/models.py:cnn", "--new-args", "a"), "Only a program")
    assert_refused(run("parity", "examples/models.py:cnn", "--new-dir", "examples"), "Only a program")


def test_the_package_imports_no_framework():
    code = (
        "import sys, legacy_grads.cli, legacy_grads._watch.service; print({'torch', 'jax', 'keras'} & {*sys.modules})"
    )
    assert subprocess.check_output([side("torch"), "-c", code], text=True).strip() == "set()"
