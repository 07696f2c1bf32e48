import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest

import legacy_grads as lg

from .. import flavours
from ..conftest import ROOT
from .conftest import SPECS, assert_refused, run

LINEAR = f"{SPECS}:linear"


@pytest.mark.parametrize("names", [("x", "y"), pytest.param(("features", "score"), marks=pytest.mark.slow)])
def test_gradients_of_named_data(tmp_path, names):
    np.savez(tmp_path / "data.npz", sample_weight=[2.0, 1.0], **dict(zip(names, ([[1, 2], [0, 1]], [0, 2]))))
    result = run(
        "gradients", LINEAR, "--data", tmp_path / "data.npz", "--wrt", "weights,inputs", "--out", tmp_path / "g.npz"
    )
    assert (result.returncode, result.stderr) == (0, "")
    found = lg.load(tmp_path / "g.npz")
    assert result.stdout == f"{found}\n"
    assert found == {"score/kernel": [[6], [11]], "features": [[6, 6], [-1, -1]]} and found.target == 9.5


@pytest.mark.core
@pytest.mark.newest
@pytest.mark.slow
def test_doctor():
    result = run("doctor")
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    working = {line.split()[0] for line in result.stdout.splitlines() if line.endswith("  ok")}
    words = {"keras3" if name == "keras3" else "keras2" for name in flavours.installed()}
    assert working == {f"{mode},{word}" for mode in ("graph", "eager") for word in words}
    assert "none that has a name" not in result.stdout


@pytest.mark.thorough
def test_doctor_does_not_say_ok_where_a_part_is_broken(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['legacy_grads.backend'] = None")
    result = run("doctor", env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, (tmp_path, ROOT)))})
    eager = [line for line in result.stdout.splitlines() if line.startswith("eager,") and "There is no" not in line]
    assert result.returncode == 1 and eager and all("legacy_grads.backend fails" in line for line in eager)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gradients", "missing.h5"], "no file 'missing.h5'"),
        (["parity", "missing.py:build"], "no file 'missing.py'"),
        (["parity", SPECS], "Name the function"),
        (["parity", LINEAR, "--old", "grpah"], "Did you mean 'graph'"),
        (["parity", LINEAR, "--old", "graph,eager"], "Keep one"),
        (["parity", LINEAR, "--data", "README.md"], "not an .npz"),
        (["parity", LINEAR, "--rtol", "-1"], "at least 0"),
        (["gradients", LINEAR, "--of", "best"], "not understood"),
        (["gradients", LINEAR, "--wrt", "score"], "layers:score"),
        pytest.param(
            ["gradients", LINEAR, "--wrt", "weights:scroe"], "Did you mean 'score/kernel'", marks=pytest.mark.slow
        ),
        pytest.param(["gradients", f"{SPECS}:lniear"], "Did you mean 'linear'", marks=pytest.mark.slow),
        pytest.param(["gradients", f"{SPECS}:broken"], "ValueError: no such dataset", marks=pytest.mark.slow),
        pytest.param(["gradients", f"{SPECS}:crashing"], "last words", marks=pytest.mark.slow),
    ],
)
def test_bad_input_is_one_message(arguments, message):
    assert_refused(run(*arguments), message)


@pytest.mark.parametrize("suffix", [".h5", ".keras"])
@pytest.mark.slow
def test_a_damaged_model_file(tmp_path, suffix):
    path = tmp_path / f"model{suffix}"
    path.write_bytes((ROOT / "tests/data/digits_keras224.h5").read_bytes()[:3000] if suffix == ".h5" else b"PK\3\4")
    assert_refused(run("parity", path), "damaged")


@pytest.mark.core
@pytest.mark.slow
def test_without_tensorflow(tmp_path):
    """A real environment that has the base requirements alone."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    (packages,) = tmp_path.glob("lib/*/site-packages")
    ours = os.path.dirname(os.path.dirname(np.__file__))
    for name in os.listdir(ours):
        if name.lower().startswith(("numpy", "click", "rich", "pygments", "typing_ext", "importlib_meta", "zipp")):
            os.symlink(os.path.join(ours, name), packages / name)
    python = [str(tmp_path / "bin/python")]
    for arguments in (["doctor"], ["gradients", "tests/data/digits_keras224.h5"], ["parity", "examples/models.py:cnn"]):
        assert_refused(run(*arguments, python=python), "pip install tensorflow")


@pytest.mark.slow
def test_no_worker_outlives_a_killed_command(tmp_path):
    if not shutil.which("ps"):
        pytest.skip("needs ps")
    (tmp_path / "slow.py").write_text("import os, time\nos.mkdir('pid' + str(os.getpid()))\ntime.sleep(300)\n")
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    command = subprocess.Popen(
        [sys.executable, "-m", "legacy_grads", "gradients", "slow.py:build"], cwd=tmp_path, env=environment
    )
    try:
        (marker,) = wait_for(lambda: list(tmp_path.glob("pid*")))
    finally:
        command.kill()
        command.wait()

    def has_ended():
        state = subprocess.run(["ps", "-o", "stat=", "-p", marker.name[3:]], capture_output=True, text=True).stdout
        return state.strip()[:1] in ("", "Z")

    assert wait_for(has_ended)


def wait_for(condition):
    for _ in range(1200):
        if condition():
            break
        time.sleep(0.1)
    return condition()
