"""Custom objects for a saved model, in the side's own Keras."""

import os
import runpy

import keras

_DEFINED = runpy.run_path(os.path.join(os.path.dirname(__file__), "../../loading/custom_objects.py"))
of_the_custom_file = _DEFINED["for_keras"](keras)
