"""`nox` lints, checks the packaging, and tests every stack whose Python it can find.

A stack's session installs it and queues its pytest runs. Those go on in the background, one to a core, and the
session `results` waits for them. So each run imports TensorFlow once, and no core idles between runs.
`nox -- --thorough` also repeats the tests on the stacks between the oldest and the newest.
"""

import glob
import os
import runpy
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nox

STACKS = runpy.run_path(os.path.join("legacy_grads", "_values", "stacks.py"))["STACKS"]
RESULTS = os.path.join(".nox", "results")
BOTH = ("graph", "eager")
# For each stack: its Keras flavours, with their modes. A stack, a flavour and a mode make a column.
FLAVOURS = {
    "tf1.15": {"standalone": ("graph",), "tf.keras": BOTH},
    "latest-keras2": {"tf_keras": BOTH},
    "latest": {"keras3": BOTH},
}
# These run the whole matrix, but not on tf.keras. That, and so the stacks between them, runs its core kinds.
ENDS = ("tf1.15", "latest-keras2", "latest")
# These columns run the tests that are marked costly.
COSTLY = {("latest", "keras3", "eager"), ("latest-keras2", "tf_keras", "graph"), ("tf1.15", "standalone", "graph")}
# These run all other tests of the engine, and the rest its core tests.
WHOLE_ENGINE = {*COSTLY, ("latest-keras2", "tf_keras", "eager"), ("tf1.15", "tf.keras", "eager")}
# These open every old file. The other stacks and modes open the core ones.
ALL_FILES = {("tf2.15", "eager"), ("latest", "eager")}
# Importing the old backend patches Keras, so its tests have processes of their own.
BACKEND = {
    "latest": [("keras3", "eager")],
    "latest-keras2": [("tf_keras", "eager"), ("tf_keras", "graph")],
    "tf2.10": [("tf.keras", "eager")],
    "tf2.2": [("tf.keras", "eager")],
    "tf1.15": [("standalone", "graph"), ("tf.keras", "graph")],
}
EXTRAS = {"tf2.15": ["pip", "scikit-learn"], "latest-keras2": ["scikit-image"]}
# Most command tests run on tf2.15, which starts in half the time of the newest.
COMMANDS = {"tf2.15": "not newest", "latest-keras2": "newest or every_stack"}
# Which of tests/run a stack runs. On tf1.15 a script simply runs, and `latest` must say what to install.
OLD_SCRIPTS = {
    "latest-keras2": "",
    "tf2.15": "not styles and not idioms and not refuses_once",
    "tf1.15": "",
    "latest": "",
}
# Their own requirements name the old TensorFlow.
OLD_LIBRARIES = ("keras-vis==0.4.1", "innvestigate==1.0.9", "future", "six")
OLD_LIBRARIES += ("tf-slim", "keras-applications", "keras-preprocessing")
ENVIRONMENT = {
    "TF_NUM_INTRAOP_THREADS": "1",
    "TF_NUM_INTEROP_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "PYTHONDONTWRITEBYTECODE": "",  # uv compiles nothing, and the tests import TensorFlow hundreds of times
    "LEGACY_GRADS_CACHE": os.path.abspath(os.path.join(".nox", "cache")),
}
# Collecting garbage takes a third of a short TensorFlow process, at its import and at its exit. Tests start hundreds.
QUICK_START = "import atexit, gc; gc.set_threshold(200_000, 20, 100); atexit.register(gc.freeze)\n"
CORES = ThreadPoolExecutor(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count())
RUNS = {}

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


