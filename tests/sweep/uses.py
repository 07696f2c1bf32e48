"""Makes the uses to try from the signatures of a Keras."""

import itertools
import re
from typing import NamedTuple

from legacy_grads._migrate.known import measured
from legacy_grads._migrate.known.renamed import renamed_in

from .programs import MASK_SOURCES
from .signatures import NO_LITERAL, REQUIRED
from .values import PAIRS, companions_for, values_for

CALL, BY_POSITION, TEXT, FUNCTION = "call", "by position", "text", "function"

# Base classes and plumbing; what reaches a network or needs a GPU; and what the written scripts of the catalog have.
_LEFT_OUT = re.compile(
    r"""Layer|Wrapper|Abstract.*|Recurrent|ConvRecurrent2D|ConvLSTM2DCell|Input.*|DenseFeatures|Loss|Reduction|Metric|Optimizer|Callback
    |CallbackList|Initializer|Regularizer|Constraint|LearningRateSchedule|Progbar|.*serialize|get|(un)?pack_x.*|clip_norm
    |RemoteMonitor|.*Enqueuer|Atrous.*|Mean|MeanTensor|Sum|CuDNN.*|set_random_seed""",
    re.VERBOSE,
)
# What a signature hides in **kwargs.
_HIDDEN = {
    r"keras\.layers\.[A-Z].*": {"name": "None", "trainable": "True", "dtype": "'float32'", "input_shape": NO_LITERAL},
    r"keras\.layers\.[a-z].*": {"name": "None"},
    r"keras\.layers\.Dense": {"input_dim": NO_LITERAL},
    r"keras\.layers\.Embedding": {"weights": NO_LITERAL},
    r"keras\.layers\.(LSTM|GRU)": {"implementation": NO_LITERAL},
    r"keras\.optimizers\.[A-Z]\w*": dict.fromkeys(
        ("lr", "decay", "clipnorm", "clipvalue", "global_clipnorm"), NO_LITERAL
    ),
    r"keras\.callbacks\.ModelCheckpoint": {"period": NO_LITERAL},
    r"keras\.callbacks\.ReduceLROnPlateau": {"epsilon": NO_LITERAL},
}
# Arguments that have a default, and that a program needs all the same.
_NEEDED = {
    "compile": {"optimizer": "keras.optimizers.SGD(1.0)", "loss": '"categorical_crossentropy"'},
    "fit": {"x": "x", "y": "y", "shuffle": "False"},
    **{key: {"x": "x", "y": "y"} for key in ("evaluate", "train_on_batch", "test_on_batch")},
    "CategoryEncoding": {"num_tokens": "8"},
    "Discretization": {"bin_boundaries": "[0.0, 0.5]"},
    "IntegerLookup": {"vocabulary": "[2, 1]"},
    "StringLookup": {"vocabulary": '["a", "d"]'},
    "TextVectorization": {"vocabulary": '["a", "b"]'},
    "ActivityRegularization": {"l2": "0.1"},
    "Normalization": {"mean": "0.5", "variance": "2.0"},
    "GroupNormalization": {"groups": "2"},
}
_ONLY_AS_TEXT = {
    "keras.metrics": ("accuracy", "acc", "crossentropy", "ce"),
    "keras.initializers": ("normal", "uniform", "constant", "ones", "zeros", "random_normal", "random_uniform"),
    "keras.constraints": ("max_norm", "min_max_norm", "non_neg", "unit_norm"),
}
_NAMED_BY_TEXT = ("activations", "initializers", "regularizers", "constraints", "losses", "metrics", "optimizers")
_SCORING = (measured.WEIGHTS, measured.MASK, measured.FLAT_LABELS, measured.SAVING)
_WEIGHT_PARTS = ("_initializer", "_regularizer", "_constraint")


class Use(NamedTuple):
    path: str
    needed: tuple = ()  # pairs of a name and its code
    varied: tuple = ()
    context: str = ""
    form: str = CALL
    is_group: bool = False  # many arguments in one use, to save time; if it fails, its halves are tried

    @property
    def name(self):
        return self.path.rpartition(".")[2]

    @property
    def code(self):
        callee = self.path.replace("Model.", "model.").replace("keras.layers.", "layers.")
        if self.form in (TEXT, FUNCTION):
            return f'"{self.name}"' if self.form == TEXT else callee
        replaced = {renamed_in(self.path).get(name) for name, _ in self.varied}
        arguments = {**{name: code for name, code in self.needed if name not in replaced}, **dict(self.varied)}
        written = (code if self.form == BY_POSITION else f"{name}={code}" for name, code in arguments.items())
        return f"{callee}({', '.join(written)})"

    @property
    def plain(self):
        """The same with no argument varied, or else with no context."""
        if self.varied:
            return self._replace(varied=(), form=CALL, is_group=False)
        return self._replace(context="", is_group=False)

    def halves(self):
        middle = len(self.varied) // 2
        return [self._replace(varied=part) for part in (self.varied[:middle], self.varied[middle:]) if middle]

    def __str__(self):
        return f"{self.code} with {self.context}" if self.context else self.code


def hidden_parameters(path):
    return {name: x for pattern, names in _HIDDEN.items() if re.fullmatch(pattern, path) for name, x in names.items()}


def is_tried(path, parameters):
    module, _, name = path.rpartition(".")
    required = [argument for argument, default in parameters.items() if default == REQUIRED]
    if _LEFT_OUT.fullmatch(name) or (module == "keras.utils" and not required):
        return False
    if module == "keras.optimizers" and name.islower():
        return False
    return module == "keras.activations" or all(values_for(name, argument, REQUIRED) for argument in required)


