"""`migrate --undo` gives back every byte, and loses no later edit."""

import os
import shutil
from pathlib import Path

import pytest

from legacy_grads._migrate.undo import FOLDER

from ..conftest import ROOT
from .test_writing import status_of

pytest.importorskip("libcst")

OLD = b"# -*- coding: latin-1 -*-\r\n# caf\xe9\r\nfrom keras import backend as K\r\ngrads = K.gradients(a, b)\r\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "my project/lib").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "my project")
    for name in ("train.py", "lib/net.py"):
        Path(name).write_bytes(OLD)


def contents():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_it_says_how_and_leaves_nothing_behind_also_in_a_moved_project(capsys):
    before = contents()
    os.chdir("..")
    status_of("migrate", "my project", "--write")
    assert "legacy-grads migrate --undo 'my project'" in capsys.readouterr().out
    os.rename("my project", "moved")
    os.chdir("moved")
    assert OLD not in (Path("train.py").read_bytes(), Path("lib/net.py").read_bytes())
    assert status_of("migrate", "--undo", ".") == 0
    assert contents() == before and not os.path.exists(FOLDER)
    assert status_of("migrate", "--undo", ".") == 2 and "nothing to undo" in capsys.readouterr().err


def test_a_dry_run_and_a_run_with_nothing_to_rewrite_keep_nothing():
    status_of("migrate", ".")
    assert not os.path.exists(FOLDER)
    for _ in range(2):
        status_of("migrate", ".", "--write")
    assert sorted(os.listdir(FOLDER)) == [".gitignore", "1.zip"]


def test_one_file_at_a_time():
    status_of("migrate", ".", "--write")
    status_of("migrate", "--undo", "lib/net.py")
    assert Path("lib/net.py").read_bytes() == OLD != Path("train.py").read_bytes()
    os.remove("train.py")
    status_of("migrate", "--undo", "train.py")
    assert contents() == {"train.py": OLD, "lib/net.py": OLD}


def test_rewrites_are_taken_back_in_turn_and_edits_are_kept(capsys):
    status_of("migrate", ".", "--write")
    edited = Path("train.py").read_bytes() + b"from keras.layers.core import Dense\r\nDense(1)\r\n"
    Path("train.py").write_bytes(edited)
    Path("train.py.edited").write_bytes(b"mine")
    status_of("migrate", ".", "--write")
    assert Path("train.py").read_bytes() != edited
    status_of("migrate", "--undo", ".")
    assert Path("train.py").read_bytes() == edited and "An earlier --write is left" in capsys.readouterr().out
    status_of("migrate", "--undo", ".")
    assert "now train.py.edited.edited" in capsys.readouterr().out
    assert contents() == {
        "train.py": OLD,
        "lib/net.py": OLD,
        "train.py.edited": b"mine",
        "train.py.edited.edited": edited,
    }


def test_a_file_behind_a_link():
    os.rename("train.py", "../shared.py")
    os.symlink("../shared.py", "train.py")
    status_of("migrate", ".", "--write")
    assert Path("../shared.py").read_bytes() != OLD
    status_of("migrate", "--undo", ".")
    assert Path("../shared.py").read_bytes() == OLD and os.path.islink("train.py")


def test_nothing_is_rewritten_if_the_originals_cannot_be_kept(capsys):
    Path(FOLDER).touch()
    assert status_of("migrate", ".", "--write") == 2 and "nothing was rewritten" in capsys.readouterr().err
    assert Path("train.py").read_bytes() == OLD


def test_version_1_opens():
    os.mkdir(FOLDER)
    shutil.copy(ROOT / "tests/data/undo_v1.zip", f"{FOLDER}/1.zip")
    os.remove("lib/net.py")
    assert status_of("migrate", "--undo", ".") == 0
    assert contents() == {"train.py": OLD, "lib/net.py": OLD}
