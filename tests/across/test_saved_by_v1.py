"""Models that the first release saved name our objects and their modules. Each way to open them must go on working."""

import contextlib
import functools
import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from ..conftest import ROOT
from ..forks import ForkServer
from .conftest import python_of

pytestmark = pytest.mark.slow
SCRIPT = ROOT / "tests/across/open_saved.py"
# The reader, the file, and what a fresh process does: "keras" is load_model with nothing of ours imported, and
# "pinned" and "backend" are load_model after that import.
WAYS = [
    ("latest", "keras316_loaded_keras224.keras", "lg.load"),
    ("latest", "keras316_loaded_tf115.keras", "lg.load"),
    ("latest", "keras316_backend.keras", "lg.load"),
    ("latest", "keras316_backend.h5", "lg.load"),
    ("latest", "keras316_backend.keras", "backend"),
    ("latest", "keras316_backend.h5", "backend"),
    ("latest", "keras316_pinned_names.keras", "pinned"),
    ("latest", "keras316_pinned_names.h5", "pinned"),
    ("latest", "keras316_pinned_wrapped.keras", "pinned"),
    ("keras3.4", "keras34_loaded_keras224.keras", "lg.load"),
    ("keras3.4", "keras34_loaded_tf115.keras", "lg.load"),
    ("keras3.4", "keras34_pinned_names.keras", "keras"),
    ("keras3.4", "keras34_pinned_names.h5", "pinned"),
    ("keras3.4", "keras34_pinned_wrapped.keras", "pinned"),
    ("latest", "keras34_pinned_wrapped.keras", "pinned"),
    ("tf2.15", "keras215_loaded_keras224.h5", "lg.load"),
    ("tf2.15", "keras215_loaded_keras224.keras", "lg.load"),
    ("tf2.15", "keras215_loaded_tf115.keras", "lg.load"),
    ("run", "run_standalone.h5", "keras"),
    ("run", "run_standalone.pickle", "pickle"),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved")
    with zipfile.ZipFile(ROOT / "tests/data/saved_v1.zip") as file:
        file.extractall(path)
    return path


@pytest.fixture(scope="module")
def early_keras3(tmp_path_factory):
    """It imports whatever module a file names, which later versions refuse to do."""
    if not shutil.which("uv"):
        pytest.skip("needs uv, to install Keras 3.4")
    path = tmp_path_factory.mktemp("keras3.4")
    install = ["uv", "pip", "install", "--quiet", "--python", sys.executable, "--no-deps", "--target", path]
    subprocess.run([*install, "keras==3.4.1"], check=True)
    return path


@pytest.fixture(scope="module")
def forks_of(request):
    """A fork has imported TensorFlow and nothing of ours."""

    @functools.lru_cache(maxsize=None)
    def server(reader):
        environment = dict(os.environ)
        if reader == "keras3.4":
            environment["PYTHONPATH"] += f"{os.pathsep}{request.getfixturevalue('early_keras3')}"
        python = python_of("latest" if reader == "keras3.4" else reader)
        return closing.enter_context(ForkServer(python, environment=environment))

    with contextlib.ExitStack() as closing:
        yield server


@pytest.fixture
def run_on(forks_of, tmp_path):
    def run(reader, code):
        script = tmp_path / "script.py"
        script.write_text(code)
        if reader == "run":
            command = [python_of("latest-keras2"), "-m", "legacy_grads", "run", script]
            result = subprocess.run(command, capture_output=True, text=True)
            assert result.returncode == 0, result.stderr[-3000:]
        else:
            assert forks_of(reader).run(script, tmp_path) == 0, (tmp_path / "output.txt").read_text()[-3000:]

    return run


@pytest.mark.parametrize(("reader", "name", "way"), WAYS)
def test_it_opens_with_the_same_numbers(reader, name, way, folder, run_on):
    run_on(reader, f"{SCRIPT.read_text()}\ncheck({str(folder / name)!r}, {way!r})\n")


def test_a_pinned_function_in_a_pinned_loss_stays_ours(run_on, tmp_path):
    """Keras 3.4 saves a function by its bare name, and has a hinge of its own, which would give 2 here."""
    code = f"""
import keras, numpy as np
from legacy_grads import pinned
model = keras.Sequential([keras.Input((2,)), keras.layers.Identity()])
model.compile("sgd", pinned.loss(pinned.hinge))
model.save({str(tmp_path / "model.keras")!r})
assert keras.models.load_model({str(tmp_path / "model.keras")!r}).evaluate(np.ones((2, 2)), np.zeros((2, 2))) == 1
"""
    run_on("keras3.4", code)


def test_a_bare_pinned_function_reloads_as_ours_or_not_at_all(run_on, tmp_path):
    """Keras's own hinge and squared_hinge would give 2 and 4 here."""
    start = f"""
import keras, numpy as np, os, pytest
os.chdir({str(tmp_path)!r})
def logs(model):
    return model.evaluate(np.ones((2, 2)), np.zeros((2, 2)), return_dict=True)
"""
    with_the_import = """
from legacy_grads import backend, pinned
model = keras.Sequential([keras.Input((2,)), keras.layers.Identity()])
model.compile("sgd", pinned.hinge, metrics=[pinned.squared_hinge])
for name in ("model.h5", "model.keras"):
    model.save(name)
    assert logs(keras.models.load_model(name)) == logs(model) == {"loss": 1, "squared_hinge": 1}
"""
    without_it = """
for name in ("model.h5", "model.keras"):
    with pytest.raises((TypeError, ValueError), match="legacy_grads.pinned>"):
        logs(keras.models.load_model(name))
"""
    run_on("latest", start + with_the_import)
    run_on("latest", start + without_it)
    run_on("keras3.4", start + with_the_import)
