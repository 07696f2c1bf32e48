import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ..conftest import ROOT

HERE = Path(__file__).parent
TOLERANCE = 1e-4  # of the recorded array's largest entry
ENVIRONMENT = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))}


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
    return subprocess.run(line, capture_output=True, text=True, timeout=300, env=ENVIRONMENT, **options)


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


@pytest.fixture(scope="session")
def forked(tmp_path_factory):
    """Runs a script once, and returns its folder, with `result.npz` and `output.txt` in it."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    done = {}

    def run(script, era="tf1.15"):
        if (script, era) not in done:
            folder = tmp_path_factory.mktemp(script.stem)
            print(json.dumps([era, str(script), str(folder)]), file=server.stdin, flush=True)
            done[script, era] = folder, server.stdout.readline().strip()
        folder, status = done[script, era]
        output = (folder / "output.txt").read_text()
        print(output[-5000:])
        assert status == "0"
        return folder

    with subprocess.Popen([sys.executable, HERE / "forks.py"], env=ENVIRONMENT, **pipes) as server:
        yield run
