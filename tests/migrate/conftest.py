"""These tests run scripts on other stacks. nox runs them in a Python that has no TensorFlow."""

import contextlib
import json
import subprocess
from pathlib import Path

import pytest

from ..across.conftest import python_of
from ..run.conftest import ENVIRONMENT

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def run_on(tmp_path_factory):
    """Runs a script on a stack, in a new folder or the given one. It returns the path of the script's result."""
    servers = {}

    def run(stack, script, folder=None):
        if stack not in servers:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            command = [python_of(stack), HERE / "forks.py"]
            servers[stack] = closing.enter_context(subprocess.Popen(command, env=ENVIRONMENT, **pipes))
        folder = folder or tmp_path_factory.mktemp(Path(script).stem)
        print(json.dumps([str(script), str(folder)]), file=servers[stack].stdin, flush=True)
        status = servers[stack].stdout.readline().strip()
        assert status == "0", (folder / "output.txt").read_text()[-3000:]
        return folder / "result.npz"

    with contextlib.ExitStack() as closing:
        yield run
