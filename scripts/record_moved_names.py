"""Writes down what became of the names, arguments and attributes of the old stacks, for `scan` and `migrate`.

    /path/to/latest-keras2/bin/python scripts/record_moved_names.py /path/to/tf1.15/bin/python /path/to/tf2.2/...

Give it tf1.15 first, and then tf2.2, tf2.10 and tf2.15. A name has moved if the old stack had the same object under
another name, which still resolves. `legacy_grads/_migrate/known/fates.py` says what each part of the file holds.
"""

import collections
import functools
import importlib
import inspect
import json
import os
import pkgutil
import re
import subprocess
import sys
import tempfile
import types
from pathlib import Path

import tensorflow as tf

FILE = Path(__file__).resolve().parent.parent / "legacy_grads/_migrate/known/fates.json"
IS_TF1 = tf.__version__.startswith("1.")
NOISE = {"absolute_import", "division", "print_function", "unicode_literals", "keras_export", "tf_export"}
NOT_FOR_USERS = re.compile(r"theano|cntk|test|parameterized|\.api\b|\.distribute|benchmark|dtensor|protobuf|\.tools")
NOT_PUBLIC = ("compat.v1", "compat.v2", "contrib", "keras", "python", "core", "compiler", "tools", "examples")
MISSING = object()
# In tf.contrib, these only called their successors.
FORWARDED = {
    "data": "data.experimental",
    "framework.CriticalSection": "CriticalSection",
    "training.checkpoints_iterator": "train.checkpoints_iterator",
    **{
        f"framework.{name}": f"train.{name}"
        for name in ("get_or_create_global_step", "list_variables", "load_variable")
    },
}


def resolve(path):
    """What `path` gives in a script that has imported its module."""
    module, _, name = path.rpartition(".")
    try:
        found = getattr(resolve(module), name, MISSING) if module else MISSING
        # No class is imported: under tf.nn.rnn_cell, trying would put a stale copy in the module's place.
        found = importlib.import_module(path) if found is MISSING and name.islower() else found
    except (ImportError, AttributeError):
        return MISSING
    # Keras 3 has this stand-in for the legacy optimizers, which only raises.
    return MISSING if inspect.isclass(found) and found.__name__ == "LegacyOptimizerWarning" else found


def resolves(path):
    return resolve(path) is not MISSING


# On an old stack


def members(module):
    for name in dir(module):
        if name not in NOISE and not name.startswith("__"):
            try:
                value = getattr(module, name)
            except (AttributeError, ImportError):
                continue
            if not name.startswith("_") or (callable(value) and "keras" in str(getattr(value, "__module__", ""))):
                yield name, value


def api(path, module, skipped=(), depth=5):
    """A generated API, whose modules are found as attributes."""
    for name, value in members(module):
        if not name.startswith("_") and f"{path}.{name}".partition(".")[2] not in skipped:
            yield f"{path}.{name}", value
            is_api = re.search(r"\b_?api\b|^tensorflow(_core)?\.(\w+$|keras)", str(getattr(value, "__name__", "")))
            if depth and isinstance(value, types.ModuleType) and is_api:
                yield from api(f"{path}.{name}", value, skipped, depth - 1)


def source_tree(package):
    found = pkgutil.walk_packages(importlib.import_module(package).__path__, package + ".", onerror=lambda name: None)
    for path in [package, *(each.name for each in found if not NOT_FOR_USERS.search(each.name))]:
        module = resolve(path)
        if isinstance(module, types.ModuleType):
            yield path, module
            yield from ((f"{path}.{name}", value) for name, value in members(module))


def parameters(value):
    try:
        return list(inspect.signature(value.__init__ if inspect.isclass(value) else value).parameters.values())
    except (TypeError, ValueError):
        return []


def described(pairs):
    """For each path: which object it is, where that was defined, and the names of its arguments."""
    pairs = list(pairs)
    KEPT_ALIVE.append(pairs)
    return {
        path: {
            "id": id(value) if callable(value) or isinstance(value, types.ModuleType) else None,
            "module": value.__name__.replace("_core", "") if isinstance(value, types.ModuleType) else None,
            "owner": str(getattr(value, "__module__", "")).replace("_core", "") if callable(value) else "",
            "arguments": [x.name for x in parameters(value) if x.kind == x.POSITIONAL_OR_KEYWORD and x.name != "self"],
        }
        for path, value in pairs
    }


