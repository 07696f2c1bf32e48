"""Python 2 under `run`, against what Python 2.7 gave with TF 1.15."""

import os
import subprocess
import sys

import pytest

from legacy_grads._python2.detection import reason_for

from .conftest import HERE, assert_agrees, cached, command, needs_host


@needs_host
@pytest.mark.slow
@pytest.mark.parametrize("name", ["batches", "meanings"])
def test_a_script_gives_its_old_numbers(name, tmp_path):
    cached("python2")
    result = command(HERE / f"python2/{name}.py", "result.npz", cwd=tmp_path)
    assert result.returncode == 0 and "taken for Python 2" in result.stderr, result.stderr
    assert_agrees(tmp_path / "result.npz", HERE / f"python2/expected/{name}.npz")
    assert not (HERE / "python2/shelf/__pycache__").exists()


@pytest.mark.parametrize(
    ("code", "is_python2"),
    [
        ("print 'a'", True),
        ("try:\n    pass\nexcept OSError, error:\n    pass", True),
        ("import old", True),
        ("import cPickle", True),
        ("def main():\n    for i in xrange(3):\n        pass\nif __name__ == '__main__':\n    main()", True),
        ("for pair in {}.iteritems():\n    pass", True),
        ("print(1 / 2)", False),
        ("print(1 / 2", False),
        ("import old\nprint(f'{old}')", False),
        ("import sys\nif sys.version_info < (3,):\n    import old\n    text = unicode", False),
        ("try:\n    import cPickle\nexcept ImportError:\n    import pickle", False),
        ("from six.moves import xrange\nxrange(3)", False),
        ("import six\nsix.iteritems({})", False),
        ("def never_called():\n    return xrange(3)", False),
        ("from compat import *\nxrange(3)", False),
    ],
)
def test_only_what_python_3_cannot_run_is_taken_for_python_2(code, is_python2, tmp_path):
    (tmp_path / "old.py").write_text("print 'a'\n")
    (tmp_path / "main.py").write_text(f"{code}\n")
    assert (reason_for(str(tmp_path / "main.py")) is not None) == is_python2


@needs_host
@pytest.mark.slow
@pytest.mark.parametrize(
    ("flag", "code", "status", "words"),
    [
        ("--python2", "print(7 / 2 * 10)", 0, "30\n"),
        ("--python3", "print 'a'", 1, "SyntaxError"),
        ("--python2", "x = 1\n\nprint 1 / (x - 1)", 1, 'main.py", line 3'),
        ("--python2", "x = 1\nsquares = [x * x for x in (2, 3)]\nprint x", 2, "main.py:3 reads x"),
        ("--python2", "x = [x for x in (2, 3)]\nprint x", 0, "[2, 3]"),
    ],
)
def test_the_flags_and_what_is_refused(flag, code, status, words, tmp_path):
    cached("python2")
    (tmp_path / "main.py").write_text(f"{code}\n")
    result = command(flag, tmp_path / "main.py")
    assert result.returncode == status and words in result.stdout + result.stderr


@pytest.mark.slow
def test_the_parser_is_downloaded_into_an_empty_cache(tmp_path):
    cached("python2")  # or there is no index
    code = "from legacy_grads._run.script import *; run_command('print 7 / 2', [], python2_for('', True, True)[0])"
    variables = {**os.environ, "LEGACY_GRADS_CACHE": str(tmp_path)}
    result = subprocess.run([sys.executable, "-c", code], env=variables, capture_output=True, text=True)
    assert result.stdout == "3\n", result.stderr
