"""A write keeps modes, owners and links, is whole or nothing, and replaces only what we wrote."""

import io
import os
import pickle
import resource
import shutil
import signal
import stat
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import legacy_grads as lg
from legacy_grads._values import files, writing
from legacy_grads.cli import main

from ..conftest import ROOT

OLD_CODE = "from keras import backend as K\ngrads = K.gradients(a, b)\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def old():
    Path("old").write_bytes(b"what was there")
    return Path("old")


@pytest.fixture(params=["gradients", "history"])
def result(request):
    return lg.load(ROOT / f"tests/data/{request.param}_v1.npz")


def write(path, content=b"new"):
    with writing.written_whole(path) as file:
        file.write(content)


def mode_of(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def status_of(*arguments):
    with pytest.raises(SystemExit) as caught:
        main(arguments)
    return caught.value.code


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666, 0o755])
@pytest.mark.parametrize("is_linked", [False, True])
def test_the_mode_stays_and_the_temporary_file_is_no_wider(old, mode, is_linked):
    old.chmod(mode)
    if is_linked:
        os.link(old, "other")
    with writing.written_whole(old) as file:
        assert mode_of(file.name) & ~mode == 0
        file.write(b"new")
    assert (old.read_bytes(), mode_of(old)) == (b"new", mode)


def test_a_new_file_follows_the_umask_and_may_have_the_longest_name():
    write("n" * 255)
    assert mode_of("n" * 255) == 0o644


def test_the_owner_stays(old):
    owner = (1234, 4321) if os.getuid() == 0 else (os.getuid(), max([os.getgid(), *os.getgroups()]))
    os.chown(old, *owner)
    write(old)
    assert (old.stat().st_uid, old.stat().st_gid, old.read_bytes()) == (*owner, b"new")


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_link_stays(old, link):
    link(old, "link")
    write("link")
    assert old.read_bytes() == b"new" and old.samefile("link") and os.path.islink("link") == (link is os.symlink)
    assert sorted(os.listdir()) == ["link", "old"]


def test_a_link_to_nothing_gets_its_target():
    os.symlink("target", "link")
    write("link")
    assert os.path.islink("link") and Path("target").read_bytes() == b"new"


@pytest.mark.parametrize("name", ["", ".", "new/", "missing/file", "loop", "old/file"])
def test_a_path_that_cannot_be_a_file_is_refused(old, name):
    os.symlink("loop", "loop")
    with pytest.raises(lg.errors.FileError, match="Cannot write"):
        write(name)
    assert sorted(os.listdir()) == ["loop", "old"] and os.path.islink("loop")


def test_a_read_only_file_is_written_by_root_alone(old):
    old.chmod(0o444)
    if os.getuid() == 0:
        write(old)
    else:
        with pytest.raises(lg.errors.FileError, match="read-only"):
            write(old)
    assert (mode_of(old), old.read_bytes() == b"new") == (0o444, os.getuid() == 0)


@pytest.mark.parametrize("is_linked", [False, True])
def test_a_failed_write_leaves_the_old_file(old, is_linked):
    if is_linked:
        os.link(old, "other")
    with pytest.raises(KeyboardInterrupt), writing.written_whole(old) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [each.read_bytes() for each in Path().iterdir()] == [b"what was there"] * (1 + is_linked)


def test_a_write_in_place_that_runs_out_of_room_is_undone(old):
    os.link(old, "other")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    try:
        with pytest.raises(lg.errors.FileError, match="too large"), writing.written_whole(old) as file:
            file.write(bytes(1000))
            file.flush()
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert old.read_bytes() == b"what was there"


def test_a_pipe_stays_a_pipe():
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write("pipe")
        assert reader.read() == b"new" and Path("pipe").is_fifo()


def test_standard_output_keeps_what_is_printed_around_the_write(capfd):
    os.symlink("/dev/stdout", "link")
    os.write(1, b"before ")
    write("link")
    os.write(1, b" after")
    assert capfd.readouterr().out == "before new after"


def archive_with(member):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(member, "{}")
    return content.getvalue()


