"""No command ends in a traceback, and scan names what it could not read."""

import json
import os
import subprocess
import sys

import pytest

from legacy_grads._migrate import sources
from legacy_grads.cli import main

from ..conftest import ROOT

OLD_CODE = "from keras import backend as K\ngrads = K.gradients(a, b)\n"
AS_A_USER = "import os, legacy_grads.cli as c, legacy_grads._migrate.scan; os.getuid() or os.setuid(65534); c.main()"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)


def run(*arguments, start=("-m", "legacy_grads"), **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run([sys.executable, *start, *arguments], errors="replace", **pipes)


def status_of(*arguments):
    with pytest.raises(SystemExit) as caught:
        main(arguments)
    return caught.value.code


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize("line", ["--help", "stack list"])
def test_a_closed_pipe_is_not_a_difference(line, closed_pipe):
    done = run(*line.split(), stdout=closed_pipe)
    assert (done.returncode, done.stderr) == (2, "Error: Cannot write to standard output: Broken pipe.\n")


def test_the_exit_status_holds_when_nothing_can_be_printed(closed_pipe):
    assert run("--help", stdout=closed_pipe, stderr=closed_pipe).returncode == 2


@pytest.mark.parametrize("error", [KeyError("odd"), EOFError("odd"), OSError("odd")])
def test_an_unforeseen_error_is_one_message(error, monkeypatch, capsys):
    def fail(paths):
        raise error

    monkeypatch.setattr(sources, "files_in", fail)
    assert status_of("scan", ".") == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert message.startswith("Error: ") and "odd" in message


def test_names_that_the_output_cannot_encode(tmp_path):
    pytest.importorskip("libcst")
    for name in ("模型.py", os.fsdecode(b"caf\xe9.py")):
        (tmp_path / name).write_text(OLD_CODE + "K.no_such_function()\n")
    done = run("migrate", ".", "--write", env={**os.environ, "PYTHONIOENCODING": "cp1252"})
    assert (done.returncode, done.stderr) == (1, "") and "Rewrote 2 of 2" in done.stdout


def test_a_folder_that_cannot_be_entered_is_a_finding(tmp_path):
    tmp_path.chmod(0o755)
    (tmp_path / "private").mkdir(0)
    done = run("scan", ".", start=("-c", AS_A_USER))
    (tmp_path / "private").rmdir()
    assert (done.returncode, done.stderr) == (1, "") and "private:1:1: unreadable" in done.stdout


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("loop.py", None),
        ("hex.py", "# coding: hex\n"),
        ("deep.py", "-" * 100_000 + "1"),
        *(("cells.ipynb", json.dumps({"cells": [cell]})) for cell in (None, {"source": None}, {"source": [1]})),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_file_that_cannot_be_read_is_a_finding(name, text, tmp_path, capsys):
    if text is None:
        os.symlink(name, name)
    else:
        (tmp_path / name).write_text(text)
    assert status_of("scan", ".") == 1
    assert f"{name}:1:1: unreadable" in capsys.readouterr().out


@pytest.mark.parametrize(
    "metadata", [None, {"kernelspec": None}, *({"kernelspec": {"language": each}} for each in (None, "", "Python"))]
)
def test_a_notebook_that_names_no_other_language_is_read(metadata, tmp_path, capsys):
    cells = [{"cell_type": "code", "source": OLD_CODE}]
    (tmp_path / "a.ipynb").write_text(json.dumps({"cells": cells, "metadata": metadata}))
    assert status_of("scan", ".") == 1
    assert "backend-import" in capsys.readouterr().out
