"""A session for each stack, one across the stacks, and lint. Arguments after `--` go to pytest.

`nox -- --thorough` adds the tests marked thorough, and runs more than the core tests on every Keras and mode.
"""

import glob
import os
import runpy
import shutil
import subprocess
import sys

import nox

TABLE = runpy.run_path("legacy_grads/_values/stacks.py")
STACKS = {stack.name: stack for stack in TABLE["STACKS"]}
TORCH = TABLE["EVERY_STACK"]["torch"]
ENVIRONMENT = {
    "PYTHONDONTWRITEBYTECODE": "",  # uv compiles nothing, and the tests import TensorFlow hundreds of times
    "LEGACY_GRADS_CACHE": os.path.abspath(".nox/cache"),
}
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


def stack(name, venv_backend="uv|venv"):
    return nox.session(name=name, python=find_python(STACKS[name].python), venv_backend=venv_backend)


def install(session, *more):
    session.install(*STACKS[session.name].packages, "-e", ".[test]", *more)


def pytest(session, label, *arguments, env=None):
    """Runs pytest on all cores. scripts/results.py reads the report, which the label names."""
    options = ["-q", "-n", "auto", "--slow", f"--junitxml=.nox/results/{session.name}--{label}.xml"]
    passing = [0, 5] if session.posargs else [0]  # `-k` may leave a run with no tests
    variables = {**ENVIRONMENT, **(env or {})}
    session.run("python", "-m", "pytest", *options, *arguments, *session.posargs, env=variables, success_codes=passing)


def is_thorough(session):
    return "--thorough" in session.posargs


def engine(session, keras, mode, markers=""):
    if markers == "core" and is_thorough(session):
        markers = "core or not (slow or loading)"
    pytest(
        session, f"{keras}--{mode}", "tests/engine", "tests/loading", "--keras", keras, "--mode", mode, "-m", markers
    )


def matrix(session, keras, markers=""):
    if is_thorough(session):
        markers = ""
    pytest(session, f"{keras}--matrix", "tests/matrix", "--keras", keras, "-m", markers)


def backend(session, keras, mode, markers="not slow"):
    if is_thorough(session):
        markers = ""
    pytest(session, f"{keras}--{mode}--backend", "tests/backend", "--keras", keras, "--mode", mode, "-m", markers)


@nox.session(venv_backend="uv|venv")
def lint(session):
    session.install("-e", ".[lint]")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")
    session.run("lint-imports")


@nox.session(venv_backend="uv|venv")
def docs(session):
    """Builds the site in build/site. A broken link is an error."""
    session.install("-e", ".[docs]")
    session.run("python", "scripts/build_site.py")


@stack("latest")
def latest(session):
    install(session)
    engine(session, "keras3", "eager", "" if is_thorough(session) else "core or slow")  # a bare `pytest` has the rest
    engine(session, "keras3", "graph", "core")
    matrix(session, "keras3")
    backend(session, "keras3", "eager", "")
    backend(session, "keras3", "graph")
    # A bare `pytest` has the other unit tests, but not in an environment without Keras 2.
    pytest(session, "unit", *["tests/unit"] * is_thorough(session), "tests/run/test_command.py")
    pytest(session, "commands", "tests/commands", "-m", "core")


@stack("latest-keras2")
def latest_keras2(session):
    install(session, "scikit-image")
    # Their own requirements name the old TensorFlow.
    session.install("--no-deps", "keras-vis==0.4.1", "innvestigate==1.0.9", "future", "six")
    session.install("--no-deps", "keras-applications", "keras-preprocessing")
    engine(session, "tf_keras", "graph", "core or not loading")
    engine(session, "tf_keras", "eager", "core or not slow" if is_thorough(session) else "core or loading")
    matrix(session, "tf_keras", "not core")  # a bare `pytest` has the core kinds
    backend(session, "tf_keras", "eager")
    backend(session, "tf_keras", "graph")
    pytest(session, "run", "tests/run")
    pytest(session, "commands", "tests/commands", "-m", "newest")


@stack("tf2.15")
def tf2_15(session):
    install(session, "pip", "scikit-learn")
    engine(session, "tf.keras", "eager", "core")
    if is_thorough(session):  # tf_keras is this Keras, carried on
        engine(session, "tf.keras", "graph", "core")
        matrix(session, "tf.keras")
    pytest(session, "run", "tests/run", "-k", "test_inside or old_script or scripts-")
    # Most command tests run here, where TensorFlow starts in half the time of the newest.
    pytest(session, "commands", "tests/commands", "-m", "core or not newest")


