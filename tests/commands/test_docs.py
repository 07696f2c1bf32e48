"""Runs the examples in the README and the docs."""

import re
import shlex
import subprocess
import sys

import pytest

from legacy_grads._values.stacks import EVERY_STACK

from ..conftest import ROOT
from . import api_examples
from .conftest import needs_both, run

PAGES = {path.name: path.read_text("utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


SCRIPTS = [re.findall(r"legacy-grads (.*)", block) for text in PAGES.values() for block in blocks(text, "sh")]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    return tmp_path


@pytest.mark.newest
@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if blocks(text, "python")])
@pytest.mark.slow
def test_python_examples(page, folder):
    code = "\n".join(blocks(PAGES[page], "python"))
    (folder / "test_page.py").write_text(code)
    how = ["-m", "pytest", "--update-gradients", "-k", "not eager"] if "def test_" in code else []
    result = subprocess.run([sys.executable, *how, "test_page.py"], cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]


@needs_both
@pytest.mark.parametrize("script", filter(None, SCRIPTS), ids=lambda script: script[0])
@pytest.mark.slow
def test_commands(script, folder):
    for command in (each for each in script if each != "doctor"):  # it has a test of its own
        result = run(*shlex.split(command), cwd=folder)
        if command.startswith("run "):  # it passes on TensorFlow's log, as python does
            assert (result.returncode, result.stdout) == (0, "saliency: [[ 0.1118  0.1389  0.0282 -0.0521]]\n")
            continue
        assert (result.returncode, result.stderr) == (0, ""), result.stdout
        assert re.search(r'conv/output  \(8, 14, 14, 8\)|OK: all|"ok": true|Recorded in|latest-keras2 ', result.stdout)


@needs_both
@pytest.mark.parametrize("is_set_up", [True, False], ids=["after the set-up", "in a new process"])
@pytest.mark.slow
def test_the_examples_of_the_api(is_set_up):
    names = [name for name in api_examples.EXAMPLES if (name != api_examples.WITHOUT_SET_UP) == is_set_up]
    result = subprocess.run([sys.executable, api_examples.__file__, *names], capture_output=True, text=True)
    assert names and result.returncode == 0, result.stdout[-6000:] + result.stderr[-1000:]


def test_the_stacks_page_follows_the_table():
    for stack in EVERY_STACK.values():
        assert (
            f"| `{stack.name}` | {stack.python} | `{' '.join(stack.packages)}` | {stack.keras} |" in PAGES["stacks.md"]
        )
