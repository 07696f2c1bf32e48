"""The pytest plugin, in a user's own project."""

import os
import subprocess
import sys

import pytest

from ..conftest import ROOT

CONFTEST = """
import pytest
import tensorflow as tf

EAGER_AT_IMPORT = tf.executing_eagerly()

@pytest.fixture(scope="module")
def eager_at_import():
    return EAGER_AT_IMPORT
"""
TESTS = """
import os
import numpy as np
import pytest
import tensorflow as tf
import legacy_grads as lg

X, Y = np.arange(8.0).reshape(4, 2), np.arange(4.0)

def build():
    hidden = tf.keras.layers.Dense(2, os.environ["ACTIVATION"], name="hidden", input_shape=(2,))
    model = tf.keras.Sequential([hidden, tf.keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    return model

class TestModel:
    @pytest.mark.parametrize("label", ["a/b"])
    def test_snapshots(self, gradient_snapshot, label, eager_at_import):
        gradient_snapshot(build(), X, Y)
        linear = tf.keras.Sequential([tf.keras.layers.Dense(1, kernel_initializer="ones", input_shape=(2,))])
        gradient_snapshot(lg.gradients(linear, X))

@pytest.mark.both_modes
def test_in_each_mode(gradient_snapshot, eager_at_import, request):
    assert eager_at_import == ("eager" in request.node.name) == (lg.detect().mode == "eager")
    gradient_snapshot(build(), X, Y)
"""
UNRULY = """
import os
import unittest
import pytest
import tensorflow as tf

pytestmark = pytest.mark.both_modes

def test_fails():
    print("said this")
    assert tf.executing_eagerly()

def test_skips():
    pytest.skip("for a reason")

@pytest.mark.xfail(strict=True)
def test_is_known_to_fail():
    raise ValueError

class TestOldStyle(unittest.TestCase):
    def test_would_run_in_one_mode(self):
        pass

def test_crashes():
    if tf.executing_eagerly():
        os._exit(3)
"""


def run_pytest(folder, *arguments, activation="tanh"):
    environment = {**os.environ, "ACTIVATION": activation, "PYTHONPATH": str(ROOT), "COLUMNS": "200"}
    environment = {name: value for name, value in environment.items() if not name.startswith("PYTEST_")}
    # On a checkout that is not installed, -p loads the plugin; where it is installed, -p changes nothing.
    command = [sys.executable, "-m", "pytest", "-p", "legacy_grads.pytest_plugin", "--strict-markers", *arguments]
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=600)
    table = result.stdout.partition(" gradient parity ")[2].partition("\n=")[0]
    return result, [line.split() for line in table.splitlines()[2:]]


@pytest.fixture
def project(tmp_path):
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/conftest.py").write_text(CONFTEST)
    (tmp_path / "tests/test_model.py").write_text(TESTS)
    return tmp_path


def test_a_recorded_snapshot_catches_a_changed_layer(project):
    result, rows = run_pytest(project, "-k", "TestModel", "--update-gradients")
    assert result.returncode == 0 and [row[-1] for row in rows] == ["recorded"] * 2, result.stdout
    assert "holds rows of your training data" in result.stdout
    result, rows = run_pytest(project, "-k", "TestModel", activation="softsign")
    assert result.returncode == 1 and [row[1:2] + row[3:] for row in rows] == [["DIFFERS", "hidden", "(forward)"]]


@pytest.mark.thorough
def test_from_missing_to_recorded_to_changed(project):
    result, rows = run_pytest(project, "-k", "TestModel")
    assert result.returncode == 1 and "--update-gradients" in result.stdout and rows[0][1] == "MISSING"
    assert not (project / "tests/__gradients__").exists()

    result, rows = run_pytest(project, "--update-gradients", "-n", "2")
    assert result.returncode == 0 and [row[-1] for row in rows] == ["recorded"] * 4, result.stdout
    assert len(list(project.glob("tests/__gradients__/test_model/*.npz"))) == 4

    result, rows = run_pytest(project / "tests", "--junitxml=results.xml")  # from another root folder
    assert result.returncode == 0 and " 3 passed" in result.stdout, result.stdout
    assert [row[1:3] for row in rows[2:]] == [["eager", "agrees"], ["graph", "agrees"]]
    assert 'tests="3"' in (project / "tests/results.xml").read_text()

    result, rows = run_pytest(project, "-k", "graph", activation="softsign")
    assert result.returncode == 1 and [row[2:3] + row[4:] for row in rows] == [["DIFFERS", "hidden", "(forward)"]]


@pytest.mark.slow
def test_each_outcome_of_a_mode_comes_back(tmp_path):
    (tmp_path / "test_unruly.py").write_text(UNRULY)
    result, rows = run_pytest(tmp_path, "-rs")
    assert "2 failed, 2 passed, 2 skipped, 2 xfailed, 1 error" in result.stdout, result.stdout
    assert {row[0].partition("::")[2] for row in rows if row[2] == "failed"} == {
        "test_fails[graph]",
        "test_crashes[eager]",
    }
    assert all(text in result.stdout for text in ("said this", "for a reason", "eager mode ended without a result"))


@pytest.mark.slow
def test_a_program_is_recorded_and_verified(tmp_path):
    program = str(ROOT / "examples/train.py")
    test = f"""
import os
def test_training(gradient_snapshot):
    gradient_snapshot({program!r}, args=["--optimizer", os.environ["ACTIVATION"]], train_steps=2)
"""
    (tmp_path / "test_program.py").write_text(test)
    result, rows = run_pytest(tmp_path, "--update-gradients", activation="sgd")
    assert result.returncode == 0 and rows[0][-1] == "recorded", result.stdout
    result, rows = run_pytest(tmp_path, activation="adam")
    assert result.returncode == 1 and [row[1:2] + row[3:] for row in rows] == [["DIFFERS", "hidden", "(update)"]]
