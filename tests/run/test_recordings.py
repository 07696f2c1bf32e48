"""Old scripts against what they gave on the old stacks. `record.py` makes the recordings."""

import re

import numpy as np
import pytest

from ..experiments import WARNED_OF_BY_RUN
from .conftest import HERE, assert_agrees, needs, needs_host

pytestmark = [needs_host, pytest.mark.slow]
NEEDS = {
    "scipy_optimizer": needs("scipy"),
    "scipy_optimizer_on_resource_variables": needs("scipy"),
    "images": needs("scipy"),
    "whitened_images": needs("scipy", "PIL"),
    "keras_vis_optimizer": needs("vis", "skimage"),
    "innvestigate_analyzers": needs("innvestigate"),
}
SCRIPTS = [
    pytest.param(script, id=f"{folder}-{script.stem}", marks=NEEDS.get(script.stem, ()))
    for folder in ("scripts", "clients", "styles", "contrib")
    for script in sorted((HERE / folder).glob("*.py"))
]
RESTORATIONS = [
    pytest.param(recording, case, id=f"{recording.stem}-{case}", marks=NEEDS.get(case, ()))
    for recording in sorted(HERE.glob("restorations/expected/*.npz"))
    for case in sorted({key.partition(".")[0] for key in np.load(recording)})
]


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_script_gives_its_old_numbers(forked, script):
    assert_agrees(forked(script, "tf1.15") / "result.npz", script.parent / "expected" / f"{script.stem}.npz")


def test_static_shapes_know_all_that_they_knew(forked):
    now = np.load(forked(HERE / "shapes/static_shapes.py", "tf1.15") / "result.npz")
    for op, then in np.load(HERE / "shapes/expected/static_shapes.npz").items():
        assert re.fullmatch(re.escape(str(then)).replace(r"\?", r"(\?|\d+)"), str(now[op])), op


@pytest.mark.parametrize(("recording", "case"), RESTORATIONS)
def test_a_restoration(forked, recording, case):
    name, _, era = recording.stem.partition(".")
    assert_agrees(forked(HERE / f"restorations/{name}.py", era or "tf1.15") / "result.npz", recording, f"{case}.")


@pytest.mark.parametrize("words", [*WARNED_OF_BY_RUN.values(), "may give other signs"])
def test_what_cannot_be_reproduced_is_one_warning_at_the_scripts_line(forked, words):
    lines = (forked(HERE / "restorations/standalone.py", "tf1.15") / "output.txt").read_text().splitlines()
    found = [line for line in lines if words in line]
    assert found and len(found) == len(set(found))
    assert all("standalone.py:" in line and "GradientWarning" in line for line in found)