KEPT_ALIVE = []  # so that no id is used twice


def attributes(keras):
    layers = keras.layers
    words = keras.Input((4,))
    parts = [layers.Embedding(3, 2), layers.LSTM(2), layers.BatchNormalization(), layers.Dense(1)]
    inner = keras.Sequential(parts)
    model = keras.Model(words, inner(words))
    model.compile("adam", "mse")
    objects = {
        "model": [model, inner],
        # Other layers and optimizers have attributes of their own, so these stand for what all have in common.
        "layer": [layers.Activation("relu"), *(parts if hasattr(keras, "ops") else ())],
        "optimizer": [model.optimizer],
        "tensor": [model.output],
    }
    layers.Activation("relu")(words), objects["layer"][0](words)
    return {kind: sorted({x for each in found for x in dir(each)}) for kind, found in objects.items()}


def numpy_names():
    for path in ("numpy", "numpy.linalg", "numpy.random"):
        yield from ((f"{path}.{name}", value) for name, value in members(resolve(path)))


def describe_old_stack():
    from tensorflow import keras as tf_keras

    found = {"tf": described(api("tensorflow", tf, NOT_PUBLIC)), "attributes": [attributes(tf_keras)]}
    found["keras"] = [described(api("keras", tf_keras))]
    if IS_TF1:
        inner = source_tree("tensorflow.python.keras")
        found["keras"][0] = {
            **described((path[len("tensorflow.python.") :], x) for path, x in inner),
            **found["keras"][0],
        }
        packages = [(name, x) for name, x in members(resolve("tensorflow.contrib")) if isinstance(x, types.ModuleType)]
        files = [
            name
            for name in sys.modules
            if re.match(r"tensorflow\.python\.(framework|layers|ops|training)\.(?!gen_)", name)
        ]
        packages = [each for each in packages if each[0] != "quantization"]  # it passes on all of math_ops
        modules = [(f"tensorflow.contrib.{name}", x) for name, x in packages] + [(x, sys.modules[x]) for x in files]
        found["inner"] = described((f"{path}.{name}", x) for path, module in modules for name, x in members(module))
        found["keras"].insert(0, described(source_tree("keras")))
        found["numpy"] = described(numpy_names())
        found["attributes"].append(attributes(importlib.import_module("keras")))
    return found


# On the newest stack


def parent(path):
    return path.rpartition(".")[0]


def last(path):
    return path.rpartition(".")[2]


def by_id(names):
    found = collections.defaultdict(list)
    for path, about in names.items():
        found[about["id"]].append(path)
    found.pop(None, None)
    return found


@functools.lru_cache(maxsize=None)
def is_in_keras_3(path):
    return ".src" not in path and (resolves(path) or resolves(f"tensorflow.{path}"))


def home_in_keras(path, about, aliases):
    """Of the names that the same object had, the nearest that is left."""
    found = [each for each in aliases.get(about["id"], ()) if is_in_keras_3(each)]
    stable = re.sub(r"\.experimental(\.preprocessing)?", "", path)
    found += [stable] if not about["module"] and path.startswith("keras.layers.") and is_in_keras_3(stable) else []
    if re.search(r"optimizers\.experimental|dtensor", path):
        return None  # under the plain names, TF 2.10 had other optimizers, for which they would be taken
    if re.search("loss|metric|objectives", path) and not about["module"]:
        found = [each for each in found if last(each) == last(path)]  # cosine has a second name, and two signs
    return min(
        found,
        key=lambda x: (
            last(x) != last(path),
            x.split(".")[1:2] != path.split(".")[1:2],
            x.count(".") != 2,
            last(x).islower(),
            x,
        ),
        default=None,
    )


