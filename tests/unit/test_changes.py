"""The catalogue of changes, and the tools that cite it."""

import ast
import functools
import inspect

import pytest

from legacy_grads import _changes as changes
from legacy_grads._changes.change import Skips
from legacy_grads._changes.reasons import IN_TF1_MODE, ON_KERAS_2, REAL_KERAS
from legacy_grads._changes.versions import KERAS_2_2_4, OF_STACK, TF_1_15, TF_2_2, TF_2_15, Version
from legacy_grads._migrate.migrate import migrate
from legacy_grads._values.stacks import STACK_NAMES

from ..conftest import ROOT
from ..experiments import KEPT_BY_LOAD, REWRITTEN_BY_MIGRATE, WARNED_OF_BY_RUN

ALL = changes.all_changes()
FOLDERS = {"parity": "_compare _watch", "migrate": "_migrate", "run": "_run", "load": "_loading"}
EXPERIMENTS = {"parity": {}, "migrate": REWRITTEN_BY_MIGRATE, "run": WARNED_OF_BY_RUN, "load": KEPT_BY_LOAD}


@functools.lru_cache(maxsize=None)
def cited_in(folders):
    """The ids of the entries that stand as `changes.NAME` in the code of these folders."""
    paths = (path for folder in folders.split() for path in (ROOT / "legacy_grads" / folder).rglob("*.py"))
    trees = (ast.parse(path.read_text("utf-8")) for path in paths)
    return {
        getattr(changes, node.attr).id
        for tree in trees
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "changes" and node.attr.isupper()
    }


def faults(entries, tool):
    """The entries that the tool neither handles nor has a reason to skip, or that it handles despite such a reason."""
    handled = cited_in(FOLDERS[tool]) | set(EXPERIMENTS[tool])
    return [each.id for each in entries if (each.id in handled) == bool(getattr(each.skips, tool))]


@pytest.mark.parametrize("tool", Skips._fields)
def test_a_tool_handles_each_change_or_the_entry_says_why_not(tool):
    assert faults(ALL, tool) == []


@pytest.mark.parametrize("tool", Skips._fields)
def test_a_forgotten_change_and_a_stale_reason_are_caught(tool):
    handled = next(change for change in ALL if not getattr(change.skips, tool))
    forgotten = handled._replace(id="forgotten")
    stale = handled._replace(skips=Skips(**{tool: "it does not apply"}))
    assert faults([handled, forgotten, stale], tool) == ["forgotten", handled.id]


@pytest.mark.parametrize("change", REWRITTEN_BY_MIGRATE)
def test_migrate_rewrites_code_that_meets_the_change(change, tmp_path):
    old, new = REWRITTEN_BY_MIGRATE[change]
    path = tmp_path / "old.py"
    path.write_text(f"import keras\n{old}\n")
    migrate([path], "tf1.15", write=True)
    assert new in path.read_text()


def test_an_entry_is_named_after_its_id():
    for change in ALL:
        assert getattr(changes, change.id.upper()) is change
    topics = (module for _, module in inspect.getmembers(changes, inspect.ismodule))
    entries = {id(value) for module in topics for value in vars(module).values() if isinstance(value, changes.Change)}
    assert len(entries) == len(ALL)  # an id that stands in two files would hide one entry


def test_the_reasons_of_run_fit_the_versions():
    for change in ALL:
        if change.skips.run == ON_KERAS_2:
            assert change.applies_to(TF_2_15), change.id
        if change.skips.run == IN_TF1_MODE:
            assert change.separates(TF_1_15, TF_2_2), change.id
        if change.skips.run == REAL_KERAS:
            assert change.separates(KERAS_2_2_4, TF_1_15), change.id


def test_versions_are_read_and_ordered_by_age():
    signatures = ["2.0.8", "2.2.4", "2.3.1", "2.1.6-tf", "2.2.4-tf", "2.3.0-tf", "2.4.0", "2.10.0", "2.22.0", "3.4.1"]
    versions = list(map(Version.of, signatures))
    assert versions == sorted(set(versions))
    assert list(map(str, versions)) == [
        *("Keras 2.0.8", "Keras 2.2.4", "Keras 2.3.1", "TF 1.12", "TF 1.15"),
        *("TF 2.2", "TF 2.4", "TF 2.10", "TF 2.22", "Keras 3.4"),
    ]
    assert str(Version.of("2.2.4-tf", tensorflow="2.1.0")) == "TF 2.1"
    assert [changes.HARD_SIGMOID.applies_to(each) for each in versions[-2:]] == [True, False]
    assert [changes.BATCH_DOT.applies_to(each) for each in versions[1:6]] == [True, False, True, True, False]


def test_every_stack_has_a_version():
    assert tuple(OF_STACK) == STACK_NAMES
