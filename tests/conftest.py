"""Which tests a bare `pytest` runs, and on which Keras. docs/development.md describes the markers."""

import os
import sys
import zipfile
from pathlib import Path

import pytest
from hypothesis import settings

from . import flavours

ROOT = Path(__file__).resolve().parent.parent
BACKEND = ROOT / "tests/backend"

# Importing `legacy_grads.backend` patches Keras for good. So its tests are collected only when they alone are named,
# and otherwise tests/apart starts a second pytest for them.
collect_ignore = ["backend"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
os.environ.setdefault("MPLBACKEND", "Agg")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
for name in ("TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS", "OMP_NUM_THREADS"):
    os.environ.setdefault(name, "1")  # the models are tiny, and xdist fills the cores
# Scripts that the tests start find this checkout, in any folder and on any stack.
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))


def pytest_addoption(parser):
    parser.addoption("--mode", choices=["eager", "graph"], help="the mode of this process; default: the stack's")
    parser.addoption(
        "--keras", choices=list(flavours.MODULES), help="the Keras to test; default: Keras 3, if it is installed"
    )
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")
    parser.addoption("--thorough", action="store_true", help="also run the tests marked slow or thorough")


def path_of(argument):
    return Path(argument.partition("::")[0]).resolve()


def is_backend(path):
    return BACKEND in (path, *path.parents)


def pytest_configure(config):
    # Tests take from no time to half a minute, so an idle worker takes over from a busy one.
    # As an option in setup.cfg, this would make the xdist of Python 3.7 refuse --pdb.
    if config.getoption("dist") == "load":
        config.option.dist = "worksteal"
    # Tests of the backend that are named together with others go to the second pytest.
    backend = [argument for argument in config.args if is_backend(path_of(argument))]
    others = [argument for argument in config.args if argument not in backend]
    config.backend_tests = backend or [str(BACKEND)]
    if backend and others:
        config.args = [*others, f"{ROOT}/tests/apart/test_own_process.py::test_the_backend"]


def pytest_collection_modifyitems(config, items):
    """Leaves out slow and thorough tests, unless a flag asks for them or their file is named."""
    if config.getoption("--thorough"):
        return
    markers = {"thorough"} if config.getoption("--slow") else {"thorough", "slow"}
    named = {path_of(argument) for argument in config.args}
    kept, left_out = [], []
    for item in items:
        is_marked = any(item.get_closest_marker(marker) for marker in markers)
        (left_out if is_marked and item.path.resolve() not in named else kept).append(item)
    config.hook.pytest_deselected(items=left_out)
    items[:] = kept


def pytest_runtest_setup(item):
    if "legacy_grads.backend" in sys.modules and not is_backend(item.path.resolve()):
        pytest.fail("legacy_grads.backend has patched Keras in this process. Only tests/backend may import it.")


@pytest.fixture(scope="session")
def graphs(tmp_path_factory):
    """The folder of what tests/data/make_graphs.py wrote."""
    folder = tmp_path_factory.mktemp("graphs")
    with zipfile.ZipFile(ROOT / "tests/data/graphs.zip") as archive:
        archive.extractall(folder)
    return folder


@pytest.fixture(scope="session")
def flavour(request):
    """It fixes the mode of this very process, so pytest is started once for each mode and Keras."""
    return flavours.Flavour(
        request.config.getoption("--keras") or flavours.default(), request.config.getoption("--mode")
    )


@pytest.fixture
def trainable(f):
    if not f.can_train:
        pytest.skip("Keras 3 cannot train or predict in graph mode")
    return f
