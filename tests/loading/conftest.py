import pytest

from legacy_grads._loading import saved_models


@pytest.fixture
def f(flavour, monkeypatch):
    """Files open in this Keras, where a process that has several would pick by the file."""
    flavour.reset()
    monkeypatch.setattr(saved_models, "_reader", lambda *args, **kwargs: saved_models._of(flavour.keras))
    return flavour
