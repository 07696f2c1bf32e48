"""What ran before `migrate` runs after it, under plain `python` and with no variable set."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from legacy_grads._migrate.migrate import Wishes, migrate

from ..across.conftest import python_of
from ..conftest import ROOT
from ..run.conftest import HERE as RUN
from ..run.conftest import assert_agrees, cached

WITH_STOPGAP = Wishes(may_stopgap=True)
ESTIMATOR = "import tensorflow as tf\ntf.estimator.Estimator(f)\n"
PLAIN = "import tensorflow as tf\ntf.log(1.0)\n"


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Writes the files and migrates them. It gives their texts, and the migration."""
    monkeypatch.chdir(tmp_path)

    def run(files, wishes=WITH_STOPGAP):
        for name, text in files.items():
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text(text)
        paths = sorted(Path().rglob("*.py"))
        migration = migrate(paths, "tf1.15", write=True, wishes=wishes)
        assert not migrate(paths, "tf1.15", write=False, wishes=wishes).diffs
        return {path.as_posix(): path.read_text() for path in paths}, migration

    return run


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "stack"),
    [
        ("contrib/tpu_estimator", "latest-keras2"),
        ("scripts/eager_tf_layers", "latest-keras2"),
        ("python2/meanings", "latest"),
    ],
)
def test_a_migrated_script_gives_its_old_numbers(name, stack, project, tmp_path):
    for each in ("contrib", "python2"):
        cached(each)
    script = RUN / f"{name}.py"
    shutil.copytree(RUN / "python2/shelf", tmp_path / "shelf")
    project({"main.py": script.read_text("utf-8")})
    variables = {name: value for name, value in os.environ.items() if name != "TF_USE_LEGACY_KERAS"}
    line = [python_of(stack), "main.py", "result.npz"]
    done = subprocess.run(line, env={**variables, "PYTHONPATH": str(ROOT)}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    assert_agrees("result.npz", script.parent / "expected" / f"{script.stem}.npz")


def test_it_goes_to_the_entry_points_whose_files_must_stay(project):
    start = '"""Trains."""\nfrom __future__ import division\n'
    files = {
        "train.py": f"{start}import model, shared, words\n",
        "model.py": ESTIMATOR,
        "shared.py": PLAIN,
        "words.py": "WORDS = []\n",
        "sharing.py": "import shared\n",
        "apart.py": f"import words\n{PLAIN}",
        "blind.py": f"{PLAIN}__import__('model')\n",
    }
    texts, migration = project(files)
    assert sorted(map(str, migration.stopgaps)) == ["blind.py", "sharing.py", "train.py"]
    assert texts["train.py"].startswith(f"{start}import legacy_grads") and "tf.math.log" in texts["apart.py"]
    assert (texts["model.py"], texts["shared.py"]) == (ESTIMATOR, PLAIN)
    assert [(str(each.path), each.line, each.severity.value) for each in migration.left] == [("model.py", 2, "unknown")]


def test_a_package_gets_it_before_its_entry_point(project):
    texts, _ = project({"pkg/__init__.py": "import tensorflow\n", "pkg/train.py": f"from . import *\n{ESTIMATOR}"})
    assert "enable_legacy" in texts["pkg/__init__.py"]


def test_it_stays_until_it_is_taken_out(project):
    texts, _ = project({"a.py": PLAIN + "tf.estimator\n"})
    mended = texts["a.py"].replace("tf.estimator\n", "")
    assert project({"a.py": mended})[0] == {"a.py": mended}
    assert project({}, Wishes())[0] == {"a.py": PLAIN.replace("log", "math.log")}


def test_a_name_that_only_tf1_had_shows_the_era(tmp_path):
    path = tmp_path / "a.py"
    path.write_text("import tensorflow as tf\ntf.Session().run(tf.layers.dense(x, 1))\n")
    assert migrate([path], None, write=False, wishes=WITH_STOPGAP).stopgaps == [path]


def test_code_that_is_half_migrated_gets_none(project):
    assert not project({"a.py": f"from legacy_grads import pinned\n{ESTIMATOR}"})[1].stopgaps


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("from scipy.sparse.linalg.eigen.arpack import eigsh\neigsh(a)", "from scipy.sparse.linalg import eigsh"),
        ("from sklearn.externals import joblib\njoblib.load(a)", "\nimport joblib\n"),
        ("from sklearn import cross_validation as cv\ncv.train_test_split(a)", "model_selection.train_test_split(a)"),
        ("import collections\nisinstance(a, collections.Iterable)", "collections.abc.Iterable"),
        ("def f(self):\n    self.b = self.add_weight() if a else None\n    if self.b: pass", "if self.b is not None:"),
        (
            "def f(self):\n    self.b = a\n    self.b = self.add_weight()\n    if not self.b: pass",
            'hasattr(self.b, "sh',
        ),
    ],
)
def test_what_needs_no_stopgap(old, new, project):
    body = old.replace("def f(self):\n", "class L(keras.layers.Layer):\n  def build(self, shape):\n")
    texts, migration = project({"a.py": f"import keras\n{body}\nkeras.layers.Dense(1)\n"})
    assert new in texts["a.py"] and not migration.stopgaps
