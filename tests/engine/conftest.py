import pytest


@pytest.fixture
def f(flavour):
    flavour.reset()
    return flavour


@pytest.fixture
def graph_keras2(trainable):
    if trainable.mode != "graph":
        pytest.skip("only graph-mode Keras 2 has a graph of its own")
    return trainable


@pytest.fixture
def eager(f):
    if f.mode != "eager":
        pytest.skip("needs eager mode")
    return f
