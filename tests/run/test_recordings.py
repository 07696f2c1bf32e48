"""Old scripts against what they gave on the old stacks. `record.py` makes the recordings."""

import numpy as np
import pytest

from .conftest import HERE, assert_agrees, kerases_for, needs, needs_host

pytestmark = [needs_host, pytest.mark.slow]
NEEDS = {
    "scipy_optimizer": needs("scipy"),
    "scipy_optimizer_on_resource_variables": needs("scipy"),
    "images": needs("keras_preprocessing", "scipy"),
    "slim_attack": needs("tf_slim"),
    "keras_vis_optimizer": needs("vis", "skimage"),
    "innvestigate_analyzers": needs("innvestigate"),
}
SCRIPTS = [
    pytest.param(script, keras, id=f"{folder}-{script.stem}-{keras}", marks=NEEDS.get(script.stem, ()))
    for folder in ("scripts", "clients", "styles")
    for script in sorted((HERE / folder).glob("*.py"))
    for keras in kerases_for(script)
]
RESTORATIONS = [
    pytest.param(recording, case, keras, id=f"{recording.stem}-{case}-{keras}", marks=NEEDS.get(case, ()))
    for recording in sorted(HERE.glob("restorations/expected/*.npz"))
    for keras in (("real",) if "." in recording.stem else kerases_for(HERE / f"restorations/{recording.stem}.py"))
    for case in sorted({key.partition(".")[0] for key in np.load(recording)})
]


@pytest.mark.parametrize(("script", "keras"), SCRIPTS)
def test_a_script_gives_its_old_numbers(forked, script, keras):
    assert_agrees(forked(script, keras, "tf1.15") / "result.npz", script.parent / "expected" / f"{script.stem}.npz")


@pytest.mark.parametrize(("recording", "case", "keras"), RESTORATIONS)
def test_a_restoration(forked, recording, case, keras):
    name, _, era = recording.stem.partition(".")
    assert_agrees(
        forked(HERE / f"restorations/{name}.py", keras, era or "tf1.15") / "result.npz", recording, f"{case}."
    )


@pytest.mark.parametrize("words", ["read its step counter while raising it", "may give other signs"])
@pytest.mark.parametrize("keras", ["real", "imitation"])
def test_what_cannot_be_reproduced_is_one_warning_at_the_scripts_line(forked, words, keras):
    lines = (forked(HERE / "restorations/standalone.py", keras, "tf1.15") / "output.txt").read_text().splitlines()
    found = [line for line in lines if words in line]
    assert found and len(found) == len(set(found))
    assert all("standalone.py:" in line and "GradientWarning" in line for line in found)
