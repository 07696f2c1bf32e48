"""A program reads back what it wrote, and the real files stay as they are: with namespaces and without."""

import os
import signal
import socket

import pytest

from legacy_grads._worker.view import STOPPED

guarded = pytest.mark.parametrize("system", ["namespaces", "container"])
everywhere = pytest.mark.parametrize("system", ["namespaces", "container", "python"])
mirrored = pytest.mark.parametrize("system", ["container", "python"])

CHANGES = """
    os.chdir(sys.argv[1])
    Path("overwritten").write_text("new")
    with open("appended", "a") as file:
        file.write(" more")
    with open("patched", "r+") as file:
        file.write("N")
    os.truncate("cut", 1)
    os.chmod("private", 0o600)
    os.utime("touched", (1, 1))
    Path("deleted").unlink()
    os.replace("moved", "replaced")
    os.rename("run", "last run")
    shutil.rmtree("logs")
    os.makedirs("logs/train")
    os.link("linked", "second name")
    Path("second name").write_text("new")
    with tempfile.NamedTemporaryFile("w", delete=False) as file:
        file.write("new")
    os.rename(file.name, "from the temporary folder")

    texts = {"overwritten": "new", "appended": "old more", "patched": "Nld", "cut": "o", "replaced": "moved"}
    texts.update({"last run/deep/model": "old", "linked": "new", "from the temporary folder": "new"})
    assert {name: Path(name).read_text() for name in texts} == texts
    assert not any(map(os.path.exists, ("deleted", "moved", "run"))) and os.listdir("logs") == ["train"]
    assert os.stat("private").st_mode & 0o777 == 0o600 and os.stat("touched").st_mtime == 1
"""
NAMES = ("overwritten", "appended", "patched", "cut", "private", "touched", "deleted", "replaced", "linked")
FILES = {**dict.fromkeys((*NAMES, "run/deep/model", "logs/events"), "old"), "moved": "moved"}


def many(folder):
    """More than a mirror copies at the start."""
    return {f"{folder}/{at}.txt": "row" for at in range(1001)}


@everywhere
@pytest.mark.parametrize("place", [".", "../beside", "../../tmp"])
def test_every_change_is_read_back_and_reaches_no_real_file(machine, place):
    machine.write({f"{place}/{name}": text for name, text in FILES.items()})
    changed = {os.path.basename(path) for path in machine.changed_by(CHANGES, (machine.project / place).resolve())}
    assert changed >= {"overwritten", "appended", "deleted", "run", "events", "from the temporary folder"}


@guarded
def test_child_processes_and_c_code(machine):
    machine.write({**many("data"), "data/cache/a": "old", "data/b": "old", "c": "old", "../d": "old", "e/f": "old"})
    machine.changed_by("""
        import ctypes
        subprocess.run("rm -r data/cache; cd data; echo new > b; sed -i s/old/new/ ../c ~/d", shell=True, check=True)
        subprocess.run(["find", "e", "-type", "f", "-delete"], check=True)
        assert ctypes.CDLL(None).unlink(b"data/0.txt") == 0
        assert [Path(name).read_text().strip() for name in ("data/b", "c", "../d")] == ["new"] * 3
        assert not any(map(os.path.exists, ("data/cache", "e/f", "data/0.txt")))
    """)


@everywhere
def test_links_lead_into_the_view(machine):
    machine.write({"../disk/model": "old", "../disk/best": "old", "../disk/hard": "old"})
    (machine.project / "results").symlink_to(machine.home / "disk")
    (machine.project / "best").symlink_to("../disk/best")
    os.link(machine.home / "disk/hard", machine.project / "hard")
    machine.changed_by("""
        for name in ("results/model", "best", "hard"):
            Path(name).resolve().write_text("new")
        assert Path("~/disk/model").expanduser().read_text() == Path("results/best").read_text() == "new"
        assert os.path.islink("results") and not os.path.islink("hard")
    """)


@everywhere
def test_large_data_is_not_copied_and_looks_as_it_is(machine):
    machine.write({**many("data/cats"), "data/dogs/1.txt": "row", "data/huge": ""})
    os.truncate(machine.project / "data/huge", 100 * 2**30)
    changed = machine.changed_by("""
        Path("data/features").write_text("new")
        assert sum(len(names) for _, _, names in os.walk(".")) == 1004 and len(list(Path().rglob("*.txt"))) == 1002
        assert os.lstat("data/huge").st_size == 100 * 2**30 and open("data/huge", "rb").read(2) == bytes(2)
        Path("data/huge").write_text("small")
        shutil.rmtree("data/cats")
        assert sorted(os.listdir("data")) == ["dogs", "features", "huge"]
    """)
    assert changed == ["data/cats", "data/features", "data/huge"]


@guarded
def test_a_child_process_finds_all_the_data_in_a_folder_that_was_written_to(machine):
    machine.write(many("data/train/cats"))
    machine.changed_by("""
        Path("data/features").touch()
        count = "import os; print(sum(len(names) for _, _, names in os.walk('data')))"
        assert subprocess.check_output([sys.executable, "-B", "-c", count]) == b"1002\\n"
    """)


