"""Runs the Python examples in the README and the docs. tests/across/test_tutorials.py types their commands."""

import re
import subprocess
import sys

import pytest

from legacy_grads._values.stacks import EVERY_STACK

from ..across.test_tutorials import assert_holds
from ..conftest import ROOT
from . import api_examples
from .conftest import needs_both

PAGES = {path.name: path.read_text("utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
FIXES = "changes.md"  # its code is excerpts, which the tests of each cause apply


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    return tmp_path


@pytest.mark.newest
@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if blocks(text, "python") and name != FIXES])
@pytest.mark.slow
def test_python_examples(page, folder):
    code = "\n".join(blocks(PAGES[page], "python"))
    (folder / "test_page.py").write_text(code)
    how = ["-m", "pytest", "--update-gradients", "-k", "not eager"] if "def test_" in code else []
    result = subprocess.run([sys.executable, *how, "test_page.py"], cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    assert_holds(result.stdout, "".join(blocks(PAGES[page], 'text title="output"')))


@needs_both
@pytest.mark.parametrize("is_set_up", [True, False], ids=["after the set-up", "in a new process"])
@pytest.mark.slow
def test_the_examples_of_the_api(is_set_up):
    names = [name for name in api_examples.EXAMPLES if (name != api_examples.WITHOUT_SET_UP) == is_set_up]
    result = subprocess.run([sys.executable, api_examples.__file__, *names], capture_output=True, text=True)
    assert names and result.returncode == 0, result.stdout[-6000:] + result.stderr[-1000:]


def test_the_list_of_stacks_follows_the_table():
    for stack in EVERY_STACK.values():
        assert (
            f"| `{stack.name}` | {stack.python} | `{' '.join(stack.packages)}` | {stack.keras} |" in PAGES["sides.md"]
        )
