"""Writes the small old program that tries one use. The line of the use ends in `# use`."""

import re

from legacy_grads._migrate.known.measured import (
    CONFIG,
    DIRECT_CALL,
    EMBEDDING,
    FLAT_LABELS,
    MASK,
    PROBABILITIES,
    SAVING,
    SCHEDULE,
    WEIGHTS,
)

MERGES = ("Add", "Average", "Concatenate", "Dot", "Maximum", "Minimum", "Multiply", "Subtract")
MASK_SOURCES = ("Embedding", "Masking")

_HEAD = """import numpy as np
import probe
import tensorflow as tf
import {root} as keras
from {root} import layers
"""
_ROUND_TRIP = 'model.save("model.h5")\nmodel = keras.models.load_model("model.h5")\n'
_STEP = """model.compile(keras.optimizers.SGD(1.0), "mse")
probe.start(model)
{round_trip}y = model.predict_on_batch(x)
probe.keep("outputs", y)
"""
_TRAINED = """probe.keep("loss", model.train_on_batch(x, probe.targets(y)))
probe.keep_updates(model)
probe.keep("outputs after a step", model.predict_on_batch(x))
"""


def _input_of(name):
    """The shape, the type and the function of `probe` that makes the data."""
    rank = re.search(r"([123])D", name)
    if rank:
        shape = {"1": (6, 4), "2": (6, 5, 4), "3": (4, 5, 4, 4)}[rank[1]]
        return ((3, *shape) if name.startswith(("ConvLSTM", "ConvRNN")) else shape), None, "data"
    if name.startswith(("Random", "Resizing", "CenterCrop")):
        return (6, 5, 3), None, "data"
    if name in ("Embedding", "CategoryEncoding", "Hashing", "IntegerLookup"):
        return (5,), "int32", "words"
    if name in ("StringLookup", "TextVectorization"):
        return (1,), "string", "texts"
    return ((4,) if name in ("RepeatVector", "Highway", "MaxoutDense") else (5, 4)), None, "data"


def _application(name):
    other = 'layers.Activation("tanh")(hidden)'
    if name == "MultiHeadAttention":
        return f"layer(hidden, {other})"
    if name in MERGES or name.endswith("Attention"):
        return f"layer([hidden, {other}])"
    return "layers.RNN(layer)(hidden)" if name.endswith(("Cell", "Cells")) else "layer(hidden)"


def of_layer(name, code, context):
    shape, dtype, maker = _input_of(name)
    sizes = f"batch_shape={(4, *shape)}" if "stateful=True" in code else str(shape)
    source = "layers.Masking()(given)" if context == MASK else "given"
    text = f"given = layers.Input({sizes}, dtype={dtype or 'float32'!r})\n"
    # The gradient of the Dense shows that of the layer's input.
    text += "hidden = given\n" if dtype else f"hidden = layers.Dense({shape[-1]})({source})\n"
    if name.islower():
        text += f'inputs = [hidden, layers.Activation("tanh")(hidden)]\noutput = {code}  # use\n'
    else:
        text += f"layer = {code}  # use\n"
        if context == CONFIG:
            text += "layer = type(layer).from_config(layer.get_config())\n"
        text += f"output = probe.joined({_application(name)})\n"
    if context == MASK and name in MASK_SOURCES:  # the mask ends here, and so does not reach the loss
        text += "output = layers.SimpleRNN(2)(output)\n"
    is_padded = name == "Masking" or (context == MASK and not dtype)
    text += f"model = keras.models.Model(given, output)\nx = probe.{'padded' if is_padded else maker}(*{shape})\n"
    if dtype and name != "Embedding":  # it has nothing to train
        return text + 'probe.keep("outputs", model.predict_on_batch(x))\n'
    text += _STEP.format(round_trip=_ROUND_TRIP if context == SAVING else "")
    if re.search(r"Dropout|Noise|layers.Random|dropout=0\.[1-9]|Attention\(.*, 0\.4\)", code):
        is_seeded = bool(re.search(r"seed=\d", code))
        return text + f"probe.keep_noise(model, x, {is_seeded})\nmodel.train_on_batch(x, probe.targets(y))\n"
    return text + _TRAINED


