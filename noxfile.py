"""`nox` lints, checks the packaging, and tests every stack whose Python it can find."""

import glob
import os
import runpy
import shutil
import subprocess
import sys

import nox

STACKS = runpy.run_path(os.path.join("legacy_grads", "_values", "stacks.py"))["STACKS"]
RESULTS = os.path.join(".nox", "results")
BOTH = ("graph", "eager")
# For each stack: the Keras flavours that get every test, with their modes.
FLAVOURS = {
    "tf1.15": {"standalone": ("graph",), "tf.keras": BOTH},
    "latest-keras2": {"tf_keras": BOTH},
    "latest": {"keras3": BOTH},
}
# Each test process takes one core, and xdist supplies the rest.
ONE_CORE = {"TF_NUM_INTRAOP_THREADS": "1", "TF_NUM_INTEROP_THREADS": "1", "OMP_NUM_THREADS": "1"}
# uv compiles nothing, and the tests import TensorFlow hundreds of times.
KEEP_BYTECODE = {"PYTHONDONTWRITEBYTECODE": ""}

nox.options.error_on_missing_interpreters = "CI" in os.environ
nox.options.reuse_existing_virtualenvs = True


def find_python(version):
    """A working Python of that version on PATH or under pyenv; else its name, which nox then reports as missing."""
    if version.endswith("+"):
        least = tuple(map(int, version[:-1].split(".")))
        return sys.executable if sys.version_info >= least else find_python(version[:-1])
    root = os.environ.get("PYENV_ROOT", os.path.expanduser("~/.pyenv"))
    for path in [shutil.which(f"python{version}"), *glob.glob(f"{root}/versions/{version}.*/bin/python")]:
        if path and subprocess.run([path, "-c", ""], capture_output=True).returncode == 0:
            return path
    return version


def stack_session(stack):
    """Makes the decorated function a session on the stack's Python. uv installs faster, but needs Python 3.8."""
    python = find_python(stack.python)
    backend = "venv" if stack.python == "3.7" else "uv|venv"
    return nox.session(name=stack.name, python=python, venv_backend=backend)


def pytest(session, label, *arguments):
    """Runs on after a failure, so that one run reports them all."""
    report = os.path.join(RESULTS, f"{session.name}--{label}.xml")
    if os.path.exists(report):
        os.remove(report)
    options = ["-q", "-n", "auto", "--dist", "worksteal", "-o", "junit_family=xunit1", f"--junitxml={report}"]
    try:
        session.run("python", "-m", "pytest", *options, *arguments, *session.posargs, env={**ONE_CORE, **KEEP_BYTECODE})
    except nox.command.CommandFailed:
        return False
    return True


def test_flavour(session, keras, modes, *selection):
    runs = [pytest(session, f"{keras}--matrix", "tests/matrix", "--keras", keras, *selection)]
    for mode in modes:
        runs.append(pytest(session, f"{keras}--{mode}", "tests/engine", "--keras", keras, "--mode", mode, *selection))
    return runs


def require(session, runs):
    if not all(runs):
        session.error("some tests failed")


def frozen(session):
    code = "import pkg_resources; print(*pkg_resources.working_set, sep='\\n')"
    return set(session.run("python", "-c", code, silent=True).splitlines())


@nox.session(venv_backend="uv|venv")
def lint(session):
    session.install("ruff", "mypy", "import-linter", "pytest", "-e", ".")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")
    session.run("lint-imports")


def add_stack(stack):
    @stack_session(stack)
    def tests(session):
        is_main = stack.name == "latest-keras2"
        if stack.name == "tf1.15":
            session.install(*stack.packages)
            before = frozen(session)
            session.install("-e", ".")
            if before - frozen(session):
                session.error(f"installing legacy-grads replaced {sorted(before - frozen(session))}")
        session.install(*stack.packages, "-e", ".[test]", *["scikit-image", "pip"] * is_main)
        others = ["tests/unit", "tests/commands"] + ([] if is_main else ["-m", "every_stack or not commands"])
        runs = [pytest(session, "others", *others)]
        for keras, modes in FLAVOURS.get(stack.name, {"tf.keras": BOTH}).items():
            runs += test_flavour(session, keras, modes)
        if stack.name == "tf2.10":
            runs += test_flavour(session, "bundled", BOTH, "-m", "core")
        if stack.name == "tf1.15":
            # Keras 2.3.1 is put before 2.2.4 on the path, which saves a second TensorFlow.
            newer = os.path.abspath(os.path.join(session.create_tmp(), "keras2.3.1"))
            session.install("--no-deps", "--upgrade", "--target", newer, "keras==2.3.1")
            session.env["PYTHONPATH"] = newer
            runs.append(pytest(session, "keras2.3.1--core", "tests/matrix", "tests/engine", "-m", "core"))
        require(session, runs)


for each in STACKS:
    add_stack(each)