@stack("tf2.10")
def tf2_10(session):
    install(session)
    engine(session, "tf.keras", "eager", "core")
    pytest(session, "bundled--graph", "tests/engine", "--keras", "bundled", "--mode", "graph", "-m", "core")
    if is_thorough(session):
        matrix(session, "tf.keras")
        engine(session, "tf.keras", "graph", "core")
        pytest(session, "bundled--eager", "tests/engine", "--keras", "bundled", "--mode", "eager", "-m", "core")
        pytest(session, "bundled--kinds", "tests/matrix", "--keras", "bundled")
    backend(session, "tf.keras", "eager")
    pytest(session, "commands", "tests/commands/test_parity.py", "-m", "core")


@stack("tf2.2")
def tf2_2(session):
    install(session)
    engine(session, "tf.keras", "eager", "core")
    engine(session, "tf.keras", "graph", "core")
    if is_thorough(session):
        matrix(session, "tf.keras")
    backend(session, "tf.keras", "eager")
    pytest(session, "unit", *["tests/unit"] * is_thorough(session), "tests/run/test_command.py")
    pytest(session, "commands", "tests/commands/test_parity.py", "-m", "core")


def installed(session):
    code = "import pkg_resources; print(*pkg_resources.working_set, sep='\\n')"
    return set((session.run_install("python", "-c", code, silent=True) or "").splitlines())


@stack("tf1.15", venv_backend="venv")  # uv needs Python 3.8
def tf1_15(session):
    session.install("--no-compile", *STACKS["tf1.15"].packages)
    before = installed(session)
    session.install("--no-compile", "-e", ".[test]")
    replaced = before - installed(session)
    if replaced:
        session.error(f"installing legacy-grads replaced {sorted(replaced)}")
    # Keras 2.3.1 is put before 2.2.4 on the path, which saves a second TensorFlow.
    newer = os.path.join(session.virtualenv.location, "keras2.3.1")
    session.install("--no-deps", "--upgrade", "--target", newer, "keras==2.3.1")

    engine(session, "standalone", "graph", "core or not loading")
    engine(session, "tf.keras", "eager", "core")
    engine(session, "tf.keras", "graph", "core")
    matrix(session, "standalone")
    matrix(session, "tf.keras", "core")
    backend(session, "standalone", "graph")
    backend(session, "tf.keras", "graph")
    pytest(session, "keras2.3.1", "tests/engine", "-m", "core", env={"PYTHONPATH": newer})
    if is_thorough(session):
        pytest(session, "keras2.3.1--kinds", "tests/matrix", "-m", "core", env={"PYTHONPATH": newer})
    pytest(session, "unit", "tests/unit", "tests/core/test_pairing.py", "tests/run/test_command.py")
    pytest(session, "python2", "tests/run/test_python2.py")
    pytest(session, "old-keras", "tests/run/test_real_keras.py", "-k", "the_logger")
    pytest(session, "commands", "tests/commands", "-m", "core")


