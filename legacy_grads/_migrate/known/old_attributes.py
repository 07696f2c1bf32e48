"""Every attribute of the objects of Keras 2 and TF 1. `scripts/record_old_attributes.py` writes the file."""

import json
from pathlib import Path

OLD_ATTRIBUTES = frozenset(json.loads(Path(__file__).with_suffix(".json").read_text("utf-8")))
