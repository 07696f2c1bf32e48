import pytest


@pytest.fixture
def f(flavour):
    """A Keras on which the backend works, whether as ours or as the real one."""
    from legacy_grads import backend  # not at the top: pytest reads this file even where it leaves the folder out

    if not flavour.can_train:
        pytest.skip("Keras 3 has no graph-mode backend to hand over to")
    if flavour.name == "bundled":
        pytest.skip("the backend hands over to the public tf.keras, not to this copy")
    flavour.reset()
    flavour.keras.Input((1,))  # with several installed, a placeholder belongs to the Keras that was used last
    yield flavour
    if flavour.mode == "eager":
        backend.clear_session()


@pytest.fixture
def ours(f):
    if f.mode != "eager" or f.version < (2, 4):
        pytest.skip("here the real backend answers")
    return f
