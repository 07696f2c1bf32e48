"""`legacy-grads run` against `python` itself. Few of these import TensorFlow, so they are cheap."""

import subprocess
import sys

import pytest

from .conftest import HAS_LAST_KERAS2, HERE, assert_agrees, cached, command, needs_host

HAS_TF_1_OR_KERAS2 = HAS_LAST_KERAS2 or sys.version_info < (3, 10)
needs_keras2 = pytest.mark.skipif(not HAS_TF_1_OR_KERAS2, reason="run refuses to start with Keras 3 alone")
SHOW = """
import atexit, os, sys
import sibling
atexit.register(lambda: print(sys.modules["__main__"].sibling.__name__))
print(__name__, __package__, [os.path.basename(sys.argv[0]), *sys.argv[1:]], os.path.realpath(sys.path[0]))
print(os.path.basename(globals().get("__file__", "")), "tensorflow" in sys.modules, sys.stdin.read())
sys.exit(7)
"""
CHILDREN = """
import multiprocessing, sys
import numpy as np
assert np.float is float

def old_names():
    import tensorflow as tf
    import keras.backend as K
    return tf.placeholder.__name__, K.image_dim_ordering()

if __name__ == "__main__":
    with multiprocessing.get_context("forkserver").Pool(1) as pool:
        print(pool.apply(abs, [-1]))
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(*pool.apply(old_names))
"""


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)


@needs_keras2
@pytest.mark.parametrize("start", [["app/show.py"], ["app"], ["-m", "show"], ["-c", SHOW], ["-"]], ids=lambda s: s[0])
def test_it_starts_as_python_does(tmp_path, start):
    (tmp_path / "app").mkdir()
    for name in ("show.py", "app/show.py", "app/__main__.py", "sibling.py", "app/sibling.py"):
        (tmp_path / name).write_text("" if "sibling" in name else SHOW)
    arguments = [*start, "--from", "-h", "--", "a b"]
    ours, theirs = (run(*arguments, cwd=tmp_path, input=SHOW) for run in (command, python))
    assert (ours.returncode, ours.stdout, ours.stderr) == (7, theirs.stdout, "")


@needs_keras2
@pytest.mark.parametrize("code", ["def f():\n    1 / 0\nf()", "1 +* 2", "raise SystemExit('why')"])
def test_it_fails_as_python_does(tmp_path, code):
    script = tmp_path / "failing.py"
    script.write_text(code + "\n")
    ours, theirs = command(script), python(script)
    assert (ours.returncode, ours.stderr) == (1, theirs.stderr)
    assert [path.name for path in tmp_path.iterdir()] == ["failing.py"] and script.read_text() == code + "\n"


@needs_keras2
@pytest.mark.parametrize(
    ("arguments", "message"), [(["absent.py"], "no file absent.py"), (["--from", "tf9", "-"], "tf1.15, tf2.2")]
)
def test_refusals(arguments, message):
    result = command(*arguments, input="")
    assert result.returncode == 2 and message in result.stderr and "Traceback" not in result.stderr


@pytest.mark.skipif(HAS_TF_1_OR_KERAS2, reason="needs Keras 3 alone")
def test_without_keras2_it_says_what_to_install():
    result = command("-c", "")
    assert result.returncode == 2 and "pip install tf-keras" in result.stderr


@needs_host
@pytest.mark.slow
def test_children_get_the_same(tmp_path):
    (tmp_path / "children.py").write_text(CHILDREN)
    result = command(tmp_path / "children.py")
    assert result.stdout.split() == ["1", "placeholder", "tf"], result.stderr


@pytest.mark.skipif(not HAS_LAST_KERAS2 and sys.version_info >= (3, 8), reason="needs a host, or tf1.15 itself")
def test_an_old_script(tmp_path):
    if HAS_LAST_KERAS2:
        cached("keras2.2.4")
    result = command("--offline", HERE / "scripts/weighted_kernel_gradients.py", tmp_path / "result.npz")
    assert result.returncode == 0, result.stderr
    assert_agrees(tmp_path / "result.npz", HERE / "scripts/expected/weighted_kernel_gradients.npz")


@pytest.mark.skipif(HAS_LAST_KERAS2 or not (3, 8) <= sys.version_info < (3, 10), reason="needs tf2.2 or tf2.10")
def test_an_early_tf2_cannot_stand_in():
    result = command("-c", "import tensorflow")
    assert result.returncode == 1 and "That takes 2.15 or later" in result.stderr


@needs_keras2
def test_nothing_loads_unless_it_is_asked_for():
    code = """
import sys, legacy_grads as lg
print(*sorted(name.rpartition(".")[2] for name in sys.modules if "._run." in name))
lg.enable_legacy(); lg.enable_legacy()
print("tensorflow" in sys.modules)
lg.enable_legacy("tf2.2")
"""
    result = python("-c", code)
    assert result.stdout == "\nFalse\n" and "already runs as tf1.15" in result.stderr


@pytest.mark.slow
def test_it_refuses_once_tensorflow_is_imported():
    result = python("-c", "import tensorflow, legacy_grads; legacy_grads.enable_legacy()")
    assert "StackError" in result.stderr and "restart the kernel" in result.stderr


@needs_keras2
@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("import numpy; numpy.never_there", "numpy.never_there is not in numpy"),
        ("import pandas; pandas.DataFrame().as_matrix()", "Use to_numpy."),
        ("from numpy.linalg import never_there", "release notes of numpy"),
        ("import os; os.never_there", None),
    ],
)
def test_a_name_that_another_library_lacks_gets_one_more_line(code, advice):
    result = command("-c", code)
    last = result.stderr.splitlines()[-1]
    assert result.returncode == 1
    assert last.startswith("AttributeError") if advice is None else last.startswith("legacy-grads: ") and advice in last
