"""The public switch."""

from __future__ import annotations

import importlib.util
import os
import sys

from .._changes.versions import Version
from ..errors import StackError
from .eras import era_called, name_of
from .real_keras.wanted import WantedKeras

_enabled: list[tuple[Version, WantedKeras]] = []


def enable_legacy(era: str = "tf1.15", *, keras: str | None = None, offline: bool = False) -> None:
    """Makes `import tensorflow` and `import keras` give the names and the numbers of an old stack.

    It is `legacy-grads run` for a notebook. Call it before either is imported. It holds for the rest of the process,
    and for its `multiprocessing` children. The first `import keras` downloads the real old Keras, unless it is in the
    cache.

    Args:
        era: the stack that your code was written for, as for `run --from`.
        keras: the version of standalone Keras that `import keras` gives, such as "2.1.6". By default it is that of the
            era.
        offline: forbids that download. `legacy-grads stack create keras2.2.4` fills the cache ahead of time.

    Raises:
        lg.Error: if TensorFlow or Keras is already imported, the process already has another era, or `tf-keras` or
            the Keras that you named is missing.

    Examples:
        In a new process, without the set-up of the other examples:

        >>> import legacy_grads as lg
        >>> lg.enable_legacy("tf1.15")
        >>> import tensorflow as tf
        >>> with tf.Session() as session:
        ...     float(session.run(tf.log(1.0)))
        0.0
    """
    enable(era, WantedKeras(keras, may_fetch=not offline))


def enable(era: str, keras: WantedKeras) -> None:
    wanted = era_called(era)
    keras.check(wanted)
    if _enabled:
        running, its_keras = _enabled[0]
        if running != wanted:
            raise StackError(f"This process already runs as {name_of(running)}. Start another one for {era}.")
        if keras.version not in (None, its_keras.release):
            raise StackError(f"This process has Keras {its_keras.release}. Start another one for {keras.version}.")
        return
    imported = [name for name in ("tensorflow", "keras", "tf_keras") if name in sys.modules]
    if imported:
        raise StackError(
            f"{imported[0]} is already imported, so its names can no longer change. Call lg.enable_legacy() before "
            "that import. In a notebook, restart the kernel first."
        )
    choose_keras2()
    if keras.version is not None:  # the default waits for `import keras`, which many programs never reach
        keras.required_folder()
    install(wanted, keras)


def running_era() -> str | None:
    return name_of(_enabled[0][0]) if _enabled else None


def choose_keras2() -> None:
    """TensorFlow picks its Keras while it is imported."""
    if importlib.util.find_spec("tensorflow") is None:
        raise StackError("TensorFlow is not installed. Install it with: pip install tensorflow tf-keras")
    has_tf_keras = importlib.util.find_spec("tf_keras") is not None
    if not has_tf_keras and _has_keras3():
        raise StackError(
            "Old scripts need Keras 2, and only Keras 3 is installed. Install it beside that: pip install tf-keras"
        )
    os.environ["TF_USE_LEGACY_KERAS"] = str(int(has_tf_keras))


def _has_keras3() -> bool:
    spec = importlib.util.find_spec("keras")
    folders = spec.submodule_search_locations if spec else None
    return any(os.path.isdir(os.path.join(folder, "src", "ops")) for folder in folders or ())


def install(era: Version, keras: WantedKeras) -> None:
    from . import children, dropped_aliases, importer, moved_names, old_numpy

    _enabled.append((era, keras))
    dropped_aliases.restore()
    moved_names.restore()
    old_numpy.restore(era)
    children.pass_on(enable, name_of(era), keras)
    importer.install(era, keras)
