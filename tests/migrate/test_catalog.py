"""The tables of migrate that the sweep does not write. Each entry is compared with what the old stacks gave."""

import re

import numpy as np
import pytest

from legacy_grads._migrate.known import signatures, tf_functions
from legacy_grads._migrate.migrate import migrate
from legacy_grads._migrate.project import script_of
from legacy_grads._migrate.rules import backend, unverified

from ..conftest import ROOT
from .catalog.scripts import SCRIPTS

# A bare `pytest` runs this one, which uses `legacy_grads.pinned`.
QUICK = "old_losses-keras2.2.4"


def _marked(script):
    """The middle eras differ little from their neighbours, and tf.keras 1.15 in these from Keras 2.2.4."""
    is_repeat = script.keras == "tf1.15" and script.name in ("files", "old_optimizers", "objects")
    if is_repeat or script.era in ("tf2.2", "tf2.10"):
        return pytest.param(script, marks=pytest.mark.thorough)
    return script if str(script) == QUICK else pytest.param(script, marks=pytest.mark.slow)


@pytest.mark.parametrize("script", list(map(_marked, SCRIPTS)), ids=str)
def test_it_is_clean_and_keeps_its_numbers(script, run_on, tmp_path):
    path = tmp_path / "script.py"
    path.write_text(script.text, "utf-8")
    assert [str(each) for each in migrate([path], script.era, write=True).left] == []
    found, expected = np.load(run_on("latest", path)), np.load(script.recording)
    assert sorted(found) == sorted(expected)
    for key, want in expected.items():
        # Statistics of 90,000 random draws have a standard error of 1/300 of their spread.
        share = 2e-2 if key.startswith("roughly") else 1e-4
        assert found[key].shape == want.shape, key
        np.testing.assert_allclose(found[key] * 1.0, want * 1.0, 0, share * np.abs(want * 1.0).max(), False, key)


def _before_and_after(folder):
    for each in SCRIPTS:
        yield script_of(each.text, each.era)
        if each.name == "training":
            (folder / "script.py").write_text(each.text, "utf-8")
            migrate([folder / "script.py"], each.era, write=True)
            yield script_of((folder / "script.py").read_text("utf-8"), each.era)


def _what_is_used(folder):
    used = {"feeds"}  # migrate does not write it; the guide's tests have it
    for script in _before_and_after(folder):
        used.update(name.path for _, name in script.references)
        used.update(script.attribute_names(), (word for text in script.strings for word in text.split()))
        for path, signature in {**signatures.BY_HAND, **tf_functions.SAME}.items():
            used.update((path, name) for call in script.calls(path) for name in script.arguments(call, signature))
        for method, signature in signatures.METHODS_BY_HAND.items():
            used.update(
                (method, name) for call in script.method_calls(method) for name in script.arguments(call, signature)
            )
    return used


def test_the_scripts_use_every_entry(tmp_path):
    tables = {**signatures.BY_HAND, **signatures.METHODS_BY_HAND, **tf_functions.SAME}
    entries = {*tables, *tf_functions.ONLY_V1, *tf_functions.VALUES}
    entries.update((name, argument) for name, known in tables.items() for argument in known.keywords)
    entries.update(*unverified.SAFE_ATTRIBUTES.values())
    assert sorted(map(str, entries - _what_is_used(tmp_path))) == []


def test_each_function_of_the_backend_has_a_test():
    texts = [path.read_text("utf-8") for path in ROOT.glob("tests/backend/*.py")] + [each.text for each in SCRIPTS]
    words = set(re.findall(r"K\.(\w+)", "".join(texts)))
    words.update(" ".join(re.findall(r'(?:unary|binary|reductions) \+?= "(.*)"', "".join(texts))).split())
    assert sorted(backend.FUNCTIONS - words - set(backend.UNVERIFIED)) == []