PROTECTED = {
    "renamed_h5.npz": b"\x89HDF\r\n\x1a\n...",
    "renamed_keras.npz": archive_with("config.json"),
    "model/saved_model.pb": b"\x08\x01",
    "model/variables/variables.data-00000-of-00001": b"\x00",
    "model/variables/variables.index": b"\x00",
    "model/assets/words.txt": b"word",
    "model.json": b'{"class_name": "Sequential"}',
    "model.pickle": pickle.dumps([], 2),
    "data.npz": archive_with("x.npy"),
    "x.npy": b"\x93NUMPY",
    "spec.py": b"def build(): ...",
    "houses.csv": b"rooms,price\n3,100\n",
    "notes": b"notes",
    "cut_short.npz": b"PK\x03\x04 and cut short",
    "index.html": b'<!doctype html>\n<html lang="en"><head><title>Mine</title>',
    "pytest.xml": b'<?xml version="1.0"?><testsuites name="pytest tests"><testsuite name="pytest">',
}


@pytest.fixture
def protected():
    for name, content in PROTECTED.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content)
    yield
    assert {name: Path(name).read_bytes() for name in PROTECTED} == PROTECTED


@pytest.mark.parametrize("name", PROTECTED)
def test_models_data_and_code_are_not_replaced(protected, result, name):
    os.symlink(name, "link")
    for path in (name, "link"):
        with pytest.raises(lg.errors.FileError, match="that would replace"):
            result.save(path)


@pytest.mark.parametrize("before", [0, 100, None])
def test_empty_files_and_earlier_output_are_replaced_even_if_cut_short(result, before):
    Path("out.npz").write_bytes((ROOT / "tests/data/snapshot_v1.npz").read_bytes()[:before])
    Path("out.h5").touch()
    for name in ("out.npz", "out.h5") * 2:
        result.save(name)
        assert zipfile.is_zipfile(name)


@pytest.mark.parametrize(
    "line",
    [
        "record spec.py:build same_as_spec",
        "record spec:build spec.py",
        "record spec.py:build ours.npz --data ours.npz",
        "record model model/saved_model.pb",
        "gradients spec.py:build --out same_as_spec",
        "gradients spec.py:build --out renamed_h5.npz",
        "gradients model --custom-objects spec.py --out same_as_spec",
        "parity spec.py:build --data data.npz --html data.npz",
        "parity model --new-model spec.py:build --html same_as_spec",
        "verify spec.py:build ours.npz --html ./ours.npz",
        "record spec.py houses.csv",
        "parity spec.py:build --html ours.npz",
        "parity spec.py:build --html index.html",
        "parity spec.py:build --junit pytest.xml",
    ],
)
def test_a_command_refuses_before_it_starts(protected, line, capsys):
    os.link("spec.py", "same_as_spec")
    shutil.copy(ROOT / "tests/data/snapshot_v1.npz", "ours.npz")
    assert status_of(*line.split()) == 2
    assert "that would replace" in capsys.readouterr().err


def test_migrate_keeps_modes_and_links():
    pytest.importorskip("libcst")
    Path("script.py").write_text(OLD_CODE)
    os.chmod("script.py", 0o700)
    os.link("script.py", "hard.py")
    os.symlink("script.py", "soft.py")
    status_of("migrate", "soft.py", "--write")
    assert "legacy_grads" in Path("hard.py").read_text() and os.path.islink("soft.py") and mode_of("script.py") == 0o700


@pytest.mark.parametrize("names", [0, 1, 2])
def test_a_file_with_training_data_is_for_its_owner_alone(names):
    shutil.copy(ROOT / "tests/data/snapshot_v1.npz", "earlier.npz")
    os.chmod("earlier.npz", 0o644)
    if names:
        (os.link if names == 2 else os.rename)("earlier.npz", "run.npz")
    with files.stored_in_parts("run.npz", {"format": "legacy-grads training", "version": 1}):
        assert [mode_of(path) for path in Path().glob(".*.partial")] == [0o600]
    files.write_stored("snapshot.npz", {"format": "legacy-grads snapshot", "version": 1}, {})
    assert mode_of("run.npz") == mode_of("snapshot.npz") == 0o600


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_partial_file(number):
    Path("out").write_text("old")
    code = (
        "import os, signal, time; from legacy_grads._values.writing import written_whole\n"
        f"signal.signal({number:d}, signal.SIG_DFL)\n"
        f"with written_whole('out') as file: file.write(b'new'); os.kill(os.getpid(), {number:d}); time.sleep(60)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == -number
    assert os.listdir() == ["out"] and Path("out").read_text() == "old"
