"""A check of a real program changes none of the user's files. tests/unit/view has the views themselves."""

import functools
import http.server
import os
import threading

import numpy as np
import pytest

import legacy_grads as lg
from legacy_grads._values.cache import folder_of

from ..commands.conftest import assert_refused, run
from ..conftest import ROOT
from .conftest import python_of, side

pytestmark = pytest.mark.slow

PROGRAM = ROOT / "tests/across/programs/writing.py"
TRAINED = ("run/model.npy", "checkpoints/checkpoint", "losses.h5", "notes.txt", "../weights.pkl")


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in TRAINED:
        (tmp_path / "home/project" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "home/project" / name).write_text("trained")
    monkeypatch.setenv("LEGACY_GRADS_CACHE", os.path.dirname(os.path.dirname(folder_of("any"))))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("KERAS_HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path / "home/project")
    return tmp_path / "home"


@pytest.fixture
def server(tmp_path):
    """It serves rows.npy, and counts the requests."""
    np.save(tmp_path / "rows.npy", np.random.RandomState(0).randn(8, 3).astype("float32"))

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *words):
            found.requests += 1

    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=str(tmp_path))) as found:
        found.requests, found.address = 0, f"http://127.0.0.1:{found.server_port}/rows.npy"
        threading.Thread(target=found.serve_forever, daemon=True).start()
        yield found
        found.shutdown()


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(("kind", "new"), [("", "latest"), ("copy", "tf2.10")], ids=["overlay", "copy"])
def test_only_a_download_stays_and_neither_side_reads_the_others_cache(kind, new, home, server, monkeypatch):
    monkeypatch.setenv("LEGACY_GRADS_VIEW", kind)
    expected = {**contents(home), ".keras/datasets/rows.npy": (home.parent / "rows.npy").read_bytes()}
    report = lg.parity(PROGRAM, side("tf1.15"), side(new), args=[server.address, 1], train_steps=3)
    assert report.ok, report
    assert [note for note in report.notes if note.startswith("The program wrote or deleted 'checkpoints', 'features")]
    assert contents(home) == expected
    requests = server.requests
    report = lg.parity(PROGRAM, side("tf1.15"), side(new), args=[server.address, 255], train_steps=3)
    assert (report.verdict, report.first_difference.direction) == ("different", "data")
    assert contents(home) == expected and server.requests == requests


@pytest.mark.parametrize("kind", ["", "copy"], ids=["overlay", "copy"])
def test_an_old_keras_that_a_side_fetches_stays_in_our_cache(kind, tmp_path, monkeypatch):
    python = python_of("tf1.15")
    monkeypatch.setenv("LEGACY_GRADS_VIEW", kind)
    monkeypatch.setenv("LEGACY_GRADS_CACHE", str(tmp_path / "cache"))
    (tmp_path / "spec.py").write_text(
        "import keras\ndef build():\n    return keras.Sequential([keras.layers.Dense(1, input_dim=3)])\n"
    )
    lg.record(f"{tmp_path}/spec.py:build", path=tmp_path / "r.npz", on=f"{python},keras2.1.6")
    assert "__version__ = '2.1.6'" in (tmp_path / "cache/stacks/keras2.1.6/keras/__init__.py").read_text()


def test_a_download_that_breaks_off_is_not_kept(home):
    (home / "project/train.py").write_text(
        "import os, keras\n"
        "def break_off(origin, path, *more):\n"
        "    open(path, 'w').write('half'); os._exit(1)\n"
        "keras.utils.data_utils.urlretrieve = break_off\n"
        "keras.utils.get_file('rows.npy', 'file:///none')\n"
    )
    before = contents(home)
    assert_refused(run("record", "train.py", "r.npz", "--on", side("tf1.15"), cwd=home / "project"), "status 1")
    assert contents(home) == before


def test_a_models_function_has_a_view_too_and_a_stop_names_the_path(home, monkeypatch):
    path = home / "weights.pkl"
    (home / "project/spec.py").write_text(
        f"import keras\ndef build():\n    open({str(path)!r}, 'w').close()\n"
        "    return keras.Sequential([keras.layers.Dense(1, input_dim=3)])\n"
    )
    monkeypatch.setenv("LEGACY_GRADS_VIEW", "copy")
    result = run("record", "spec.py:build", "r.npz", "--on", side("tf1.15"), cwd=home / "project")
    assert_refused(result, f"the program was stopped: it was about to change the real {str(path)!r}")
    assert path.read_text() == "trained"
