"""The scripts that hold migrate's tables to the old stacks. Run this module to record them there again."""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from . import generated

HERE = Path(__file__).parent
# Each with its era.
KERASES = {"keras2.2.4": "tf1.15", "tf1.15": "tf1.15", "tf2.2": "tf2.2", "tf2.10": "tf2.10", "tf2.15": "tf2.15"}
_GRAPH, _TF_KERAS = list(KERASES)[:2], list(KERASES)[1:]
_WRITTEN_FOR = {
    "by_hand": ["keras2.2.4"],
    "eager": _TF_KERAS[1:],
    "files": _GRAPH,
    "freezing": _GRAPH,
    "logs": _GRAPH,
    "masks": KERASES,
    "old_layers": _GRAPH,
    "old_optimizers": _GRAPH,
    "streams": _GRAPH,
    "objects": KERASES,
    "old_losses": ["keras2.2.4"],
    "recipe": _GRAPH,
    "symbolic": _GRAPH,
    "tf_keras": _TF_KERAS,
    "training": KERASES,
}


class Script(NamedTuple):
    name: str
    keras: str
    body: str

    @property
    def era(self):
        return KERASES[self.keras]

    @property
    def recording(self):
        return HERE / "expected" / f"{self.name}.{self.keras}.npz"

    @property
    def text(self):
        root = "keras" if self.keras == "keras2.2.4" else "tensorflow.keras"
        head = ["import sys", "import numpy as np", "import tensorflow as tf", f"import {root} as keras"]
        head += [f"from {root} import layers", *["tf.enable_resource_variables()"] * (self.era == "tf1.15")]
        return "\n".join([*head, self.body])

    def __str__(self):
        return f"{self.name}-{self.keras}"


SCRIPTS = [
    *(Script("functions", keras, generated.tensorflow_functions(keras in _GRAPH)) for keras in _TF_KERAS),
    *(
        Script(name, keras, (HERE / f"written/{name}.py").read_text("utf-8"))
        for name, kerases in _WRITTEN_FOR.items()
        for keras in kerases
    ),
]

if __name__ == "__main__":
    import numpy as np

    from ...across.conftest import python_of

    for script in SCRIPTS:
        if not sys.argv[1:] or {script.name, str(script)} & set(sys.argv):
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "script.py").write_text(script.text, "utf-8")
                command = [python_of(script.era), "script.py", "result.npz"]
                done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
                print(script, done.stderr[-900:] if done.returncode else "recorded")
                if not done.returncode:
                    np.savez_compressed(script.recording, **np.load(Path(folder, "result.npz")))