def module_homes(stacks, homes):
    """A file that is gone goes where most of its own names went."""
    votes = collections.defaultdict(list)
    for names in stacks:
        definers = {about["owner"].replace("tensorflow.python.", "") for about in names.values()}
        for path, about in names.items():
            is_own = about["owner"].endswith(parent(path)) or parent(path) not in definers
            home = homes.get(path)
            if home and is_own and not about["module"] and last(home) == last(path) and parent(path) in homes:
                votes[parent(path)].append(parent(home))
    return {module: collections.Counter(sorted(went)).most_common(1)[0][0] for module, went in votes.items()}


def lost_arguments(path, about):
    new = parameters(resolve(path) if resolves(path) else resolve(f"tensorflow.{path}"))
    takes_any = any(each.kind in (each.VAR_KEYWORD, each.VAR_POSITIONAL) for each in new)
    return set(about["arguments"]) - {each.name for each in new} if new and not takes_any else set()


def keras_fates(stacks):
    homes, second_names, spellings, kept = {}, {}, {}, set()
    arguments = collections.defaultdict(set)
    for names in stacks:
        aliases = by_id(names)
        for path, about in names.items():
            module = (about["module"] or "").replace("tensorflow.python.keras", "keras")
            if path.startswith(("keras.backend.", "keras.src", "keras._", "keras.api")):
                continue
            if is_in_keras_3(path):
                kept.add(path)
                arguments[path] |= lost_arguments(path, about)
                for root in (root for root in ("", "tensorflow.") if not resolves(root + path)):
                    same = [x for x in aliases.get(about["id"], ()) if parent(x) == parent(path) and resolves(root + x)]
                    spellings.update({path: max(same)} if same else {})
            elif homes.get(path) is None and ("keras" in module or not module):
                home = home_in_keras(path, about, aliases)
                is_own = module == path or about["owner"].endswith(parent(path)) or is_in_keras_3(parent(path))
                # What a file merely imported counts only in standalone Keras, where scripts relied on it.
                if is_own or (home and names is stacks[0]) or "experimental" in path:
                    homes[path] = home
                    second_names.update({path: module} if module and module != path else {})
    homes.update({module: homes[module] or home for module, home in module_homes(stacks, homes).items()})
    homes.update({path: homes[path] or homes.get(module) for path, module in second_names.items()})

    def beside_its_siblings(path):
        outer = parent(path)
        return f"{homes.get(outer) or beside_its_siblings(outer)}.{last(path)}" if outer else path

    gone = {beside_its_siblings(path) for path, home in homes.items() if not home}
    gone = {path for path in gone if not is_in_keras_3(path)}
    return {
        "keras kept": grouped(path for path in kept if resolves(path) and resolves(f"tensorflow.{path}")),
        "keras only": grouped(path for path in kept if not resolves(f"tensorflow.{path}")),
        "tf.keras only": grouped(path for path in kept if not resolves(path)),
        "keras moved": {path: home for path, home in homes.items() if home and beside_its_siblings(path) != home},
        "keras gone": grouped(path for path in gone if parent(path) not in gone),
        "keras spellings": spellings,
        "keras lost arguments": {path: " ".join(sorted(names)) for path, names in arguments.items() if names},
    }


def through_v1(path):
    return path.replace("tensorflow", "tensorflow.compat.v1", 1)


def origin(value):
    """TensorFlow wraps some functions anew for each of their names."""
    return getattr(value, "__module__", None), getattr(value, "__qualname__", None)


