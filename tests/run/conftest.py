import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import legacy_grads as lg
from legacy_grads._run import cache

from ..forks import ForkServer

HERE = Path(__file__).parent
TOLERANCE = 1e-4  # of the recorded array's largest entry


def _has_last_keras2():
    keras = importlib.util.find_spec("keras")
    is_keras_215 = keras is not None and Path(keras.origin).with_name("src").joinpath("engine").is_dir()
    return is_keras_215 or importlib.util.find_spec("tf_keras") is not None


HAS_LAST_KERAS2 = _has_last_keras2()
needs_host = pytest.mark.skipif(not HAS_LAST_KERAS2, reason="needs TensorFlow 2.15, or a later one with tf-keras")


def needs(*packages):
    absent = [name for name in packages if importlib.util.find_spec(name) is None]
    return pytest.mark.skipif(bool(absent), reason=f"needs {', '.join(absent)}")


def command(*arguments, **options):
    line = [sys.executable, "-m", "legacy_grads", "run", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, timeout=300, **options)


def assert_agrees(result, recording, prefix=""):
    actual, expected = (
        {key: value for key, value in np.load(each).items() if key.startswith(prefix)} for each in (result, recording)
    )
    assert expected and sorted(actual) == sorted(expected)
    for key, want in expected.items():
        if want.dtype.kind == "f":
            assert actual[key].shape == want.shape, key
            np.testing.assert_allclose(actual[key], want, 0, TOLERANCE * np.abs(want).max(), False, key)
        else:
            assert actual[key].tolist() == want.tolist(), key


def cached(name):
    try:
        cache.require(name, may_fetch=True)
    except lg.Error:
        if "CI" in os.environ:
            raise
        pytest.skip(f"needs a package index, for {name}")


@pytest.fixture(scope="session")
def forks():
    cached("keras2.2.4")
    cached("contrib")
    with ForkServer(sys.executable, legacy=True) as server:
        yield server


@pytest.fixture(scope="session")
def forked(forks, tmp_path_factory):
    """Runs a script once, and returns its folder, with `result.npz` and `output.txt` in it."""
    done = {}

    def run(*key):
        if key not in done:
            script, era = key
            if script.stem == "estimator" and era != "tf1.15":
                cached(era.replace("tf", "estimator"))
            folder = tmp_path_factory.mktemp(script.stem)
            done[key] = folder, forks.run(script, folder, era)
        folder, status = done[key]
        print((folder / "output.txt").read_text()[-5000:])
        assert status == 0
        return folder

    return run
