"""`backend` and `pinned` make their names at run time, and a stub shows them to editors."""

import ast
import json
import subprocess
import sys

import pytest

from ..conftest import ROOT

# In a process of its own, since importing the backend patches Keras.
_NAMES_AT_RUN_TIME = """
import inspect, json, sys
from legacy_grads import backend, pinned
from legacy_grads._backend import namespace

homes = {name: module.__name__ for module, names in namespace._NAMES.items() for name in names.split()}
print(json.dumps({
    "backend": {name: homes.get(name, namespace.sessions.__name__) for name in backend.__all__},
    "pinned": {name: "legacy_grads._pinned." + pinned._HOMES[name] for name in pinned.__all__},
    "signatures": {name: list(inspect.signature(getattr(backend, name)).parameters) for name in backend.__all__},
    "has_tensorflow": "tensorflow" in sys.modules,
}))
"""


@pytest.fixture(scope="module")
def at_run_time():
    return json.loads(subprocess.check_output([sys.executable, "-c", _NAMES_AT_RUN_TIME]))


@pytest.mark.parametrize("module", ["backend", "pinned"])
def test_the_stub_exports_the_names_from_where_they_are(module, at_run_time):
    tree = ast.parse((ROOT / f"legacy_grads/{module}.pyi").read_text("utf-8"))
    imports = [node for node in tree.body if isinstance(node, ast.ImportFrom) and node.level]
    exported = {
        each.name: f"legacy_grads.{node.module}" for node in imports for each in node.names if each.asname == each.name
    }
    assert exported == at_run_time[module]


def test_every_name_of_the_backend_has_a_signature(at_run_time):
    signatures = at_run_time["signatures"]
    assert (signatures["manual_variable_initialization"], signatures["reset_uids"]) == (["value"], [])
    assert signatures["gradients"][:2] == ["loss", "variables"]


def test_the_imports_need_no_tensorflow(at_run_time):
    assert not at_run_time["has_tensorflow"]