# What pip gave people between our stacks: every minor TensorFlow, and from 2.16 a Keras 3 of its time.
BETWEEN = {
    "tf2.0": ("3.7", "tensorflow==2.0.4", "protobuf<3.21"),
    "tf2.1": ("3.7", "tensorflow-cpu==2.1.4", "protobuf<3.21"),
    "tf2.3": ("3.8", "tensorflow-cpu==2.3.4", "protobuf<3.21", "setuptools"),
    "tf2.4": ("3.8", "tensorflow-cpu==2.4.4", "protobuf<3.21"),
    "tf2.5": ("3.9", "tensorflow-cpu==2.5.3", "protobuf<3.21"),
    "tf2.6": ("3.9", "tensorflow-cpu==2.6.5"),
    "tf2.7": ("3.9", "tensorflow-cpu==2.7.4", "numpy<1.24"),
    "tf2.8": ("3.9", "tensorflow-cpu==2.8.4", "numpy<1.24"),
    "tf2.9": ("3.9", "tensorflow-cpu==2.9.3", "numpy<2"),
    "tf2.11": ("3.9", "tensorflow-cpu==2.11.1", "numpy<2"),
    "tf2.12": ("3.11", "tensorflow-cpu==2.12.1"),
    "tf2.13": ("3.11", "tensorflow-cpu==2.13.1"),
    "tf2.14": ("3.11", "tensorflow-cpu==2.14.1", "numpy<2"),
    "tf2.16-keras3.0": ("3.11", "tensorflow-cpu==2.16.2", "keras==3.0.5"),
    "tf2.16-keras3.3": ("3.11", "tensorflow-cpu==2.16.2", "keras==3.3.3"),
    "tf2.17-keras3.4": ("3.11", "tensorflow-cpu==2.17.1", "keras==3.4.1"),
    "tf2.18-keras3.6": ("3.11", "tensorflow-cpu==2.18.1", "keras==3.6.0"),
    "tf2.18-keras3.8": ("3.11", "tensorflow-cpu==2.18.1", "keras==3.8.0"),
    "tf2.19-keras3.10": ("3.11", "tensorflow-cpu==2.19.1", "keras==3.10.0"),
    "tf2.20-keras3.12": ("3.11", "tensorflow-cpu==2.20.0", "keras==3.12.4"),
    "tf2.21-keras3.14": ("3.11", "tensorflow-cpu==2.21.0", "keras==3.14.1"),
}
EARLY_KERAS_3 = "tf2.17-keras3.4"  # the one that CI runs


def between(session):
    """The core tests on a version between our stacks. `nox -t between` runs them all."""
    session.install(*BETWEEN[session.name][1:], "-e", ".[test]")
    keras = "keras3" if "keras3" in session.name else "tf.keras"
    engine(session, keras, "eager", "core")
    backend(session, keras, "eager")
    session.run("legacy-grads", "doctor", env=ENVIRONMENT)


for name, (python, *_) in BETWEEN.items():
    installer = "venv" if python == "3.7" else "uv|venv"
    options = {"venv_backend": installer, "tags": ["between"], "default": name == EARLY_KERAS_3}
    nox.session(between, name=name, python=find_python(python), **options)


@nox.session(python=find_python("3.11"), venv_backend="uv|venv", default=False)
def keras_own_tests(session):
    """Fetches the tests of Keras 2.2.4, and runs them on TF 1.15 and under `run`."""
    # They call `pytest.warns(None)`.
    session.install(*STACKS["latest-keras2"].packages, "-e", ".[legacy]", "pandas", "pytest<8")
    session.run_install(sys.executable, "-m", "nox", "--install-only", "-s", "tf1.15", external=True)
    session.run("python", "scripts/keras_own_tests.py", ".nox/tf1-15/bin/python", env=ENVIRONMENT)


@nox.session(python=find_python("3.12"), venv_backend="uv|venv", default=False)
def sweep(session):
    """Tries generated uses of Keras on each old stack, after `migrate` and under `run`, and writes migrate's tables."""
    session.install("-e", ".[test]")
    session.run_install(sys.executable, "-m", "nox", "--install-only", "-s", *STACKS, external=True)
    session.run("python", "-m", "tests.sweep", *session.posargs, env=ENVIRONMENT)


@nox.session(python=find_python("3.12"), venv_backend="uv|venv")
def across(session):
    """A Python with no TensorFlow, whose workers run in a built stack and in the other sessions' environments."""
    session.install("-e", ".[test]", "uv")
    others = [name for name in STACKS if name != "tf1.15"]
    session.run_install(sys.executable, "-m", "nox", "--install-only", "-s", *others, external=True)
    if shutil.which(find_python("3.7")):
        session.run_install("legacy-grads", "stack", "create", "tf1.15", env=ENVIRONMENT)
    pytest(session, "all", "tests/across", "tests/migrate")


@nox.session(python=find_python(TORCH.python), venv_backend="venv")  # as `stack create torch`, it installs with pip
def ports(session):
    """A Python with PyTorch, JAX and Keras 3, and no TensorFlow. The old sides are the other sessions' environments."""
    session.install("--no-compile", *TORCH.packages, "-e", ".[test]")
    others = ("tf1.15", "tf2.15", "latest")
    session.run_install(sys.executable, "-m", "nox", "--install-only", "-s", *others, external=True)
    pytest(session, "all", "tests/ports")
    pytest(session, "contract", "tests/core/test_contract.py", "-k", "(jax or torch) and not direction")
