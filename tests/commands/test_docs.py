"""Runs the examples in the README and the docs."""

import re
import shlex
import subprocess
import sys

import pytest

from legacy_grads._values.stacks import STACKS

from ..conftest import ROOT
from .conftest import needs_both, run

PAGES = {path.name: path.read_text("utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


COMMANDS = [
    command
    for text in PAGES.values()
    for block in blocks(text, "sh")
    for command in re.findall(r"legacy-grads (.*)", block)
    if command != "doctor"  # it has a test of its own
]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    return tmp_path


@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if blocks(text, "python")])
def test_python_examples(page, folder):
    code = "\n".join(blocks(PAGES[page], "python"))
    result = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-3000:]


@needs_both
@pytest.mark.parametrize("command", COMMANDS)
def test_commands(command, folder):
    result = run(*shlex.split(command), cwd=folder)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    assert "conv/output  (8, 14, 14, 8)" in result.stdout or re.search('OK: all|"ok": true', result.stdout)


def test_the_stacks_page_follows_the_table():
    for stack in STACKS:
        assert (
            f"| `{stack.name}` | {stack.python} | `{' '.join(stack.packages)}` | {stack.keras} |" in PAGES["stacks.md"]
        )
