import re
import shutil
import subprocess
import sys

import pytest

from ..across.conftest import side
from .test_guide import GUIDE, PAGES


@pytest.mark.slow
def test_the_commands_print_what_the_page_shows(run_on, tmp_path):
    script = tmp_path / "reviews.py"
    shutil.copy(GUIDE / "walkthrough/reviews.py", script)

    def printed_on(stack):
        return run_on(stack, script).with_name("output.txt").read_text().splitlines()[-1]

    before = printed_on("tf1.15")
    steps = re.findall(r"```console\n\$ legacy-grads (.*?)\n(.*?)```", PAGES["walkthrough"], re.DOTALL)
    assert [command.split()[0] for command, _ in steps] == ["record", "scan", "migrate", "verify"]
    for command, shown in steps:
        words = command.split()
        words[-1] = side(words[-1]) if "--on" in words else words[-1]
        line = [sys.executable, "-m", "legacy_grads", *words]
        done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == (words[0] == "scan"), done.stdout + done.stderr
        assert [each for each in shown.splitlines() if each not in done.stdout] == []
    assert printed_on("latest") == before and before.startswith("[[0.005 ")
