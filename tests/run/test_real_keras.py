"""The real old Keras under `run`: its cache, each release, and what was saved under its imitation."""

import os
import signal
import socket
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from .conftest import HAS_LAST_KERAS2, HERE, assert_agrees, cached, command, needs, needs_host

WHICH = "import keras; print(keras.__version__, 'engine' in keras.layers.Layer.__module__.split('.')[:2])"
OURS = [sys.executable, "-m", "legacy_grads"]


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LEGACY_GRADS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache/stacks"


@pytest.fixture
def silent_index(monkeypatch):
    """A package index that takes a connection and never answers."""
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        server.listen()
        for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
            monkeypatch.delenv(name)
        for name in ("PIP_INDEX_URL", "UV_DEFAULT_INDEX"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{server.getsockname()[1]}/simple")
        for name, value in {"PIP_CONFIG_FILE": os.devnull, "UV_NO_CONFIG": "1", "no_proxy": "127.0.0.1"}.items():
            monkeypatch.setenv(name, value)
        yield server


@needs_host
@pytest.mark.slow
def test_without_a_network_the_error_names_the_command(empty_cache, silent_index):
    result = command("-c", WHICH)
    assert result.returncode == 1 and "The download failed" in result.stderr
    assert result.stderr.endswith("legacy-grads stack create keras2.2.4\n")
    assert os.listdir(empty_cache) == []


def with_enable_legacy(arguments, code):
    line = [sys.executable, "-c", f"import legacy_grads as lg; lg.enable_legacy({arguments}); {code}"]
    return subprocess.run(line, capture_output=True, text=True)


@needs_host
@pytest.mark.slow
def test_offline_only_the_import_of_keras_fails(empty_cache):
    result = with_enable_legacy("offline=True", "import tensorflow as tf; print(tf.keras.__version__); import keras")
    assert result.stdout.split() == ["2.2.4-tf"] and not empty_cache.exists()
    assert result.stderr.endswith("legacy-grads stack create keras2.2.4\n")


@needs_host
@pytest.mark.slow
@pytest.mark.parametrize("way", ["run", "enable_legacy"])
def test_the_first_import_downloads_and_says_so(empty_cache, way):
    result = command("-c", WHICH) if way == "run" else with_enable_legacy("", WHICH)
    if "The download failed" in result.stderr and "CI" not in os.environ:
        pytest.skip("needs a package index")
    assert result.stdout.split() == ["2.2.4", "True"] and "downloading Keras 2.2.4" in result.stderr


@needs_host
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--keras", "1.2.2"], "Name one of 2.0.8"),
        (["--keras", "2.1.6", "--offline"], "stack create keras2.1.6"),
        (["--keras", "2.1.6", "--from", "tf2.2"], "only for tf1.15"),
    ],
)
def test_refusals(empty_cache, arguments, message):
    result = command(*arguments, "-c", "")
    assert result.returncode == 2 and message in result.stderr and not empty_cache.exists()


@pytest.mark.slow
def test_two_downloads_at_once_leave_one_whole_keras(empty_cache):
    both = [subprocess.Popen([*OURS, "stack", "create", "keras2.1.6"], stderr=subprocess.PIPE, text=True) for _ in "ab"]
    said = "".join(each.communicate()[1] for each in both)
    if "The download failed" in said and "CI" not in os.environ:
        pytest.skip("needs a package index")
    assert [each.returncode for each in both] == [0, 0] and os.listdir(empty_cache) == ["keras2.1.6"]
    assert {"keras", "keras_applications", "keras_preprocessing"} <= set(os.listdir(empty_cache / "keras2.1.6"))
    assert "keras2.1.6 any ready" in " ".join(subprocess.check_output([*OURS, "stack", "list"], text=True).split())
    subprocess.run([*OURS, "stack", "remove", "keras2.1.6"], check=True)
    assert os.listdir(empty_cache) == []


@pytest.mark.slow
def test_an_interrupted_download_leaves_nothing(empty_cache, silent_index):
    silent_index.settimeout(120)
    download = subprocess.Popen([*OURS, "stack", "create", "keras2.2.4"], stderr=subprocess.DEVNULL)
    with silent_index.accept()[0]:
        download.send_signal(signal.SIGTERM)
        assert download.wait() != 0
    assert os.listdir(empty_cache) == []


@pytest.mark.slow
@pytest.mark.skipif(sys.version_info >= (3, 8) and not HAS_LAST_KERAS2, reason="needs a host, or tf1.15")
@pytest.mark.parametrize("version", ["2.0.8", "2.1.6", pytest.param("2.2.4", marks=pytest.mark.thorough), "2.3.1"])
def test_gradients_the_logger_and_the_loader(tmp_path, version):
    cached(f"keras{version}")
    result = command("--keras", version, HERE / "on_any_old_keras.py", "result.npz", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert np.load(tmp_path / "result.npz")["version"] == version


@needs("tf_keras")  # the imitation ran on it, so the pickles name its classes too
@pytest.mark.slow
def test_the_real_keras_trains_on_from_what_its_imitation_saved(forks, tmp_path):
    with zipfile.ZipFile(HERE.parent / "data/saved_by_imitation.zip") as file:
        file.extractall(tmp_path / "saved")
    assert forks.run(HERE / "saved_by_imitation.py", tmp_path, "tf1.15") == 0, (tmp_path / "output.txt").read_text()
    assert_agrees(tmp_path / "result.npz", tmp_path / "saved/result.npz")


@needs_host
@pytest.mark.slow
def test_another_keras_does_not_stand_in_for_a_pickled_loss():
    """Its hinge has another formula."""
    code = r"import pickle; pickle.loads(b'clegacy_grads._run.standalone.losses\nhinge\n.')"
    result = command("--from", "tf2.10", "-c", code)
    assert result.returncode == 1 and "This pickle holds hinge of Keras 2.2.4" in result.stderr