def of_part(argument, code, context):
    """For an activation, a regularizer or a constraint."""
    text = f"given = layers.Input((5, 4))\nlayer = layers.Dense(\n    3,\n    {argument}={code},  # use\n)\n"
    text += "model = keras.models.Model(given, layer(layers.Dense(4)(given)))\nx = probe.data(5, 4)\n"
    return text + _STEP.format(round_trip=_ROUND_TRIP if context == SAVING else "") + _TRAINED


def of_initializer(name, code, context):
    kept = "keep" if re.search(r"seed=\d|onstant|dentity", code) else "keep_distribution"
    kind, shape = ("Dense(48", (64,)) if "dentity" in code or "arange" in code else ("Conv1D(48, 3", (5, 64))
    argument = "bias_initializer" if "arange" in code else "kernel_initializer"
    text = f"layer = layers.{kind},\n    {argument}={code},  # use\n)\n"
    text += f"given = layers.Input({shape})\nmodel = keras.models.Model(given, layer(given))\n"
    if context == SAVING:
        text += _ROUND_TRIP
    return text + f'probe.{kept}("first values", model.get_weights()[{int("arange" in code)}])\n'


def _classifier(name, code, context):
    """A model, with the inputs and the labels that suit a loss or a metric of this name."""
    words = name.lower()
    is_categorical = re.search("categorical|onehot|kl|kullback|score|^ce$|^crossentropy$", words) and "r2" not in words
    kind = "sparse" if "sparse" in words else "categorical" if is_categorical else "binary"
    activation = "sigmoid" if kind == "binary" else "softmax"
    if "from_logits=True" in code and context != PROBABILITIES:
        activation = "linear"
    width = 1 if context == FLAT_LABELS and kind == "binary" else 6 if "top_k" in words or "topk" in words else 3
    steps = (5,) if context == MASK or re.search(r'axis=(1|-2)|"temporal"', code) else ()
    source = "layers.Masking()(given)" if context == MASK else "given"
    if context == FLAT_LABELS and kind != "categorical":
        kind = "flat"
    maker = "padded" if context == MASK else "data"
    return f"""given = layers.Input({(*steps, 4)})
model = keras.models.Model(given, layers.Dense({width}, activation="{activation}")({source}))
x, y = probe.{maker}(*{(*steps, 4)}, rows=8), probe.labels("{kind}", *{(8, *steps, width)})
"""


def _fitting(context, options="batch_size=5"):
    weights = ", sample_weight=probe.weights(8)" if context == WEIGHTS else ""
    return f"""probe.start(model)
{_ROUND_TRIP if context == SAVING else ""}history = model.fit(x, y, {options}, shuffle=False, verbose=0{weights})
probe.keep("history", history.history)
probe.keep_updates(model)
"""


def of_loss(name, code, context):
    text = _classifier(name, code, context)
    if context == DIRECT_CALL or "(y_true" in code or '"none"' in code:  # which is for a loss that is called by hand
        call = code if name.islower() else f"{code}(y_true, y_pred)"
        text += f"def loss(y_true, y_pred):\n    value = {call}  # use\n    return probe.summed(value)\n"
        return text + "model.compile(keras.optimizers.SGD(1.0), loss)\n" + _fitting(context)
    return text + f"model.compile(\n    keras.optimizers.SGD(1.0),\n    {code},  # use\n)\n" + _fitting(context)


def of_metric(name, code, context):
    text = _classifier(name, code, context)
    if "(y_true" in code:
        text += f"def metric(y_true, y_pred):\n    return {code}  # use\n"
    argument = "weighted_metrics" if context == WEIGHTS else "metrics"
    given = "[metric],\n" if "(y_true" in code else f"[{code}],  # use\n"
    loss = "sparse_categorical_crossentropy" if "sparse" in name.lower() else "mse"
    return (
        text
        + f'model.compile(\n    keras.optimizers.SGD(1.0),\n    "{loss}",\n    {argument}={given})\n'
        + _fitting(context)
    )


