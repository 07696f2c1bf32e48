import contextlib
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
            servers[stack] = closing.enter_context(ForkServer(python_of(stack)))
        folder = folder or tmp_path_factory.mktemp(Path(script).stem)
        assert servers[stack].run(script, folder) == 0, (folder / "output.txt").read_text()[-3000:]
        return folder / "result.npz"

    with contextlib.ExitStack() as closing:
        yield run
