"""Tests that cannot share a process with the others, each group in a second pytest."""

import os
import subprocess
import sys

import pytest

from .. import flavours
from ..conftest import ROOT


def run_pytest(*arguments, **options):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=environment, **options)


def assert_passed(result):
    if result.returncode != 0 or " passed" not in result.stdout:
        pytest.fail(result.stdout + result.stderr, pytrace=False)


def test_the_backend(pytestconfig):
    """To debug one of these tests, name it: `pytest tests/backend/test_gradients.py --pdb`."""
    options = [
        f"{name}={pytestconfig.getoption(name)}" for name in ("--keras", "--mode") if pytestconfig.getoption(name)
    ]
    options += [flag for flag in ("--slow", "--thorough") if pytestconfig.getoption(flag)]
    assert_passed(run_pytest(*pytestconfig.backend_tests, *options))


@pytest.mark.skipif("tf_keras" not in flavours.installed(), reason="needs tf-keras")
def test_the_engine_in_graph_mode_on_keras2():
    assert_passed(run_pytest("tests/engine", "-m", "core", "--keras", "tf_keras", "--mode", "graph", cwd=ROOT))


def test_a_leak_of_the_backends_patches_fails_the_other_tests(tmp_path):
    (tmp_path / "leak.py").write_text("import legacy_grads.backend\n")
    result = run_pytest("-p", "leak", ROOT / "tests/engine/test_snapshots.py", cwd=tmp_path)
    assert result.returncode == 1 and "has patched Keras" in result.stdout and " passed" not in result.stdout
