"""The fixture `gradient_snapshot`, the flag `--update-gradients` and the marker `both_modes`."""

from __future__ import annotations

from typing import Any, Callable

import pytest

from ._pytest import modes, summary
from ._pytest.snapshots import GradientSnapshot

__all__ = ["gradient_snapshot"]


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("legacy-grads").addoption(
        "--update-gradients", action="store_true", help="record the snapshots of gradient_snapshot anew"
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "both_modes: run the test in eager and in graph mode, each in its own process")
    config.pluginmanager.register(modes.plugin_for_this_process())
    config.pluginmanager.register(summary.Summary())


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if metafunc.definition.get_closest_marker("both_modes"):
        metafunc.fixturenames.append(modes.PARAMETER)
        metafunc.parametrize(modes.PARAMETER, modes.MODES)


@pytest.fixture
def gradient_snapshot(request: pytest.FixtureRequest) -> Callable[..., Any]:
    """Holds `(model, x, y, **arguments)`, or a `Gradients`, against this test's snapshot."""
    return GradientSnapshot(request.node, is_updating=request.config.getoption("update_gradients"))
