import contextlib
import json
import os
import socket
import subprocess
import sys

import pytest

from ..conftest import ROOT

pytestmark = pytest.mark.slow


@pytest.mark.core
@pytest.mark.skipif(sys.version_info < (3, 9), reason="the strategy is experimental on tf1.15 and tf2.2")
def test_two_workers_on_loopback_share_the_rows(tmp_path):
    with socket.socket() as one, socket.socket() as other:
        for each in (one, other):
            each.bind(("127.0.0.1", 0))
        cluster = {"worker": [f"127.0.0.1:{each.getsockname()[1]}" for each in (one, other)]}
    with contextlib.ExitStack() as stack:
        workers = []
        for index in range(2):
            config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
            variables = {**os.environ, "TF_CONFIG": config, "no_proxy": "127.0.0.1"}
            log = stack.enter_context(open(tmp_path / str(index), "w"))
            command = [sys.executable, "-m", "tests.commands.two_workers"]
            workers.append(
                subprocess.Popen(command, cwd=ROOT, env=variables, stdout=subprocess.PIPE, stderr=log, text=True)
            )
            stack.callback(workers[-1].kill)
        for index, worker in enumerate(workers):
            with contextlib.suppress(subprocess.TimeoutExpired):
                worker.wait(120)
            assert worker.returncode == 0, (tmp_path / str(index)).read_text()[-3000:]
            assert worker.stdout.read() == "[1.0, 1.0, 1.0, 2.0, 2.0]\n"
