"""Types the commands of the docs that need PyTorch."""

import re
import sys
from pathlib import Path

import pytest

from ..across.test_tutorials import follow
from ..conftest import ROOT
from .conftest import side


@pytest.mark.parametrize("page", ["docs/porting.md", "docs/tutorials/pytorch.md"])
def test_a_page_shows_what_happens(page, tmp_path):
    def typed(command):
        command = command.replace("legacy-grads ", f"{sys.executable} -m legacy_grads ")
        return re.sub(r"(?<= )(tf1\.15|torch)\b", lambda found: side(found[0]), command)

    follow((ROOT / page).read_text("utf-8"), tmp_path, Path(sys.executable).parent, typed)
