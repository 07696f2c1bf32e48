"""These tests run in the process itself, so pytest is started once for each mode and Keras."""

import pytest

from legacy_grads._compat import loading

from ..flavours import Flavour


@pytest.fixture(scope="session")
def flavour(request, keras_name):
    return Flavour(keras_name, request.config.getoption("--mode"))


@pytest.fixture
def f(flavour, monkeypatch):
    """Files open in this Keras, where a process that has several would pick by the file."""
    flavour.reset()
    monkeypatch.setattr(loading, "_reader", lambda *args, **kwargs: loading._of(flavour.keras))
    return flavour
