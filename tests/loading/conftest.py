import pytest

from legacy_grads._compat import loading


@pytest.fixture
def f(flavour, monkeypatch):
    """Files open in this Keras, where a process that has several would pick by the file."""
    flavour.reset()
    monkeypatch.setattr(loading, "_reader", lambda *args, **kwargs: loading._of(flavour.keras))
    return flavour
