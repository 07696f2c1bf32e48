"""The table of what became of each name, compared with the newest stack, and scripts that rely on it."""

import re
import shutil

import numpy as np
import pytest

from legacy_grads._migrate.known import fates
from legacy_grads._migrate.known.names import V1, is_gone, is_there, name_of
from legacy_grads._migrate.migrate import migrate
from legacy_grads._migrate.rules.beyond import REFUSING_EAGER_MODE

from ..conftest import ROOT
from ..run.conftest import assert_agrees
from .conftest import HERE

RESOLVING = f"""
import runpy, sys
import numpy as np
recorder = runpy.run_path({str(ROOT / "scripts/record_moved_names.py")!r})
import keras
lost = [f"{{kind}}.{{name}}" for kind, names in recorder["attributes"](keras).items() for name in names]
np.savez(sys.argv[1], resolving=[path for path in PATHS if recorder["resolves"](path)], attributes=lost)
"""


@pytest.mark.slow
def test_each_home_resolves_and_nothing_that_is_gone_or_moved_does(run_on, tmp_path):
    in_keras = {*fates.KERAS_MOVED, *fates.KERAS_GONE, *fates.IN_KERAS_3["keras"], *fates.IN_KERAS_3["tf.keras"]}
    old = {*in_keras, *(f"tensorflow.{path}" for path in in_keras), *fates.TF_NAMES, *fates.TF_INNER_MOVED}
    names = [name for name in map(name_of, sorted(old)) if not name.is_in("K")]
    homes = {name.home for name in names if is_there(name)}
    homes |= fates.TF_INNER_SAME
    failing = {name.spelled for name in names if is_gone(name) or name.home != name.spelled}
    failing -= {path for path in failing if re.match(r"tensorflow\.python.*(rnn_cell|layers)", path)}  # stale copies
    failing |= fates.NUMPY_GONE
    failing |= {path.replace("tensorflow", V1, 1) for path in fates.TF_WITH_KERAS_2}
    assert len(homes) > 4000 and len(failing) > 2000
    script = tmp_path / "resolve.py"
    script.write_text(f"PATHS = {sorted(homes | failing)!r}\n{RESOLVING}", "utf-8")
    found = np.load(run_on("latest", script))
    advice = "Run scripts/record_moved_names.py."
    assert sorted(homes.symmetric_difference(found["resolving"].tolist())) == [], advice
    lost = {f"{kind}.{name}" for kind, each in fates.LOST_ATTRIBUTES.items() for name in each}
    assert sorted(lost.intersection(found["attributes"].tolist())) == [], advice


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(path.stem for path in (HERE / "moved").glob("*.py")))
def test_a_script_runs_as_it_did_on_tf1(name, run_on, tmp_path):
    path = shutil.copy(HERE / f"moved/{name}.py", tmp_path / "script.py")
    left = migrate([path], "tf1.15", write=True).left
    rules = {each.rule.id for each in left if each.severity.value != "unknown"}
    assert rules <= {"needs-keras2"}
    assert_agrees(
        run_on("latest-keras2" if "needs-keras2" in rules else "latest", path), HERE / f"moved/expected/{name}.npz"
    )


CALLING = """
import inspect, sys
import numpy as np
import tensorflow.compat.v1 as tf
errors = []
for function in map(eval, PATHS):
    parameters = inspect.signature(function).parameters.values()
    try:
        function(*["float32" for each in parameters if each.default is each.empty])
    except RuntimeError as error:
        errors.append(str(error))
np.savez(sys.argv[1], errors=errors)
"""


@pytest.mark.slow
def test_what_is_said_to_refuse_eager_mode_does(run_on, tmp_path):
    paths = [path for each in REFUSING_EAGER_MODE.values() for path in each]
    (tmp_path / "call.py").write_text(f"PATHS = {paths!r}\n{CALLING}", "utf-8")
    errors = np.load(run_on("latest", tmp_path / "call.py"))["errors"].tolist()
    assert ["eager" in each.lower() for each in errors] == [True] * len(paths)
