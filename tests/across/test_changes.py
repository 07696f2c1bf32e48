"""The catalogue against the real stacks: its ranges of versions, its links, and what `run` restores."""

import functools
import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from legacy_grads import _changes as changes
from legacy_grads._changes.versions import KERAS_2_2_4, OF_STACK, TF_1_15, TF_2_2, TF_2_10, TF_2_15

from . import probes
from .conftest import python_of

pytestmark = pytest.mark.slow
# The stack that has each version's source, and its folder there.
INSTALLED = {
    KERAS_2_2_4: ("tf1.15", "keras"),
    TF_1_15: ("tf1.15", "tensorflow_core/python"),
    TF_2_2: ("tf2.2", "tensorflow/python"),
    TF_2_10: ("tf2.10", "keras"),
    TF_2_15: ("tf2.15", "keras/src"),
}


def output_of(stack, *arguments):
    result = subprocess.run([python_of(stack), *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-3000:]
    return result.stdout.splitlines()[-1]


def wrong_results(output, stack):
    found, wrong = json.loads(output), {}
    for keras, version in (("tf.keras", OF_STACK[stack]), ("keras", KERAS_2_2_4)):
        for name, value in found.get(keras, {}).items():
            _, old, new = probes.PROBES[name]
            expected = old if getattr(changes, name.upper()).applies_to(version) else new
            if np.shape(value) != np.shape(expected) or not np.allclose(value, expected, rtol=1e-5, atol=0):
                wrong[f"{name} on {version}"] = (value, expected)
    assert set(found["tf.keras"]) == set(probes.PROBES)
    assert ("keras" in found) == (stack == "tf1.15")
    return wrong


# Those stacks are pinned, so their answers change only with the catalogue.
MIDDLE = [pytest.param(each, marks=pytest.mark.thorough) for each in ("tf2.2", "tf2.10")]


@pytest.mark.parametrize("stack", ["tf1.15", *MIDDLE, "tf2.15", "latest"])
def test_a_stack_has_the_behaviour_that_the_catalogue_gives_it(stack):
    assert wrong_results(output_of(stack, probes.__file__), stack) == {}


@pytest.mark.parametrize("era", ["tf1.15", *MIDDLE])
def test_so_has_its_era_under_run(era):
    output = output_of("latest-keras2", "-m", "legacy_grads", "run", "--from", era, probes.__file__)
    assert wrong_results(output, era) == {}


@functools.lru_cache(maxsize=None)
def site_packages(stack):
    return Path(output_of(stack, "-c", "import sysconfig; print(sysconfig.get_paths()['purelib'])"))


@pytest.mark.parametrize("version", INSTALLED, ids=str)
def test_the_links_lead_to_real_code(version):
    stack, folder = INSTALLED[version]

    def exists(source):
        path = site_packages(stack) / folder / source.path
        return path.exists() and re.search(rf"(def|class) {source.name}\b", path.read_text("utf-8"))

    sources = [change.source for change in changes.all_changes() if change.source.version == version]
    assert sources
    assert [source for source in sources if not exists(source)] == []
