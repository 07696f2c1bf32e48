"""Runs the examples in the docstrings, each in an empty folder and after the set-up. It prints those that fail."""

import ast
import doctest
import os
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WITHOUT_SET_UP = "_run/enable.py:enable_legacy"


def docstrings_with_examples():
    """By the file and the name of what they describe."""
    package = ROOT / "legacy_grads"
    for path in sorted(package.rglob("*.py")):
        source = path.read_text("utf-8")
        if ">>> " not in source:
            continue
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, (ast.Module, ast.ClassDef, ast.FunctionDef)):
                text = ast.get_docstring(node) or ""
                if ">>> " in text:
                    yield f"{path.relative_to(package).as_posix()}:{getattr(node, 'name', '')}", text


EXAMPLES = dict(docstrings_with_examples())
SET_UP = EXAMPLES.pop("__init__.py:")


def passes(name):
    text = EXAMPLES[name] if name == WITHOUT_SET_UP else f"{SET_UP}\n\n{EXAMPLES[name]}"
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.symlink(ROOT / "examples", "examples")
        test = doctest.DocTestParser().get_doctest(text, {"__name__": "example"}, name, None, 0)
        result = doctest.DocTestRunner(verbose=False).run(test)
        os.chdir(ROOT)
    return result.attempted and not result.failed


if __name__ == "__main__":
    sys.exit(", ".join(name for name in sys.argv[1:] if not passes(name)) or 0)
