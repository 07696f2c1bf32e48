"""Runs tests of Keras 2.2.4's source release on TF 1.15 and under `run`. It fails if under 98% pass on both.

python scripts/keras_own_tests.py PYTHON_OF_TF_1_15
"""

from __future__ import annotations

import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from xml.etree import ElementTree

RELEASE = "keras==2.2.4 --hash=sha256:90b610a3dbbf6d257b20a079eba3fdf2eed2158f64066a7c6f7227023fd60bc9"
LEAST_SHARE = 0.98
LAYERS = ("core", "embeddings", "normalization", "advanced_activations", "merge", "wrappers", "noise")
PARTS = ("optimizers", "losses", "metrics", "activations", "constraints", "regularizers", "initializers")
TOPICS = ("model_saving", "model_pickling", "loss_weighting", "loss_masking", "dynamic_trainability")
TESTS = (
    *("keras/backend/backend_test.py", "keras/engine", "keras/test_callbacks.py", "keras/test_sequential_model.py"),
    *(f"keras/layers/{name}_test.py" for name in LAYERS),
    *(f"keras/{name}_test.py" for name in PARTS),
    *(f"test_{name}.py" for name in TOPICS),
)
# A test that fails leaves these changed for all later ones.
RESET = """
import numpy, pytest

@pytest.fixture(autouse=True)
def same_settings():
    numpy.random.seed(0)
    yield
    from keras import backend
    backend.set_floatx("float32")
    backend.set_image_data_format("channels_last")
"""


def unpack_tests(old_python: str, folder: Path) -> None:
    (folder / "release.txt").write_text(RELEASE)
    options = ["--quiet", "--no-deps", "--no-binary", "keras", "-r", "release.txt"]
    subprocess.run([old_python, "-m", "pip", "download", *options], cwd=folder, check=True)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as release:
        release.extractall(folder, [each for each in release if each.name.startswith("Keras-2.2.4/tests/")])
    (folder / "Keras-2.2.4/conftest.py").write_text(RESET)


def passing(python: list[str], folder: Path) -> set[str]:
    report = folder / "report.xml"
    options = ["-q", "--tb=no", "-W", "ignore", "--rootdir=.", f"--junitxml={report}"]
    subprocess.run([*python, "-m", "pytest", *options, *(f"tests/{each}" for each in TESTS)], cwd=folder)
    cases = list(ElementTree.parse(report).iter("testcase"))
    report.unlink()
    return {f"{each.get('classname')}::{each.get('name')}" for each in cases if len(each) == 0}


def main(old_python: str) -> int:
    ours = [sys.executable, "-m", "legacy_grads"]
    subprocess.run([*ours, "stack", "create", "keras2.2.4"], check=True)
    with tempfile.TemporaryDirectory() as scratch:
        unpack_tests(old_python, Path(scratch))
        then, now = (passing(python, Path(scratch, "Keras-2.2.4")) for python in ([old_python], [*ours, "run"]))
    print(*sorted(then - now), sep="\n")
    print(f"Of {len(then)} tests that pass on TF 1.15, {len(then & now)} pass under run.")
    return int(not then or len(then & now) < LEAST_SHARE * len(then))


if __name__ == "__main__":
    sys.exit(main(str(Path(sys.argv[1]).absolute())))
