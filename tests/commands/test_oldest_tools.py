"""An old stack has the click, rich and pytest of its time, and installing legacy-grads leaves them there."""

import os
import pty
import subprocess
import sys

import pytest

import legacy_grads as lg

from ..conftest import ROOT
from .conftest import SPECS, assert_refused, run

pytestmark = pytest.mark.slow
OLDEST = ("click==7.0", "rich==10.0.0", "commonmark", "colorama", "pytest==6.2.5", "py", "toml", "attrs")
BAR = """
from legacy_grads._engine.progress import ProgressBar
from legacy_grads.cli import _options, _stack
for total in (8, None):
    bar = ProgressBar()
    bar.show(3, total, "rows")
    bar.close()
with _options.progress(False) as progress:
    progress("Taking the gradients")
with _stack._display() as show:
    show("Installing", "")
"""
TESTS = """
import numpy as np
import pytest
import legacy_grads as lg

@pytest.fixture(scope="module")
def mode():
    return lg.detect().mode

def test_plain():
    assert pytest.__version__ == "6.2.5"

@pytest.mark.both_modes
def test_in_each_mode(gradient_snapshot, mode, request):
    assert mode in request.node.name
    gradient_snapshot(lg.Gradients({"w": np.ones(2)}, target=1.0, runtime=lg.detect()))
"""


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    if sys.version_info >= (3, 12):
        pytest.skip("pytest 6 is older than this Python")
    folder = tmp_path_factory.mktemp("oldest")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", folder]
    subprocess.run([*pip, *OLDEST], check=True)
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    path = os.pathsep.join(map(str, (folder, ROOT)))
    return {**variables, "PYTHONPATH": path, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "TERM": "xterm"}


def test_the_commands(environment):
    assert run("--version", env=environment).stdout == f"legacy-grads, version {lg.__version__}\n"
    for command in ("gradients", "parity", "record", "verify", "run", "scan", "migrate", "stack", "doctor"):
        assert run(command, "--help", env=environment).stdout.startswith(f"Usage: legacy-grads {command}")
    assert "tf1.15" in run("stack", "list", env=environment).stdout
    assert_refused(run("parity", "missing.h5", env=environment), "no file 'missing.h5'")
    result = run("parity", f"{SPECS}:linear", "missing.h5", "--", env=environment)
    assert result.stdout.endswith("FAILED: 1 OK, 1 could not run.\n"), result.stdout + result.stderr


def test_progress_on_a_terminal(environment):
    ours, theirs = pty.openpty()
    status = subprocess.run([sys.executable, "-c", BAR], stderr=theirs, env=environment).returncode
    shown = os.read(ours, 2**16).decode()
    os.close(ours)
    os.close(theirs)
    assert status == 0 and all(text in shown for text in ("3/8 rows", "3/? rows", "Installing")), shown


def test_the_plugin(environment, tmp_path):
    (tmp_path / "test_model.py").write_text(TESTS)
    command = [sys.executable, "-m", "pytest", "-p", "legacy_grads.pytest_plugin", "--update-gradients"]
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 0 and " 3 passed" in result.stdout, result.stdout + result.stderr
    assert len(list(tmp_path.glob("__gradients__/test_model/*.npz"))) == 2
