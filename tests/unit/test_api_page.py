"""The reference leaves nothing out. tests/commands/test_docs.py runs its examples."""

import re

import pytest

import legacy_grads as lg
from legacy_grads import pinned

from ..conftest import ROOT

TEXT = "".join((ROOT / "docs" / name).read_text("utf-8") for name in ("api.md", "pinned.md", "backend.md"))
NAMES = re.findall(r"^::: legacy_grads\.(\S+)", TEXT, re.MULTILINE)
SHARED_DESCRIPTIONS = ("_pinned.losses", "_pinned.old_optimizers.OldOptimizer")


@pytest.fixture(scope="module")
def package():
    griffe = pytest.importorskip("griffe", reason="it reads the docstrings, and comes with the extra [docs]")
    return griffe.load("legacy_grads", search_paths=[ROOT], allow_inspection=False)


def test_every_public_name_is_on_it():
    public = {name for name in lg.__all__ if name != "testing"} | {f"pinned.{name}" for name in pinned.__all__}
    assert public | set(SHARED_DESCRIPTIONS) <= set(NAMES)


def parameters_of(item):
    function = item.members.get("__init__") if item.is_class else item
    return {each.name for each in function.parameters if each.name != "self" and not each.name.startswith("_")}


def has_a_shared_description(item):
    if item.is_class:
        return "OldOptimizer" in map(str, item.bases)
    return item.canonical_path.startswith("legacy_grads._pinned.losses.")


@pytest.mark.parametrize("name", NAMES)
def test_an_entry_is_whole(name, package):
    item = package[name]
    sections = {each.kind.value: each.value for each in item.docstring.parse("google", warnings=False)}
    assert "text" in sections
    if has_a_shared_description(item):
        return
    assert "examples" in sections
    if item.is_function or ("parameters" in sections and "__init__" in item.members):
        described = {word.strip("*") for each in sections.get("parameters", ()) for word in each.name.split(", ")}
        assert parameters_of(item) <= described
    if item.is_function and str(item.returns) != "None":
        assert "returns" in sections
