"""Times a dry run of `legacy-grads migrate` on some code, and on four times as much. Linear growth is a ratio of 4."""

import tempfile
import time
from pathlib import Path

from legacy_grads._migrate.migrate import migrate

HEAD = "import keras\nfrom keras.layers import Dense, LSTM\n"
MODEL = """\
def build_{0}(x, y):
    model = keras.Sequential()
    model.add(LSTM({0}, input_shape=(2, 3)))
    model.add(Dense(1))
    model.compile("adam", "mse")
    model.fit(x, y, nb_epoch=2)
"""


def module(first, count):
    return HEAD + "".join(map(MODEL.format, range(first + 1, first + count + 1)))


def one_file(size):
    return {"train.py": module(0, 5 * size)}


def one_program(size):
    files = {f"part_{at}.py": module(5 * at, 5) for at in range(size)}
    return {**files, "train.py": "".join(f"import part_{at}\n" for at in range(size))}


def programs_on_one_library(size):
    files = {f"part_{at}.py": module(5 * at, 5) for at in range(size // 2)}
    files["library.py"] = "".join(f"import part_{at}\n" for at in range(size // 2))
    return {**files, **{f"train_{at}.py": "import library\n" + module(5 * at, 5) for at in range(size // 2)}}


def measure(files):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in files]
        for path, text in zip(paths, files.values()):
            path.write_text(text, "utf-8")
        start = time.process_time()
        assert migrate(paths, "tf1.15", write=False).diffs
        return sum(text.count("\n") for text in files.values()), time.process_time() - start


measure(one_file(1))  # the imports
print("| dry run | lines | time | four times the lines | ratio |\n|---|---|---|---|---|")
for make in (one_file, one_program, programs_on_one_library):
    (lines, small), (_, large) = measure(make(20)), measure(make(80))
    name = make.__name__.replace("_", " ")
    print(f"| {name} | {lines} | {small:.1f} s | {large:.1f} s | {large / small:.1f} |", flush=True)
