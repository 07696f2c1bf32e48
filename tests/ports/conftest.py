"""These tests need PyTorch, JAX and Keras 3. nox runs them in a Python that has those, and no TensorFlow."""

import sys

import pytest

from legacy_grads._values.side import python_in
from legacy_grads._worker import environments

from ..across.conftest import side as side_with_tensorflow
from ..conftest import ROOT

PROGRAMS = ROOT / "tests/ports/programs"


def side(words):
    """As in tests/across. `torch` is this Python if it has PyTorch, JAX and Keras 3; else that of the session ports."""
    stack, comma, rest = words.partition(",")
    if stack != "torch":
        return side_with_tensorflow(words)
    if environments.is_this_python(stack):
        return sys.executable + comma + rest
    if not (ROOT / ".nox/ports").exists():
        pytest.skip("needs PyTorch, JAX and Keras 3: nox -s ports")
    return python_in(str(ROOT / ".nox/ports")) + comma + rest


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.slow)
