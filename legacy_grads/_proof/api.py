"""`parity`, `record` and `verify`. Each compares either one gradient of a model, or the steps of its training."""

from __future__ import annotations

import os
from typing import Any, Mapping, Sequence

from .._compare.options import Options
from .._compare.report.public import Report
from .._compare.stored import recording
from .._engine.api import require_known
from .._values.data_files import with_labels
from .._values.files import Path, format_of
from .._values.framework_types import Data, Model
from .._values.side import DEFAULT_TIMEOUT, Side
from .._worker import specs
from ..errors import RequestError
from . import live, snapshots
from . import training as training_api
from .runs import Job
from .snapshots import WorkerOptions
from .training import Training


def parity(
    model: Path,
    old: Path | Sequence[str] | None = None,
    new: Path | Sequence[str] | None = None,
    *,
    args: Sequence[str] | None = None,
    train_steps: int | None = None,
    data: Path | None = None,
    labels: Path | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    new_model: Path | None = None,
    new_args: Sequence[str] | None = None,
    new_dir: Path | None = None,
    out: Path | None = None,
    names: Mapping[str, str] | None = None,
    own_weights: bool = False,
    accept: Sequence[str] = (),
    custom_objects: Path | None = None,
    weights: Path | None = None,
    timeout: float | None = DEFAULT_TIMEOUT,
    **arguments: Any,
) -> Report:
    """Compares a program's training, or a model's gradients, in two environments: the old side and the new side.

    Each side runs your code in a process of its own, so this process needs no TensorFlow.

    Args:
        model: a program, "train.py"; or a model spec: a saved model, "file.py:function" or "module:function".
        old, new: each side, as words with commas: a stack, the path of a Python or a command; "eager" or "graph";
            "keras2", "keras3", "keras3-jax" or "keras3-torch"; and "run". They default to "graph" and "eager".
        args: the program's arguments.
        train_steps: compare just the first so many steps. By default a program is followed to its end. With it, a
            model is trained too.
        data: an `.npz`, `.npy`, `.csv` or `.tsv` file, or a folder of images. If there is no `data`, no `x` and no data
            from the model's function, seeded inputs are made up.
        labels: a second such file, or the name of a column or an array in `data`.
        rtol, atol: as for `lg.compare`.
        new_model: the program or model of the new side, where that is a rewrite.
        new_args: the new side's arguments, in place of `args`.
        new_dir: the folder that the new side's program runs in. `new_model` is still found from the current one.
        out: where to write a program's trained `weights` in the new side's layout, if the verdict is OK.
        names: the new side's name for each variable, weight or layer that cannot be paired automatically.
        own_weights: whether the new side keeps its own weights. By default it is given those of the old side.
        accept: the differences in training that are meant, by the report's ids, such as "initializer:dense/*".
        custom_objects: the "file.py" or module that defines what a saved model needs.
        weights: the weights of a "model.json", or the checkpoint of a graph that is saved apart from it.
        timeout: the seconds that any one answer of a side may take, or None for no limit.
        **arguments: any of `lg.gradients` that are not functions or Keras objects.

    Returns:
        A `Report`. A difference is a result, and raises nothing.

    Raises:
        lg.Error: if a side cannot start, your code fails on it, or the weights cannot be paired.

    Examples:
        >>> report = lg.parity("examples/train.py", old="graph,keras2", new="eager,keras3", train_steps=3)
        >>> report.verdict
        'ok'
    """
    options = Options.checked(rtol, atol, names, own_weights, accept)
    places = [WorkerOptions(side, custom_objects, timeout, weights=weights) for side in (old, new)]
    data = with_labels(data, labels)
    training = Training.checked(args, train_steps).for_new_side(new_args, new_dir)
    return run_parity((model, new_model), places, arguments, data, training, options, out)


def record(
    model: Model,
    x: Data = None,
    y: Data = None,
    path: Path | None = None,
    *,
    on: Path | Sequence[str] | None = None,
    args: Sequence[str] | None = None,
    train_steps: int | None = None,
    data: Path | None = None,
    labels: Path | None = None,
    custom_objects: Path | None = None,
    weights: Path | None = None,
    timeout: float | None = DEFAULT_TIMEOUT,
    **arguments: Any,
) -> Any:
    """Stores the old side of a comparison in a file, for `lg.verify`.

    For a model it writes a snapshot of its weights, data and gradients. For a program it writes a recording of its
    training. The file holds rows of your data, so only its owner can read it.

    Args:
        model: a Keras model, which is left as it was; or a program or a model spec, as for `lg.parity`.
        x, y: as for `lg.gradients`.
        path: the `.npz` file to write.
        on: the side that runs a program or a model spec.
        args, train_steps, data, labels, custom_objects, weights, timeout: as for `lg.parity`.
        **arguments: any others of `lg.gradients`.

    Returns:
        The `Gradients`; for training, a summary to print.

    Raises:
        lg.Error: if `path` is missing or cannot be written, or the model or program fails.

    Examples:
        >>> lg.record(model, x, y, "model.grads.npz")["dense/bias"].tolist()
        [4.0]
    """
    training = Training.checked(args, train_steps)
    if path is None and training.applies_to(model) and isinstance(x, (str, os.PathLike)):
        x, path = None, x
    if path is None:
        raise RequestError('record needs the file to write: path="model.grads.npz".')
    arguments.update((key, value) for key, value in (("x", x), ("y", y)) if value is not None)
    place = WorkerOptions(on, custom_objects, timeout, weights=weights)
    return run_record(model, path, place, arguments, with_labels(data, labels), training, Options())