def queue(session, label, *arguments, **variables):
    name = f"{session.name}--{label}"
    report = os.path.join(RESULTS, f"{name}.xml")
    if os.path.exists(report):
        os.remove(report)
    options = ["-q", "-p", "no:cacheprovider", "-o", "junit_family=xunit1", f"--junitxml={report}"]
    command = [os.path.join(session.bin, "python"), "-m", "pytest", *options, *arguments, *session.posargs]

    def run():
        start = time.monotonic()
        result = subprocess.run(
            command,
            env={**os.environ, **ENVIRONMENT, **variables},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        is_unselected = result.returncode == 5 and bool(session.posargs)
        passed = result.returncode == 0 or is_unselected
        print(f"{name}: {'ok' if passed else 'FAILED'} in {time.monotonic() - start:.0f} s", flush=True)
        return passed, result.stdout

    RUNS[name] = CORES.submit(run)
    session.notify("results")


def is_thorough(session):
    return "--thorough" in session.posargs


def queue_flavour(session, keras, modes):
    is_whole = session.name in ENDS and keras != "tf.keras"
    kinds = "" if is_whole or is_thorough(session) else "core"
    queue(session, f"{keras}--matrix", "tests/matrix", "--keras", keras, "-m", kinds)
    for mode in modes:
        column = session.name, keras, mode
        terms = [] if (session.name, mode) in ALL_FILES else ["(core or not loading)"]
        terms += [] if column in COSTLY else ["not costly"]
        terms += [] if column in WHOLE_ENGINE or is_thorough(session) else ["core"]
        options = ["--keras", keras, "--mode", mode, "-m", " and ".join(terms)]
        queue(session, f"{keras}--{mode}", "tests/engine", "tests/loading", *options)


def queue_others(session):
    if session.name in OLD_SCRIPTS:
        fewer = "" if session.name in ENDS or is_thorough(session) else " and not restoration and not children"
        queue(session, "legacy", "tests/run", "-k", OLD_SCRIPTS[session.name] + fewer)
    selection = COMMANDS.get(session.name, "every_stack or not commands")
    is_whole = session.name in (*ENDS, *COMMANDS) or is_thorough(session)
    paths = ["tests/unit", "tests/commands"] if is_whole else ["tests/commands/test_parity.py"]
    queue(session, "others", *paths, "-m", selection)
    for keras, mode in BACKEND.get(session.name, ()):
        table = [] if keras == "keras3" or is_thorough(session) else ["--ignore", "tests/backend/test_functions.py"]
        queue(session, f"{keras}--{mode}--backend", "tests/backend", "--keras", keras, "--mode", mode, *table)


def frozen(session):
    code = "import pkg_resources; print(*pkg_resources.working_set, sep='\\n')"
    return set(session.run("python", "-c", code, silent=True).splitlines())


def collect_less_garbage(session):
    folder = session.run("python", "-c", "import sysconfig; print(sysconfig.get_path('purelib'))", silent=True)
    if folder:  # nothing has run under --install-only
        Path(folder.strip(), "quick_start.pth").write_text(QUICK_START)


def add_stack(stack):
    @stack_session(stack)
    def tests(session):
        if stack.name == "tf1.15":
            session.install("--no-compile", *stack.packages)
            before = frozen(session)
            session.install("--no-compile", "-e", ".[test]")
            if before - frozen(session):
                session.error(f"installing legacy-grads replaced {sorted(before - frozen(session))}")
        else:
            session.install(*stack.packages, "-e", ".[test]", *EXTRAS.get(stack.name, ()))
        if stack.name == "latest-keras2":
            session.install("--no-deps", *OLD_LIBRARIES)
        collect_less_garbage(session)
        queue_others(session)
        for keras, modes in FLAVOURS.get(stack.name, {"tf.keras": BOTH}).items():
            queue_flavour(session, keras, modes)
        if stack.name == "tf2.10":
            core = ["tests/engine", "--keras", "bundled", "-m", "core"]
            matrix = ["tests/matrix"] if is_thorough(session) else []
            queue(session, "bundled--graph", *matrix, *core, "--mode", "graph")
            queue(session, "bundled--eager", *core, "--mode", "eager")
        if stack.name == "tf1.15":
            # Keras 2.3.1 is put before 2.2.4 on the path, which saves a second TensorFlow.
            newer = os.path.abspath(os.path.join(session.create_tmp(), "keras2.3.1"))
            session.install("--no-deps", "--upgrade", "--target", newer, "keras==2.3.1")
            queue(session, "keras2.3.1--core", "tests/matrix", "tests/engine", "-m", "core", PYTHONPATH=newer)


for each in reversed(STACKS):  # the newest install soonest, so the cores have work early
    add_stack(each)


@nox.session(python=find_python("3.12"), venv_backend="uv|venv")
def across(session):
    """A Python with no TensorFlow, whose workers run in the other sessions' environments and in a built stack."""
    session.install("-e", ".[test]")
    if shutil.which(find_python("3.7")):
        session.run("legacy-grads", "stack", "create", "tf1.15", env=ENVIRONMENT)
    queue(session, "migration", "tests/migrate")
    queue(session, "others", "tests/across", "--ignore", "tests/across/test_drift.py")
    queue(session, "drift", "tests/across/test_drift.py")


@nox.session(venv_backend="uv|venv")
def lint(session):
    session.install("ruff", "mypy", "import-linter", "pytest", "-e", ".[migrate]")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")
    session.run("lint-imports")


@nox.session(python=False)
def results(session):
    """Waits for the queued pytest runs."""
    failed = []
    for name, run in RUNS.items():
        passed, output = run.result()
        print(f"\n{name}\n{output}" if not passed else f"{name}: {output.strip().splitlines()[-1]}")
        failed += [name] * (not passed)
    if failed:
        session.error(f"tests failed in {', '.join(failed)}")
