"""One view of a model, whichever Keras built it. What only one feature needs lives with that feature."""