def tensorflow_fates(tf1, later, inner, with_keras_2):
    parts = collections.defaultdict(list)
    today = collections.defaultdict(list)
    for path, value in api("tensorflow", tf, NOT_PUBLIC):
        today[id(value)] += [path] if callable(value) and not path.startswith("tensorflow.raw_ops") else []
    moved = {}
    for path, about in tf1.items():
        old, new = resolve(through_v1(path)), resolve(path)
        if old is MISSING:
            parts["tf with keras 2" if through_v1(path) in with_keras_2 else "tf gone"].append(path)
        elif new is MISSING:
            parts["tf only in v1"].append(path)
            homes = [each for each in today.get(id(old), ()) if each in tf1]
            moved.update({path: min(homes, key=lambda x: (last(x) != last(path), len(x), x))} if homes else {})
        else:
            is_other = callable(old) and not about["module"] and origin(new) != origin(old)
            parts[
                "tf same" if not is_other else "tf other class" if inspect.isclass(old) else "tf other function"
            ].append(path)
    parts["tf 2 gone"] = [path for names in later for path in names if not resolves(path)]
    parts["tf 2 kept"] = [
        path
        for names in later
        for path in names
        if resolves(path) and path not in tf1 and "raw_ops" not in path and "experimental" not in path
    ]
    public, aliases = set(tf1) - set(parts["tf gone"]), by_id(tf1)
    inner_moved = {}
    for path, about in inner.items():
        homes = [each for each in aliases.get(about["id"], ()) if each in public and not about["module"]]
        is_stale = not set(homes).isdisjoint(parts["tf with keras 2"]) and re.search(r"rnn_cell|python\.layers", path)
        if is_stale or (homes and not resolves(path) and (".contrib." in path or about["owner"] == parent(path))):
            inner_moved[path] = min(homes, key=lambda x: (last(x) != last(path), len(x), x))
        elif about["owner"] == parent(path) and any(resolve(path) is resolve(through_v1(each)) for each in homes):
            parts["tf inner same"] += [path] * (".gen_" not in path and ".contrib." not in path)
    for old, new in FORWARDED.items():
        names = (path for path in public if parent(path) == f"tensorflow.{new}" or path == f"tensorflow.{new}")
        paths = {f"tensorflow.contrib.{old}{path[len(f'tensorflow.{new}') :]}": path for path in names}
        inner_moved.update({path: home for path, home in paths.items() if path in inner and not inner[path]["module"]})
    inner_moved["tensorflow.contrib.framework.nest"] = "tensorflow.nest"
    for part in ("tf gone", "tf 2 gone"):  # a module stands for all in it
        parts[part] = [path for path in parts[part] if parent(path) not in parts[part]]
    return {**{part: grouped(paths) for part, paths in parts.items()}, "tf moved": moved, "tf inner moved": inner_moved}


def attribute_fates(old):
    new = attributes(importlib.import_module("keras"))
    new["model"].append("history")  # which fit sets
    new["layer"] += new["model"]  # a model may stand among the layers
    new["tensor"] += dir(tf.constant(0.0))  # within a layer it has a value
    return {
        kind: " ".join(sorted({x for each in old for x in each[kind] if x[0] != "_"} - set(new[kind]))) for kind in new
    }


def numpy_fates(names):
    lost = {path: lost_arguments(path, about) for path, about in names.items() if resolves(path)}
    return {
        "numpy gone": grouped(path for path in names if not resolves(path)),
        "numpy lost arguments": {path: " ".join(sorted(each)) for path, each in lost.items() if each},
    }


def grouped(paths):
    found = collections.defaultdict(set)
    for path in paths:
        found[parent(path)].add(last(path))
    return {module: " ".join(sorted(names)) for module, names in found.items()}


def ask(python, question, given=None, **environment):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "message.json")
        file.write_text(json.dumps(given))
        subprocess.run([python, __file__, question, str(file)], check=True, env={**os.environ, **environment})
        return json.loads(file.read_text())


def main(first, *others):
    if first in ("--describe", "--resolving"):
        file = Path(others[0])
        given = json.loads(file.read_text())
        file.write_text(json.dumps(describe_old_stack() if first == "--describe" else list(filter(resolves, given))))
        return
    stacks = [ask(python, "--describe") for python in (first, *others)]
    tf1 = stacks[0]["tf"]
    with_keras_2 = set(ask(sys.executable, "--resolving", list(map(through_v1, tf1)), TF_USE_LEGACY_KERAS="1"))
    parts = {
        **keras_fates([names for stack in stacks for names in stack["keras"]]),
        **tensorflow_fates(tf1, [stack["tf"] for stack in stacks[1:]], stacks[0]["inner"], with_keras_2),
        **numpy_fates(stacks[0]["numpy"]),
        "lost attributes": attribute_fates([each for stack in stacks for each in stack["attributes"]]),
    }
    FILE.write_text(json.dumps(parts, indent=0, sort_keys=True) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
