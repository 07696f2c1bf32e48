"""nox builds tf1.15 with the real command before these run. Here a build is only begun."""

import glob
import os
import shutil
import signal
import subprocess
import sys
import zipfile

import pytest

import legacy_grads as lg
from legacy_grads._worker import environments, pythons

from ..commands.conftest import assert_refused, run
from ..conftest import ROOT
from .conftest import spec

pytestmark = pytest.mark.slow


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LEGACY_GRADS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache/stacks"


@pytest.fixture
def python37():
    return pythons.find("3.7") or pytest.skip("needs Python 3.7")


def states():
    return {line.split()[0]: line.split(maxsplit=2)[2] for line in run("stack", "list").stdout.splitlines()[1:]}


def test_the_built_stack_is_ready_and_holds_nothing_of_ours():
    if not environments.built_version("tf1.15"):
        pytest.skip("needs: legacy-grads stack create tf1.15")
    assert states()["tf1.15"].split()[:2] == ["ready", "1.15.5"]
    assert "ready already" in run("stack", "create", "tf1.15").stdout
    if not os.path.islink(environments.folder_of("tf1.15")):
        installed = glob.glob(f"{environments.folder_of('tf1.15')}/lib/*/site-packages/*")
        assert not [path for path in installed if os.path.basename(path).startswith(("legacy", "rich", "click"))]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_build_is_not_ready(number, cache, python37):
    command = [sys.executable, "-m", "legacy_grads", "stack", "create", "tf1.15"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=ROOT, start_new_session=True) as build:
        assert any(line.startswith("Installing tensorflow==1.15.5") for line in build.stderr)
        os.killpg(build.pid, number)
    assert states()["tf1.15"] == ("not built" if number == signal.SIGTERM else "incomplete")
    with pytest.raises(lg.Error, match=r"legacy-grads stack create tf1\.15"):
        lg.connect(spec("served:linear"), "tf1.15")
    assert run("stack", "remove", "tf1.15").returncode == 0 and not (cache / "tf1.15").exists()


def test_a_failed_install_keeps_nothing(cache, python37, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    result = run("stack", "create", "tf1.15")
    assert (
        result.returncode == 2 and "nothing was kept" in result.stderr and "No matching distribution" in result.stderr
    )
    assert not (cache / "tf1.15").exists()


def test_without_a_python_it_says_what_to_install(cache, tmp_path, monkeypatch):
    (tmp_path / "python3.7").write_text("#!/bin/sh\nexit 127\n")  # as a pyenv shim for a version that is not selected
    (tmp_path / "python3.7").chmod(0o755)
    for name in ("PATH", "PYENV_ROOT"):
        monkeypatch.setenv(name, str(tmp_path))
    result = run("stack", "create", "tf1.15")
    assert result.returncode == 2 and "pyenv install 3.7" in result.stderr and "micromamba" in result.stderr
    assert "is not a working Python 3.7" in run("stack", "create", "tf1.15", "--python", sys.executable).stderr
    assert_refused(run("stack", "create", "tf1.14"), "Did you mean 'tf1.15'")


def test_a_python_is_found_on_path_and_through_uv(tmp_path, monkeypatch):
    python, uv = pythons.find("3.8"), shutil.which("uv")
    if not python or not uv:
        pytest.skip("needs Python 3.8 and uv")
    python = subprocess.check_output([python, "-c", "import sys; print(sys.executable)"], text=True).strip()
    for name in ("PATH", "PYENV_ROOT", "UV_PYTHON_INSTALL_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / "uv").symlink_to(uv)
    assert pythons.find("3.8") is None
    monkeypatch.setenv("UV_PYTHON_SEARCH_PATH", os.path.dirname(python))
    monkeypatch.setenv("UV_TEST_PYTHON_PATH", os.path.dirname(python))
    assert os.path.samefile(pythons.find("3.8"), python)
    (tmp_path / "python3.8").symlink_to(python)
    assert pythons.find("3.8") == str(tmp_path / "python3.8")


@pytest.mark.parametrize("owner", ["the project", "the user"])
def test_uv_takes_the_users_index_but_no_other_tensorflow(owner, cache, tmp_path, monkeypatch):
    if not shutil.which("uv") or not pythons.find("3.11"):
        pytest.skip("needs Python 3.11 and uv")
    for version in ("2.15.1", "2.19.0"):  # only the installer is tested here, so these wheels are nearly empty
        with zipfile.ZipFile(tmp_path / f"tensorflow_cpu-{version}-py3-none-any.whl", "w") as wheel:
            info = f"tensorflow_cpu-{version}.dist-info"
            wheel.writestr("tensorflow/__init__.py", f"__version__ = {version!r}\nclass keras: Model = None\n")
            wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: tensorflow-cpu\nVersion: {version}\n")
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{info}/RECORD", "")
    override = 'override-dependencies = ["tensorflow-cpu==2.19.0"]\n'
    (tmp_path / "pyproject.toml").write_text(f'[project]\nname = "mine"\nversion = "1"\n[tool.uv]\n{override}')
    (tmp_path / "uv").mkdir()
    index = f'no-index = true\nno-cache = true\nfind-links = ["{tmp_path}"]\n'
    (tmp_path / "uv/uv.toml").write_text(index + override if owner == "the user" else index)
    for name in ("XDG_CONFIG_HOME", "TMPDIR"):
        monkeypatch.setenv(name, str(tmp_path))
    result = run("stack", "create", "tf2.15", cwd=tmp_path)
    if owner == "the user":
        assert result.returncode == 2 and "needs TensorFlow 2.15, but 2.19.0 was installed" in result.stderr
        assert states()["tf2.15"] == "not built"
    else:
        assert states()["tf2.15"].split()[:2] == ["ready", "2.15.1"], result.stderr
