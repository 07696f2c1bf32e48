"""`migrate --verify`, from the old project to the verdict."""

import json
import subprocess
import sys

import pytest

from legacy_grads._migrate.migrate import migrate as migrate_files

from ..across.conftest import python_of, side
from ..conftest import ROOT

pytestmark = pytest.mark.slow

TRAIN = """\
import sys
import numpy as np
import keras
import tensorflow as tf
import net

np.random.seed(1)
model = keras.Sequential(net.layers())
model.compile(keras.optimizers.SGD(lr=float(sys.argv[1])), "mse")
tf.sysconfig.get_lib()
if len(sys.argv) > 5:
    tf.sysconfig.get_include()
never = lambda: tf.sysconfig.get_link_flags()
try:
    tf.sysconfig.get_compile_flags(1)
except TypeError:
    pass
model.save_weights("weights.hdf5")
model.load_weights("weights.hdf5")
model.fit(np.random.randn(8, 3), np.random.randn(8, 1), batch_size=2, nb_epoch=5)
"""
NET = """\
import keras
def layers():
    return [keras.layers.Dense(1, input_dim=3)]
"""
CONVERTED = """\
import tensorflow as tf
def inner(x, flag):
    x = tf.math.lgamma(x)
    if flag:
        x = tf.math.digamma(x)
    return x
tf.function(inner)(tf.constant(3.0), False)
f = lambda: tf.math.erfc(1.0)
if f() > 3: tf.math.zeta(2.0, 2.0)
tf.math.erfinv(0.1) if f() > 3 else 0
never = lambda: tf.math.bessel_i0(1.0)
"""


@pytest.fixture
def migrate(tmp_path):
    (tmp_path / "train.py").write_text(TRAIN)
    (tmp_path / "net.py").write_text(NET)

    def run(*more):
        sides = ["--old", side("tf1.15"), "--new", side("latest"), "--train-steps", "3"]
        line = ["migrate", ".", "--from", "tf1.15", "--write", "--verify", "train.py", *sides, *more]
        return subprocess.run(
            [sys.executable, "-m", "legacy_grads", *line], cwd=tmp_path, capture_output=True, text=True
        )

    return run


def test_it_records_rewrites_and_verifies_and_then_keeps_to_that_recording(migrate, tmp_path):
    done = migrate("--json", "--", "0.1")
    result, lines = json.loads(done.stdout), (tmp_path / "train.py").read_text().splitlines()
    assert (done.returncode, result["ok"], result["report"]["verdict"]) == (0, True, "ok"), done.stdout
    assert "pinned.save_weights" in (tmp_path / "train.py").read_text() and not (tmp_path / "weights.hdf5").exists()
    by_key = {
        key: [lines[line - 1] for each in result[key] for line in each["lines"]]
        for key in ("findings", "executed", "seeds")
    }
    assert by_key == {
        "findings": [TRAIN.splitlines()[at] for at in (11, 12, 14)],
        "executed": ["tf.sysconfig.get_lib()"],
        "seeds": ["np.random.seed(1)"],
    }
    recording = (tmp_path / result["recording"]).read_bytes()

    assert "recorded with the arguments `0.1`" in migrate("--", "0.2").stderr
    # The layer is made, but is no part of what trains. Its line runs, and that is no excuse.
    (tmp_path / "net.py").write_text(NET + "keras.layers.UpSampling2D(interpolation='bilinear')\n")
    done = migrate()
    assert done.returncode == 1 and "OK: all 3 steps agree" in done.stdout and "net.py:4:1: changed" in done.stdout
    assert done.stdout.splitlines()[-1].startswith("NOT DONE") and "after step 3" in done.stdout.splitlines()[-1]

    (tmp_path / "net.py").write_text(NET.replace("input_dim=3", "input_dim=3, activation='tanh'"))
    done = migrate()
    assert done.returncode == 1 and "earlier recording train.tf1.15.npz" in done.stdout
    assert done.stdout.splitlines()[-1].startswith("DIFFERENT") and "4 unknown uses" in done.stdout
    assert (tmp_path / "train.tf1.15.npz").read_bytes() == recording


@pytest.mark.parametrize(
    ("start", "words"),
    [("raise KeyError('no data')\n", "no data"), ("from legacy_grads import pinned\n", "is migrated already")],
)
def test_with_no_recording_of_the_old_code_nothing_is_written(migrate, tmp_path, start, words):
    (tmp_path / "train.py").write_text(start + TRAIN)
    done = migrate("--", "0.1")
    assert done.returncode == 2 and words in done.stderr and "Nothing was rewritten" in done.stderr
    assert (tmp_path / "train.py").read_text() == start + TRAIN
    assert sorted(each.name for each in tmp_path.iterdir()) == ["net.py", "train.py"]


def test_a_rewritten_program_that_fails_can_be_put_back(migrate, tmp_path):
    source = TRAIN.replace("np.random.seed(1)", "assert tf.__version__[0] == '1'")
    (tmp_path / "train.py").write_text(source)
    done = migrate("--no-stopgap", "--", "0.1")
    assert done.returncode == 2 and "legacy-grads migrate --undo .\n" in done.stderr
    assert (tmp_path / "train.py").read_text() != source
    subprocess.run([sys.executable, "-m", "legacy_grads", "migrate", "--undo", "."], cwd=tmp_path, check=True)
    assert (tmp_path / "train.py").read_text() == source


def test_a_rewrite_that_fails_gives_way_to_a_stopgap_and_other_files_are_apart(migrate, tmp_path):
    source = TRAIN.replace("np.random.seed(1)", "assert tf.__version__[0] == '1'")
    (tmp_path / "train.py").write_text(source)
    (tmp_path / "other.py").write_text("import keras\nkeras.layers.UpSampling2D(interpolation='bilinear')\n")
    done = migrate("--new", side("latest-keras2"), "--json", "--", "0.1")
    result = json.loads(done.stdout)
    assert (done.returncode, result["stopgaps"], result["findings"]) == (0, ["train.py"], []), done.stdout
    assert [each["file"] for each in result["elsewhere"]] == ["other.py"]
    assert (tmp_path / "train.py").read_text().split("\n", 2)[2] == source and (tmp_path / "net.py").read_text() == NET


def test_lines_count_that_autograph_or_a_lambda_ran(tmp_path):
    path = tmp_path / "a.py"
    path.write_text(CONVERTED)
    left = [each for each in migrate_files([path], "tf2.15", write=True).left if "math" in each.subject]
    assert [each.line for each in left] == [3, 5, 8, 9, 10, 11]
    watched = [("a.py", *each.run_at) for each in left if each.run_at]
    code = f"""import runpy, tensorflow; from legacy_grads._watch.lines import Lines
lines = Lines({str(path)!r}, {watched}); lines.install(); runpy.run_path({str(path)!r}); print(lines.executed())"""
    done = subprocess.run([python_of("latest"), "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout == "[('a.py', 3, False), ('a.py', 8, True)]\n", done.stderr