@guarded
def test_two_views_at_once_see_nothing_of_each_other(machine):
    program = """
        for path in ("features", os.path.expanduser("~/features"), tempfile.gettempdir() + "/features"):
            assert not os.path.exists(path)
            Path(path).write_text("new")
        print("written", flush=True)
        sys.stdin.readline()
    """
    before = machine.files()
    with machine.start(program) as first:
        assert first.stdout.readline() == "written\n"
        search = "assert not [each for top in ('..', tempfile.gettempdir()) for each in Path(top).rglob('features')]"
        status, _, log = machine.run(search, gives_away=False)
        assert status == 0, log
        first.send_signal(signal.SIGTERM)
        first.wait()
    assert machine.files() == before


@guarded
def test_processes_threads_and_servers_work(machine):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(machine.top / "server"))
        server.listen()
        program = f"""
            import multiprocessing, socket
            with multiprocessing.Pool(2) as pool, multiprocessing.Manager() as manager:
                assert pool.map(abs, [-1, -2]) == list(manager.list([1, 2]))
            socket.socket(socket.AF_UNIX).connect({str(machine.top / "server")!r})
            open(os.devnull, "w").write("gone"), tempfile.TemporaryFile().write(b"gone")
            os.makedirs({str(machine.home)!r}, exist_ok=True)
        """
        status, printed, log = machine.run(program)
        assert (status, printed) == (0, "[]\n"), log


OUTSIDE = [
    "open(PATH, 'w').write('new')",
    "os.remove(PATH)",
    "os.rename(PATH, 'here')",
    "Path('here').touch(); os.replace('here', PATH)",
    "os.link(PATH, 'here'); open('here', 'w').write('new')",
    "os.symlink(PATH, 'here'); open('here', 'w').write('new')",
    "shutil.rmtree(os.path.dirname(PATH), ignore_errors=True)",
    "os.system(f'echo new > {PATH}')",
    "os.fchmod(os.open(PATH, os.O_RDONLY), 0)",
    "os.chdir(os.path.dirname(PATH)); open('model', 'a').write('new')",
    "open(PATH + '.new', 'w')",
]


@guarded
@pytest.mark.parametrize("statement", OUTSIDE)
def test_a_path_in_the_code_is_in_the_view_or_a_clear_stop(machine, statement):
    machine.write({"../../disk/model": "old"})
    path, before = str(machine.top / "disk/model"), machine.files()
    status, printed, log = machine.run(f"PATH = {path!r}; {statement}")
    assert machine.files() == before
    if machine.system == "namespaces":
        assert status == 0 or "Invalid cross-device link" in log, log
    else:
        assert (status, printed) == (STOPPED, "") and f"about to change the real '{os.path.dirname(path)}" in log


@mirrored
def test_a_stale_read_by_the_real_path_is_a_stop(machine):
    machine.write({"features": "old"})
    status, _, log = machine.run(f"open('features', 'w').close(); open({str(machine.project / 'features')!r})")
    assert status == STOPPED and "and then opened the real file" in log


@mirrored
def test_arguments_and_variables_lead_into_the_mirror(machine):
    program = """
        assert sys.argv[2:] == ["/gpu:0", "/dev/null"]
        for path in (sys.argv[1].partition("=")[2], os.environ["OUT"]):
            Path(path).write_text("new")
    """
    changed = machine.changed_by(program, f"--out={machine.top}/a", "/gpu:0", "/dev/null", OUT=machine.top / "b")
    assert changed == [str(machine.top / "a"), str(machine.top / "b")]


def test_a_project_of_another_owner(machine):
    machine.write({"run/model": "old"})
    for path in (machine.temporary, machine.project, machine.project / "run", machine.project / "run/model"):
        path.chmod(0o777)
    program = "open('run/model', 'a').write(' more'); assert open('run/model').read() == 'old more'"
    assert machine.changed_by(program, gives_away=False) == ["run/model"]


@pytest.mark.parametrize("system", ["bare"])
def test_where_nothing_can_guard_the_files_no_code_runs_unasked(machine):
    status, _, log = machine.run("Path('model').touch()")
    assert status and "LEGACY_GRADS_VIEW=none" in log and not (machine.project / "model").exists()
    assert machine.run("Path('model').touch()", LEGACY_GRADS_VIEW="none")[0] == 0
    assert (machine.project / "model").exists()


@guarded
def test_complete_downloads_and_the_bytecode_of_packages_are_kept(machine):
    machine.write({"../.cache/torch/hub/checkpoints/earlier.pt": "old", "../site-packages/library.py": ""})
    machine.write({"../library.pt": "old"})
    status, printed, log = machine.run(f"""
        for name in ("torch/hub/checkpoints/" + each for each in ("earlier.pt", "whole.pt", "half.pt.1f.partial")):
            Path.home().joinpath(".cache", name).write_text("new")
        os.system("cp -P ~/library.pt ~/.cache/torch/hub/checkpoints/copied.pt")
        os.makedirs(Path.home() / ".keras/datasets")
        Path.home().joinpath(".keras/datasets/my_features.npy").write_text("new")
        sys.dont_write_bytecode = False
        sys.path.append({str(machine.home / "site-packages")!r})
        import library
    """)
    assert (status, printed) == (0, "[]\n"), log
    kept = {path.name: path.read_text() for path in (machine.home / ".cache/torch/hub/checkpoints").iterdir()}
    assert (
        kept == {"earlier.pt": "old", "whole.pt": "new", "copied.pt": "old"} and not (machine.home / ".keras").exists()
    )
    assert len(list(machine.home.glob("site-packages/__pycache__/library.*.pyc"))) == 1
