import json
import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest

from ...conftest import ROOT

NOBODY = 65534
IMPORTS = "import errno, glob, os, pathlib, shutil, subprocess, sys, tempfile\nfrom pathlib import Path\n"


def become_nobody():
    os.setgroups([])
    os.setgid(NOBODY)
    os.setuid(NOBODY)


def works(*command, **options):
    try:
        return subprocess.run(command, capture_output=True, **options).returncode == 0
    except OSError:
        return False


class Machine:
    """A user's home, temporary folder and project, and a way to run a program there in a view."""

    def __init__(self, top, package, system, is_nobody):
        self.top, self.system, self.is_nobody = top, system, is_nobody
        self.home, self.temporary, self.project = top / "home", top / "tmp", top / "home/my project, 1:2"
        self.package = package
        self.python = "/usr/bin/python3" if is_nobody else sys.executable
        self.options = {"preexec_fn": become_nobody} if is_nobody else {}
        self.project.mkdir(parents=True)
        self.temporary.mkdir()

    def write(self, files):
        for name, text in files.items():
            (self.project / name).parent.mkdir(parents=True, exist_ok=True)
            (self.project / name).write_text(text)

    def files(self):
        def state(path):
            status = path.lstat()
            content = os.readlink(path) if path.is_symlink() else status.st_size < 2**20 and path.read_bytes()
            return content, status.st_mode, status.st_nlink, status.st_mtime_ns

        paths = [Path(folder, name) for folder, inner, names in os.walk(self.top) for name in inner + names]
        return {str(path): "folder" if path.is_dir() and not path.is_symlink() else state(path) for path in paths}

    def start(self, program, *arguments, gives_away=True, **variables):
        if self.is_nobody and gives_away:
            subprocess.run(["chown", "-hR", f"{NOBODY}:{NOBODY}", self.top], check=True)
        variables.update(PATH=os.defpath, HOME=self.home, TMPDIR=self.temporary, PYTHONPATH=self.package)
        command = [self.python, "-B", self.package / "in_a_view.py", self.system, IMPORTS + textwrap.dedent(program)]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(
            list(map(str, [*command, *arguments])), cwd=self.project, env=variables, text=True, **pipes, **self.options
        )

    def run(self, program, *arguments, **options):
        with self.start(program, *arguments, **options) as process:
            printed, log = process.stdout.read(), process.stderr.read()
            return process.wait(), printed, log

    def changed_by(self, program, *arguments, **options):
        """Also checks that the program succeeds, and that no real file changes."""
        before = self.files()
        status, printed, log = self.run(program, *arguments, **options)
        assert status == 0, log
        assert self.files() == before
        return json.loads(printed.splitlines()[-1])


@pytest.fixture(scope="session")
def package():
    """A copy that every user can read."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "legacy_grads", f"{folder}/legacy_grads", ignore=shutil.ignore_patterns("*.json"))
        shutil.copy(Path(__file__).with_name("in_a_view.py"), folder)
        subprocess.run(["chmod", "-R", "a+rX", folder], check=True)
        yield Path(folder)


@pytest.fixture
def system():
    """Tests override it with "namespaces", "container", "python" or "bare"; see in_a_view.py."""
    return "namespaces"


@pytest.fixture(params=["this user", "nobody"])
def machine(request, package, system):
    if sys.platform != "linux":
        pytest.skip("imitates other systems with Linux's seccomp")
    is_nobody = request.param == "nobody"
    if is_nobody and (os.geteuid() or not works("/usr/bin/python3", "-c", "import ctypes")):
        pytest.skip("needs root, to become another user, and a Python that this user can run")
    if system == "python" and not is_nobody and sys.version_info < (3, 8):
        pytest.skip("needs audit hooks")
    with tempfile.TemporaryDirectory() as top:
        os.chmod(top, 0o755)
        found = Machine(Path(top).resolve(), package, system, is_nobody)
        if system == "namespaces" and not works("unshare", "-Urm", "true", **found.options):
            pytest.skip("needs user namespaces")
        yield found
