import json
import re

import pytest

from .conftest import HERE, needs_host

SCRIPT = HERE / "inside.py"


@needs_host
@pytest.mark.slow
@pytest.mark.parametrize("name", re.findall(r"^def (check_\w+)", SCRIPT.read_text(), re.MULTILINE))
def test_in_the_restored_process(forked, name):
    failure = json.loads((forked(SCRIPT, "tf1.15") / "result.json").read_text())[name]
    assert failure is None, failure
