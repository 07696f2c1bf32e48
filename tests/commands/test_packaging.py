import shutil
import subprocess
import sys

import pytest

from ..conftest import ROOT

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_works_outside_the_checkout(tmp_path, source):
    copy, target = tmp_path / "checkout", tmp_path / "installed"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__", "tests"))
    pip = [sys.executable, "-m", "pip", "--quiet"]
    if source == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, copy], check=True)
        (requirement,) = tmp_path.glob("*.whl")
    else:
        git = ["git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Copy"]):
            subprocess.run([*git, *step], check=True)
        requirement = f"git+{copy.as_uri()}"
    subprocess.run([*pip, "install", "--no-deps", "--target", target, requirement], check=True)
    shutil.copy(ROOT / "examples/models.py", tmp_path)
    shutil.rmtree(copy)

    def modules(root):
        return {
            path.relative_to(root)
            for path in (root / "legacy_grads").rglob("*")
            if path.suffix in (".py", ".pyi", ".typed")
        }

    assert modules(target) == modules(ROOT)
    command = [target / "bin/legacy-grads", "gradients", "models.py:weighted_regression"]
    output = subprocess.check_output(command, cwd=tmp_path, env={"PYTHONPATH": str(target)}, text=True)
    assert "dense/kernel" in output
