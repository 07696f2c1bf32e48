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


@pytest.mark.parametrize(
    "script",  # other tests compare the results of a migrated graph and of after.py
    [
        pytest.param("graph.py", marks=pytest.mark.thorough),
        pytest.param("eager.py", marks=pytest.mark.slow),
        pytest.param("after.py", marks=pytest.mark.thorough),
    ],
)
def test_a_step_from_a_graph_to_a_loop_is_proved_as_its_page_shows(script, tmp_path):
    folder = shutil.copytree(GUIDE / "raw_graphs", tmp_path / "page")
    shutil.copy(tmp_path / "page/before.py", tmp_path / "page/graph.py")
    steps = re.findall(r"^\$ legacy-grads (.*)\n((?:[^$`].*\n)*)", PAGES["raw_graphs"], re.MULTILINE)
    assert [command.split()[0] for command, _ in steps] == ["migrate", "parity", "parity", "parity"]
    for command, shown in (step for step in steps if script in step[0].split()):
        words = command.split()
        words = [side(word) if before in ("--old", "--new") else word for before, word in zip(["", *words], words)]
        line = [sys.executable, "-m", "legacy_grads", *words]
        done = subprocess.run(line, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        assert [each for each in shown.splitlines() if each not in done.stdout] == []
