"""The reference is made from the docstrings, and leaves nothing out. tests/commands/test_docs.py runs its examples."""

import runpy

import pytest

import legacy_grads as lg
from legacy_grads import pinned

from ..conftest import ROOT

pytest.importorskip("griffe", reason="it reads the docstrings, and comes with the extra [docs]")
script = runpy.run_path(str(ROOT / "scripts/api_page.py"))
ITEMS = {name: item for _, name, item in script["documented"](script["package"]())}


def test_the_page_is_up_to_date():
    assert script["PAGE"].read_text("utf-8") == script["page"](), "run scripts/api_page.py"


def test_every_public_name_is_on_it():
    public = {f"lg.{name}" for name in lg.__all__ if name != "testing"} | {f"pinned.{name}" for name in pinned.__all__}
    assert public - set(ITEMS) == set()


@pytest.mark.parametrize("name", ITEMS)
def test_an_entry_is_whole(name):
    item = ITEMS[name]
    sections = {section.kind.value: section.value for section in script["sections_of"](item)}
    assert {"text", "examples"} <= set(sections)
    if item.is_function or "parameters" in sections:
        described = {word.strip("*") for each in sections.get("parameters", ()) for word in each.name.split(", ")}
        assert {each.name for each in script["parameters_of"](item)} <= described
    if item.is_function and str(item.returns) != "None":
        assert "returns" in sections
