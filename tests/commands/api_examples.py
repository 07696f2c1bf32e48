"""Runs the examples of docs/api.md, each in an empty folder and after the page's set-up. It prints those that fail."""

import doctest
import os
import re
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
INTRODUCTION, *ENTRIES = (ROOT / "docs/api.md").read_text("utf-8").split("\n### ")
WITHOUT_SET_UP = "lg.enable_legacy"


def examples_in(text):
    return "".join(re.findall(r"```pycon\n(.*?)```", text, re.DOTALL))


EXAMPLES = {entry.split("`")[1]: examples_in(entry) for entry in ENTRIES}


def passes(name):
    set_up = "" if name == WITHOUT_SET_UP else examples_in(INTRODUCTION)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.symlink(ROOT / "examples", "examples")
        test = doctest.DocTestParser().get_doctest(set_up + EXAMPLES[name], {"__name__": "example"}, name, None, 0)
        result = doctest.DocTestRunner(verbose=False).run(test)
        os.chdir(ROOT)
    return result.attempted and not result.failed


if __name__ == "__main__":
    sys.exit(", ".join(name for name in sys.argv[1:] if not passes(name)) or 0)
