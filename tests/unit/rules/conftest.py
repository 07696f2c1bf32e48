"""Each file here tests the rule of the same name: what it finds, where, what it writes, and that a second run rests."""

import json
import textwrap
from pathlib import Path

import pytest

from legacy_grads._migrate.migrate import migrate
from legacy_grads.cli import main


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    """`found` is what scan lists in the old code, and `left` what migrate lists in the new.

    Each is a list of "line rule severity". Without `new`, the code must stay as it is.
    """
    monkeypatch.chdir(tmp_path)
    path = Path("a.py")

    def run(old, new=None, *, found, left=(), era="tf1.15"):
        old, new = (textwrap.dedent(each).lstrip("\n") for each in (old, new or old))
        path.write_text(old, "utf-8")
        with pytest.raises(SystemExit):
            main(["scan", path.name, "--json", *(["--from", era] if era else [])])
        listed = json.loads(capsys.readouterr().out)["findings"]
        places = {f"{line} {each['rule']} {each['severity']}" for each in listed for line in each["lines"]}
        assert sorted(places) == sorted(found)
        for _ in range(2):
            result = migrate([path], era, write=True)
            assert path.read_text("utf-8") == new
            assert sorted({f"{each.line} {each.rule.id} {each.severity.value}" for each in result.left}) == sorted(left)

    return run
