import os
from pathlib import Path

import pytest
from hypothesis import settings

from . import flavours

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
os.environ.setdefault("MPLBACKEND", "Agg")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")


def pytest_addoption(parser):
    parser.addoption("--mode", choices=["eager", "graph"], help="the mode of tests/engine; default: the stack's")
    parser.addoption("--keras", choices=list(flavours.MODULES), help="the Keras to test; default: the stack's first")
    parser.addoption("--thorough", action="store_true", help="also run the tests that are marked thorough")


def pytest_configure(config):
    config.addinivalue_line("markers", "thorough: runs only with --thorough")
    config.addinivalue_line("markers", "core: runs on every column, Keras 2.3.1 and tensorflow.python.keras too")
    config.addinivalue_line("markers", "costly: nox runs it on three columns only")
    config.addinivalue_line("markers", "commands: starts the command line or a script; all of tests/commands")
    config.addinivalue_line("markers", "every_stack: a command test that each stack runs, not only tf2.15")
    config.addinivalue_line("markers", "newest: a command test that latest-keras2 runs in place of tf2.15")
    config.addinivalue_line("markers", "loading: opens an old file; all of tests/loading")


@pytest.fixture(scope="session")
def keras_name(request):
    return request.config.getoption("--keras") or flavours.installed()[0]


@pytest.fixture(scope="session")
def flavour(request, keras_name):
    """It fixes the mode of this very process, so pytest is started once for each mode and Keras."""
    return flavours.Flavour(keras_name, request.config.getoption("--mode"))


def pytest_itemcollected(item):
    for folder in ("commands", "loading"):
        if item.nodeid.startswith(f"tests/{folder}/"):
            item.add_marker(folder)


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--thorough"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("thorough")])
        items[:] = [item for item in items if not item.get_closest_marker("thorough")]
