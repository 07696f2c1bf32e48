import subprocess
import sys

import pytest

from .. import flavours
from ..conftest import ROOT

SPECS = "tests/commands/specs.py"
HAS_BOTH = flavours.installed() == ["tf_keras", "keras3"]


def needs_both(test):
    return pytest.mark.newest(pytest.mark.skipif(not HAS_BOTH, reason="needs Keras 2 and Keras 3 side by side")(test))


def run(*arguments, python=(sys.executable,), **options):
    command = [*python, "-m", "legacy_grads", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **{"cwd": ROOT, **options})


def assert_refused(result, message):
    assert (result.returncode, result.stdout) == (2, ""), result.stdout + result.stderr
    assert result.stderr.startswith("Error: ") and "Traceback" not in result.stderr, result.stderr
    assert message in result.stderr


@pytest.fixture(autouse=True)
def in_root(monkeypatch):
    monkeypatch.chdir(ROOT)
