import contextlib
import os
from pathlib import Path

import pytest

from ..across.conftest import python_of
from ..forks import ForkServer

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def run_on(tmp_path_factory):
    """Runs a script on a stack, in a new folder or the given one. It returns the path of the script's result."""
    servers = {}

    def run(stack, script, folder=None):
        if stack not in servers:
            environment = {**os.environ, "TF_USE_LEGACY_KERAS": "1"} if stack == "latest-keras2" else None
            servers[stack] = closing.enter_context(ForkServer(python_of(stack), environment=environment))
        folder = folder or tmp_path_factory.mktemp(Path(script).stem)
        assert servers[stack].run(script, folder) == 0, (folder / "output.txt").read_text()[-3000:]
        return folder / "result.npz"

    with contextlib.ExitStack() as closing:
        yield run
