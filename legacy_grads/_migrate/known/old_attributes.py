"""Every attribute of the objects of Keras 2 and TF 1. `scripts/record_old_attributes.py` writes the file."""

import json
from pathlib import Path

# Only a tape, a graph or a dtype had these, and still has. Other libraries are full of them, as in env.reset().
_EVERYDAY = {"collections", "container", "finalize", "finalized", "limits", "reset", "seed", "version"}
OLD_ATTRIBUTES = frozenset(json.loads(Path(__file__).with_suffix(".json").read_text("utf-8"))) - _EVERYDAY