def verify(
    model: Model,
    path: Path,
    *,
    on: Path | Sequence[str] | None = None,
    args: Sequence[str] | None = None,
    train_steps: int | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    names: Mapping[str, str] | None = None,
    own_weights: bool = False,
    accept: Sequence[str] = (),
    custom_objects: Path | None = None,
    weights: Path | None = None,
    timeout: float | None = DEFAULT_TIMEOUT,
    **arguments: Any,
) -> Report:
    """Compares a model with a snapshot, or a program with a recording, on that file's weights and data.

    Args:
        model: a Keras model, which gets its own weights back afterwards; or a program or a model spec.
        path: the file that `lg.record` wrote.
        on: the side that runs a program or a model spec.
        args, train_steps: as for `lg.parity`. They default to those that were recorded.
        rtol, atol, names, own_weights, accept, custom_objects, weights, timeout: as for `lg.parity`.
        **arguments: any of `lg.gradients`, to use in place of the recorded one. A function must be passed again.

    Returns:
        A `Report`. A difference is a result, and raises nothing.

    Raises:
        lg.Error: if the file is no snapshot or recording, its weights do not fit, or the model or program fails.

    Examples:
        >>> _ = lg.record(model, x, y, "model.grads.npz")
        >>> lg.verify(model, "model.grads.npz").verdict
        'ok'
        >>> model.compile("sgd", "mae")
        >>> lg.verify(model, "model.grads.npz").verdict
        'different'
    """
    options, training = Options.checked(rtol, atol, names, own_weights, accept), Training.checked(args, train_steps)
    place = WorkerOptions(on, custom_objects, timeout, weights=weights)
    return run_verify(model, path, place, arguments, training, options)


def run_parity(
    models: Sequence[Any],
    places: Sequence[WorkerOptions],
    arguments: dict[str, Any],
    data: Path | None,
    training: Training,
    options: Options,
    out: Path | None = None,
) -> Report:
    require_known(arguments, "parity")
    weights = specs.weights_for([models[0] if model is None else model for model in models], places[0].weights)
    places = [place._replace(weights=each) for place, each in zip(places, weights)]
    old, new = (
        _job(name, models[0] if model is None else model, place, default, arguments, data, training)
        for name, model, place, default in zip(("old", "new"), models, places, ("graph", "eager"))
    )
    if training.applies_to(*models):
        new = new._replace(
            args=new.args if training.new_args is None else training.new_args, folder=training.new_folder
        )
        new = new if models[1] is None else new._replace(is_python2=None)
        return training_api.parity(old, new, training.steps, options, out)
    if out is not None:
        raise RequestError("`out` is for the trained weights of a program. Leave it out.")
    worker = {"custom_objects": old.custom_objects, "timeout": old.timeout, "verbose": old.verbose}
    sides, pool = (old.side, new.side), places[0].pool
    return live.run_parity(models, sides, arguments, options, data=data, weights=weights, pool=pool, **worker)


def run_record(
    model: Model,
    path: Path,
    place: WorkerOptions,
    arguments: dict[str, Any],
    data: Path | None,
    training: Training,
    options: Options,
) -> Any:
    if training.applies_to(model):
        return training_api.record(
            _job("old", model, place, "", arguments, data, training), path, training.steps, options
        )
    options.progress("Recording")
    return snapshots.run_record(model, path, arguments, data, place)


def run_verify(
    model: Model, path: Path, place: WorkerOptions, arguments: dict[str, Any], training: Training, options: Options
) -> Report:
    if format_of(path) == recording.FORMAT:
        return training_api.verify(_job("new", model, place, "", arguments, None, training), path, training, options)
    if training.applies_to(model):
        raise RequestError(
            f"{os.fspath(path)!r} is no recording of training. Record the program first; or, for a snapshot, name the "
            "function that builds the model, as in file.py:build."
        )
    return snapshots.run_verify(model, path, arguments, options, place)


def _job(
    name: str,
    spec: Any,
    place: WorkerOptions,
    default: str,
    arguments: dict[str, Any],
    data: Path | None,
    training: Training,
) -> Job:
    side = Side.parse(default if place.side is None else place.side)
    return Job(
        name, spec, side, training.args or (), place.custom_objects, arguments, data, place.timeout, place.verbose
    )._replace(weights=place.weights, is_python2=training.is_python2)
