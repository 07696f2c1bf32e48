"""Follows the README, the guides and the tutorials: saves the files, makes the edits, types the commands."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from legacy_grads._worker import environments

from ..conftest import ROOT
from .conftest import python_of

BLOCK = re.compile(r'^```(console|python|diff)(?: title="(.*)")?\n((?s:.*?))^```$', re.MULTILINE)
TEXTS = {path: path.read_text("utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]}
# tests/ports follows those that need PyTorch.
PAGES = [path for path, text in TEXTS.items() if "```console" in text and not re.search(r"(?m)^\$ .* torch\b", text)]
FAILURES = ("DIFFERENT", "ValueError", "findings in")


def edit(path, diff):
    old, new = ("".join(line[1:] + "\n" for line in diff.splitlines() if line[:1] != other) for other in "+-")
    assert path.read_text().count(old) == 1
    path.write_text(path.read_text().replace(old, new))


def assert_holds(printed, shown):
    """Each shown line was printed. Spaces do not count, and `...` stands for anything."""
    printed = " ".join(printed.split())
    for line in shown.splitlines():
        assert re.search(".*".join(map(re.escape, " ".join(line.split()).split("..."))), printed), (line, printed)


def assert_shows(command, shown, folder, programs):
    environment = {**os.environ, "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(command, shell=True, cwd=folder, env=environment, capture_output=True, text=True)
    printed = done.stdout + done.stderr
    assert_holds(printed, shown)
    assert done.returncode == any(word in shown for word in FAILURES), printed


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_shows_what_happens(page, tmp_path):
    text, folder = TEXTS[page], tmp_path / "checkout"
    if "stack create tf1.15" in text and not environments.built_version("tf1.15"):
        pytest.skip("needs the stack tf1.15: legacy-grads stack create tf1.15")
    follow(text, folder, Path(python_of("latest-keras2")).parent)


def follow(text, folder, programs, typed=str):
    """`typed` gives what to type for a command."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    assert "```console" in text
    for language, name, block in BLOCK.findall(text):
        if language == "diff":
            edit(folder / name, block)
        elif name:
            with open(folder / name, "a") as file:
                file.write(block)
        for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", block, re.MULTILINE):
            if command.startswith("cd "):
                folder /= command[3:]
            else:
                assert_shows(typed(command), shown, folder, programs)
