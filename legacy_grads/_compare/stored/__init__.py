"""The old side in a file: a snapshot of one gradient, or a recording of training."""
