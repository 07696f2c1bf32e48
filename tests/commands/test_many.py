"""`parity`, `record` and `verify` on several models."""

import json
import os
import select
import shutil
import socket
from xml.etree import ElementTree

import pytest

from legacy_grads._values import model_folders

from ..conftest import ROOT
from .conftest import SPECS, assert_refused, run

MODEL = """
import os
import socket
import tensorflow as tf
from tensorflow import keras
from sibling import UNITS

def build(activation=None):
    line = " ".join(map(str, (os.getpid(), UNITS, keras.backend.floatx(), keras.layers.Dense(1).name)))
    socket.socket(type=socket.SOCK_DGRAM).sendto(line.encode(), {log!r})
    model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(UNITS, activation, name="head")])
    model.compile("sgd", "mse")
    return model

def by_mode():
    return build("tanh" if tf.executing_eagerly() else None)

def broken():
    raise ValueError("no <data> & \\x1b[31m")

def doubling():
    keras.backend.set_floatx("float64")
    return build()

def patching():
    factor = 1 + tf.executing_eagerly()
    keras.layers.Dense.call = lambda self, x: tf.matmul(x, self.kernel) * factor + self.bias
    return build()

def crashing():
    os._exit(3)
"""


@pytest.fixture
def log():
    """Each build reports to this socket, since a file that it wrote would stay in its own view."""
    with socket.socket(type=socket.SOCK_DGRAM) as found:
        found.bind(("127.0.0.1", 0))
        yield found


@pytest.fixture
def project(tmp_path, monkeypatch, log):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    for name, units in (("a", 2), ("b", 3)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "model.py").write_text(MODEL.format(log=log.getsockname()))
        (tmp_path / name / "sibling.py").write_text(f"UNITS = {units}\n")
    return tmp_path


def results_in(output):
    table = output[output.rindex("model  ") :].partition("\n\n")[0]
    return [line.split()[1] for line in table.splitlines()[1:]]


def builds_in(log):
    builds = []
    while select.select([log], [], [], 0)[0]:
        builds.append(log.recv(1024).decode().split())
    return builds


@pytest.mark.slow
def test_it_goes_on_in_the_same_workers_and_ends_with_a_table(project, log):
    specs = ["a/model.py:broken", "a/model.py:build", "a/model.py:by_mode", "b/model.py:build"]
    result = run("parity", *specs, "--junit", "results.xml", cwd=project)
    assert (result.returncode, result.stderr) == (2, "")
    assert results_in(result.stdout) == ["ERROR", "OK", "DIFFERENT", "OK"]
    assert result.stdout.endswith("FAILED: 2 OK, 1 different, 1 could not run.\n")
    processes, units, _, names = zip(*builds_in(log))
    assert len(set(processes)) == 2 and units == ("2", "2", "2", "2", "3", "3") and set(names) == {"dense"}

    suite = ElementTree.parse(project / "results.xml").find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["4", "1", "1"]
    assert [(case.get("name"), case[0].tag) for case in suite] == list(
        zip(specs, ["error", "system-out", "failure", "system-out"])
    )
    assert "no <data> &" in suite[0][0].text and "first at head (forward)" in suite[2][0].get("message")


@pytest.mark.parametrize(
    ("first", "verdict"),
    [
        pytest.param("patching", "different", marks=pytest.mark.slow),
        pytest.param("doubling", "ok", marks=pytest.mark.thorough),
        pytest.param("crashing", "error", marks=pytest.mark.thorough),
    ],
)
def test_what_one_model_does_to_its_process_does_not_reach_the_next(project, log, first, verdict):
    result = run("parity", f"a/model.py:{first}", "a/model.py:build", "--json", cwd=project)
    assert [each["verdict"] for each in json.loads(result.stdout)["models"]] == [verdict, "ok"]
    assert [floatx for _, _, floatx, _ in builds_in(log)[-2:]] == ["float32"] * 2


@pytest.mark.slow
def test_a_folder_is_recorded_and_verified(project):
    (project / "models/inner").mkdir(parents=True)
    for name in ("one.h5", "inner/one.h5"):
        shutil.copy(ROOT / "tests/data/digits_keras224.h5", project / "models" / name)
    assert run("record", "models", "kept", cwd=project).returncode == 0
    assert (project / "kept/one.grads.npz").exists() and (project / "kept/inner/one.grads.npz").exists()
    (project / "models/one.h5").rename(project / "models/renamed.h5")
    result = run("verify", "models", "kept", cwd=project)
    assert result.returncode == 2 and results_in(result.stdout) == ["OK", "ERROR"]
    assert "No model was given for 'kept/one.grads.npz'" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["parity", "examples"], "holds no saved model. To compare 'examples/"),
        (["parity", "a.h5", "b.h5", "--html", "report.html"], "use --junit"),
        (["parity", "a.h5", "b.h5", "--new-model", "c.h5"], "a folder that holds each"),
        (["parity", f"{SPECS}:linear", "b.h5", "--junit", SPECS], "would replace the input"),
        (["verify", "a.h5", "b.h5", "a.npz"], "the folder of their snapshots"),
        (["record", "a.h5", "a.keras", "kept"], "share the name 'a'"),
    ],
)
def test_what_is_wrong_for_all_is_said_once(arguments, message):
    assert_refused(run(*arguments), message)


@pytest.mark.parametrize(
    ("files", "models"),
    [
        ("saved_model.pb variables/variables.index", None),
        ("1/saved_model.pb 2/saved_model.pb", None),
        ("checkpoint m.ckpt-1.index m.ckpt-2.index m.ckpt-2.meta graph.pbtxt", None),
        ("m.index m.meta", None),
        ("a.h5 ._a.h5 notes.txt .git/b.h5", "a.h5"),
        ("a.H5 checkpoint m.index", "a.H5 m"),
        ("a.index b.index", "a b"),
        ("a/saved_model.pb b/checkpoint b/m.index c/7/saved_model.pb d/e.keras f.pb", "a b c d/e.keras f.pb"),
    ],
)
def test_a_folder_is_one_model_or_holds_many(tmp_path, files, models):
    for name in files.split():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert model_folders.holds_many(str(tmp_path)) == (models is not None)
    if models is not None:
        assert [
            os.path.relpath(path, tmp_path) for path in model_folders.contents_of(str(tmp_path)).models
        ] == models.split()
