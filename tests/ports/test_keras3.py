"""Keras 3 on JAX and on PyTorch, against TensorFlow."""

import os
import shutil
import subprocess

import numpy as np
import pytest

import legacy_grads as lg
from legacy_grads._watch import choice

from ..across.conftest import python_of
from .conftest import PROGRAMS, side


@pytest.fixture(params=["jax", "torch"])
def backend(request):
    return side(f"torch,keras3-{request.param}")


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("recorded") / "loop.npz"
    lg.record(PROGRAMS / "loop.py", path, on=side("latest"))
    return path


def test_a_loop_of_its_own_agrees_with_a_recording_of_a_tape(backend, recording):
    report = lg.verify(PROGRAMS / "loop.py", recording, on=backend)
    assert report.ok and "all 4 steps agree, and 1 evaluation" in str(report), report


def test_what_migrate_writes_trains_as_on_the_old_keras(backend, tmp_path):
    new = shutil.copy(PROGRAMS / "old_keras.py", tmp_path)
    subprocess.run([side("torch"), "-m", "legacy_grads", "migrate", new, "--from", "tf1.15", "--write"], check=True)
    report = lg.parity(PROGRAMS / "old_keras.py", side("tf1.15"), backend, new_model=new)
    assert report.ok and "all 4 steps agree" in str(report), report


def test_each_pinned_loss_and_optimizer_computes_as_on_tensorflow(tmp_path):
    def results(python, backend):
        path = tmp_path / f"{backend}.npz"
        subprocess.run([python, PROGRAMS / "pins.py", path], env={**os.environ, "KERAS_BACKEND": backend}, check=True)
        return np.load(path)

    expected = results(python_of("latest"), "tensorflow")
    for found in (results(side("torch"), backend) for backend in ("jax", "torch")):
        assert len(found) == len(expected) == 14
        for name, values in expected.items():
            np.testing.assert_allclose(found[name], values, rtol=1e-4, atol=1e-5, err_msg=name)


def test_a_model_differs_at_the_layer_whose_default_changed(backend):
    report = lg.parity(f"{PROGRAMS / 'specs.py'}:with_default_gates", side("tf1.15"), backend)
    assert report.first_difference == ("reader", "forward"), report
    assert [cause.id for cause in report.causes] == ["recurrent_activation"]


def test_mistakes_in_the_start_and_the_order_are_named():
    on_torch = side("torch,keras3-torch")
    report = lg.parity(PROGRAMS / "tagger.py", on_torch, on_torch, new_args=["initializer", "order"])
    assert not report.ok and [each.id for each in report.differences] == ["initializer:dense/kernel", "shuffling"]


def test_fit_agrees_between_the_two():
    report = lg.parity(PROGRAMS / "images.py", side("torch,keras3-jax"), side("torch,keras3-torch"))
    assert report.ok and "all 6 steps agree, and 2 evaluations" in str(report), report
    assert "old: JAX" in str(report) and "new: PyTorch" in str(report)


@pytest.mark.parametrize(
    ("source", "awaited"),
    [
        ("import torch\nimport keras\nkeras.Sequential()", ["keras"]),
        ("import torch\nfrom keras import ops, layers", ["keras"]),
        ("from keras.datasets import mnist\nimport torch\ntorch.nn.Sequential()", ["torch"]),
        ("import train", ["keras", "torch"]),
    ],
)
def test_what_a_program_builds_chooses_the_watcher(source, awaited, tmp_path):
    (tmp_path / "main.py").write_text(source)
    assert choice.awaited(["keras", "torch"], str(tmp_path / "main.py"), names_a_backend=False) == awaited
