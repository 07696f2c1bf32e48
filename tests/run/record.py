"""Records what the scripts give on the old stack that runs this: `/path/to/tf1.15/bin/python tests/run/record.py`.

Name scripts to record only those. `clients` needs keras-vis and iNNvestigate on the path.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import tensorflow as tf

HERE = Path(__file__).resolve().parent
ERA = "tf" + ".".join(tf.__version__.split(".")[:2])
ALSO_FOR = {
    "tf2.2": ("bundled", "eager_off", "estimator"),
    "tf2.10": ("bundled", "estimator"),
    "tf2.15": ("estimator",),
}

for folder in HERE.glob("*/expected"):
    for script in sorted(folder.parent.glob("*.py")):
        is_wanted = script.stem in sys.argv[1:] if sys.argv[1:] else script.stem != "cases"
        if is_wanted and (ERA == "tf1.15" or script.stem in ALSO_FOR[ERA]):
            result = folder / (f"{script.stem}.npz" if ERA == "tf1.15" else f"{script.stem}.{ERA}.npz")
            with tempfile.TemporaryDirectory() as scratch:
                environment = {**os.environ, "RECORDING": "1"}
                subprocess.run([sys.executable, script, result], cwd=scratch, env=environment, check=True)