def uses_of(callables):
    """`callables` is what `signatures.py` prints."""
    for path, entry in callables.items():
        module, _, name = path.rpartition(".")
        if not is_tried(path, entry["parameters"]):
            continue
        is_function = module == "keras.activations" or "y_true" in entry["parameters"]
        if module.partition(".")[2] in _NAMED_BY_TEXT and (
            name.islower() or is_function or module == "keras.optimizers"
        ):
            yield Use(path, form=TEXT)
        if is_function:
            yield Use(path, form=FUNCTION)
        if module == "keras.activations":
            yield Use(path, context=measured.SAVING, form=TEXT)
        elif not is_function:
            yield from _calls(path, entry["parameters"])
        elif entry["is"] == name:  # its other names share what is found here
            yield from (Use(path, context=context, form=TEXT) for context in _SCORING)
            for use in _calls(path, entry["parameters"]):
                if use.context in ("", measured.PROBABILITIES):
                    yield use._replace(context=use.context or measured.DIRECT_CALL)
    for module, names in _ONLY_AS_TEXT.items():
        for path in (f"{module}.{name}" for name in names if f"{module}.{name}" not in callables):
            contexts = _SCORING if module == "keras.metrics" else ()
            yield from (Use(path, context=context, form=TEXT) for context in ("", *contexts))


def _calls(path, visible):
    name = path.rpartition(".")[2]
    parameters = {**visible, **{key: x for key, x in hidden_parameters(path).items() if key not in visible}}
    needed = {key: values_for(name, key, REQUIRED)[0] for key, default in visible.items() if default == REQUIRED}
    needed.update(_NEEDED.get(name, {}))
    base = Use(path, tuple(needed.items()))
    values = {
        key: [code for code in values_for(name, key, default) if code != needed.get(key)]
        for key, default in parameters.items()
    }
    values.update({key: [parameters[key]] for key in needed if parameters[key] in ("True", "False")})
    is_layer = path.startswith("keras.layers.")
    if is_layer and not any(key.endswith("_initializer") or key in ("layer", "cell") for key in parameters):
        values["trainable"] = []  # it has no weights
    groups = [
        [(key, values.pop(key)[0]) for key in parameters if key.endswith(part) and values[key]]
        for part in _WEIGHT_PARTS
    ]
    defaults = {key: x for key, x in parameters.items() if x not in (REQUIRED, NO_LITERAL) and key not in needed}
    if is_layer:  # these should have no effect, so one use does for them all
        idle = {"name": values.pop("name")[0], "data_format": '"channels_last"', "input_shape": "(5, 4)"}
        groups.append([(key, code) for key, code in idle.items() if key in parameters])

    def varying(*chosen):
        companions = {
            key: x for each, _ in chosen for key, x in companions_for(name, each).items() if key in parameters
        }
        return base._replace(varied=tuple({**companions, **dict(chosen)}.items()))

    singles = [varying((key, code)) for key, codes in values.items() for code in codes]
    older = [
        varying((old, needed.get(new) or values_for(name, new, parameters[new])[0]))
        for old, new in renamed_in(path).items()
        if old not in parameters and new in parameters
    ]
    pairs = [varying(*((key, values[key][0]) for key in pair)) for pair in PAIRS if all(map(values.get, pair))]
    grouped = [base._replace(varied=tuple(group), is_group=True) for group in (*groups, defaults.items()) if group]
    leading = list(itertools.islice(visible, len([x for x in visible.values() if x == REQUIRED]) + 2))
    leading = list(itertools.takewhile(lambda key: key not in ("seed", "from_logits"), leading))  # see programs.py
    by_position = [(key, needed.get(key) or next(iter(values.get(key, ())), visible[key])) for key in leading]
    yield from (base, *singles, *older, *pairs, *grouped)
    if by_position and NO_LITERAL not in dict(by_position).values() and set(needed) <= set(leading):
        yield Use(path, base.needed, tuple(by_position), form=BY_POSITION)
    yield from _in_contexts(base, singles + grouped if name in MASK_SOURCES else singles)


def _in_contexts(base, singles):
    module = base.path.rpartition(".")[0]
    is_about_masks = base.name in ("LSTM", "GRU", "SimpleRNN", "Bidirectional", "TimeDistributed", *MASK_SOURCES)
    once, always = {
        "keras.layers": ([measured.MASK, measured.SAVING], [measured.MASK] if is_about_masks else []),
        "keras.losses": ([*_SCORING, measured.DIRECT_CALL], [measured.WEIGHTS]),
        "keras.metrics": (_SCORING, []),
        "keras.optimizers": ([measured.EMBEDDING, measured.CONFIG, measured.SAVING], [measured.EMBEDDING]),
        "keras.optimizers.schedules": ([measured.SAVING], []),
        "keras.callbacks": ([measured.SCHEDULE], []),
        **dict.fromkeys(("keras.initializers", "keras.regularizers", "keras.constraints"), ([measured.SAVING], [])),
    }.get(module, ([], []))
    yield from (base._replace(context=context) for context in once)
    yield from (use._replace(context=context) for context in always for use in singles)
    yield from (x._replace(context=measured.PROBABILITIES) for x in singles if x.varied == (("from_logits", "True"),))
    if module == "keras.layers" and not base.name.islower():
        # A config and a file must hold every option, so these have many at once.
        flags = [use.varied[-1] for use in singles if use.varied[-1][1] in ("True", "False")]
        flags = [flag for flag in flags if flag[0] not in ("stateful", "trainable", "time_major", "sparse", "ragged")]
        yield base._replace(varied=tuple(flags), context=measured.CONFIG, is_group=True)