def of_optimizer(name, code, context):
    if context == EMBEDDING:
        text = "given = layers.Input((3,))\noutput = layers.Flatten()(layers.Embedding(6, 2)(given))\n"
        text += "x, y = probe.words(3), probe.data(6)\n"
    else:
        text = "given = layers.Input((4,))\noutput = layers.Dense(2)(given)\nx, y = probe.uneven(4), probe.data(2)\n"
    text += "model = keras.models.Model(given, output)\n"
    if context == CONFIG:
        text += (
            f"first = {code}  # use\nmodel.compile(keras.optimizers.{name}.from_config(first.get_config()), 'mse')\n"
        )
    elif "schedules" in code:
        text += f'rate = {code}  # use\nmodel.compile(keras.optimizers.SGD(rate), "mse")\n'
    else:
        text += f'model.compile(\n    {code},  # use\n    "mse",\n)\n'
    return text + _fitting(context, "batch_size=1, epochs=2")


def of_callback(name, code, context):
    """The loss falls, and that of the validation falls and then rises."""
    schedule = "keras.callbacks.LearningRateScheduler(lambda epoch: 0.1), " if context == SCHEDULE else ""
    return f"""given = layers.Input((4,))
model = keras.models.Model(given, layers.Dense(2)(given))
model.compile(keras.optimizers.SGD(0.1), "mse", metrics=["acc"])
probe.start(model)
x = probe.data(4, rows=8)
y = x[:, :2] * 4
callback = {code}  # use
history = model.fit(x, y, 4, 8, 0, [{schedule}callback], validation_data=(x, y * 0.4), shuffle=False)
probe.keep("losses", [history.history["loss"], history.history["val_loss"]])
probe.keep_updates(model)
probe.keep_files()
"""


def of_method(name, code, context):
    text = _classifier("categorical", code, context)
    if name == "compile":
        weights = ", sample_weight=probe.weights(40).reshape(8, 5)" if "temporal" in code else ""
        return f"{text}{code}  # use\n" + _fitting(context, f"batch_size=5{weights}")
    text += (
        'model.compile(keras.optimizers.SGD(1.0), "categorical_crossentropy", metrics=["acc"])\nprobe.start(model)\n'
    )
    result = "result.history" if name == "fit" else "result"
    return f'{text}result = {code}  # use\nprobe.keep("result", {result})\nprobe.keep_updates(model)\n'


_AFTER_A_HELPER = {
    "Tokenizer": """texts = ["The cat, the DOG-and a cat!", "A dog"]
made.fit_on_texts(texts)
made = [made.word_index, made.texts_to_sequences(["a bird-and cat"]), made.texts_to_matrix(texts, "tfidf")]
""",
    "ImageDataGenerator": """made.fit(probe.images(3, 3, 3, rows=40))
made = next(made.flow(probe.images(3, 3, 3), np.arange(4), batch_size=3, seed=1))
""",
    "TimeseriesGenerator": "made = [made[index] for index in range(len(made))]\n",
    "timeseries_dataset_from_array": "made = [batch for batch in made]\n",
    "array_to_img": "made = np.asarray(made)\n",
    "load_img": "made = np.asarray(made)\n",
    "save_img": 'made = np.asarray(Image.open("image.png"))\n',
}


def of_helper(name, code, context):
    before = "from PIL import Image\n" if name.endswith("_img") else ""
    if name in ("hashing_trick", "one_hot") and "md5" not in code:  # Python's hash differs from run to run
        code = f"[0 < number < 5 for number in {code}]"
    if name == "load_img":
        before += 'Image.fromarray(probe.images(6, 5, 3)[0].astype("uint8")).save("image.png")\n'
    return f'{before}made = {code}  # use\n{_AFTER_A_HELPER.get(name, "")}probe.keep_with_type("result", made)\n'


_BY_MODULE = {
    "keras.layers": of_layer,
    "keras.activations": lambda name, code, context: of_part("activation", code, context),
    "keras.regularizers": lambda name, code, context: of_part("kernel_regularizer", code, context),
    "keras.constraints": lambda name, code, context: of_part("kernel_constraint", code, context),
    "keras.initializers": of_initializer,
    "keras.losses": of_loss,
    "keras.metrics": of_metric,
    "keras.optimizers": of_optimizer,
    "keras.optimizers.schedules": of_optimizer,
    "keras.callbacks": of_callback,
    "Model": of_method,
}


def program_for(path, code, context, root):
    module, _, name = path.rpartition(".")
    return _HEAD.format(root=root) + _BY_MODULE.get(module, of_helper)(name, code, context)
